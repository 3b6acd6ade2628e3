//! The tools' arguments, laid out as their kernels have them.

use bytemuck::{Pod, Zeroable};
use hipsweep_kernels::model::dtype::{DType, Float, NonFinite};

use super::WORD_BYTES;

/// The totals that a tool adds up. Each kernel's comment says what it puts in which field.
#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub struct DeviceTally {
    pub seen: u64,
    pub flagged: u64,
    pub noted: u64,
    pub worst: u64,
    pub peak: f64,
    pub sum: f64,
}

impl DeviceTally {
    /// The least and the most that `hipsweep_range` found.
    pub fn range(&self) -> [f64; 2] {
        let value = |key: u64| f64::from_bits(if key >> 63 == 1 { key ^ 1 << 63 } else { !key });
        [value(!self.worst), value(self.peak.to_bits())]
    }

    pub fn worst_position(&self) -> u64 {
        !self.worst & ((1 << 44) - 1)
    }
}

#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub struct Recipe {
    pub seed: u64,
    pub integers: [u64; 2],
    pub floats: [f64; 2],
    pub row_length: u64,
    pub row_scale: [f64; 2],
    pub distribution: u64,
}

impl Recipe {
    pub const UNIFORM: u64 = 1;
    pub const NORMAL: u64 = 2;
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct ComparisonRule {
    pub tolerance: f64,
    pub scale: f64,
    pub pitch: u64,
    pub used: u64,
}

/// `len` elements on the device.
#[derive(Clone, Copy)]
pub struct DeviceElements {
    pub address: u64,
    pub len: u64,
    pub dtype: DType,
}

impl DeviceElements {
    pub(super) fn words(self) -> u64 {
        self.dtype.bytes_of(self.len).div_ceil(WORD_BYTES)
    }

    /// Encodes the element type as the `Format` of `formats.h`.
    pub(super) fn format(self) -> [u32; 5] {
        let bits = self.dtype.bits() as u32;
        let DType::Float(float) = self.dtype else {
            return [matches!(self.dtype, DType::Int { signed: true, .. }).into(), bits, 0, 0, 0];
        };
        let layout = float.layout();
        let kind = match layout.non_finite {
            _ if float == Float::E8m0 => 6,
            NonFinite::Ieee => 2,
            NonFinite::None => 5,
            NonFinite::AllOnes => 3,
            NonFinite::NegativeZero => 4,
        };
        [kind, bits, layout.exponent_bits, layout.mantissa_bits, layout.bias.cast_unsigned()]
    }
}

/// `count` copies of something, `stride` bytes apart.
#[derive(Clone, Copy)]
pub struct Copies {
    pub address: u64,
    pub stride: u64,
    pub count: u32,
}

impl Copies {
    pub(super) fn argument(self) -> [u64; 2] {
        [self.address, self.stride / WORD_BYTES]
    }
}
