//! A case with every expression worked out: all that a device needs in order to run it.

use serde::{Deserialize, Serialize};

use crate::dtype::DType;
use crate::expr::Formula;

#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub program: Program,
    pub reference: Option<Reference>,
    pub flops: Option<f64>,
    pub bytes: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reference {
    /// The first of these that compiles. Each has the job's buffers, scratch aside.
    Kernel(Vec<Program>),
    Command(Command),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Command {
    pub words: Vec<String>,
    /// Shipped files to put beside the inputs.
    pub files: Vec<ShippedFile>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShippedFile {
    pub path: String,
    pub hash: String,
}

/// One build, and the launches of it that are timed as one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Program {
    pub build: Build,
    pub buffers: Vec<Buffer>,
    pub launches: Vec<Launch>,
}

impl Program {
    /// The buffers that define the problem, which variants and their reference share.
    pub fn shared_buffers(&self) -> impl Iterator<Item = &Buffer> {
        self.buffers.iter().filter(|buffer| buffer.role != Role::Scratch)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Compiler {
    /// The runtime's own: hiprtc, NVRTC or the host's C++ compiler.
    Default,
    Hipcc,
    /// The source is a code object already.
    None,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Build {
    pub compiler: Compiler,
    pub source: String,
    /// Covers the source and every header that is shipped with it.
    pub digest: String,
    pub include: Vec<String>,
    pub defines: Vec<(String, String)>,
    pub flags: Vec<String>,
    /// As written in C++.
    pub entries: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    /// Into the build's entries.
    pub entry: usize,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub args: Vec<Arg>,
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
    /// Into the program's buffers.
    pub buffer: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Input,
    Output,
    /// Read and overwritten, so restored before each launch.
    InOut,
    /// An output that is zeroed before each launch.
    Zeroed,
    /// Working memory: never checked, and restored before each launch only if it has data.
    Scratch,
}

impl Role {
    pub fn is_checked(self) -> bool {
        matches!(self, Self::Output | Self::InOut | Self::Zeroed)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Buffer {
    pub name: String,
    pub dtype: DType,
    pub len: u64,
    pub role: Role,
    /// What it holds before a launch; poison if nothing.
    pub data: Option<Data>,
    pub rows: Option<Rows>,
    pub tolerance: f64,
    /// The reference's rms, unless given.
    pub scale: Option<f64>,
}

/// Each run of `len` random elements is multiplied by a factor of its own, so that no constant can pass a reduction.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rows {
    pub len: u64,
    pub scale: [f64; 2],
}

impl Buffer {
    pub fn bytes(&self) -> u64 {
        self.len.saturating_mul(self.dtype.bytes())
    }

    /// Whether a launch spoils it for the next one.
    pub fn needs_restoring(&self) -> bool {
        self.role != Role::Input && self.data.is_some()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Data {
    /// Floats from `low` up to but not including `high`.
    Uniform {
        low: f64,
        high: f64,
    },
    /// The `span + 1` integers from the one whose bits are `first`.
    Integers {
        first: u64,
        span: u64,
    },
    Normal {
        mean: f64,
        deviation: f64,
    },
    Constant {
        bits: u64,
    },
    Formula(Formula),
    File(ShippedFile),
}
