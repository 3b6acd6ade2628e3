//! `coordinator prune`.

use std::path::Path;

use anyhow::Result;

use super::CommandOutcome;
use super::list::started;
use super::output::print;
use super::remote::Remote;
use crate::record::{Age, counted};
use crate::report::table::TextTable;
use crate::store::{PruneDecision, Store};

const EXAMPLES: &str = "\
Examples:
  coordinator prune --older-than 90d --dry-run
  coordinator prune --older-than 1y --access client.access

It spares each label's latest sweep, those that have not ended, and the baselines of unfinished ones.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct PruneArgs {
    /// Delete the sweeps that were started longer ago than this, such as 12h, 90d, 6mo or 1y
    #[arg(long, value_name = "AGE")]
    older_than: Age,
    /// Only say what would be deleted
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    remote: Remote,
}

impl PruneArgs {
    pub fn run(self, state: &Path) -> Result<CommandOutcome> {
        let pruned = match self.remote.client(state)? {
            Some(client) => client.prune(self.older_than, self.dry_run)?,
            None => Store::open_existing(state)?.prune(self.older_than.cutoff, self.dry_run)?,
        };
        let deleted = if self.dry_run { "would be deleted" } else { "deleted" };
        let spared = pruned.iter().filter(|one| one.why_spared.is_some()).count();
        let total = format!("{} {deleted}, and {spared} spared", counted(pruned.len() - spared, "sweep"));
        let rows = pruned.into_iter().map(|PruneDecision { summary, why_spared }| {
            let (started, sweep) = (started(&summary.sweep), summary.sweep);
            let fate = why_spared.map_or(deleted.into(), |why| format!("spared: {why}"));
            [sweep.id, Some(sweep.name), sweep.label, started, Some(fate)].map(Option::unwrap_or_default)
        });
        let table =
            (rows.len() > 0).then(|| format!("{}\n", TextTable::new(["id", "name", "label", "started", "fate"], rows)));
        print(|out| writeln!(out, "{}{total}", table.unwrap_or_default())).map(|()| CommandOutcome::Good)
    }
}
