//! The states of a sweep, and the rounds and statuses of its cases.

use hipsweep_kernels::model::outcome::{FailureKind, Outcome};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Queued,
    Running,
    Done,
    Cancelled,
    Interrupted,
}

impl State {
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

/// Rounds are ordered by rank: a case that reached a later round sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Round {
    Final,
    Semifinal,
    Heat,
}

/// Statuses are ordered as reports list them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Pass,
    Built,
    Planned,
    Wrong,
    Crashed,
    Timeout,
    CompileError,
    Failed,
    Skipped,
    Pending,
}

const FAILURES: [(FailureKind, Status); 6] = [
    (FailureKind::Wrong, Status::Wrong),
    (FailureKind::Crashed, Status::Crashed),
    (FailureKind::Timeout, Status::Timeout),
    (FailureKind::CompileError, Status::CompileError),
    (FailureKind::Failed, Status::Failed),
    (FailureKind::Skipped, Status::Skipped),
];

impl Status {
    pub fn of(outcome: &Outcome) -> Self {
        match outcome {
            Outcome::Pass(_) => Self::Pass,
            Outcome::Built => Self::Built,
            Outcome::Failed(failure) => Self::of_failure(failure.kind),
        }
    }

    pub fn of_failure(kind: FailureKind) -> Self {
        FAILURES.iter().find(|pair| pair.0 == kind).map_or(Self::Failed, |pair| pair.1)
    }

    pub fn failure_kind(self) -> Option<FailureKind> {
        FAILURES.iter().find(|pair| pair.1 == self).map(|pair| pair.0)
    }

    /// A skip does not count as a failure.
    pub fn is_failure(self) -> bool {
        self != Self::Skipped && self.failure_kind().is_some()
    }
}

/// Returns the name of an enum's variant in JSON, which all other output uses too.
pub fn word(variant: impl Serialize) -> String {
    serde_json::to_value(variant).ok().and_then(|value| value.as_str().map(str::to_owned)).unwrap_or_default()
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Writes a count with commas, or with an exponent once a float no longer holds all its digits.
pub fn large_count(count: f64) -> String {
    if count > 1e15 {
        return format!("{count:.2e}");
    }
    let digits = format!("{count:.0}");
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}
