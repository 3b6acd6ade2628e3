//! The report for a terminal.

mod changes;
mod failures;
mod grid;
mod listing;
mod ranking;
mod shapes;

use std::io::{self, Write};

use hipsweep_kernels::model::terminal::{on_one_line, printable};
use itertools::Itertools;

pub use failures::cause;
pub use grid::TextTable;

use super::savings::Savings;
use super::short_names::ShortNames;
use super::words::{duration, tally, wrapped};
use crate::record::{Case, Judgement, Report, State, Tally, counted};
use changes::LargestChanges;
use failures::Failures;
use listing::BuildRows;
use shapes::ShapeNames;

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

/// The width of a table that is not bound for a terminal.
pub const DEFAULT_WIDTH: usize = 120;

#[derive(Clone, Copy)]
pub struct TableLayout {
    pub view: View,
    pub width: usize,
}

/// Wraps the lines that are too long, except those of a log, whose columns may mean something.
pub fn fitted_lines(text: &str, width: usize) -> String {
    let fit =
        |line: &str| if line.starts_with("  | ") { line.into() } else { wrapped(line, width, &[' ', ','], "      ") };
    printable(text).split('\n').map(fit).join("\n")
}

/// A table whose rows have short names, under a line that says what the names leave out.
fn under_shared<'a>(names: impl IntoIterator<Item = &'a ShortNames>, table: TextTable, width: usize) -> String {
    let shared = names.into_iter().filter_map(ShortNames::shared).join("  ");
    let line = if shared.is_empty() { shared } else { format!("  every row has {shared}\n") };
    line + &table.within(width)
}

pub fn write(report: &Report, TableLayout { view, width }: TableLayout, out: &mut dyn Write) -> io::Result<()> {
    let mut section =
        |text: String| if text.is_empty() { Ok(()) } else { writeln!(out, "{}\n", fitted_lines(&text, width)) };
    let (mut failures, mut builds, mut listed) = (Failures::default(), BuildRows::default(), LargestChanges::new(view));
    let has_headings = matches!(view, View::Ranking { .. } | View::Plan { .. });
    let (mut savings, mut shapes) =
        (Savings::default(), if has_headings { ShapeNames::of(report)? } else { ShapeNames::default() });
    for contest in report.contests() {
        let contest = contest?;
        savings.add(&contest);
        section(contest.first().and_then(|case| shapes.introduction(case)).unwrap_or_default())?;
        match view {
            View::Ranking { top } => section(ranking::of(report, &contest, &shapes, top, width))?,
            View::Plan { top } => section(listing::planned(&contest, &shapes, top, width))?,
            View::Builds => builds.add(&contest),
            View::Changes { .. } => {}
        }
        for case in &contest {
            listed.add(case);
            if !matches!(view, View::Changes { .. }) || case.judgement() == Some(Judgement::NewlyFailing) {
                failures.add(case, &shapes);
            }
        }
    }
    let tally = report.tally()?;
    section(builds.table(width))?;
    failures.by_cause(width).try_for_each(&mut section)?;
    report
        .devices
        .iter()
        .filter_map(|joined| {
            Some(on_one_line(&format!("{} was quarantined: {}", joined.id, joined.quarantine.as_ref()?)))
        })
        .try_for_each(&mut section)?;
    let mut closing = super::search::sentences(&report.sweep, &tally);
    closing.extend(savings.lines());
    let mut last_line = summary(report, &tally);
    if let Some(baseline) = report.baseline.as_ref().filter(|_| !matches!(view, View::Builds)) {
        listed.sections(baseline, &tally.changes, width)?.into_iter().try_for_each(&mut section)?;
        closing.push(std::mem::replace(&mut last_line, changes::conclusion(baseline, &tally.changes)));
        closing.extend(baseline.notes.iter().cloned().chain(tally.changes.unconfirmed_notice()));
    }
    closing.iter().try_for_each(|line| writeln!(out, "{}", fitted_lines(&on_one_line(line), width)))?;
    // The last line stays whole for `tail -1`, unless it has to fit a terminal.
    let last_line = on_one_line(&last_line);
    writeln!(out, "{}", if width == DEFAULT_WIDTH { last_line } else { fitted_lines(&last_line, width) })
}

/// A contest's heading, with its shape in full.
pub fn heading(case: &Case) -> String {
    ShapeNames::default().heading(case)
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
