//! What is compiled for a case.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::PythonCase;
use crate::model::dtype::DType;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Compiler {
    /// The runtime's own compiler: hiprtc, NVRTC or the host's C++ compiler.
    Default,
    /// hipcc, for the device code of a whole file.
    Hipcc,
    /// The source is a code object already.
    None,
    /// hipcc, nvcc or the host's compiler, for a shared library of a whole file, host code included.
    Library,
    /// Triton, for the kernels that a Python function launches.
    Triton,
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
    pub entries: Vec<EntryName>,
    /// The case that Triton builds for. Its JIT specialises a kernel by its arguments, and so by the shape.
    pub python: Option<Box<PythonCase>>,
}

/// Something in the source that a case uses, as C++ names it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct EntryName {
    pub name: String,
    pub kind: EntryKind,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum EntryKind {
    #[default]
    Kernel,
    /// A host function, with the arguments that it is called with.
    Launcher(Vec<ArgType>),
    /// A `__constant__` or `__device__` variable. Launching it copies a buffer into it.
    Variable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ArgType {
    Pointer(DType),
    Scalar(DType),
    /// A struct or an array of this size.
    Bytes(usize),
    Null,
    Stream,
}

impl EntryName {
    pub fn kernel(name: impl Into<String>) -> Self {
        Self { name: name.into(), kind: EntryKind::Kernel }
    }
}

impl fmt::Display for EntryName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl Build {
    pub fn has_launcher(&self) -> bool {
        self.entries.iter().any(|entry| matches!(entry.kind, EntryKind::Launcher(_)))
    }
}
