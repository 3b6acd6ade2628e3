//! `coordinator cancel`.

use std::path::Path;

use anyhow::Result;

use super::CommandOutcome;
use super::output::print;
use super::remote::Remote;
use crate::record::State;
use crate::store::Store;

const EXAMPLES: &str = "\
Examples:
  coordinator cancel nightly
  coordinator cancel nightly --access client.access";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct CancelArgs {
    /// A sweep's id or label
    id: String,
    #[command(flatten)]
    remote: Remote,
}

impl CancelArgs {
    pub fn run(self, state: &Path) -> Result<CommandOutcome> {
        let summary = match self.remote.client(state)? {
            Some(client) => client.cancel(&self.id)?,
            None => {
                let mut store = Store::open_existing(state)?;
                store.cancel(Some(&self.id)).and_then(|key| store.summary(&key))?
            }
        };
        let id = summary.sweep.id.unwrap_or_default();
        let resume = self.remote.resume_command(&id);
        print(|out| match summary.sweep.state {
            State::Done => writeln!(out, "sweep {id} was done already"),
            _ => writeln!(out, "sweep {id} is cancelled; its results are kept, and `{resume}` carries on"),
        })?;
        Ok(CommandOutcome::Good)
    }
}
