//! `coordinator list`.

use std::num::NonZeroUsize;
use std::path::Path;

use anyhow::Result;
use globset::Glob;
use jiff::tz::TimeZone;
use serde_json::json;

use super::CommandOutcome;
use super::output::{Listing, print};
use super::remote::Remote;
use crate::record::json::FORMAT;
use crate::record::{Age, State, Sweep, SweepSummary, word};
use crate::report::table::TextTable;
use crate::report::{duration, tally};
use crate::store::{NO_SWEEP, Store};

const EXAMPLES: &str = "\
Examples:
  coordinator list
  coordinator list --limit 10 --label nightly
  coordinator list --since 7d --status cancelled,interrupted
  coordinator list --access client.access --format json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct ListArgs {
    /// Show only this many, the newest first [default: all]
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// Show only the sweeps with this label, in which * stands for any text [default: any]
    #[arg(long, value_name = "GLOB")]
    label: Option<Glob>,
    /// Show only the sweeps with this name, in which * stands for any text [default: any]
    #[arg(long, value_name = "GLOB")]
    name: Option<Glob>,
    /// Show only this user's sweeps [default: everyone's]
    #[arg(long, value_name = "LOGIN")]
    user: Option<String>,
    /// Show only the sweeps in these states [default: any]
    #[arg(long, value_name = "STATE", value_enum, value_delimiter = ',')]
    status: Vec<State>,
    /// Show only the sweeps that were started within this long, such as 12h or 7d [default: any time]
    #[arg(long, value_name = "AGE")]
    since: Option<Age>,
    #[command(flatten)]
    listing: SweepListing,
}

fn matching(glob: Option<&Glob>) -> impl Fn(Option<&str>) -> bool {
    let matcher = glob.map(Glob::compile_matcher);
    move |text| {
        matcher
            .as_ref()
            .is_none_or(|matcher| text.is_some_and(|text| matcher.glob().glob() == text || matcher.is_match(text)))
    }
}

impl ListArgs {
    pub fn run(self, state: &Path) -> Result<CommandOutcome> {
        let (all, [has_label, has_name]) =
            (self.listing.all(state)?, [&self.label, &self.name].map(|glob| matching(glob.as_ref())));
        let if_none = if all.is_empty() { NO_SWEEP } else { "no sweep matches" };
        let wanted = all.into_iter().filter(|SweepSummary { sweep, user, .. }| {
            has_label(sweep.label.as_deref())
                && has_name(Some(&sweep.name))
                && (self.user.is_none() || self.user == *user)
                && (self.status.is_empty() || self.status.contains(&sweep.state))
                && self.since.as_ref().is_none_or(|age| sweep.started >= Some(age.cutoff))
        });
        self.listing.show(wanted.take(self.limit.map_or(usize::MAX, usize::from)).collect(), if_none)
    }
}

pub fn started(sweep: &Sweep) -> Option<String> {
    sweep.started.map(|time| time.to_zoned(TimeZone::system()).strftime("%F %R").to_string())
}

#[derive(clap::Args)]
pub struct SweepListing {
    /// The format of standard output
    #[arg(long, value_enum, default_value = "table")]
    format: Listing,
    #[command(flatten)]
    pub remote: Remote,
}

impl SweepListing {
    pub fn all(&self, state: &Path) -> Result<Vec<SweepSummary>> {
        self.remote.client(state)?.map_or_else(|| Store::open_existing(state)?.summaries(), |client| client.summaries())
    }

    pub fn show(&self, summaries: Vec<SweepSummary>, if_none: &str) -> Result<CommandOutcome> {
        let text = match self.format {
            Listing::Json => format!("{:#}", json!({ "format": FORMAT, "sweeps": summaries })),
            Listing::Table if summaries.is_empty() => if_none.into(),
            Listing::Table => {
                let rows = summaries.into_iter().map(|SweepSummary { sweep, counts, waits_for, user }| {
                    let started = started(&sweep);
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
