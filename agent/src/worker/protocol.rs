//! The messages between a supervisor and its worker.

use std::collections::HashSet;
use std::sync::Arc;

use hipsweep_kernels::job::{Artifact, Candidate, Kernels, ReferenceCommand};
use hipsweep_kernels::model::device::{Device, Runtime};
use hipsweep_kernels::model::outcome::{Failure, Measurement};
use hipsweep_kernels::model::settings::{Audit, Cache, Mode, Settings};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::os::digest::digest;
use crate::os::workspace::Sources;
use crate::sampling::incumbent::Incumbent;

/// The first message, answered with a `Result<OpenedDevice, String>`. Then come the `Artifact`s of the worker's tools,
/// answered with a `Result<(), Failure>`, and then any number of `WorkerRequest`s.
#[derive(Serialize, Deserialize)]
pub struct OpenDevice {
    /// The worker uses the first of these runtimes that has devices.
    pub runtimes: Vec<Runtime>,
    /// `None` stands for the first of the runtime's default devices.
    pub index: Option<u32>,
}

impl OpenDevice {
    pub fn new(runtimes: Vec<Runtime>, index: Option<u32>) -> Self {
        Self { runtimes, index }
    }
}

#[derive(Serialize, Deserialize)]
pub struct OpenedDevice {
    pub device: Device,
    pub default_devices: Vec<u32>,
    /// Why each earlier runtime was passed over.
    pub passed_over: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub enum WorkerRequest {
    /// Answered with `WorkerEvent`s, up to `Passed` or `Failed`.
    Time(TimingTask),
    /// Answered with `HazardEvent`s, up to `Done`.
    Hazard(Hazard, Arc<WorkerCase>, Option<Cache>),
    /// Answered with a `Result<Ceilings, Failure>`.
    Ceilings,
    /// Answered with `()`.
    PreloadTriton,
    /// Answered with `()` once a program may start. A `()` when it has ended is answered with its `Conditions`.
    Watch,
}

/// Cases to time together, or heats to run one after another. The worker may stop before the last heat.
#[derive(Clone, Serialize, Deserialize)]
pub struct TimingTask {
    pub mode: Mode,
    pub settings: Settings,
    /// `None` if no heat may stop early.
    pub incumbent: Option<Incumbent>,
    pub cases: Vec<Arc<WorkerCase>>,
    /// The keys of the launchers that have crashed a worker when it tried to capture them.
    pub uncapturable: HashSet<[u8; 32]>,
}

impl TimingTask {
    pub fn new(mode: Mode, settings: Settings, incumbent: Option<Incumbent>, cases: Vec<Arc<WorkerCase>>) -> Self {
        Self { mode, settings, incumbent, cases, uncapturable: HashSet::new() }
    }

    pub fn audits(&self) -> bool {
        match self.settings.audit {
            Audit::All => true,
            Audit::Winners => self.settings.is_decisive && self.mode != Mode::Pairs,
            Audit::None => false,
        }
    }
}

/// The parts of an audit that a faulty kernel's worker may not survive.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Hazard {
    /// Each buffer lies against unmapped memory, at each end in turn.
    Fences,
    /// Each buffer lies between wide margins, which show a write and allow a read.
    Margins,
    /// Inputs with no stated data are far larger.
    LargeInputs,
}

#[derive(Serialize, Deserialize)]
pub enum HazardEvent {
    /// Whether the case's own code is running, and so is the cause of any fault.
    IsRunning(bool),
    /// The hazard could not be set up, found nothing, or found this.
    Done(Result<Option<String>, Failure>),
}

#[derive(Serialize, Deserialize)]
pub struct WorkerCase {
    pub kernel: BuiltCandidate,
    pub reference: Option<WorkerReference>,
    pub prepare: Option<BuiltCandidate>,
    pub finish: Option<BuiltCandidate>,
    /// Whether the reference had to be built with the case's own params, and came out identical to the case.
    pub judges_itself: bool,
    /// Whether the case is there to be measured against, and not to win.
    pub is_yardstick: bool,
    /// The bytes that a launch reads and writes, if the manifest gives them.
    pub bytes: Option<f64>,
    pub sources: Sources,
}

#[derive(Serialize, Deserialize)]
pub struct BuiltCandidate {
    pub candidate: Candidate,
    /// `None` for a call into a library.
    pub artifact: Option<Arc<Artifact>>,
}

impl BuiltCandidate {
    /// A hash of the code and its arguments, on which a launcher's behaviour depends as well.
    pub fn key(&self) -> [u8; 32] {
        self.candidate.python().map_or_else(|| digest(&self.candidate), |call| digest(&call.case)).into()
    }

    pub fn code(&self) -> Option<(&Kernels, &Arc<Artifact>)> {
        self.candidate.kernels().zip(self.artifact.as_ref())
    }
}

#[derive(Serialize, Deserialize)]
pub enum WorkerReference {
    Kernel(Box<BuiltCandidate>),
    Command(ReferenceCommand),
}

impl WorkerCase {
    pub fn is_python(&self) -> bool {
        self.kernel.candidate.python().is_some()
    }

    pub fn needs_python(&self) -> bool {
        self.is_python()
            || matches!(&self.reference, Some(WorkerReference::Kernel(built)) if built.candidate.python().is_some())
    }

    /// Returns a hash that is equal for cases with the same inputs and the same right answer.
    pub fn problem_key(&self) -> blake3::Hash {
        let (kernel, command) = match &self.reference {
            Some(WorkerReference::Kernel(built)) => (Some(&built.candidate), None),
            Some(WorkerReference::Command(command)) => (None, Some(command)),
            None => (None, None),
        };
        let stages = [&self.prepare, &self.finish].map(|stage| stage.as_ref().map(|built| &built.candidate));
        digest(&(self.kernel.candidate.shared_buffers().collect_vec(), kernel, command, stages))
    }
}

/// Each index is into the task's cases. The worker announces a step before it takes it, so that a crash or a hang is
/// put down to the right case.
#[derive(Serialize, Deserialize)]
pub enum WorkerEvent {
    /// The worker is making the case's inputs and running its reference.
    Preparing(usize),
    Running(usize),
    /// The worker is trying to capture a launcher, which makes some calls fail that the launcher may not survive.
    Capturing(usize),
    /// The worker holds so much that libraries left behind that it should be replaced after this task.
    Spent,
    /// A heat has passed, and the next follows at once.
    Heat(Measurement),
    /// The task has ended, with the measurements of its last heat or of all its cases.
    Passed(Vec<Measurement>),
    /// The task ends at its first failure.
    Failed(Failure),
}
