//! `coordinator resume`.

use std::path::Path;

use anyhow::Result;

use super::CommandOutcome;
use super::execution::{ExecutionArgs, SweepSelection};
use crate::record::SearchBudget;

const EXAMPLES: &str = "\
Examples:
  coordinator resume
  coordinator resume nightly --device 0,1
  coordinator resume nightly --budget 400
  coordinator resume nightly --access client.access --detach";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct ResumeArgs {
    /// A sweep's id or label [default: the latest sweep]
    id: Option<String>,
    /// Go on with a search, even one that is done, until it has used this much in all [default: its own budget]
    #[arg(long, value_name = "COUNT|TIME")]
    budget: Option<SearchBudget>,
    #[command(flatten)]
    execution: ExecutionArgs,
}

impl ResumeArgs {
    pub fn run(self, state: &Path) -> Result<CommandOutcome> {
        self.execution.output.check()?;
        self.execution.run(SweepSelection::Resumed(self.id.as_deref(), self.budget), None, state)
    }
}
