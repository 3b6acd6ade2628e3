//! A case with every expression worked out: all that a device needs in order to run it.

mod artifact;
mod buffer;
mod build;
mod launch;
mod python;

use serde::{Deserialize, Serialize};

pub use artifact::{Artifact, Entry, NodeFile};
pub use buffer::{Buffer, Data, Padding, Role, Rows};
pub use build::{ArgType, Build, Compiler, EntryKind, EntryName};
pub use launch::{Arg, Launch, Pointer};
pub use python::{PythonCall, PythonCase, PythonPart};

use crate::program::Invocation;
use crate::workload::blas::Gemm;
use crate::workload::fft::Fft;

#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub candidate: Candidate,
    pub reference: Option<Reference>,
    /// Launches that write the inputs, once for a shape.
    pub prepare: Option<SharedCode>,
    /// Launches that rewrite both sides' outputs before they are compared.
    pub finish: Option<SharedCode>,
    pub flops: Option<f64>,
    pub bytes: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reference {
    Kernel(SharedCode),
    Command(ReferenceCommand),
}

/// Code that serves all of a shape's variants, and has the job's buffers apart from scratch.
#[derive(Clone, Debug, PartialEq)]
pub struct SharedCode {
    /// Built with the first variant's params.
    pub common: Option<Box<Candidate>>,
    /// Built with the case's own params, and used only if `common` is missing or does not compile.
    pub own: Option<Box<Candidate>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReferenceCommand {
    pub words: Vec<String>,
    /// Shipped files to put beside the inputs.
    pub files: Vec<ShippedFile>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShippedFile {
    pub path: String,
    pub hash: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub buffers: Vec<Buffer>,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Action {
    Kernels(Kernels),
    /// A call into the vendor's library. `path`, if given, is where that library is on the node.
    Library {
        routine: Routine,
        path: Option<String>,
    },
    /// A program or a task, which the agent runs as processes with no worker.
    External(Box<Invocation>),
    Python(Box<PythonCall>),
}

/// One build, and the launches of it that are timed as one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kernels {
    pub build: Build,
    pub launches: Vec<Launch>,
    /// In a reference: launches that write the inputs, once, before anything else runs.
    pub setup: Vec<Launch>,
    /// Copies of buffers into variables, made once after the code is loaded.
    pub uploads: Vec<Launch>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Routine {
    /// An FFT in place on one buffer, or from the first buffer to the second.
    Fft(Fft),
    Gemm(Gemm),
}

impl Candidate {
    pub fn kernels(&self) -> Option<&Kernels> {
        match &self.action {
            Action::Kernels(kernels) => Some(kernels),
            Action::Library { .. } | Action::External(_) | Action::Python(_) => None,
        }
    }

    pub fn python(&self) -> Option<&PythonCall> {
        if let Action::Python(call) = &self.action { Some(call) } else { None }
    }

    /// The buffers that define the problem, which variants and their reference share.
    pub fn shared_buffers(&self) -> impl Iterator<Item = &Buffer> {
        self.buffers.iter().filter(|buffer| buffer.role != Role::Scratch)
    }
}
