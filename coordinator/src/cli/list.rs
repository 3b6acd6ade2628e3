//! `coordinator list`.

use std::path::Path;

use anyhow::Result;
use jiff::tz::TimeZone;
use serde_json::json;

use super::CommandOutcome;
use super::output::{Listing, print};
use super::remote::Remote;
use crate::record::json::FORMAT;
use crate::record::{SweepSummary, word};
use crate::report::table::TextTable;
use crate::report::{duration, tally};
use crate::store::Store;

const EXAMPLES: &str = "\
Examples:
  coordinator list
  coordinator list --access client.access --format json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct ListArgs {
    /// The format of standard output
    #[arg(long, value_enum, default_value = "table")]
    format: Listing,
    #[command(flatten)]
    pub remote: Remote,
}

impl ListArgs {
    pub fn run(self, state: &Path) -> Result<CommandOutcome> {
        self.show(self.all(state)?)
    }

    pub fn all(&self, state: &Path) -> Result<Vec<SweepSummary>> {
        self.remote.client(state)?.map_or_else(|| Store::open_existing(state)?.summaries(), |client| client.summaries())
    }

    pub fn show(&self, summaries: Vec<SweepSummary>) -> Result<CommandOutcome> {
        let text = match self.format {
            Listing::Json => format!("{:#}", json!({ "format": FORMAT, "sweeps": summaries })),
            Listing::Table if summaries.is_empty() => "no sweep has been run yet".into(),
            Listing::Table => {
                let rows = summaries.into_iter().map(|SweepSummary { sweep, counts, waits_for, user }| {
                    let started =
                        sweep.started.map(|time| time.to_zoned(TimeZone::system()).strftime("%F %R").to_string());
                    let (id, label, took) = (sweep.id, sweep.label, sweep.elapsed_seconds.map(duration));
                    let (name, state, cases) = (Some(sweep.name), Some(word(sweep.state)), Some(tally(counts)));
                    [id, name, label, user, started, took, state, cases, waits_for].map(Option::unwrap_or_default)
                });
                let titles = ["id", "name", "label", "user", "started", ">took", "state", "cases", "waiting for"];
                TextTable::new(titles, rows).to_string()
            }
        };
        print(|out| writeln!(out, "{text}")).map(|()| CommandOutcome::Good)
    }
}
