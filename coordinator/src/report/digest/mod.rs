//! What the HTML, the plots and the Markdown all say of a sweep, gathered in one pass over its contests.

mod marks;
mod overall;
mod panel;

use std::collections::BTreeMap;
use std::io;

use hipsweep_kernels::model::device::Runtime;
use indexmap::IndexMap;
use itertools::Itertools;

pub use marks::Marks;
pub use panel::{Panel, PanelEntry, ShapeResults};

use super::table::cause;
use super::words::duration;
use crate::record::{Case, Report, State, Status, Tally, counted};

pub const NOTHING_PAIRED: &str = "The gate fails: no case could be paired with the baseline.";

#[derive(Default)]
pub struct Digest {
    pub tally: Tally,
    /// The panels, keyed by group and target.
    pub panels: IndexMap<(String, Option<String>), Panel>,
    causes: IndexMap<(Status, String), Cause>,
    marked: BTreeMap<&'static str, usize>,
    cases: usize,
}

/// The cases that failed, or were skipped, for one reason.
pub struct Cause {
    pub first: Case,
    /// Whether the others' reasons have other figures than that of `first`.
    pub reasons_vary: bool,
    pub count: usize,
}

impl Digest {
    /// Digests a report. Calls `visit` with each contest, sorted by rank, and the index of its panel.
    pub fn of(report: &Report, mut visit: impl FnMut(&[Case], usize) -> io::Result<()>) -> io::Result<Self> {
        let mut digest = Self::default();
        for contest in report.contests() {
            let mut contest = contest?;
            // The bits of positive floats sort as the floats do.
            contest.sort_by_cached_key(|case| {
                let round = case.measurement().and(case.latest()).map(|latest| latest.round);
                (!case.is_best(), case.status(), round, case.median_us().map(f64::to_bits))
            });
            digest.add(&contest).map_or(Ok(()), |panel| visit(&contest, panel))?;
        }
        Ok(Self { tally: report.tally()?, ..digest })
    }

    fn add(&mut self, contest: &[Case]) -> Option<usize> {
        let first = contest.first()?;
        let target = first.target().map(|target| target.to_string());
        let panel = self.panels.entry((first.name.group.clone(), target.clone()));
        let number = panel.index();
        panel.or_insert_with(|| Panel::of(first, target)).add(contest, self.cases);
        for case in contest {
            Marks::of(case).words().for_each(|mark| *self.marked.entry(mark).or_default() += 1);
            if let Some(failure) = case.failure() {
                let known = self.causes.entry((case.status(), cause(case.status(), &failure.reason)));
                let known = known.or_insert_with(|| Cause { first: case.clone(), reasons_vary: false, count: 0 });
                known.reasons_vary |= known.first.cause() != case.cause();
                known.count += 1;
            }
        }
        self.cases += contest.len();
        Some(number)
    }

    /// Lists the causes, failures before skips, and the commonest first within a status.
    pub fn causes(&self) -> impl Iterator<Item = &Cause> {
        self.causes.values().sorted_by_key(|cause| (cause.first.status(), std::cmp::Reverse(cause.count)))
    }

    /// A one-line summary, such as `300 cases on 2 devices in 2.9 s`.
    pub fn summary(&self, report: &Report) -> String {
        let devices = (!report.devices.is_empty()).then(|| format!("on {}", counted(report.devices.len(), "device")));
        let elapsed = report.sweep.elapsed_seconds.map(|seconds| format!("in {}", duration(seconds)));
        [Some(counted(self.cases, "case")), devices, elapsed].into_iter().flatten().join(" ")
    }

    /// The warnings that a reader needs before trusting a figure. They hold no text from a user.
    pub fn notices(&self, report: &Report) -> Vec<String> {
        let pending = self.tally.counts.get(&Status::Pending).copied().unwrap_or_default();
        let reached = format!("{} of {} have a result", self.cases - pending, counted(self.cases, "case"));
        let unfinished = unfinished(report).map(|state| format!("This sweep {state}: {reached}, and any may change."));
        let on_cpu = report.devices.iter().any(|joined| joined.device.runtime == Runtime::Cpu);
        let on_cpu = on_cpu.then(|| "Times from the cpu runtime are a CPU's, and say nothing of a GPU.".to_owned());
        let marked = self.marked.iter().filter_map(|(mark, count)| Marks::notice(mark, *count));
        let unpaired = (report.baseline.is_some() && self.tally.changes.paired == 0).then(|| NOTHING_PAIRED.into());
        let search = super::search::sentences(&report.sweep, &self.tally);
        unfinished
            .into_iter()
            .chain(search)
            .chain(unpaired)
            .chain(self.tally.changes.unconfirmed_notice())
            .chain(on_cpu)
            .chain(marked)
            .collect()
    }
}

/// The words that follow "the sweep", such as "is still running". `None` if the sweep is done or is only a plan.
pub fn unfinished(report: &Report) -> Option<&'static str> {
    match report.sweep.state {
        State::Running => Some("is still running"),
        State::Interrupted => Some("was interrupted"),
        State::Cancelled => Some("was cancelled"),
        State::Queued if report.sweep.id.is_some() => Some("is queued"),
        State::Queued | State::Done => None,
    }
}

/// A case's variant, with its bench where the group's name does not tell that.
pub fn variant_name(case: &Case) -> String {
    if case.name.bench == case.name.group { case.variant.name.clone() } else { super::full_name(case) }
}
