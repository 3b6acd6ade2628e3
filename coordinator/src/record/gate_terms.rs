//! How a sweep is gated. These types are stored and sent, so fields are only ever added.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{BaselineCase, BaselineCases, Basis, CaseId, Rerun};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rules {
    pub threshold_percent: f64,
    /// Whether different models, cache modes and timing methods are compared.
    pub allows_unlike: bool,
}

impl Default for Rules {
    fn default() -> Self {
        Self { threshold_percent: 5.0, allows_unlike: false }
    }
}

impl Rules {
    /// The logarithm of the largest ratio that counts as no change. The margin keeps rounding from deciding a case that
    /// lies exactly at the threshold.
    pub fn limit(self) -> f64 {
        (self.threshold_percent / 100.0).ln_1p() + 1e-9
    }

    /// The logarithm of the largest ratio that calls for no rerun.
    pub fn suspicion(self) -> f64 {
        Self { threshold_percent: self.threshold_percent / 2.0, ..self }.limit()
    }
}

/// What a submission asks of the gate.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct GateTerms {
    pub rules: Rules,
    /// The id or label of a stored sweep. If `from_file` is given, this is only the baseline's name.
    pub baseline: Option<String>,
    pub from_file: Option<Vec<BaselineCase>>,
    /// Whether the baseline's file comes from a sweep that was cut short.
    pub is_unfinished: bool,
}

/// All that the store holds of one sweep's gate.
pub struct StoredGate {
    pub rules: Rules,
    pub baseline_name: Option<String>,
    pub baseline_cases: Arc<dyn BaselineCases>,
    pub is_unfinished: bool,
    pub has_bases: bool,
    pub reruns: HashMap<(CaseId, Basis), Vec<Rerun>>,
}
