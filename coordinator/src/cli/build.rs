//! `coordinator build`.

use std::path::Path;

use anyhow::Result;
use hipsweep_kernels::model::arch::{nominal_device, notice_if_unknown};
use hipsweep_kernels::model::device::Device;
use hipsweep_kernels::model::error::Place;
use hipsweep_kernels::model::terminal::print_stderr;
use hipsweep_proto::options::DeviceOptions;
use itertools::Itertools;

use super::CommandOutcome;
use super::output::{Output, format_by_extension};
use super::selection::Selection;
use crate::app::{OneOffRun, SweepToRun};
use crate::launch::AgentSource;
use crate::plan::{Filter, Submission};
use crate::record::{Case, Status};
use crate::report::table::View;
use crate::spec::Importer;
use crate::store::Store;

const EXAMPLES: &str = "\
Examples:
  coordinator build kernel.toml
  coordinator build gemm --arch gfx942 --limit 20
  coordinator build kernel.toml --arch gfx90a --out instances/

With --out DIR/, each variant is written there as a source file that compiles by itself, beside its code object.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct BuildArgs {
    /// Compile for this architecture, such as gfx942, sm_90 or cpu [default: this machine's]
    #[arg(long, value_parser = nominal_device, conflicts_with_all = ["device", "runtime"])]
    arch: Option<Device>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    devices: DeviceOptions,
    #[command(flatten)]
    output: Output,
}

/// Whether an `--out` path is a folder. A path whose format is known, from its extension or `--format`, is a report
/// unless it is an existing folder or ends in `/`.
fn is_folder(path: &Path, has_format: bool) -> bool {
    let is_new = !has_format && !path.exists() && format_by_extension(path).is_none();
    is_new || path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/")
}

/// Whether a case was skipped, or failed to compile with no line of its source to blame.
fn is_refused_whole(case: &Case) -> bool {
    let names_a_line = |reason: &str| {
        reason
            .lines()
            .next()
            .is_some_and(|first| first.contains(": error: ") && !first.starts_with("clang") && !first.starts_with("nv"))
    };
    case.failure().is_some_and(|failure| !names_a_line(&failure.reason))
}

impl BuildArgs {
    pub fn run(mut self, state: &Path) -> Result<CommandOutcome> {
        let has_format = self.output.format().is_some();
        let folder = self.output.take_paths(|path| is_folder(path, has_format)).into_iter().at_most_one();
        let folder = folder.map_err(|all| {
            Place::whole("--out")
                .error(format!("{} are all folders; give one", all.map(|path| path.display().to_string()).join(", ")))
        })?;
        self.output.check()?;
        let unknown_arch =
            self.arch.as_ref().and_then(|device| Some((device.target.clone(), notice_if_unknown(device)?)));
        unknown_arch.iter().for_each(|(_, notice)| print_stderr(notice));
        let plan = self
            .selection
            .checked(
                Importer::new(&self.devices.interpreter, self.arch.as_ref()),
                self.arch.as_ref(),
                Filter { builds_only: true, ..Filter::default() },
            )?
            .plan;
        if let Some(folder) = folder {
            let made = std::fs::create_dir_all(&folder).and_then(|()| std::path::absolute(&folder));
            let unusable = |why| {
                Place::whole(format!("--out {}", folder.display())).error(format!("cannot make the folder: {why}"))
            };
            self.devices.export = Some(made.map_err(unusable)?);
        }
        self.devices.builds_only_python = plan.benches.iter().all(|bench| bench.shipment.is_python());
        let source = AgentSource::Local { devices: self.devices, build_for: self.arch.map(|device| device.target) };
        let (settings, label, placement, origin) = Default::default();
        let submission = Submission {
            plan,
            settings,
            label,
            placement,
            origin,
            terms: Default::default(),
            build_only: true,
            search: None,
        };
        let run = OneOffRun { work: SweepToRun::New(Box::new(submission)), source, early_agent: None, state };
        // The store is in memory, since nothing is measured and only the build cache is worth keeping.
        run.execute(Store::in_memory()?, |mut report| {
            if let Some((target, _)) = &unknown_arch
                && report.cases().all(|case| case.is_ok_and(|case| is_refused_whole(&case)))
            {
                return Err(Place::whole("--arch").error(format!("the compiler does not know {target} either")).into());
            }
            report.sweep.id = None;
            report.devices.clear();
            report.provenance = None;
            self.output.write(&report, View::Builds)?;
            Ok(if report.tally()?.is_clean(Status::Built) { CommandOutcome::Good } else { CommandOutcome::CasesFailed })
        })
    }
}
