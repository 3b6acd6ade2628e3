//! A suspect's further turns with its equal, and when it has had enough of them.

use hipsweep_kernels::outcome::{CaseResult, FailureKind, Outcome};
use hipsweep_kernels::samples::Samples;
use hipsweep_kernels::settings::Method;
use serde::{Deserialize, Serialize};

use super::Rules;
use super::finding::interleaved;
use crate::record::{Status, word};
use crate::stats::{self, Difference};

/// Enough that one disturbed rerun is outvoted.
const MAX_RERUNS: usize = 3;

/// A change must show in this many, since each load of a kernel has a luck of its own.
const CONFIRMING_RERUNS: usize = 2;

/// It is stored, so variants and fields are only ever added.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rerun {
    /// Its equal's time over its own, sample by sample.
    Timed {
        ratios: Samples,
        equal_us: f64,
    },
    /// It failed, and its equal did not.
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
        match (own.measurement().and_then(|timed| stats::ratios(&theirs.samples, &timed.samples)), &own.outcome) {
            (Some(ratios), _) => Self::Timed { ratios, equal_us: theirs.samples.estimate().median },
            (None, Outcome::Failed(failure)) if failure.kind != FailureKind::Skipped => Self::Failed(why(own)),
            (None, _) => Self::Impossible(why(own)),
        }
    }
}

/// What a case's reruns show together.
pub struct Pooled {
    pub difference: Difference,
    /// The least, since a disturbance only ever adds time.
    pub equal_us: f64,
    reruns: usize,
}

impl Pooled {
    /// The interval of all their ratios reaches into any rerun that disagrees with the others.
    pub fn of(reruns: &[Rerun], method: Method) -> Option<Self> {
        let timed = reruns.iter().filter_map(|rerun| match rerun {
            Rerun::Timed { ratios, equal_us } => Some((ratios.values(), *equal_us)),
            Rerun::Failed(_) | Rerun::Impossible(_) => None,
        });
        let ratios = Samples::keeping_usable(timed.clone().flat_map(|(ratios, _)| ratios).copied())?;
        let equal_us = timed.map(|(_, time)| time).fold(f64::INFINITY, f64::min);
        Some(Self { difference: interleaved((&ratios).into(), method), equal_us, reruns: reruns.len() })
    }

    pub fn is_settled(&self, rules: Rules) -> bool {
        let estimate = self.difference.estimate();
        let (low, high, limit) = (estimate.low.ln(), estimate.high.ln(), rules.limit());
        let (is_within, is_beyond) = (-limit <= low && high <= limit, high < -limit || limit < low);
        is_within || (is_beyond && self.reruns >= CONFIRMING_RERUNS) || self.reruns >= MAX_RERUNS
    }
}
