//! One case, with its latest result.

use std::sync::Arc;

use hipsweep_kernels::model::outcome::{CaseResult, Check, Failure, Measurement, Outcome, PassedAudit};
use hipsweep_kernels::model::resources::Resources;
use hipsweep_kernels::model::samples::Estimate;
use hipsweep_kernels::model::settings::Method;
use hipsweep_kernels::model::value::{Row, Shape, Value, Variant};
use hipsweep_kernels::workload::Workload;
use serde::{Deserialize, Serialize};

use super::baseline::BaselineTiming;
use super::{Change, Judgement, Round, Status};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct BenchName {
    pub bench: String,
    pub group: String,
    pub kernel: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TaggedShape {
    pub shape: Shape,
    pub tags: Row,
}

const WEIGHT: &str = "weight";

impl TaggedShape {
    /// How much the shape matters, if its list said so. A sweep file's tags are words, so they are never taken for this.
    pub fn weight(&self) -> Option<f64> {
        match self.tags.get(WEIGHT)? {
            Value::Int(count) => Some(*count as f64),
            Value::Float(share) => Some(*share),
            _ => None,
        }
        .filter(|weight| *weight >= 0.0)
    }

    pub fn weigh(tags: &mut Row, weight: f64) {
        tags.set(WEIGHT, if weight as i64 as f64 == weight { Value::Int(weight as i64) } else { Value::Float(weight) });
    }
    /// The name that the user gave the shape, from its `name` or `table` tag.
    pub fn title(&self) -> Option<&Value> {
        self.tags.get("name").or(self.tags.get("table"))
    }

    pub fn workload(&self) -> Workload {
        Workload::of_case(&self.tags)
    }

    pub fn fft_token(&self) -> Option<&str> {
        Workload::fft_token(&self.tags)
    }
}

/// The case that another is paired with.
#[derive(Debug)]
pub struct Base {
    pub number: usize,
    pub name: Arc<BenchName>,
    pub timing: BaselineTiming,
    /// Whether both are test cases of tasks, which run whole and one after the other.
    pub is_part: bool,
}

/// A case's latest result.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredResult {
    pub result: CaseResult,
    pub round: Round,
    pub best: bool,
    /// The speed-up over the case's base, from the round in which the two ran interleaved.
    pub speedup: Option<Estimate>,
    /// The yardstick's time over this case's, from the last round in which both ran on one device.
    pub share: Option<f64>,
    /// How a failed case fared on another device.
    pub second_opinion: Option<String>,
}

impl StoredResult {
    pub fn of(result: CaseResult, round: Round) -> Self {
        Self { result, round, best: false, speedup: None, share: None, second_opinion: None }
    }
}

#[derive(Clone, Debug)]
pub enum Progress {
    Planned,
    Pending,
    /// The case has a result. `device` is `None` if the case was skipped during planning.
    Decided {
        device: Option<Arc<str>>,
        latest: Box<StoredResult>,
    },
}

#[derive(Clone, Debug)]
pub struct Case {
    /// The index of the case's contest. Cases of one group, shape and model share it, and are adjacent in a report.
    pub contest: usize,
    /// The case's number in its stored sweep, if it can be run by itself.
    pub number: Option<usize>,
    pub name: Arc<BenchName>,
    pub variant: Arc<Variant>,
    pub shape: Arc<TaggedShape>,
    pub model: Option<Arc<str>>,
    /// The case's device under `--each-device`, which is then part of its identity.
    pub only_on: Option<Arc<str>>,
    pub progress: Progress,
    /// The equal case of the group's base bench, unless that case has failed.
    pub base: Option<Arc<Base>>,
    /// Whether the case cannot be told apart from its contest's winner.
    pub is_tied: bool,
    pub change: Option<Box<Change>>,
    /// How long the sweep had run when the case's first result came.
    pub seconds_in: Option<f64>,
}

impl Case {
    pub fn new(
        contest: usize,
        name: Arc<BenchName>,
        variant: Arc<Variant>,
        shape: Arc<TaggedShape>,
        model: Option<Arc<str>>,
        progress: Progress,
    ) -> Self {
        Self {
            contest,
            number: None,
            only_on: None,
            name,
            variant,
            shape,
            model,
            progress,
            base: None,
            is_tied: false,
            change: None,
            seconds_in: None,
        }
    }

    /// The base and the speed-up over it, unless either case has failed since.
    pub fn pairing(&self) -> Option<(&BenchName, Estimate)> {
        self.measurement()?;
        Some((&self.base.as_ref()?.name, self.latest()?.speedup?))
    }

    /// Whether the case was interleaved with its base. A program cannot alternate with a kernel, which a worker times.
    pub fn took_turns_with_base(&self) -> bool {
        let methods = self
            .base
            .as_ref()
            .filter(|base| !base.is_part)
            .zip(self.measurement())
            .map(|(base, own)| [base.timing.method, own.method]);
        methods.is_some_and(|[base, own]| (base == Method::Program) == (own == Method::Program))
    }

    pub fn latest(&self) -> Option<&StoredResult> {
        match &self.progress {
            Progress::Decided { latest, .. } => Some(latest),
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
            Progress::Decided { latest, .. } => Status::of(&latest.result.outcome),
        }
    }

    pub fn failure(&self) -> Option<&Failure> {
        match &self.latest()?.result.outcome {
            Outcome::Failed(failure) => Some(failure),
            Outcome::Pass(_) | Outcome::Built => None,
        }
    }

    /// The first line of a failure's reason.
    pub fn cause(&self) -> Option<&str> {
        self.failure()?.reason.lines().next()
    }

    pub fn measurement(&self) -> Option<&Measurement> {
        self.latest()?.result.measurement()
    }

    pub fn audit(&self) -> Option<PassedAudit> {
        self.measurement()?.audit
    }

    /// The seed of the audit that the case passed or failed.
    pub fn audit_seed(&self) -> Option<u32> {
        self.audit().map(|audit| audit.seed).or_else(|| self.failure()?.audit_seed)
    }

    pub fn resources(&self) -> Resources {
        self.latest().map(|latest| latest.result.facts.resources).unwrap_or_default()
    }

    pub fn warnings(&self) -> &[String] {
        self.latest().map_or(&[], |latest| &latest.result.facts.warnings)
    }

    pub fn estimate(&self) -> Option<Estimate> {
        self.measurement().map(Measurement::estimate)
    }

    pub fn median_us(&self) -> Option<f64> {
        self.estimate().map(|estimate| estimate.median)
    }

    pub fn is_finalist(&self) -> bool {
        self.latest().is_some_and(|latest| latest.round == Round::Final)
    }

    pub fn fingerprint(&self) -> Option<&str> {
        self.latest()?.result.facts.fingerprint.as_deref()
    }

    pub fn max_error(&self) -> Option<f64> {
        match self.measurement()?.check {
            Check::Passed { max_error } => Some(max_error),
            Check::Reported | Check::Unchecked { .. } => None,
        }
    }

    pub fn unchecked_reason(&self) -> Option<&str> {
        match &self.measurement()?.check {
            Check::Passed { .. } | Check::Reported => None,
            Check::Unchecked { reason } => Some(reason),
        }
    }

    /// Whether the case's output was compared with a reference, whether or not it matched.
    pub fn is_checked(&self) -> bool {
        self.measurement().is_some() && self.unchecked_reason().is_none() || self.status() == Status::Wrong
    }

    pub fn share(&self) -> Option<f64> {
        self.measurement().and(self.latest()?.share)
    }

    /// What the case's contest runs on: a model, or one device of that model.
    pub fn target(&self) -> Option<Arc<str>> {
        let one_device = self.model.as_ref().zip(self.only_on.as_ref());
        one_device.map(|(model, device)| format!("{device}, {model}").into()).or_else(|| self.model.clone())
    }

    pub fn judgement(&self) -> Option<Judgement> {
        self.change.as_ref().map(|change| change.judgement)
    }

    pub fn is_best(&self) -> bool {
        self.latest().is_some_and(|latest| latest.best)
    }

    pub fn tflops(&self) -> Option<f64> {
        self.rate(self.latest()?.result.facts.flops?, 1e6)
    }

    pub fn gbps(&self) -> Option<f64> {
        self.rate(self.latest()?.result.facts.bytes?, 1e3)
    }

    fn rate(&self, work: f64, per_microsecond: f64) -> Option<f64> {
        Some(work / self.median_us()? / per_microsecond).filter(|rate| rate.is_finite())
    }
}
