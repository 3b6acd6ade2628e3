//! How a sweep differs from its baseline.
#![allow(dead_code)]

use hipsweep_kernels::samples::Estimate;
use serde::{Deserialize, Serialize};

use super::Case;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Judgement {
    NewlyFailing,
    Slower,
    Unsure,
    Faster,
    Mended,
    Added,
    Same,
}

/// One case against its equal in the baseline.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub judgement: Judgement,
    pub baseline_us: Option<f64>,
    /// How many times faster than the baseline it is.
    pub speedup: Option<Estimate>,
    /// Such as why it is unsure.
    pub note: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Baseline {
    pub name: String,
    pub threshold_percent: f64,
    /// Of the speed-ups.
    pub geometric_mean: Option<f64>,
    /// The baseline's cases that the sweep lacks.
    pub missing: Vec<Case>,
}
