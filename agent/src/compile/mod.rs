//! Compiling: a pool of child processes, and a cache in front of it.

mod amd_headers;
mod cache;
mod code_object;
mod diagnosis;
mod exchange;
mod export;
mod failure;
mod flags;
mod hipcc;
mod host;
mod inline;
mod key;
mod platform;
mod pool;
mod processes;
mod rocm7_rules;
mod rocm_files;
pub mod role;
mod rtc;
mod unit;

use std::path::PathBuf;

use hipsweep_kernels::job::{Build, Compiler};
use hipsweep_kernels::model::device::Runtime;
use serde::{Deserialize, Serialize};

pub use export::{Export, Instance};
pub use failure::CompilerFailure;
pub use pool::CompilePool;

use crate::os::workspace::Sources;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Toolchain {
    runtime: Runtime,
    compiler: Compiler,
}

/// One build for one architecture, and the locations of its files.
#[derive(Serialize, Deserialize)]
struct BuildOrder {
    runtime: Runtime,
    target: String,
    build: Build,
    sources: Sources,
    headers: PathBuf,
}

impl BuildOrder {
    fn include_flags(&self) -> impl Iterator<Item = String> {
        self.build.include.iter().map(|folder| format!("-I{}", self.sources.locate(folder).display()))
    }
}

/// A compile process answers `Identify` with a `String` and `Compile` with an `Artifact`, or else with a
/// `CompilerFailure`.
#[derive(Serialize, Deserialize)]
enum CompileRequest {
    Identify(Toolchain),
    Compile(Box<BuildOrder>),
}
