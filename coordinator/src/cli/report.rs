//! `coordinator report`.

use std::path::Path;

use anyhow::Result;

use super::CommandOutcome;
use super::output::Output;
use super::remote::Remote;
use crate::engine::reports;
use crate::store::Store;

const EXAMPLES: &str = "\
Examples:
  coordinator report
  coordinator report main --top 0
  coordinator report --out report.html --out results.csv";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct ReportArgs {
    /// A sweep's id or label [default: the latest sweep]
    id: Option<String>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    remote: Remote,
}

impl ReportArgs {
    pub fn run(self, state: &Path) -> Result<CommandOutcome> {
        self.output.check()?;
        match self.remote.client(state)? {
            Some(client) => {
                self.output.fetch(&client, &client.summary(self.id.as_deref())?.sweep.id.unwrap_or_default())?
            }
            None => self
                .output
                .write(&reports::gated(Store::open_existing(state)?, self.id.as_deref())?, self.output.ranking())?,
        }
        Ok(CommandOutcome::Good)
    }
}
