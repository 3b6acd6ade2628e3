//! `coordinator explain`.

use std::path::Path;

use anyhow::{Error, Result};
use hipsweep_kernels::model::arch::nominal_device;
use hipsweep_kernels::model::device::{Device, Runtime};
use hipsweep_kernels::model::terminal::{print_stderr, printable};
use hipsweep_proto::foreground::{CaseHere, Foreground, MachineCode};
use hipsweep_proto::options::{DeviceOptions, InterpreterOption};
use itertools::Itertools;

use super::CommandOutcome;
use super::baseline::SweepSource;
use super::output::{print, terminal_width};
use super::remote::Remote;
use super::stored_case::CaseChoice;
use crate::record::Case;
use crate::report::explain::{self, Compared};

const EXAMPLES: &str = "\
Examples:
  coordinator explain
  coordinator explain nightly --case tile_m=64,M=512
  coordinator explain --case gemm vendor-blas --on MI300X
  coordinator explain --isa";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct ExplainArgs {
    #[command(flatten)]
    choice: CaseChoice,
    /// Also print the instructions of the case's main kernel
    #[arg(long)]
    isa: bool,
    #[command(flatten)]
    interpreter: InterpreterOption,
    /// Where builds are kept [default: cache in the state folder]
    #[arg(long, value_name = "DIR", env = "HIPSWEEP_CACHE_DIR")]
    cache_dir: Option<std::path::PathBuf>,
    #[command(flatten)]
    remote: Remote,
}

/// The winner, or else the winner's own nearest rival.
fn rival<'a>(case: &Case, contest: &'a [Case]) -> Option<(&'static str, &'a Case)> {
    if !case.is_best() {
        return Some(("the winner", contest.iter().find(|other| other.is_best())?));
    }
    let others = contest.iter().filter(|other| !other.is_best() && !other.variant.is_yardstick);
    let ranked = others.filter_map(|other| Some(((other.latest()?.round, other.median_us()?.to_bits()), other)));
    ranked.min_by_key(|(rank, _)| *rank).map(|(_, other)| ("the runner-up", other))
}

impl ExplainArgs {
    pub fn run(self, state: &Path, foreground: Foreground) -> Result<CommandOutcome> {
        let client = self.remote.client(state)?;
        let source = SweepSource::of(client.as_ref(), state);
        let report = source.report_or_latest(self.choice.id.as_deref())?;
        let (case, contest) = self.choice.find(&report)?;
        let devices =
            DeviceOptions { interpreter: self.interpreter, cache_dir: self.cache_dir, ..DeviceOptions::default() };
        let disassemble = |case: &Case, ran_on: &Device| {
            let Device { compute_units, warp_size, shared_memory_bytes, .. } = *ran_on;
            let device = Device {
                compute_units,
                warp_size,
                shared_memory_bytes,
                ..nominal_device(&ran_on.target).map_err(Error::msg)?
            };
            let here = CaseHere { case: source.stored_case(&report, case)?, devices: &devices, state };
            (foreground.disassemble)(here, &device, case.resources().registers).map_err(Error::msg)
        };
        let own = (if case.is_best() { "the winner" } else { "this case" }, &case);
        let mut listing = None;
        let sides = [own].into_iter().chain(rival(&case, &contest)).enumerate().map(|(side, (title, case))| {
            let (device, stored, is_listed) =
                (report.device_of(case), case.resources().instructions, self.isa && side == 0);
            if stored.is_some() && !is_listed {
                return Compared { title, case, device, mix: stored };
            }
            let gpu =
                device.filter(|joined| joined.device.runtime != Runtime::Cpu && case.resources().registers.is_some());
            let tell = |why: Error| {
                print_stderr(&format!(
                    "{title} cannot be disassembled here: {}",
                    why.to_string().lines().next().unwrap_or_default()
                ))
            };
            let code = gpu.and_then(|joined| disassemble(case, &joined.device).map_err(tell).ok());
            if code.as_ref().is_some_and(|code| differs(code, case)) {
                print_stderr(&format!(
                    "{title} compiles here to other code than was timed, so its instructions are only a guide"
                ));
            }
            let mix = stored.or(code.as_ref().map(|code| code.mix));
            listing = listing.take().or(code.filter(|_| is_listed).map(|code| code.listing));
            Compared { title, case, device, mix }
        });
        let sides = sides.collect_vec();
        let text = listing.iter().chain([&explain::write(&sides, terminal_width())]).join("\n\n");
        print(|out| writeln!(out, "{}", printable(&text)))?;
        anyhow::ensure!(listing.is_some() || !self.isa, "there are no GPU instructions to print for this case");
        Ok(CommandOutcome::Good)
    }
}

/// A report from a server has no fingerprints, so there only the registers can tell.
fn differs(code: &MachineCode, case: &Case) -> bool {
    match case.fingerprint() {
        Some(timed) => code.facts.fingerprint.as_deref() != Some(timed),
        None => {
            code.facts.resources.block_threads.is_some() && code.facts.resources.registers != case.resources().registers
        }
    }
}
