//! `coordinator list`.

use std::path::Path;

use anyhow::Result;
use clap::ValueEnum;
use jiff::tz::TimeZone;
use serde_json::{Value as Json, json};

use super::Ending;
use super::output::print;
use crate::record::word;
use crate::report::table::Grid;
use crate::report::{duration, json, tally};
use crate::store::Store;

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Table,
    Json,
}

impl Options {
    pub fn run(self, state: &Path) -> Result<Ending> {
        let summaries = Store::open_existing(state)?.summaries()?;
        let text = match self.format {
            Format::Json => {
                let sweeps = summaries.into_iter().map(|summary| {
                    let mut sweep = json::sweep(&summary.sweep);
                    sweep["counts"] = summary.counts.into_iter().map(|(status, count)| (word(status), count)).collect();
                    sweep
                });
                format!("{:#}", json!({ "format": json::FORMAT, "sweeps": sweeps.collect::<Json>() }))
            }
            Format::Table if summaries.is_empty() => "no sweep has been run yet".into(),
            Format::Table => {
                let rows = summaries.into_iter().map(|summary| {
                    let sweep = summary.sweep;
                    let started =
                        sweep.started.map(|time| time.to_zoned(TimeZone::system()).strftime("%F %R").to_string());
                    let (id, label, took) = (sweep.id, sweep.label, sweep.elapsed_seconds.map(duration));
                    let (name, state, cases) = (Some(sweep.name), Some(word(sweep.state)), Some(tally(summary.counts)));
                    [id, name, label, started, took, state, cases].map(Option::unwrap_or_default)
                });
                Grid::new(["id", "name", "label", "started", ">took", "state", "cases"], rows).to_string()
            }
        };
        print(|out| writeln!(out, "{text}")).map(|()| Ending::Good)
    }
}
