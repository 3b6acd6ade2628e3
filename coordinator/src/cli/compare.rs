//! `coordinator compare`.

use std::path::Path;

use anyhow::{Result, ensure};

use super::CommandOutcome;
use super::baseline::{GateArgs, SweepSource};
use super::output::Output;
use super::remote::Remote;
use crate::gate;
use crate::record::State;
use crate::report::table::View;

const EXAMPLES: &str = "\
Examples:
  coordinator compare main my-branch
  coordinator compare baseline.json results.json --threshold 3
  coordinator compare out0 out1

Exit status: 1 if a case is slower or newly fails, or if nothing could be paired; else 3 if NEW is not finished.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct CompareArgs {
    /// A sweep's id or label, a JSON report, a rocfft-perf folder or a rocFFT table
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    base: String,
    /// The same, of the results to judge
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    new: String,
    #[command(flatten)]
    gate: GateArgs,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    remote: Remote,
}

impl CompareArgs {
    pub fn run(self, state: &Path) -> Result<CommandOutcome> {
        self.output.check()?;
        let client = self.remote.client(state)?;
        let sweep_source = SweepSource::of(client.as_ref(), state);
        let (base, new) = (sweep_source.report(&self.base)?, sweep_source.report(&self.new)?);
        let report = gate::compare(&self.base, &base, new, self.gate.rules())?;
        self.output.write(&report, View::Changes { top: self.output.top(20) })?;
        if !report.tally()?.changes.is_clean() {
            return Ok(CommandOutcome::CasesFailed);
        }
        ensure!(report.sweep.state == State::Done, "{} is not finished, so not all its cases were compared", self.new);
        Ok(CommandOutcome::Good)
    }
}
