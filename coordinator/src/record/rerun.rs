//! The outcome of timing a suspect interleaved with its equal.

use hipsweep_kernels::model::outcome::{CaseResult, FailureKind, Outcome};
use hipsweep_kernels::model::samples::Samples;
use serde::{Deserialize, Serialize};

use super::{Status, word};
use crate::stats;

/// This type is stored, so variants and fields are only ever added.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rerun {
    /// Both cases passed. `ratios` holds the equal's time over the suspect's, sample by sample.
    Timed {
        ratios: Samples,
        equal_us: f64,
        /// Reruns of the first release did not keep this.
        #[serde(default)]
        own_us: Option<f64>,
    },
    /// The suspect failed, and its equal did not.
    Failed(String),
    Impossible(String),
}

impl Rerun {
    pub fn of(equal: &CaseResult, own: &CaseResult) -> Self {
        let why = |result: &CaseResult| match &result.outcome {
            Outcome::Failed(failure) => {
                format!("{}: {}", word(Status::of(&result.outcome)), failure.reason.lines().next().unwrap_or_default())
            }
            Outcome::Pass(_) | Outcome::Built => "no usable time".into(),
        };
        let Some(theirs) = equal.measurement() else { return Self::Impossible(why(equal)) };
        match (
            own.measurement()
                .and_then(|timed| stats::ratios(theirs.independent_samples(), timed.independent_samples())),
            &own.outcome,
        ) {
            (Some(ratios), _) => Self::Timed {
                ratios,
                equal_us: theirs.estimate().median,
                own_us: own.measurement().map(|timed| timed.estimate().median),
            },
            (None, Outcome::Failed(failure)) if failure.kind != FailureKind::Skipped => Self::Failed(why(own)),
            (None, _) => Self::Impossible(why(own)),
        }
    }
}
