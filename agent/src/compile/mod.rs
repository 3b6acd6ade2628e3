//! Compiling: a pool of child processes, and a cache in front of it.

mod cache;
mod code_object;
mod diagnosis;
mod exchange;
mod export;
mod flags;
mod hipcc;
mod host;
mod inline;
mod platform;
mod pool;
mod processes;
pub mod role;
mod rtc;
mod unit;

use std::collections::HashSet;
use std::path::PathBuf;

use hipsweep_kernels::device::Runtime;
use hipsweep_kernels::job::{Build, Compiler};
use hipsweep_kernels::outcome::Resources;
use serde::{Deserialize, Serialize};

pub use export::{Export, Instance};
pub use pool::Pool;

use crate::workspace::Sources;

/// A code object, or a shared library for the `cpu` runtime.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Artifact {
    #[serde(with = "serde_bytes")]
    pub code: Vec<u8>,
    /// One for each entry of the build.
    pub entries: Vec<Entry>,
    /// Of the machine code and its data, without the names and notes that differ between equal builds.
    pub fingerprint: String,
    /// Whether a launch could leave something in the loaded code for a later one to find.
    pub has_variables: bool,
}

impl Artifact {
    /// No kernel names the `unused` symbols.
    fn new(code: Vec<u8>, entries: Vec<Entry>, unused: &HashSet<&str>) -> Result<Self, String> {
        let (fingerprint, has_variables) =
            (code_object::fingerprint(&code)?, code_object::has_variables(&code, unused));
        Ok(Self { code, entries, fingerprint, has_variables })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub symbol: String,
    pub parameter_bytes: Option<Vec<u32>>,
    pub resources: Resources,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Toolchain {
    runtime: Runtime,
    compiler: Compiler,
}

/// One build for one architecture, with where its files are.
#[derive(Serialize, Deserialize)]
struct Order {
    runtime: Runtime,
    target: String,
    build: Build,
    sources: Sources,
    headers: PathBuf,
}

impl Order {
    fn include_flags(&self) -> impl Iterator<Item = String> {
        self.build.include.iter().map(|folder| format!("-I{}", self.sources.locate(folder).display()))
    }
}

/// A compile process answers `Identify` with a `Result<String, String>`, and `Compile` with a `Result<Artifact, String>`.
#[derive(Serialize, Deserialize)]
enum Request {
    Identify(Toolchain),
    Compile(Box<Order>),
}
