//! A case with every expression worked out: all that a device needs in order to run it.

mod artifact;
mod buffer;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

pub use artifact::{Artifact, Entry};
pub use buffer::{Buffer, Data, Padding, Role, Rows};

use crate::model::outcome::{Failure, FailureKind};
use crate::program::Invocation;
use crate::workload::blas::Gemm;
use crate::workload::fft::Fft;

#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub candidate: Candidate,
    pub reference: Option<Reference>,
    pub flops: Option<f64>,
    pub bytes: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reference {
    /// A reference kernel, which has the job's buffers apart from scratch. `common` is shared by all variants. `own` is
    /// built with the case's own params, and is used only if `common` is missing or does not compile.
    Kernel {
        common: Option<Box<Candidate>>,
        own: Option<Box<Candidate>>,
    },
    Command(ReferenceCommand),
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
}

/// One build, and the launches of it that are timed as one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kernels {
    pub build: Build,
    pub launches: Vec<Launch>,
    /// In a reference: launches that write the inputs, once, before anything else runs.
    pub setup: Vec<Launch>,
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
            Action::Library { .. } | Action::External(_) => None,
        }
    }

    /// The buffers that define the problem, which variants and their reference share.
    pub fn shared_buffers(&self) -> impl Iterator<Item = &Buffer> {
        self.buffers.iter().filter(|buffer| buffer.role != Role::Scratch)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Compiler {
    /// The runtime's own compiler: hiprtc, NVRTC or the host's C++ compiler.
    Default,
    Hipcc,
    /// The source is a code object already.
    None,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Build {
    pub compiler: Compiler,
    pub source: String,
    /// A hash of the source and of every header that is shipped with it.
    pub digest: String,
    pub include: Vec<String>,
    pub defines: Vec<(String, String)>,
    pub flags: Vec<String>,
    /// The kernels' names, as they are written in C++.
    pub entries: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    /// An index into the build's entries.
    pub entry: usize,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub args: Vec<Arg>,
}

impl Launch {
    /// Checks the arguments against `sizes`, the sizes of the parameters of the kernel `name`. No runtime checks this,
    /// and a mismatch would make the kernel read stray bytes.
    pub fn match_parameters(&self, name: &str, sizes: &[u32]) -> Result<(), Failure> {
        let misfit = sizes.iter().zip(&self.args).zip(1..).find(|((size, arg), _)| **size as usize != arg.bytes.len());
        let reason = if sizes.len() != self.args.len() {
            let names = self.args.iter().map(|arg| &arg.name).join(", ");
            format!("`{name}` takes {} arguments, and the manifest gives {}: {names}", sizes.len(), self.args.len())
        } else if let Some(((size, arg), position)) = misfit {
            let given = format!("the manifest's `{}` is {} bytes", arg.name, arg.bytes.len());
            format!("argument {position} of `{name}` is {size} bytes, and {given}")
        } else {
            return Ok(());
        };
        Err(FailureKind::Failed.because(reason))
    }
}

/// An argument's bytes, with gaps for the addresses of buffers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arg {
    pub name: String,
    pub bytes: Vec<u8>,
    pub pointers: Vec<Pointer>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pointer {
    pub offset: usize,
    /// An index into the candidate's buffers.
    pub buffer: usize,
}
