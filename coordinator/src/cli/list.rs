//! `coordinator list` and `coordinator status`.

use std::path::Path;

use anyhow::Result;
use jiff::tz::TimeZone;
use serde_json::json;

use super::Ending;
use super::output::{Listing, print};
use super::remote::Remote;
use crate::record::{Summary, word};
use crate::report::table::Grid;
use crate::report::{duration, json, tally};
use crate::store::Store;

const EXAMPLES: &str = "\
Examples:
  coordinator list
  coordinator list --access client.access --format json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// The format of standard output
    #[arg(long, value_enum, default_value = "table")]
    format: Listing,
    #[command(flatten)]
    remote: Remote,
}

/// Set on the command, since those of the flattened `list` would win over any set here.
pub const STATUS_EXAMPLES: &str = "\
Examples:
  coordinator status
  coordinator status nightly --access client.access";

#[derive(clap::Args)]
pub struct StatusOptions {
    /// A sweep's id or label [default: all that are queued or running, or else the latest]
    id: Option<String>,
    #[command(flatten)]
    list: Options,
}

impl StatusOptions {
    pub fn run(self, state: &Path) -> Result<Ending> {
        let Some(id) = self.id.as_deref() else {
            let (open, ended): (Vec<_>, Vec<_>) =
                self.list.all(state)?.into_iter().partition(|one| !one.sweep.state.has_ended());
            return self.list.show(if open.is_empty() { ended.into_iter().take(1).collect() } else { open });
        };
        self.list.show(vec![match self.list.remote.client(state)? {
            Some(client) => client.summary(Some(id))?,
            None => Store::open_existing(state).and_then(|store| store.summary(&store.find(Some(id))?))?,
        }])
    }
}

impl Options {
    pub fn run(self, state: &Path) -> Result<Ending> {
        self.show(self.all(state)?)
    }

    fn all(&self, state: &Path) -> Result<Vec<Summary>> {
        self.remote.client(state)?.map_or_else(|| Store::open_existing(state)?.summaries(), |client| client.summaries())
    }

    fn show(&self, summaries: Vec<Summary>) -> Result<Ending> {
        let text = match self.format {
            Listing::Json => format!("{:#}", json!({ "format": json::FORMAT, "sweeps": summaries })),
            Listing::Table if summaries.is_empty() => "no sweep has been run yet".into(),
            Listing::Table => {
                let rows = summaries.into_iter().map(|Summary { sweep, counts, waits_for, user }| {
                    let started =
                        sweep.started.map(|time| time.to_zoned(TimeZone::system()).strftime("%F %R").to_string());
                    let (id, label, took) = (sweep.id, sweep.label, sweep.elapsed_seconds.map(duration));
                    let (name, state, cases) = (Some(sweep.name), Some(word(sweep.state)), Some(tally(counts)));
                    [id, name, label, user, started, took, state, cases, waits_for].map(Option::unwrap_or_default)
                });
                let titles = ["id", "name", "label", "user", "started", ">took", "state", "cases", "waiting for"];
                Grid::new(titles, rows).to_string()
            }
        };
        print(|out| writeln!(out, "{text}")).map(|()| Ending::Good)
    }
}
