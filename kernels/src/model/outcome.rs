//! What became of a case.

use serde::{Deserialize, Serialize};

use super::resources::Resources;
use super::samples::{Estimate, Samples, estimate_over_processes};
use super::settings::{Blas, Cache, Method};
use super::value::{Row, Shape};

/// How a case ended. Only a pass can hold a time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    Pass(Measurement),
    /// The case compiled, and no more was asked.
    Built,
    Failed(Failure),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    pub samples: Samples,
    /// The median of each of a program's runs. One process's samples are correlated, so only these are independent.
    pub process_medians: Option<Samples>,
    pub launches_per_sample: u32,
    pub method: Method,
    pub cache: Cache,
    /// Sampling stopped at its cap, with the interval still wide.
    pub noisy: bool,
    /// Sampling stopped early, because the case was far behind its contest's leader.
    pub stopped_early: bool,
    /// The time of a fixed piece of arithmetic, run just after a heat on a GPU. It grows as the GPU's clock falls.
    pub probe_microseconds: Option<f64>,
    pub check: Check,
    pub conditions: Conditions,
    /// The library that ran a yardstick, where its agent said so.
    pub library: Option<Blas>,
    /// The resources of the kernels that a launcher was seen to launch. The agent moves them into the case's facts.
    pub launched: Option<Box<Resources>>,
    /// What an audit warns of. The agent moves these into the case's facts too.
    pub warnings: Vec<String>,
    pub audit: Option<PassedAudit>,
    /// Whether each launch was timed on new data, because the case is quicker on data that it has seen.
    pub is_on_new_data: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PassedAudit {
    pub seed: u32,
    /// How many launches had their outputs compared.
    pub launches: u32,
}

impl Measurement {
    /// A measurement of one launch a sample, with nothing flagged and no conditions known.
    pub fn new(samples: Samples, method: Method, cache: Cache, check: Check) -> Self {
        let (noisy, stopped_early, probe_microseconds, conditions) = Default::default();
        Self {
            samples,
            process_medians: None,
            launches_per_sample: 1,
            method,
            cache,
            noisy,
            stopped_early,
            probe_microseconds,
            check,
            conditions,
            library: None,
            launched: None,
            warnings: Vec::new(),
            audit: None,
            is_on_new_data: false,
        }
    }

    /// A measurement from a file of results, which gives only the times.
    pub fn from_file(samples: Samples) -> Self {
        Self::new(
            samples,
            Method::Program,
            Cache::Warm,
            Check::Unchecked { reason: "its file records no check".into() },
        )
    }

    /// A measurement of an external program. Its `cache` is a placeholder, and is never shown.
    pub fn of_program(samples: Samples, process_medians: Samples, check: Check) -> Self {
        Self { process_medians: Some(process_medians), ..Self::new(samples, Method::Program, Cache::Warm, check) }
    }

    pub fn is_checked(&self) -> bool {
        !matches!(self.check, Check::Unchecked { .. })
    }

    /// The samples that an interval or a ratio may count as independent.
    pub fn independent_samples(&self) -> &Samples {
        self.process_medians.as_ref().unwrap_or(&self.samples)
    }

    /// The median with its 95% interval, or `None` for a program that ran in too few processes to have one.
    pub fn interval(&self) -> Option<Estimate> {
        match &self.process_medians {
            Some(medians) => Some(medians.exact_interval()?.around(self.estimate().median)),
            None => Some(self.samples.estimate()),
        }
    }

    /// The median with the bounds that races and ties go by. They are its interval wherever it has one.
    pub fn estimate(&self) -> Estimate {
        match &self.process_medians {
            Some(medians) => estimate_over_processes(&self.samples, medians),
            None => self.samples.estimate(),
        }
    }

    /// The cache mode, or `None` for an external program, whose use of the caches is not controlled.
    pub fn known_cache(&self) -> Option<Cache> {
        (self.method != Method::Program).then_some(self.cache)
    }
}

/// The state of the device while it was timed. Each field is `None` where the driver does not report it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conditions {
    pub clock_mhz: Option<u32>,
    pub memory_clock_mhz: Option<u32>,
    pub temperature_c: Option<f64>,
    pub power_w: Option<f64>,
    pub throttled: Option<bool>,
    /// Another process was using the device.
    pub shared: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Check {
    /// The outputs matched. Both `max_error` and the tolerance are in terms of |got - want| / (|want| + scale).
    Passed {
        max_error: f64,
    },
    /// An external program reported that its own check passed.
    Reported,
    Unchecked {
        reason: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{reason}")]
pub struct Failure {
    pub kind: FailureKind,
    pub reason: String,
    /// Whether the case failed before it could start, for want of something that another node may have.
    pub never_ran: bool,
    /// The seed of the audit that found the failure, if one did.
    pub audit_seed: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum FailureKind {
    Wrong,
    Crashed,
    Timeout,
    CompileError,
    Failed,
    Skipped,
}

impl FailureKind {
    pub fn because(self, reason: impl Into<String>) -> Failure {
        // Reasons are truncated, since one can quote a value or a log of any length, and many travel in one message.
        const MAX_BYTES: usize = 16 << 10;
        let mut reason = reason.into();
        reason.truncate(reason.floor_char_boundary(MAX_BYTES));
        Failure { kind: self, reason, never_ran: self == Self::CompileError, audit_seed: None }
    }
}

impl Failure {
    /// Puts the reason in context, and keeps the kind.
    pub fn within(self, context: &str) -> Self {
        Self { reason: self.kind.because(format!("{context}: {}", self.reason)).reason, ..self }
    }

    /// A failure of the node to start the case, such as a program that is not installed there.
    pub fn to_start(reason: impl Into<String>) -> Self {
        Self { never_ran: true, ..FailureKind::Failed.because(reason) }
    }
}

/// What is known of a case besides its outcome.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Facts {
    pub flops: Option<f64>,
    pub bytes: Option<f64>,
    pub resources: Resources,
    /// A hash that is equal for variants whose machine code and launches are the same.
    pub fingerprint: Option<String>,
    pub transcript: Option<Box<Transcript>>,
    /// Tags to add to those of the case's shape.
    pub tags: Row,
    pub parts: Vec<Part>,
    /// Remarks that change neither the case's status nor the sweep's exit status.
    pub warnings: Vec<String>,
    /// How long the case kept its device. It is not stored.
    pub spent_seconds: Option<f64>,
}

/// An external program's command line, and what it printed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Transcript {
    pub command: String,
    pub output: String,
}

/// One of several problems that a single run timed, and that only the run could name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub shape: Shape,
    pub tags: Row,
    pub outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CaseResult {
    pub outcome: Outcome,
    pub facts: Facts,
}

impl CaseResult {
    pub fn measurement(&self) -> Option<&Measurement> {
        match &self.outcome {
            Outcome::Pass(measurement) => Some(measurement),
            Outcome::Built | Outcome::Failed(_) => None,
        }
    }
}

impl From<Failure> for CaseResult {
    fn from(failure: Failure) -> Self {
        Self { outcome: Outcome::Failed(failure), facts: Facts::default() }
    }
}
