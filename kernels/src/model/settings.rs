//! How a sweep's cases are to be run.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The largest number of samples that a sweep can ask for.
pub const MAX_SAMPLES: u32 = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cache {
    Cold,
    Warm,
}

/// How launches were queued between two readings of a clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// A captured graph, replayed between device events.
    Graph,
    /// Plain launches, queued behind a kernel that holds the device until all are in place.
    Gated,
    /// Calls of a launcher that cannot be captured, each followed by a wait for the whole device.
    Synchronized,
    /// The host's clock, on the `cpu` runtime.
    Host,
    /// An external program's own figures.
    Program,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    /// The time limit for one case's own run.
    pub timeout: Option<Duration>,
    /// A fixed number of samples, instead of sampling until the interval is narrow.
    pub samples: Option<u32>,
    /// The cache mode. With `None`, it is cold on GPUs and warm on `cpu`.
    pub cache: Option<Cache>,
    /// Whether to use gated launches without trying to capture a graph.
    pub gated: bool,
    /// Whether to cut short the heats of clear losers.
    pub stops_early: bool,
    pub audit: Audit,
    /// The seed of the audits' inputs. With `None`, each audit draws its own.
    pub audit_seed: Option<u32>,
    /// Whether these runs decide a winner or a verdict. The coordinator sets it for each assignment.
    pub is_decisive: bool,
}

/// Which cases get the deeper checks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Audit {
    #[default]
    Winners,
    All,
    None,
}

/// What a device does with the cases of one assignment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    /// Only compiles the cases.
    Build,
    /// Times each case by itself.
    Heats,
    /// Times the cases interleaved, and all equally often.
    Pairs,
    /// Times the cases interleaved, and drops those that fall behind.
    Race,
}

/// A vendor's library of matrix products.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Blas {
    Rocblas,
    Hipblaslt,
    Cublas,
}

impl Blas {
    /// Reads a bench's `library` as the name of one of AMD's libraries, in any case. Anything else is a file.
    pub fn named(library: &str) -> Option<Self> {
        [Self::Rocblas, Self::Hipblaslt].into_iter().find(|blas| blas.name().eq_ignore_ascii_case(library))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Rocblas => "rocBLAS",
            Self::Hipblaslt => "hipBLASLt",
            Self::Cublas => "cuBLAS",
        }
    }
}
