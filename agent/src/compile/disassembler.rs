//! Lists a kernel's instructions, with whichever of this machine's disassemblers knows its GPU.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Error, Result, bail, ensure};
use hipsweep_kernels::job::Entry;
use hipsweep_kernels::model::device::Runtime;
use hipsweep_kernels::model::instruction_mix::InstructionMix;
use itertools::Itertools;
use object::{Object, ObjectSymbol};

use super::nvcc::nvcc;
use super::{code_object, instruction_mix};
use crate::runtime::folders::{entries_named, folders_in};
use crate::runtime::gpu::rocm;

/// Each kernel takes some tens of milliseconds, and a library's file may hold hundreds that are never launched.
const MOST_KERNELS: usize = 8;

/// Lists the disassemblers, the runtime's own first. A machine may have several, of which the older do not know today's GPUs.
pub fn installed(runtime: Runtime) -> Result<Vec<PathBuf>> {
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
    let debians = entries_named("/usr/lib".into(), "llvm-").collect_vec().into_iter().rev();
    let folders = own.into_iter().chain(folders_in("PATH")).chain(debians.map(|folder| folder.join("bin")));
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

pub fn output_of(command: &mut Command) -> Result<String> {
    let (output, name) = (command.output()?, command.get_program().display());
    ensure!(
        output.status.success(),
        "{name}: {}",
        String::from_utf8_lossy(&output.stderr).lines().find(|line| !line.trim().is_empty()).unwrap_or("it failed")
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

pub fn read(tools: &[PathBuf], runtime: Runtime, code: &[u8], symbol: &str) -> Result<(String, InstructionMix)> {
    let (mut file, mut refusals) = (tempfile::NamedTempFile::new()?, Vec::new());
    file.write_all(code)?;
    for tool in tools {
        let listing = if runtime == Runtime::Cuda {
            nvidia_listing(tool, file.path(), symbol)
        } else {
            amd_listing(tool, file.path(), code, symbol)
        };
        match listing.map(|listing| (instruction_mix::of(&listing, runtime), listing)) {
            Ok((mix, listing)) if mix.total() > 0 => return Ok((listing, mix)),
            Ok(_) => refusals.push(format!("{} finds no instruction", tool.display())),
            Err(error) => refusals.push(format!("{error:#}")),
        }
    }
    bail!(refusals.join("; "))
}

/// Adds its instruction mix to each of an AMD code object's kernels. A node with no disassembler leaves it out.
pub(super) fn count_instructions(code: &[u8], kernels: &mut [Entry]) {
    if kernels.len() > MOST_KERNELS {
        return;
    }
    let Ok(tools) = installed(Runtime::Hip) else { return };
    for Entry { symbol, resources, .. } in kernels.iter_mut().filter(|entry| entry.resources.registers.is_some()) {
        resources.instructions = read(&tools, Runtime::Hip, code, symbol).ok().map(|(_, mix)| mix);
    }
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
