//! The kinds of problem that get treatment of their own: FFTs and GEMMs.

pub mod blas;
pub mod fft;

use crate::model::value::{Row, Shape, Value};
use fft::Fft;

/// The tag that names an FFT as rocFFT does.
const TOKEN: &str = "token";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Workload {
    #[default]
    General,
    /// The vendor's BLAS runs beside the variants, as their yardstick.
    Gemm,
    /// The shape describes a transform, which a library or a program runs.
    Fft,
}

impl Workload {
    /// The tags' rocFFT token. A user's own `token` tag, such as `prefill`, is not one.
    pub fn fft_token(tags: &Row) -> Option<&str> {
        let Value::Word(token) = tags.get(TOKEN)? else { return None };
        Fft::from_token(token).map(|_| token.as_str())
    }

    /// Infers a stored case's workload. Only its tags are stored, and they tell only an FFT from the rest.
    pub fn of_case(tags: &Row) -> Self {
        Self::fft_token(tags).map_or(Self::General, |_| Self::Fft)
    }

    /// The transform that a shape describes. A program with no shape at all runs as it is written, and has none.
    pub fn transform(self, shape: &Shape) -> Option<Result<Fft, String>> {
        (self == Self::Fft && !shape.0.is_empty()).then(|| Fft::from_shape(shape))
    }

    /// Gives one problem one spelling, and adds the tags that name it.
    pub fn normalize(self, shape: &mut Shape, tags: &mut Row) -> Result<(), String> {
        if let Some(fft) = self.transform(shape).transpose()? {
            fft.settle(shape);
            tags.set(TOKEN, Value::Word(fft.token()));
        }
        Ok(())
    }

    /// Whether hipsweep reads this key of a shape itself, so that a quoted value is still a number.
    pub fn reads_as_size(self, key: &str) -> bool {
        self == Self::Fft && ["length", "batch"].contains(&key)
    }

    /// The product of a shape's sizes. An FFT's batch is left out, since it is often chosen to make up the same total
    /// for every length.
    pub fn size(self, shape: &Shape) -> f64 {
        let counted = shape.iter().filter(|(key, _)| *key != "batch" || self != Self::Fft);
        let sizes = counted.flat_map(|(_, value)| match value {
            Value::Int(size) => std::slice::from_ref(size),
            Value::Tuple(sizes) => sizes,
            Value::Float(_) | Value::Bool(_) | Value::Word(_) => &[],
        });
        sizes.filter(|size| **size > 0).map(|size| *size as f64).product()
    }

    /// Whether to quote a rate in TFLOP/s. FFTs use GFLOP/s by custom, and so does any rate under one TFLOP/s.
    pub fn is_quoted_in_tflops(self, tflops: Option<f64>) -> bool {
        self != Self::Fft && tflops >= Some(1.0)
    }
}
