//! The report for a terminal.

mod changes;
mod failures;
mod grid;
mod listing;
mod ranking;

use std::io::{self, Write};

use hipsweep_kernels::model::terminal::printable;
use itertools::Itertools;

pub use failures::cause;
pub use grid::TextTable;

use super::savings::Savings;
use super::words::{duration, tally};
use crate::record::{Case, Judgement, Report, State, Tally, counted};
use changes::LargestChanges;
use failures::Failures;
use listing::BuildRows;

#[derive(Clone, Copy)]
pub enum View {
    /// The ranking, with `top` rows for each shape.
    Ranking {
        top: usize,
    },
    Plan {
        top: usize,
    },
    Builds,
    /// The changes since a baseline, with `top` rows for each judgement.
    Changes {
        top: usize,
    },
}

pub fn write(report: &Report, view: View, out: &mut dyn Write) -> io::Result<()> {
    let mut section = |text: String| if text.is_empty() { Ok(()) } else { writeln!(out, "{}\n", printable(&text)) };
    let (mut failures, mut builds, mut listed) = (Failures::default(), BuildRows::default(), LargestChanges::new(view));
    let mut savings = Savings::default();
    for contest in report.contests() {
        let contest = contest?;
        savings.add(&contest);
        match view {
            View::Ranking { top } => section(ranking::of(report, &contest, top))?,
            View::Plan { top } => section(listing::planned(&contest, top))?,
            View::Builds => builds.add(&contest),
            View::Changes { .. } => {}
        }
        for case in &contest {
            listed.add(case);
            if !matches!(view, View::Changes { .. }) || case.judgement() == Some(Judgement::NewlyFailing) {
                failures.add(case);
            }
        }
    }
    let tally = report.tally()?;
    section(builds.to_string())?;
    failures.by_cause().try_for_each(&mut section)?;
    report
        .devices
        .iter()
        .filter_map(|joined| Some(format!("{} was quarantined: {}", joined.id, joined.quarantine.as_ref()?)))
        .try_for_each(&mut section)?;
    let mut closing = super::search::sentences(&report.sweep, &tally);
    closing.extend(savings.lines());
    closing.push(summary(report, &tally));
    if let Some(baseline) = &report.baseline {
        listed.sections(baseline, &tally.changes)?.into_iter().try_for_each(&mut section)?;
        closing.extend(changes::conclusion(baseline, &tally.changes));
    }
    writeln!(out, "{}", printable(&closing.join("\n")))
}

/// A contest's heading, such as `silu  B=256,H=1024  on MODEL`.
pub fn heading(case: &Case) -> String {
    let tags = case.shape.title().map(|name| format!("({name})"));
    let model = case.target().map(|model| format!("on {model}"));
    let parts = [Some(case.name.group.clone()), Some(case.shape.shape.canonical().to_string()), tags, model];
    parts.into_iter().flatten().filter(|part| !part.is_empty()).join("  ").replace('\n', " ")
}

fn statuses<'a>(cases: impl IntoIterator<Item = &'a Case>) -> String {
    tally(cases.into_iter().map(Case::status).counts())
}

fn summary(report: &Report, Tally { counts, unchecked, .. }: &Tally) -> String {
    let (sweep, cases) = (&report.sweep, counted(counts.values().sum(), "case"));
    let mut line = format!("{}: {cases} ({})", sweep.name, tally(counts.clone()));
    if *unchecked > 0 {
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
        State::Cancelled => ", cancelled",
        State::Queued if sweep.id.is_some() => ", queued",
        State::Queued | State::Done => "",
    }
}
