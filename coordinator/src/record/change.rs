//! How a sweep differs from its baseline.

use std::collections::BTreeMap;

use hipsweep_kernels::model::samples::Estimate;
use serde::{Deserialize, Serialize};

use super::{Case, MissingCases};

/// The gate's conclusion about one case. The variants are ordered with the most serious first.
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

impl Judgement {
    pub const ALL: [Self; 7] =
        [Self::NewlyFailing, Self::Slower, Self::Unsure, Self::Faster, Self::Mended, Self::Added, Self::Same];

    /// The judgement as plain words, such as "newly failing".
    pub fn label(self) -> String {
        super::word(self).replace('_', " ")
    }

    pub fn is_regression(self) -> bool {
        matches!(self, Self::NewlyFailing | Self::Slower)
    }
}

/// What a judgement rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    /// The stored figures of two separate runs are compared.
    Stored,
    /// The case was interleaved with the baseline's own source.
    Rerun,
    /// The case was interleaved with its group's base.
    Base,
}

/// How one case compares with its equal in the baseline.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub judgement: Judgement,
    pub basis: Basis,
    pub baseline_us: Option<f64>,
    /// The equal's time and the case's in a rerun, if the judgement rests on reruns.
    pub rerun_us: Option<[f64; 2]>,
    /// How many times faster the case is than the baseline.
    pub speedup: Option<Estimate>,
    /// A remark for the reader, such as why the judgement is unsure.
    pub note: Option<String>,
}

impl Change {
    /// Whether a change of speed rests only on two separate runs.
    pub fn is_unconfirmed(&self) -> bool {
        self.basis == Basis::Stored && matches!(self.judgement, Judgement::Slower | Judgement::Faster)
    }

    /// A word on what the judgement rests on, where a reader needs one.
    pub fn footing(&self) -> Option<&'static str> {
        (self.basis == Basis::Rerun).then_some("rerun").or(self.is_unconfirmed().then_some("unconfirmed"))
    }
}

impl Case {
    /// The times before and now that go with the speed-up. A rerun's stand in for the stored ones, which it may contradict.
    pub fn compared_us(&self) -> [Option<f64>; 2] {
        let own = self.median_us();
        match self.change.as_deref() {
            Some(Change { rerun_us: Some(times), .. }) => times.map(Some),
            Some(Change { basis: Basis::Rerun, .. }) => [None, None],
            change => [change.and_then(|change| change.baseline_us), own],
        }
    }
}

#[derive(Clone)]
pub struct Baseline {
    pub name: String,
    pub threshold_percent: f64,
    /// The geometric mean of the speed-ups.
    pub geometric_mean: Option<f64>,
    pub missing: MissingCases,
    /// What a reader must know of the comparison as a whole.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Changes {
    counts: BTreeMap<Judgement, usize>,
    /// How many cases have a speed-up, or passed on one side only.
    pub paired: usize,
    #[serde(default)]
    pub unconfirmed: usize,
}

impl Changes {
    pub(super) fn add(&mut self, case: &Case) {
        let Some(Change { judgement, speedup, .. }) = case.change.as_deref() else { return };
        *self.counts.entry(*judgement).or_default() += 1;
        self.unconfirmed += usize::from(case.change.as_deref().is_some_and(Change::is_unconfirmed));
        self.paired +=
            usize::from(speedup.is_some() || matches!(judgement, Judgement::NewlyFailing | Judgement::Mended));
    }

    pub fn count(&self, judgement: Judgement) -> usize {
        self.counts.get(&judgement).copied().unwrap_or_default()
    }

    /// Counts each judgement that some case has, the most serious first.
    pub fn counts(&self) -> impl Iterator<Item = (Judgement, usize)> {
        self.counts.iter().map(|(judgement, count)| (*judgement, *count))
    }

    pub fn unconfirmed_notice(&self) -> Option<String> {
        let why = "two separate runs also differ when a machine is busy or has changed; only a stored baseline's reruns rule that out";
        (self.unconfirmed > 0).then(|| format!("{} unconfirmed: {why}.", super::counted(self.unconfirmed, "change")))
    }

    /// Whether the sweep passes the gate.
    pub fn is_clean(&self) -> bool {
        self.paired > 0 && !self.counts.keys().any(|judgement| judgement.is_regression())
    }
}
