//! The report for a person.

mod failures;
mod grid;
mod listing;
mod ranking;

use std::io::{self, Write};

use hipsweep_kernels::terminal::printable;
use itertools::Itertools;

pub use grid::Grid;

use super::words::{counted, duration, tally};
use crate::record::{Case, Report, State};

#[derive(Clone, Copy)]
pub enum View {
    /// With this many rows a shape.
    Ranking {
        top: usize,
    },
    Plan {
        top: usize,
    },
    Builds,
}

pub fn write(report: &Report, view: View, out: &mut dyn Write) -> io::Result<()> {
    let mut section = |text: String| if text.is_empty() { Ok(()) } else { writeln!(out, "{}\n", printable(&text)) };
    match view {
        View::Ranking { top } => {
            report.contests().try_for_each(|contest| section(ranking::of(report, contest, top)))?
        }
        View::Plan { top } => report.contests().try_for_each(|contest| section(listing::planned(contest, top)))?,
        View::Builds => section(listing::builds(report))?,
    }
    failures::by_cause(report).try_for_each(&mut section)?;
    writeln!(out, "{}", printable(&summary(report)))
}

/// Such as `silu  B=256,H=1024  on MODEL`.
fn heading(case: &Case) -> String {
    let tags = case.shape.tags.get("name").or(case.shape.tags.get("table")).map(|name| format!("({name})"));
    let model = case.model.as_ref().map(|model| format!("on {model}"));
    let parts = [Some(case.name.group.clone()), Some(case.shape.shape.canonical().to_string()), tags, model];
    parts.into_iter().flatten().filter(|part| !part.is_empty()).join("  ")
}

fn statuses<'a>(cases: impl IntoIterator<Item = &'a Case>) -> String {
    tally(cases.into_iter().map(Case::status).counts())
}

fn summary(report: &Report) -> String {
    let sweep = &report.sweep;
    let mut line = format!("{}: {} ({})", sweep.name, counted(report.cases.len(), "case"), statuses(&report.cases));
    if let unchecked @ 1.. = report.cases.iter().filter(|case| case.unchecked_reason().is_some()).count() {
        line += &format!(", {unchecked} NOT CHECKED");
    }
    if !report.devices.is_empty() {
        line += &format!(" on {}", counted(report.devices.len(), "device"));
    }
    line.extend(sweep.elapsed_seconds.map(|seconds| format!(" in {}", duration(seconds))));
    line.extend(sweep.id.as_ref().map(|id| format!("; sweep {id}")));
    line + match sweep.state {
        State::Running => ", still running",
        State::Interrupted => ", interrupted",
        State::Queued | State::Done => "",
    }
}
