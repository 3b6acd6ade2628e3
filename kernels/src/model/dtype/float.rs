//! Floats of every width, and their bits.

use std::sync::LazyLock;

use half::{bf16, f16};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Float {
    E2m1,
    /// A power of two, with no sign and no zero.
    E8m0,
    E4m3,
    E4m3Fnuz,
    E5m2,
    Fp16,
    Bf16,
    Fp32,
    Fp64,
}

/// Which bit patterns of a float are not finite.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NonFinite {
    /// The top exponent holds infinities and NaNs.
    Ieee,
    /// Only all ones, with either sign, is a NaN.
    AllOnes,
    /// Only the pattern of negative zero is a NaN.
    NegativeZero,
    /// Every pattern is finite.
    None,
}

#[derive(Clone, Copy, Debug)]
pub struct FloatLayout {
    pub exponent_bits: u32,
    pub mantissa_bits: u32,
    pub bias: i32,
    pub non_finite: NonFinite,
}

impl Float {
    pub fn layout(self) -> FloatLayout {
        let (exponent_bits, mantissa_bits, bias, non_finite) = match self {
            Self::E2m1 => (2, 1, 1, NonFinite::None),
            Self::E8m0 => (8, 0, 127, NonFinite::AllOnes),
            Self::E4m3 => (4, 3, 7, NonFinite::AllOnes),
            Self::E4m3Fnuz => (4, 3, 8, NonFinite::NegativeZero),
            Self::E5m2 => (5, 2, 15, NonFinite::Ieee),
            Self::Fp16 => (5, 10, 15, NonFinite::Ieee),
            Self::Bf16 => (8, 7, 127, NonFinite::Ieee),
            Self::Fp32 => (8, 23, 127, NonFinite::Ieee),
            Self::Fp64 => (11, 52, 1023, NonFinite::Ieee),
        };
        FloatLayout { exponent_bits, mantissa_bits, bias, non_finite }
    }

    pub fn bits(self) -> u32 {
        u32::from(self != Self::E8m0) + self.layout().exponent_bits + self.layout().mantissa_bits
    }

    pub(super) fn encode(self, value: f64) -> Option<u64> {
        let bits = match self {
            Self::Fp64 => value.to_bits(),
            Self::Fp32 => (value as f32).to_bits().into(),
            Self::Fp16 => f16::from_f64(value).to_bits().into(),
            Self::Bf16 => bf16::from_f64(value).to_bits().into(),
            Self::E8m0 if value.is_nan() => 255,
            Self::E8m0 => Some(value.log2().round() + 127.0).filter(|exponent| (0.0..255.0).contains(exponent))? as u64,
            Self::E2m1 | Self::E4m3 | Self::E4m3Fnuz | Self::E5m2 => self.nearest_byte(value)?,
        };
        (self.decode(bits).is_finite() == value.is_finite()).then_some(bits)
    }

    fn nearest_byte(self, value: f64) -> Option<u64> {
        let sign = 1 << (self.bits() - 1);
        if !value.is_finite() {
            return (0..2 * sign)
                .find(|&bits| self.decode(bits) == value || (self.decode(bits).is_nan() && value.is_nan()));
        }
        // Magnitudes grow with their patterns, and those that are not finite come last.
        static PATTERNS: LazyLock<Vec<u64>> = LazyLock::new(|| (1..128).collect());
        let above = 1 + PATTERNS[..sign as usize - 1].partition_point(|&bits| self.decode(bits) < value.abs()) as u64;
        (above < sign && self.decode(above).is_finite()).then_some(())?;
        let middle = self.decode(above - 1).midpoint(self.decode(above));
        let rounds_up = value.abs() > middle || (value.abs() == middle && above.is_multiple_of(2));
        let magnitude = if rounds_up { above } else { above - 1 };
        Some(if value < 0.0 && magnitude > 0 { magnitude | sign } else { magnitude })
    }

    pub(super) fn decode(self, bits: u64) -> f64 {
        if self == Self::Fp64 {
            return f64::from_bits(bits);
        }
        let FloatLayout { exponent_bits, mantissa_bits, bias, non_finite } = self.layout();
        let (top_exponent, top_mantissa) = ((1 << exponent_bits) - 1, (1 << mantissa_bits) - 1);
        let (exponent, mantissa) = (bits >> mantissa_bits & top_exponent, bits & top_mantissa);
        let negative = bits >> (exponent_bits + mantissa_bits) & 1 == 1;
        let magnitude = match non_finite {
            NonFinite::Ieee if exponent == top_exponent && mantissa == 0 => f64::INFINITY,
            NonFinite::Ieee if exponent == top_exponent => f64::NAN,
            NonFinite::AllOnes if exponent == top_exponent && mantissa == top_mantissa => f64::NAN,
            NonFinite::NegativeZero if negative && exponent == 0 && mantissa == 0 => f64::NAN,
            _ if self == Self::E8m0 => 2f64.powi(exponent as i32 - bias),
            _ => {
                let significand = mantissa | u64::from(exponent > 0) << mantissa_bits;
                significand as f64 * 2f64.powi(exponent.max(1) as i32 - bias - mantissa_bits as i32)
            }
        };
        if negative { -magnitude } else { magnitude }
    }
}
