//! The sources of the worker's own kernels, and how they are built.

use hipsweep_kernels::input::blob::Blob;
use hipsweep_kernels::input::files::Bundle;
use hipsweep_kernels::job::{Build, Compiler, EntryName};
use hipsweep_kernels::model::device::Runtime;

use crate::os::digest::digest;

const FILES: [(&str, &str); 6] = [
    ("all.hip", include_str!("../../../tools/all.hip")),
    ("answers.hip", include_str!("../../../tools/answers.hip")),
    ("data.hip", include_str!("../../../tools/data.hip")),
    ("device.hip", include_str!("../../../tools/device.hip")),
    ("formats.h", include_str!("../../../tools/formats.h")),
    ("tally.h", include_str!("../../../tools/tally.h")),
];

const ENTRIES: [(&str, &[&str]); 3] = [
    ("data.hip", &["generate", "poison"]),
    ("answers.hip", &["summarize", "compare", "range"]),
    ("device.hip", &["copy", "checksum", "differences", "gate", "multiply_add", "stamp", "dirty"]),
];

/// The variants are in the order of `ENTRIES`.
#[derive(Clone, Copy)]
pub enum Tool {
    Generate,
    Poison,
    Summarize,
    Compare,
    Range,
    Copy,
    Checksum,
    Differences,
    Gate,
    MultiplyAdd,
    Stamp,
    Dirty,
}

pub fn files() -> Bundle {
    FILES.map(|(name, text)| (name.into(), Blob::new(text.as_bytes()))).into()
}

/// Lists the tools' builds. No case runs until they are done, so on a GPU they are split up to compile in parallel. On
/// `cpu` there is one, since parsing the prelude for each would cost more.
pub fn builds(runtime: Runtime) -> Vec<Build> {
    let build = |source: &str, entries: &[&str]| Build {
        compiler: Compiler::Default,
        source: source.into(),
        digest: digest(&FILES).to_string(),
        include: Vec::new(),
        defines: Vec::new(),
        flags: Vec::new(),
        python: None,
        entries: entries.iter().map(|name| EntryName::kernel(format!("hipsweep_{name}"))).collect(),
    };
    match runtime {
        Runtime::Cpu => vec![build("all.hip", &ENTRIES.map(|(_, entries)| entries).concat())],
        Runtime::Hip | Runtime::Cuda => ENTRIES.map(|(source, entries)| build(source, entries)).into(),
    }
}
