//! Builds a case for a device that need not be here, and disassembles its main kernel.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, anyhow, bail};
use hipsweep_kernels::job::{Artifact, Entry};
use hipsweep_kernels::model::device::Device;
use hipsweep_kernels::model::outcome::Facts;
use hipsweep_proto::foreground::{CaseHere, MachineCode};
use itertools::Itertools;

use crate::compile::{code_object, disassembler};
use crate::executor::bench::ReadyCase;
use crate::executor::node::NodeResources;
use crate::runtime::folders::entries;

/// A library holds kernels that its launcher never uses, and only the stored registers tell which one ran.
fn main_kernel(artifact: &Artifact, registers: Option<u32>) -> Result<&Entry> {
    let kernels = artifact.entries.iter().chain(&artifact.kernels).filter(|entry| entry.resources.registers.is_some());
    let fitting = kernels.clone().filter(|entry| entry.resources.registers == registers);
    match artifact.is_library && kernels.clone().count() > 1 {
        true => fitting.exactly_one().ok().context("it is not known which of its file's kernels it launches"),
        false => kernels.rev().max_by_key(|entry| entry.resources.registers).context("it has no kernel of its own"),
    }
}

pub fn of(here: CaseHere<'_>, device: &Device, registers: Option<u32>) -> Result<MachineCode> {
    let (tools, folder, mut facts) = (disassembler::installed(device.runtime)?, tempfile::tempdir()?, Facts::default());
    let (runtime, file) = (super::runtime()?, folder.path().join("code"));
    let _within_runtime = runtime.enter();
    let node = NodeResources::new(here.devices, here.state)?;
    let ReadyCase::Kernel(case) = runtime.block_on(super::prepare(&node, here.case, device, &mut facts))? else {
        bail!("it is a program")
    };
    let artifact = case.kernel.artifact.as_ref().context("it has no kernel of its own")?;
    let symbol = &main_kernel(artifact, registers)?.symbol;
    let code = if case.is_python() {
        std::fs::write(&file, &artifact.code)?;
        disassembler::output_of(
            Command::new(node.workspace.python().interpreter)
                .args(["-m", "zipfile", "-e"])
                .args([&file, folder.path()]),
        )?;
        let names = ["hsaco", "cubin"].map(|ending| PathBuf::from(format!("{symbol}.{ending}")));
        let found = entries(folder.path().into())
            .flat_map(entries)
            .filter(|path| names.iter().any(|name| path.ends_with(name)));
        std::fs::read(found.exactly_one().ok().context("it compiles its kernel several times")?)?
    } else if artifact.is_library {
        code_object::in_library(&artifact.code, &device.target).context("its library's code cannot be read")?.into()
    } else {
        artifact.code.clone()
    };
    let (listing, mix) = disassembler::read(&tools, device.runtime, &code, symbol)
        .map_err(|why| anyhow!("no disassembler here knows {}: {why:#}", device.arch()))?;
    Ok(MachineCode { listing, mix, facts })
}
