//! An FFT as a shape describes it: its layout in memory, its work and its name in rocFFT.

mod token;

use serde::{Deserialize, Serialize};

use crate::model::dtype::{DType, Float};
use crate::model::value::{Shape, Value};

/// `batch = "adapt"` takes as many transforms as make this many elements.
const ADAPTED_ELEMENTS: u64 = 1 << 25;

/// This limit keeps the squares in the check's phases within 64 bits.
const MAX_LENGTH: i64 = 1 << 30;
const MAX_ELEMENTS: u64 = 1 << 50;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fft {
    /// One to three lengths, row-major: the last is contiguous.
    pub lengths: Vec<u64>,
    pub batch: u64,
    pub is_inverse: bool,
    pub is_real: bool,
    pub is_in_place: bool,
    pub is_planar: bool,
    pub precision: Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Elements {
    Real,
    Complex,
    /// The half of a real signal's spectrum that determines the rest.
    Hermitian,
}

/// The layout of an FFT's input or output. Rows are packed, but for the padding that an in-place real transform needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Side {
    pub elements: Elements,
    /// Whether all the real parts come first, and then all the imaginary ones.
    pub is_planar: bool,
    /// The number of rows in the whole batch.
    pub rows: u64,
    pub row_length: u64,
    /// The distance from one row to the next, in elements.
    pub pitch: u64,
}

impl Side {
    pub fn scalars(&self) -> u64 {
        self.rows * self.pitch * if self.elements == Elements::Real { 1 } else { 2 }
    }

    /// rocFFT's `fft_array_type`.
    pub fn array_type(self) -> u8 {
        match self.elements {
            Elements::Complex => self.is_planar.into(),
            Elements::Real => 2,
            Elements::Hermitian => 3 + u8::from(self.is_planar),
        }
    }

    /// The distances, in scalars, from one element to the next, and from a real part to its imaginary part.
    pub fn steps(&self) -> (u64, u64) {
        match self.elements {
            Elements::Real => (1, 0),
            _ if self.is_planar => (1, self.rows * self.pitch),
            _ => (2, 1),
        }
    }
}

impl Fft {
    pub fn from_shape(shape: &Shape) -> Result<Self, String> {
        let lengths = match shape.get("length") {
            Some(Value::Int(length)) => std::slice::from_ref(length),
            Some(Value::Tuple(lengths)) => lengths,
            _ => &[],
        };
        if !(1..=3).contains(&lengths.len()) || !lengths.iter().all(|length| (1..=MAX_LENGTH).contains(length)) {
            return Err(format!("`length` takes one to three sizes, each from 1 to {MAX_LENGTH}"));
        }
        let lengths: Vec<u64> = lengths.iter().map(|length| length.unsigned_abs()).collect();
        let elements = lengths.iter().fold(1, |count: u64, length| count.saturating_mul(*length));
        let batch = match shape.get("batch") {
            Some(Value::Int(batch @ 1..)) => batch.unsigned_abs(),
            Some(Value::Word(word)) if word == "adapt" => (ADAPTED_ELEMENTS / elements).max(1),
            _ => return Err("`batch` is a whole number from 1, or \"adapt\"".into()),
        };
        if elements.saturating_mul(batch) > MAX_ELEMENTS {
            return Err("a batch of FFTs is limited to 2^50 elements".into());
        }
        let is = |key, word: &str| shape.get(key).is_some_and(|value| value.to_string() == word);
        let precisions = [("half", Float::Fp16), ("double", Float::Fp64)];
        Ok(Self {
            lengths,
            batch,
            is_inverse: is("direction", "inverse"),
            is_real: is("kind", "real"),
            is_in_place: is("place", "in"),
            is_planar: is("layout", "planar"),
            precision: precisions.iter().find(|(word, _)| is("precision", word)).map_or(Float::Fp32, |pair| pair.1),
        })
    }

    /// Rewrites the shape with its `length` a tuple and its `batch` a number, so that one problem has one identity.
    pub fn settle(&self, shape: &mut Shape) {
        shape.set("length", Value::Tuple(self.lengths.iter().map(|length| length.cast_signed()).collect()));
        shape.set("batch", Value::Int(self.batch.cast_signed()));
    }

    pub fn dtype(&self) -> DType {
        DType::Float(self.precision)
    }

    /// rocFFT's `fft_transform_type`.
    pub fn transform_type(&self) -> u8 {
        2 * u8::from(self.is_real) + u8::from(self.is_inverse)
    }

    /// The number of points in one transform.
    pub fn points(&self) -> u64 {
        self.lengths.iter().product()
    }

    /// The operations in the whole batch, by rocFFT's formula.
    pub fn flops(&self) -> f64 {
        let points = self.points() as f64;
        self.batch as f64 * if self.is_real { 2.5 } else { 5.0 } * points * points.log2()
    }

    /// The bytes that the whole batch reads and writes.
    pub fn bytes(&self) -> f64 {
        (self.sides().iter().map(Side::scalars).sum::<u64>() * self.dtype().bytes()) as f64
    }

    /// The layouts of the signal and of its spectrum.
    fn domains(&self) -> [Side; 2] {
        let length = self.lengths.last().copied().unwrap_or(1);
        let (rows, half) = (self.batch * self.points() / length, length / 2 + 1);
        let complex =
            Side { elements: Elements::Complex, is_planar: self.is_planar, rows, row_length: length, pitch: length };
        if !self.is_real {
            return [complex; 2];
        }
        let pitch = if self.is_in_place { 2 * half } else { length };
        [
            Side { elements: Elements::Real, is_planar: false, pitch, ..complex },
            Side { elements: Elements::Hermitian, row_length: half, pitch: half, ..complex },
        ]
    }

    /// The layouts of the input and of the output.
    pub fn sides(&self) -> [Side; 2] {
        let [signal, spectrum] = self.domains();
        if self.is_inverse { [spectrum, signal] } else { [signal, spectrum] }
    }

    /// The strides of one side, in elements and row-major.
    pub fn strides(&self, side: Side) -> Vec<u64> {
        let middle = self.lengths.get(1).copied().unwrap_or(1);
        [middle * side.pitch, side.pitch, 1][3 - self.lengths.len().min(3)..].to_vec()
    }

    /// The distance from one transform of the batch to the next, in elements.
    pub fn distance(&self, side: Side) -> u64 {
        side.rows / self.batch * side.pitch
    }
}
