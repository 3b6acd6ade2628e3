//! Which ROCm was chosen and why, and whether any part comes from another.

use std::path::Path;

use itertools::Itertools;

use super::checklist::{CheckItem, Level};
use crate::runtime::gpu::rocm;

/// `loaded` holds the real paths of the ROCm libraries that the probes loaded.
pub fn examine<'a>(loaded: impl Iterator<Item = &'a Path>) -> Vec<CheckItem> {
    let Some((chosen, others)) = rocm::installations().split_first() else { return Vec::new() };
    let reason = match chosen.named_by {
        Some(variable) => format!(", named by {variable}"),
        None if others.is_empty() => String::new(),
        None => ", the newest".into(),
    };
    let unused = others.iter().map(|other| format!("\nnot used: {other}")).join("");
    let headers = match chosen.headers() {
        Some(folder) => Level::Ok.of("HIP headers", folder.display().to_string()),
        None => Level::Note
            .of("HIP headers", "not installed, so kernels get hipsweep's own; install ROCm's package hip-dev"),
    };
    let mut findings = vec![Level::Ok.of("ROCm", format!("{chosen}{reason}{unused}")), headers];

    let is_named_by_root = chosen.named_by.is_some_and(|variable| rocm::ROOT_VARIABLES.contains(&variable));
    for (variable, root) in
        rocm::variable_roots().filter(|_| !is_named_by_root && chosen.named_by != Some(rocm::LOADER))
    {
        let text = format!("{variable} names {}, which has no HIP library", root.display());
        findings.push(Level::Warn.of("ROCm", text).fixed_by(format!("unset {variable}, or correct it")));
    }
    let hipcc = rocm::hipcc().filter(|hipcc| *hipcc != chosen.root.join("bin/hipcc"));
    let foreign = loaded.filter(|file| !chosen.has_library(file)).map(Path::to_owned).chain(hipcc);
    let foreign = foreign.unique().map(|file| file.display().to_string()).join("\n");
    if !foreign.is_empty() {
        let fix = "install these parts in that ROCm, or set ROCM_PATH to one that has them all";
        findings
            .push(Level::Warn.of("mixture", format!("not from {}:\n{foreign}", chosen.root.display())).fixed_by(fix));
    }
    findings
}
