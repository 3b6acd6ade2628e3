//! `coordinator plan`.

use anyhow::Result;
use hipsweep_kernels::model::arch::{nominal_device, notice_if_unknown};
use hipsweep_kernels::model::device::Device;
use hipsweep_kernels::model::terminal::print_stderr;
use hipsweep_proto::options::InterpreterOption;
use itertools::Itertools;

use super::CommandOutcome;
use super::output::Output;
use super::selection::Selection;
use crate::plan::Filter;
use crate::record::SearchSummary;
use crate::record::{Report, SearchBudget, Status, Sweep, counted};
use crate::report::Format;
use crate::report::table::View;
use crate::spec::Importer;

const EXAMPLES: &str = "\
Examples:
  coordinator plan sweep.toml
  coordinator plan gemm --arch gfx942 --shape 4096x4096x512
  coordinator plan silu --only 'BLOCK=256,*' --format json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct PlanArgs {
    /// Apply the rules and limits of this architecture, such as gfx942, sm_90 or cpu [default: no device's]
    #[arg(long, value_parser = nominal_device)]
    arch: Option<Device>,
    /// Plan a search, which gives the size of each space and lists only its first variant [default: the sweep file's]
    #[arg(long, value_name = "COUNT|TIME")]
    budget: Option<SearchBudget>,
    #[command(flatten)]
    interpreter: InterpreterOption,

    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    output: Output,
}

impl PlanArgs {
    pub fn run(self) -> Result<CommandOutcome> {
        self.output.check()?;
        self.arch.iter().filter_map(notice_if_unknown).for_each(|notice| print_stderr(&notice));
        let expansion = self.selection.expand(
            Importer::new(&self.interpreter, self.arch.as_ref()),
            Filter { budget: self.budget, sizes_for: Some(self.arch.as_ref()), ..Filter::default() },
        )?;
        let cases: Vec<_> = expansion.preview(self.arch.as_ref()).try_collect()?;
        let search = expansion.budget.map(|budget| SearchSummary::planned(budget, expansion.spaces));
        let report = Report::new(Sweep { search, ..Sweep::unstored(expansion.plan.name) }, cases);
        self.output.write(&report, View::Plan { top: self.output.top(100) })?;
        if self.output.format() == Some(Format::Names)
            && let Some(skipped) = report.tally()?.counts.get(&Status::Skipped)
        {
            print_stderr(&format!("left out: {}; without --format, plan says why", counted(*skipped, "skipped case")));
        }
        if self.arch.is_none() {
            print_stderr(
                "rules and limits that depend on the device were not applied; give --arch, such as --arch gfx942",
            );
        }
        Ok(CommandOutcome::Good)
    }
}
