//! `coordinator delete`.

use std::path::Path;

use anyhow::Result;

use super::CommandOutcome;
use super::output::print;
use super::remote::Remote;
use crate::store::Store;

const EXAMPLES: &str = "\
Examples:
  coordinator delete c41d07be
  coordinator delete scratch c41d07be --access client.access";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct DeleteArgs {
    /// Sweeps' ids. A label stands for the latest sweep that has it
    #[arg(value_name = "ID", required = true)]
    ids: Vec<String>,
    #[command(flatten)]
    remote: Remote,
}

impl DeleteArgs {
    pub fn run(self, state: &Path) -> Result<CommandOutcome> {
        let deleted = match self.remote.client(state)? {
            Some(client) => client.delete(self.ids)?,
            None => Store::open_existing(state)?.delete(&self.ids)?,
        };
        print(|out| deleted.iter().try_for_each(|id| writeln!(out, "sweep {id} is deleted")))
            .map(|()| CommandOutcome::Good)
    }
}
