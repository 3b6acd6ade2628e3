//! A sweep and its results, as they are stored and reported.

use std::sync::Arc;

use hipsweep_kernels::device::Device;
use hipsweep_kernels::outcome::{CaseResult, Check, Failure, FailureKind, Measurement, Outcome};
use hipsweep_kernels::samples::Estimate;
use hipsweep_kernels::value::{Row, Shape, Variant};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Queued,
    Running,
    Done,
    Interrupted,
}

/// In the order of rank: a case that reached a later round comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Round {
    Final,
    Semifinal,
    Heat,
}

/// In the order in which reports list them.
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
            Outcome::Failed(failure) => {
                FAILURES.iter().find(|pair| pair.0 == failure.kind).map_or(Self::Failed, |pair| pair.1)
            }
        }
    }

    pub fn failure_kind(self) -> Option<FailureKind> {
        FAILURES.iter().find(|pair| pair.1 == self).map(|pair| pair.0)
    }

    /// A skip is not one.
    pub fn is_failure(self) -> bool {
        self != Self::Skipped && self.failure_kind().is_some()
    }
}

/// The word that stands for an enum's variant in JSON, and so everywhere else too.
pub fn word(variant: impl Serialize) -> String {
    serde_json::to_value(variant).ok().and_then(|value| value.as_str().map(str::to_owned)).unwrap_or_default()
}

#[derive(Clone, Debug)]
pub struct Sweep {
    /// Only a sweep that is stored has one.
    pub id: Option<String>,
    pub name: String,
    pub label: Option<String>,
    pub state: State,
    pub started: Option<jiff::Timestamp>,
    pub elapsed_seconds: Option<f64>,
}

#[derive(Clone, Debug)]
pub struct JoinedDevice {
    /// `host/index`, and unique within a sweep.
    pub id: String,
    pub host: String,
    pub device: Device,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BenchName {
    pub bench: String,
    pub group: String,
    pub kernel: String,
}

#[derive(Clone, Debug)]
pub struct TaggedShape {
    pub shape: Shape,
    pub tags: Row,
}

/// A case's latest result.
#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub result: CaseResult,
    pub round: Round,
    pub best: bool,
    /// Over the case's base, from the round in which the two ran interleaved.
    pub speedup: Option<Estimate>,
    /// The yardstick's time over this case's, from the last round in which both ran on one device.
    pub share: Option<f64>,
}

#[derive(Clone, Debug)]
pub enum Progress {
    Planned,
    Pending,
    /// With no device if a plan decided it.
    Decided {
        device: Option<Arc<str>>,
        verdict: Box<Verdict>,
    },
}

#[derive(Clone, Debug)]
pub struct Case {
    /// Cases of one group, shape and model share it, and are neighbours.
    pub contest: usize,
    pub name: Arc<BenchName>,
    pub variant: Arc<Variant>,
    pub shape: Arc<TaggedShape>,
    pub model: Option<Arc<str>>,
    /// The index of the equal variant in the group's base.
    pub base: Option<usize>,
    pub progress: Progress,
}

impl Case {
    pub fn verdict(&self) -> Option<&Verdict> {
        match &self.progress {
            Progress::Decided { verdict, .. } => Some(verdict),
            Progress::Planned | Progress::Pending => None,
        }
    }

    pub fn device(&self) -> Option<&str> {
        match &self.progress {
            Progress::Decided { device, .. } => device.as_deref(),
            Progress::Planned | Progress::Pending => None,
        }
    }

    pub fn status(&self) -> Status {
        match &self.progress {
            Progress::Planned => Status::Planned,
            Progress::Pending => Status::Pending,
            Progress::Decided { verdict, .. } => Status::of(&verdict.result.outcome),
        }
    }

    pub fn failure(&self) -> Option<&Failure> {
        match &self.verdict()?.result.outcome {
            Outcome::Failed(failure) => Some(failure),
            Outcome::Pass(_) | Outcome::Built => None,
        }
    }

    pub fn measurement(&self) -> Option<&Measurement> {
        self.verdict()?.result.measurement()
    }

    pub fn estimate(&self) -> Option<Estimate> {
        self.measurement().map(|measurement| measurement.samples.estimate())
    }

    pub fn max_error(&self) -> Option<f64> {
        match self.measurement()?.check {
            Check::Passed { max_error } => Some(max_error),
            Check::Unchecked { .. } => None,
        }
    }

    pub fn unchecked_reason(&self) -> Option<&str> {
        match &self.measurement()?.check {
            Check::Passed { .. } => None,
            Check::Unchecked { reason } => Some(reason),
        }
    }

    /// Whether its output was compared with a reference's, with either result.
    pub fn is_checked(&self) -> bool {
        self.max_error().is_some() || self.status() == Status::Wrong
    }

    pub fn share(&self) -> Option<f64> {
        self.measurement().and(self.verdict()?.share)
    }

    pub fn is_best(&self) -> bool {
        self.verdict().is_some_and(|verdict| verdict.best)
    }

    pub fn tflops(&self) -> Option<f64> {
        self.rate(self.verdict()?.result.facts.flops?, 1e6)
    }

    pub fn gbps(&self) -> Option<f64> {
        self.rate(self.verdict()?.result.facts.bytes?, 1e3)
    }

    fn rate(&self, work: f64, per_microsecond: f64) -> Option<f64> {
        Some(work / self.estimate()?.median / per_microsecond).filter(|rate| rate.is_finite())
    }
}

#[derive(Clone, Debug)]
pub struct Report {
    pub sweep: Sweep,
    pub devices: Vec<JoinedDevice>,
    pub cases: Vec<Case>,
}

impl Report {
    pub fn contests(&self) -> impl Iterator<Item = &[Case]> {
        self.cases.chunk_by(|a, b| a.contest == b.contest)
    }

    /// Whether no case failed, and at least one got as far as `goal`.
    pub fn is_clean(&self, goal: Status) -> bool {
        let statuses = || self.cases.iter().map(Case::status);
        statuses().any(|status| status == goal) && !statuses().any(Status::is_failure)
    }

    /// The base and the speed-up over it, unless either case has failed since.
    pub fn pairing(&self, case: &Case) -> Option<(&Case, Estimate)> {
        let base = self.cases.get(case.base?)?;
        case.measurement().and(base.measurement())?;
        Some((base, case.verdict()?.speedup?))
    }
}
