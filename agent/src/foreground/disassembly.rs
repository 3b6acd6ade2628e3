//! Builds a case for a device that need not be here, and disassembles its main kernel.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Error, Result, bail, ensure};
use hipsweep_kernels::job::{Artifact, Entry};
use hipsweep_kernels::model::device::{Device, Runtime};
use hipsweep_kernels::model::outcome::Facts;
use hipsweep_proto::foreground::{CaseHere, MachineCode};
use itertools::Itertools;
use object::{Object, ObjectSymbol};

use super::instruction_mix;
use crate::compile::{code_object, nvcc};
use crate::executor::bench::ReadyCase;
use crate::executor::node::NodeResources;
use crate::runtime::gpu::rocm;
use crate::runtime::sysfs::entries;

/// The runtime's own comes first. A machine may have several, of which the older do not know today's GPUs.
fn disassemblers(runtime: Runtime) -> Result<Vec<PathBuf>> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let (name, own): (_, Vec<PathBuf>) = if runtime == Runtime::Cuda {
        ("nvdisasm", nvcc().parent().into_iter().map(Into::into).collect())
    } else {
        (
            "llvm-objdump",
            rocm::chosen()
                .into_iter()
                .flat_map(|rocm| ["llvm/bin", "lib/llvm/bin"].map(|bin| rocm.root.join(bin)))
                .collect(),
        )
    };
    let debians = entries("/usr/lib".into())
        .filter(|folder| folder.to_string_lossy().starts_with("/usr/lib/llvm-"))
        .sorted()
        .rev();
    let folders = own.into_iter().chain(std::env::split_paths(&path)).chain(debians.map(|folder| folder.join("bin")));
    let tools = folders.filter(|folder| folder.is_absolute()).map(|folder| folder.join(name));
    let found = tools.filter(|tool| tool.is_file()).unique_by(|tool| tool.canonicalize().ok()).collect_vec();
    ensure!(!found.is_empty(), "`{name}` is not on the PATH");
    Ok(found)
}

/// The library path may name a ROCm, whose LLVM would break another's tools.
fn disassembler_command(tool: &Path) -> Command {
    let mut command = Command::new(tool);
    command.env_remove("LD_LIBRARY_PATH");
    command
}

fn output_of(command: &mut Command) -> Result<String> {
    let (output, name) = (command.output()?, command.get_program().display());
    ensure!(
        output.status.success(),
        "{name}: {}",
        String::from_utf8_lossy(&output.stderr).lines().find(|line| !line.trim().is_empty()).unwrap_or("it failed")
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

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
    let (tools, folder, mut facts) = (disassemblers(device.runtime)?, tempfile::tempdir()?, Facts::default());
    let (runtime, file) = (super::runtime()?, folder.path().join("code"));
    let _within_runtime = runtime.enter();
    let node = NodeResources::new(here.devices, here.state)?;
    let ReadyCase::Kernel(case) = runtime.block_on(super::prepare(&node, here.case, device, &mut facts))? else {
        bail!("it is a program")
    };
    let artifact = case.kernel.artifact.as_ref().context("it has no kernel of its own")?;
    let symbol = &main_kernel(artifact, registers)?.symbol;
    std::fs::write(&file, &artifact.code)?;
    let code = if case.is_python() {
        output_of(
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
    std::fs::write(&file, &code)?;
    let mut refusals = Vec::new();
    for tool in &tools {
        let listing = if device.runtime == Runtime::Cuda {
            nvidia_listing(tool, &file, symbol)
        } else {
            amd_listing(tool, &file, &code, symbol)
        };
        match listing.map(|listing| (instruction_mix::of(&listing, device.runtime), listing)) {
            Ok(((mix, has_loop), listing)) if mix.iter().any(|count| *count > 0) => {
                return Ok(MachineCode { listing, mix, has_loop, facts });
            }
            Ok(_) => refusals.push(format!("{} finds no instruction", tool.display())),
            Err(error) => refusals.push(format!("{error:#}")),
        }
    }
    bail!("no disassembler here knows {}: {}", device.arch(), refusals.join("; "))
}

/// The kernel is named by its addresses, since a label of its own would end a listing by symbol.
fn amd_listing(tool: &Path, file: &Path, code: &[u8], symbol: &str) -> Result<String> {
    let elf = code_object::parse(code).map_err(Error::msg)?;
    let kernel = elf
        .symbols()
        .chain(elf.dynamic_symbols())
        .find(|found| found.name() == Ok(symbol))
        .context("its kernel has no symbol")?;
    let stop =
        (kernel.size() > 0).then(|| format!("--stop-address={}", kernel.address().saturating_add(kernel.size())));
    let listing = output_of(
        disassembler_command(tool).arg("-d").arg(format!("--start-address={}", kernel.address())).args(stop).arg(file),
    )?;
    Ok(listing.lines().skip_while(|line| !line.ends_with(">:")).join("\n"))
}

fn nvidia_listing(tool: &Path, file: &Path, symbol: &str) -> Result<String> {
    let (listing, start) = (output_of(disassembler_command(tool).arg("-c").arg(file))?, format!(".text.{symbol}:"));
    Ok(listing.lines().skip_while(|line| line.trim() != start).take_while(|line| !line.starts_with("//---")).join("\n"))
}
