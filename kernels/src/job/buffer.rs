//! A job's buffers, and the data in them.

use serde::{Deserialize, Serialize};

use super::ShippedFile;
use crate::expr::Formula;
use crate::model::dtype::DType;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Input,
    /// An input that may be overwritten, as an FFT's may be even out of place. Restored before each launch.
    Consumed,
    Output,
    /// Read and overwritten, so restored before each launch.
    InOut,
    /// An output that is zeroed before each launch.
    Zeroed,
    /// Working memory: never checked, and restored before each launch only if it has data.
    Scratch,
}

impl Role {
    pub fn is_read(self) -> bool {
        matches!(self, Self::Input | Self::InOut)
    }

    pub fn is_checked(self) -> bool {
        matches!(self, Self::Output | Self::InOut | Self::Zeroed)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Buffer {
    pub name: String,
    pub dtype: DType,
    pub len: u64,
    pub role: Role,
    /// What the buffer holds before a launch. With `None`, it is filled with poison.
    pub data: Option<Data>,
    pub rows: Option<Rows>,
    pub padding: Option<Padding>,
    pub tolerance: f64,
    /// The scale in the error's denominator. With `None`, it is the reference's root mean square.
    pub scale: Option<f64>,
    /// The share of the elements that may miss the tolerance.
    pub max_wrong: f64,
    /// Whether the manifest leaves the data of a float buffer to us, so that no range is promised to the kernel.
    pub has_default_data: bool,
}

/// Each run of `len` random elements is multiplied by a factor of its own, so that no constant can pass a reduction.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rows {
    pub len: u64,
    pub scale: [f64; 2],
}

/// Of each `pitch` elements only the first `used` are part of the answer.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Padding {
    pub pitch: u64,
    pub used: u64,
}

impl Buffer {
    pub fn bytes(&self) -> u64 {
        self.dtype.bytes_of(self.len)
    }

    /// Whether a launch may overwrite data that the next launch needs.
    pub fn needs_restoring(&self) -> bool {
        self.role != Role::Input && self.data.is_some()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Data {
    /// Floats from `low` up to but not including `high`.
    Uniform {
        low: f64,
        high: f64,
    },
    /// The `span + 1` integers from the one whose bits are `first`.
    Integers {
        first: u64,
        span: u64,
    },
    Normal {
        mean: f64,
        deviation: f64,
    },
    Constant {
        bits: u64,
    },
    Formula(Formula),
    File(ShippedFile),
}
