//! What became of a case.

use serde::{Deserialize, Serialize};

use super::samples::{Estimate, Samples, estimate_over_processes};
use super::settings::{Cache, Method};
use super::value::{Row, Shape};

/// Only a pass can hold a time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    Pass(Measurement),
    /// Compiled, where no more was asked.
    Built,
    Failed(Failure),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    pub samples: Samples,
    /// The median of each of a program's runs. One process's samples share its luck, so only these are independent.
    pub process_medians: Option<Samples>,
    pub launches_per_sample: u32,
    pub method: Method,
    pub cache: Cache,
    /// Sampling stopped at its cap, with the interval still wide.
    pub noisy: bool,
    /// It was far behind its contest's leader, and so has fewer samples.
    pub stopped_early: bool,
    /// What a fixed piece of arithmetic took just after a GPU's heat. It grows as the GPU's clock falls.
    pub probe_microseconds: Option<f64>,
    pub check: Check,
    pub conditions: Conditions,
}

impl Measurement {
    /// Of one launch a sample, with nothing flagged and no conditions known.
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
        }
    }

    /// A pass of which a file of results gives only the times.
    pub fn from_file(samples: Samples) -> Self {
        Self::new(
            samples,
            Method::Program,
            Cache::Warm,
            Check::Unchecked { reason: "its file records no check".into() },
        )
    }

    /// An external program's times. Its cache state is never shown.
    pub fn of_program(samples: Samples, process_medians: Samples, check: Check) -> Self {
        Self { process_medians: Some(process_medians), ..Self::new(samples, Method::Program, Cache::Warm, check) }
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

    /// Nothing for an external program, which does as it likes.
    pub fn known_cache(&self) -> Option<Cache> {
        (self.method != Method::Program).then_some(self.cache)
    }
}

/// The state of the device while it was timed. Each is absent where the driver does not tell.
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
    /// The error is |got - want| / (|want| + scale), as the tolerance is.
    Passed {
        max_error: f64,
    },
    /// An external program said that its own check passed.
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
        // A reason can quote a user's value or log of any length, and many travel in one message.
        const MAX_BYTES: usize = 16 << 10;
        let mut reason = reason.into();
        reason.truncate(reason.floor_char_boundary(MAX_BYTES));
        Failure { kind: self, reason, never_ran: self == Self::CompileError }
    }
}

impl Failure {
    /// Puts the reason in context, and keeps the kind.
    pub fn within(self, context: &str) -> Self {
        Self { never_ran: self.never_ran, ..self.kind.because(format!("{context}: {}", self.reason)) }
    }

    /// A failure of the node to start the case, such as a program that is not installed there.
    pub fn to_start(reason: impl Into<String>) -> Self {
        Self { never_ran: true, ..FailureKind::Failed.because(reason) }
    }
}

/// What the compiler gave a kernel; the most of each, where a case launches several.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resources {
    /// Vector registers a thread, accumulators included.
    pub registers: Option<u32>,
    pub scalar_registers: Option<u32>,
    pub shared_bytes: Option<u32>,
    pub scratch_bytes: Option<u32>,
    /// In registers.
    pub spills: Option<u32>,
}

impl Resources {
    pub fn max(self, other: Self) -> Self {
        Self {
            registers: self.registers.max(other.registers),
            scalar_registers: self.scalar_registers.max(other.scalar_registers),
            shared_bytes: self.shared_bytes.max(other.shared_bytes),
            scratch_bytes: self.scratch_bytes.max(other.scratch_bytes),
            spills: self.spills.max(other.spills),
        }
    }
}

/// What is known of a case besides its outcome.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Facts {
    pub flops: Option<f64>,
    pub bytes: Option<f64>,
    pub resources: Resources,
    /// Equal for variants whose machine code and launches are the same.
    pub fingerprint: Option<String>,
    pub transcript: Option<Box<Transcript>>,
    /// Added to the tags of the case's shape.
    pub tags: Row,
    pub parts: Vec<Part>,
}

/// What an external program was run as, and what it printed.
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
