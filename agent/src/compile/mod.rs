//! Compiling: a pool of child processes, and a cache in front of it.

mod amd_headers;
mod cache;
mod calls;
mod chevrons;
pub mod code_object;
mod diagnosis;
pub mod disassembler;
mod exchange;
mod export;
mod failure;
mod flags;
mod hipcc;
mod host;
mod inline;
mod instruction_mix;
mod key;
mod library;
mod node_files;
mod nvcc;
mod platform;
mod pool;
mod processes;
mod rocm7_rules;
mod rocm_files;
pub mod role;
mod rtc;
mod triton;
mod unit;

use std::path::PathBuf;

use hipsweep_kernels::input::python::PythonImport;
use hipsweep_kernels::job::{Build, Compiler};
use hipsweep_kernels::model::device::Runtime;

use serde::{Deserialize, Serialize};

pub use export::{Export, Instance};
pub use failure::CompilerFailure;
pub use nvcc::nvcc;
pub use pool::CompilePool;

use crate::os::workspace::Sources;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Toolchain {
    runtime: Runtime,
    compiler: Compiler,
}

/// One build for one architecture, and the locations of its files.
#[derive(Clone, Serialize, Deserialize)]
struct BuildOrder {
    runtime: Runtime,
    target: String,
    build: Build,
    sources: Sources,
    headers: PathBuf,
}

impl BuildOrder {
    /// The same order in C++20, if the source writes `float2(a, b)`. Only HIP's own vectors have constructors, and from
    /// C++20 an aggregate needs none.
    fn for_vector_constructors(&self) -> Option<Self> {
        const CONSTRUCTOR: &str = r"\b(u?(char|short|int|long|longlong)|float|double)[234](\s+\w+)?\s*\([^()]*[,(]";
        let mut order = self.clone();
        order.build.flags.push("-std=c++20".into());
        (self.runtime != Runtime::Hip
            && !flags::state_a_standard(&self.build.flags)
            && diagnosis::source_matches(self, CONSTRUCTOR))
        .then_some(order)
    }

    fn include_flags(&self) -> impl Iterator<Item = String> {
        self.build.include.iter().map(|folder| format!("-I{}", self.sources.locate(folder).display()))
    }
}

/// A compile process answers each with a `CompilerFailure`, or else as its comment says.
#[derive(Serialize, Deserialize)]
enum CompileRequest {
    /// Answered with a `String`.
    Identify(Toolchain),
    /// Answered with an `Artifact`, and the most memory that a compiler needed for it, if that is known.
    Compile(Box<BuildOrder>),
    /// Answered with an `ImportedFile`.
    Import(PythonImport),
    /// Answered with `()`, once PyTorch and Triton are imported.
    StartInterpreter,
}

impl CompileRequest {
    fn needs_interpreter(&self) -> bool {
        match self {
            Self::Identify(_) => false,
            Self::Compile(order) => order.build.python.is_some(),
            Self::Import(_) | Self::StartInterpreter => true,
        }
    }
}
