//! `coordinator status`.

use std::path::Path;

use anyhow::Result;

use super::{CommandOutcome, list};
use crate::store::{NO_SWEEP, Store};

const EXAMPLES: &str = "\
Examples:
  coordinator status
  coordinator status nightly --access client.access";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct StatusArgs {
    /// A sweep's id or label [default: all that are queued or running, or else the latest]
    id: Option<String>,
    #[command(flatten)]
    list: list::SweepListing,
}

impl StatusArgs {
    pub fn run(self, state: &Path) -> Result<CommandOutcome> {
        let Some(id) = self.id.as_deref() else {
            let (open, ended): (Vec<_>, Vec<_>) =
                self.list.all(state)?.into_iter().partition(|one| !one.sweep.state.has_ended());
            return self.list.show(if open.is_empty() { ended.into_iter().take(1).collect() } else { open }, NO_SWEEP);
        };
        self.list.show(
            vec![match self.list.remote.client(state)? {
                Some(client) => client.summary(Some(id))?,
                None => Store::open_existing(state).and_then(|store| store.summary(&store.find(Some(id))?))?,
            }],
            NO_SWEEP,
        )
    }
}
