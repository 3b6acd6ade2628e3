//! Element types, and how numbers are stored in them.

mod float;
mod number;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub use float::{Float, FloatLayout, NonFinite};
pub use number::Number;

use super::error::unknown;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum DType {
    Bool,
    Int { bytes: u8, signed: bool },
    Float(Float),
}

const fn int(bytes: u8, signed: bool) -> DType {
    DType::Int { bytes, signed }
}

/// Each type's spellings: first the one that reports use, then the short one, then C's and PyTorch's.
const SPELLINGS: &[(DType, &[&str])] = &[
    (DType::Bool, &["bool"]),
    (int(1, true), &["i8", "int8", "int8_t"]),
    (int(2, true), &["i16", "int16", "int16_t", "short"]),
    (int(4, true), &["i32", "int32", "int32_t", "int"]),
    (int(8, true), &["i64", "int64", "int64_t", "long long"]),
    (int(1, false), &["u8", "uint8", "uint8_t"]),
    (int(2, false), &["u16", "uint16", "uint16_t"]),
    (int(4, false), &["u32", "uint32", "uint32_t", "unsigned"]),
    (int(8, false), &["u64", "uint64", "uint64_t", "size_t"]),
    (DType::Float(Float::E2m1), &["fp4", "e2m1", "fp4_e2m1"]),
    (DType::Float(Float::E8m0), &["e8m0", "fp8_e8m0", "float8_e8m0fnu"]),
    (DType::Float(Float::E4m3), &["e4m3", "fp8_e4m3", "e4m3fn", "float8_e4m3fn"]),
    (DType::Float(Float::E4m3Fnuz), &["e4m3fnuz", "fp8_e4m3fnuz", "float8_e4m3fnuz"]),
    (DType::Float(Float::E5m2), &["e5m2", "fp8_e5m2", "float8_e5m2"]),
    (DType::Float(Float::Fp16), &["fp16", "f16", "float16", "half", "__half", "_Float16"]),
    (DType::Float(Float::Bf16), &["bf16", "bfloat16", "__hip_bfloat16", "hip_bfloat16"]),
    (DType::Float(Float::Fp32), &["fp32", "f32", "float32", "float"]),
    (DType::Float(Float::Fp64), &["fp64", "f64", "float64", "double"]),
];

impl DType {
    pub fn named(text: &str) -> Option<Self> {
        SPELLINGS.iter().find(|(_, names)| names.contains(&text.trim())).map(|(dtype, _)| *dtype)
    }

    pub fn bits(self) -> u64 {
        match self {
            Self::Bool => 8,
            Self::Int { bytes, .. } => 8 * u64::from(bytes),
            Self::Float(float) => float.bits().into(),
        }
    }

    /// The size of one element by itself.
    pub fn bytes(self) -> u64 {
        self.bytes_of(1)
    }

    /// The size of a buffer. fp4 is packed two to a byte, with the first in the low half.
    pub fn bytes_of(self, len: u64) -> u64 {
        (u128::from(len) * u128::from(self.bits())).div_ceil(8).try_into().unwrap_or(u64::MAX)
    }

    pub(crate) fn default_tolerance(self) -> f64 {
        match self {
            // One step of these two is so large that allowing it would pass almost anything.
            Self::Bool | Self::Int { .. } | Self::Float(Float::E2m1 | Float::E8m0) => 0.0,
            // For fp8 this is one unit in the last place, which a different order of rounding can cost.
            Self::Float(Float::E4m3 | Float::E4m3Fnuz) => 0.125,
            Self::Float(Float::E5m2) => 0.25,
            Self::Float(Float::Fp16) => 4e-3,
            Self::Float(Float::Bf16) => 2e-2,
            Self::Float(Float::Fp32) => 1e-5,
            Self::Float(Float::Fp64) => 1e-12,
        }
    }

    /// Respells only words that can mean nothing but a type: `half` and `double` may be a kernel's own words.
    pub fn canonical_spelling(word: &str) -> &str {
        match word {
            "f16" | "float16" => "fp16",
            "bfloat16" => "bf16",
            "f32" | "float32" => "fp32",
            "f64" | "float64" => "fp64",
            other => other,
        }
    }

    /// The bits that hold `number`, or `None` if it does not fit. Floats round to the nearest.
    pub fn encode(self, number: Number) -> Option<u64> {
        match self {
            Self::Bool => number.whole().filter(|value| (0..=1).contains(value)).map(|value| value as u64),
            Self::Int { bytes, signed } => {
                let span = 1i128 << (8 * bytes);
                let least = if signed { -span / 2 } else { 0 };
                let value = number.whole().filter(|value| (least..least + span).contains(value))?;
                Some(value.rem_euclid(span) as u64)
            }
            Self::Float(float) => float.encode(number.as_f64()),
        }
    }

    pub fn decode(self, bits: u64) -> Number {
        match self {
            Self::Int { bytes, signed: true } => {
                let unused = 64 - 8 * u32::from(bytes);
                Number::Int((((bits << unused) as i64) >> unused).into())
            }
            Self::Bool | Self::Int { .. } => Number::Int(bits.into()),
            Self::Float(float) => Number::Float(float.decode(bits)),
        }
    }
}

impl FromStr for DType {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::named(text).ok_or_else(|| unknown("type", text, SPELLINGS.iter().map(|(_, names)| names[0])))
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        SPELLINGS.iter().filter(|(dtype, _)| dtype == self).try_for_each(|(_, names)| f.write_str(names[0]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(name: &str) -> DType {
        name.parse().unwrap()
    }

    #[test]
    fn a_value_outside_its_type_is_never_truncated() {
        assert_eq!(named("i32").encode(Number::Int((1 << 31) - 1)), Some(0x7fff_ffff));
        assert_eq!(named("i32").encode(Number::Int(1 << 31)), None);
        assert_eq!(named("u32").encode(Number::Int(1 << 32)), None);
        assert_eq!(named("u32").encode(Number::Int(-1)), None);
        assert_eq!(named("i64").encode(Number::Int(1 << 63)), None);
        assert_eq!(named("u64").encode(Number::Int(1 << 63)), Some(1 << 63));
        assert_eq!(named("i32").encode(Number::Float(2.5)), None);
        assert_eq!(named("f16").encode(Number::Float(1e5)), None);
        assert_eq!(named("e4m3").encode(Number::Float(500.0)), None);
    }

    #[test]
    fn the_fp8_formats_have_their_published_ranges() {
        for (name, largest, least) in [("e4m3", 448.0, -9), ("e4m3fnuz", 240.0, -10), ("e5m2", 57344.0, -16)] {
            let values = (0..256).map(|bits| named(name).decode(bits).as_f64()).filter(|value| value.is_finite());
            assert_eq!(values.fold(0.0, f64::max), largest, "{name}");
            assert_eq!(named(name).decode(1), Number::Float(2f64.powi(least)), "{name}");
        }
    }

    #[test]
    fn fp8_ties_go_to_even() {
        let rounded = |value| named("e4m3").decode(named("e4m3").encode(Number::Float(value)).unwrap()).as_f64();
        assert_eq!([rounded(1.0625), rounded(1.1875), rounded(-1.07), rounded(1e-9)], [1.0, 1.25, -1.125, 0.0]);
    }

    #[test]
    fn every_type_encodes_what_it_decodes() {
        let mut random = fastrand::Rng::with_seed(1);
        for (dtype, _) in &SPELLINGS[1..] {
            for _ in 0..2000 {
                let bits = random.u64(..) >> (64 - dtype.bits());
                let number = dtype.decode(bits);
                if !number.as_f64().is_nan() {
                    assert_eq!(dtype.decode(dtype.encode(number).unwrap()), number, "{dtype} {bits:#x}");
                }
            }
        }
    }
}
