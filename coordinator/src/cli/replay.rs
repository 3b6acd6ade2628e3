//! `coordinator replay`.

use std::path::Path;

use anyhow::{Error, Result};
use hipsweep_kernels::model::device::Runtime;
use hipsweep_kernels::model::terminal::{on_one_line, print_stderr};
use hipsweep_proto::foreground::{CaseHere, Foreground, ReplayTerms};
use hipsweep_proto::options::{DeviceOptions, RuntimeChoice};

use super::CommandOutcome;
use super::baseline::SweepSource;
use super::remote::Remote;
use super::stored_case::CaseChoice;
use crate::record::{Status, word};
use crate::report::full_name;

const EXAMPLES: &str = "\
Examples:
  coordinator replay
  coordinator replay nightly --case tile_m=64,M=512 --device 1
  coordinator replay --audit

Put rocprofv3, rocgdb, ncu or compute-sanitizer in front of it. The runtime is the one that the
sweep used, unless --runtime names another. Exit status: 1 if the case does not pass.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct ReplayArgs {
    #[command(flatten)]
    choice: CaseChoice,
    /// Audit the case too, as is done anyway for one that was wrong or crashed
    #[arg(long)]
    audit: bool,
    #[command(flatten)]
    devices: DeviceOptions,
    #[command(flatten)]
    remote: Remote,
}

impl ReplayArgs {
    pub fn run(mut self, state: &Path, foreground: Foreground) -> Result<CommandOutcome> {
        let client = self.remote.client(state)?;
        let source = SweepSource::of(client.as_ref(), state);
        let report = source.report_or_latest(self.choice.id.as_deref())?;
        let (case, _) = self.choice.find(&report)?;
        let stored = source.stored_case(&report, &case)?;
        let ran_on = report.device_of(&case).or(report.devices.first()).map(|joined| match joined.device.runtime {
            Runtime::Hip => RuntimeChoice::Hip,
            Runtime::Cuda => RuntimeChoice::Cuda,
            Runtime::Cpu => RuntimeChoice::Cpu,
        });
        self.devices.runtime = self.devices.runtime.filter(|chosen| !matches!(chosen, RuntimeChoice::Auto)).or(ran_on);
        // A debugger may keep this process for hours, and it needs neither the database nor the server meanwhile.
        drop((report, client));
        let has_failed = matches!(case.status(), Status::Wrong | Status::Crashed);
        let audit_seed = (self.audit || has_failed).then(|| case.audit_seed().unwrap_or_else(|| fastrand::u32(..)));
        let terms = ReplayTerms { model: case.model.as_deref().map(String::from), audit_seed };
        print_stderr(&on_one_line(&format!(
            "{} on {}, stored as {}",
            full_name(&case),
            case.shape.shape.canonical(),
            word(case.status())
        )));
        let has_passed =
            (foreground.replay)(CaseHere { case: stored, devices: &self.devices, state }, terms).map_err(Error::msg)?;
        if has_passed && has_failed {
            print_stderr("the stored failure did not show here; it may need a graph, another device, or more tries");
        }
        Ok(if has_passed { CommandOutcome::Good } else { CommandOutcome::CasesFailed })
    }
}
