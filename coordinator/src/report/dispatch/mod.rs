//! Dispatch tables: the variant to ship for each shape, in a form that a library reads.

mod context;
mod filters;
mod keep;
pub mod merge;
mod ordered;
mod template;
mod winners;

use std::collections::{HashMap, HashSet};
use std::io;
use std::num::NonZeroUsize;

use anyhow::Result;
use hipsweep_kernels::model::device::Device;
use hipsweep_kernels::model::error::Place;
use itertools::Itertools;

pub use template::{BUILT_IN, Rendered, TableTemplate, built_in_source};
pub use winners::write as write_winners;

use super::digest::{Digest, Panel, unfinished, variant_name};
use crate::record::{Case, Report, Round, Status, counted};

type GroupAndTarget = (String, Option<String>);

pub struct DispatchTable<'a> {
    report: &'a Report,
    /// Under `--keep`, the names of the variants that each group and target keeps.
    kept: Option<HashMap<GroupAndTarget, HashSet<String>>>,
}

/// The case that serves one shape.
pub struct Choice<'a> {
    case: &'a Case,
    device: Option<&'a Device>,
    /// The yardstick's time in the same round and on the same device.
    vendor_us: Option<f64>,
    /// How much longer the case takes than the shape's winner, as a share of the winner's time.
    loss: Option<f64>,
    /// Whether the case has no time from the final, and so was perhaps not timed beside the winner.
    is_from_heats: bool,
}

fn round(case: &Case) -> Option<Round> {
    case.latest().map(|latest| latest.round)
}

impl<'a> Choice<'a> {
    fn of(case: &'a Case, contest: &[Case], report: &'a Report) -> Self {
        let mut beside = contest.iter().filter(|other| other.device() == case.device() && round(other) == round(case));
        let winner = contest.iter().find(|other| other.is_best());
        Self {
            case,
            device: report.device_of(case).map(|joined| &joined.device),
            vendor_us: beside.find(|other| other.variant.is_yardstick).and_then(Case::median_us),
            loss: case.median_us().zip(winner.and_then(Case::median_us)).map(|(own, best)| (own / best - 1.0).max(0.0)),
            is_from_heats: !case.is_finalist(),
        }
    }
}

impl<'a> DispatchTable<'a> {
    pub fn of_winners(report: &'a Report) -> Self {
        Self { report, kept: None }
    }

    /// Also returns what the user should know before shipping the table.
    pub fn new(report: &'a Report, most_variants: Option<NonZeroUsize>) -> Result<(Self, Vec<String>)> {
        let digest = Digest::of(report, |_, _| Ok(()))?;
        let mut notices =
            Vec::from_iter(unfinished(report).map(|state| format!("the sweep {state}, so its winners may change")));
        let mut kept = HashMap::new();
        for (key, panel) in digest.panels.iter().filter(|(_, panel)| panel.winners().next().is_some()) {
            let title = [Some(&panel.group), panel.target.as_ref()].into_iter().flatten().join(" on ");
            let mut shipped = panel.winning_variants();
            if let Some(most) = most_variants {
                let none_serve = || {
                    let why = format!(
                        "found no set of {} that passes on every shape of {title}",
                        counted(most.get(), "variant")
                    );
                    Place::whole("--keep").error(format!("{why}; keep more"))
                };
                shipped = keep::best_variants(panel, most.get()).ok_or_else(none_serve)?;
                notices.push(format!("{title}: {}", keep::summary(panel, &shipped)));
            }
            notices.extend(doubts(panel, &shipped).map(|doubt| format!("{title}: {doubt}")));
            kept.insert(key.clone(), shipped.iter().map(|variant| panel.variants[*variant].clone()).collect());
        }
        if kept.is_empty() {
            return Err(Place::command_line().error("the sweep has no winner, so there is nothing to ship").into());
        }
        let winnerless = digest.tally.winnerless;
        notices.extend(
            (winnerless > 0).then(|| format!("left out for want of a winner: {}", counted(winnerless, "shape"))),
        );
        Ok((Self { report, kept: most_variants.map(|_| kept) }, notices))
    }

    fn choose<'b>(&self, contest: &'b [Case]) -> Option<&'b Case> {
        let winner = contest.iter().find(|case| case.is_best())?;
        let Some(kept) = &self.kept else { return Some(winner) };
        let (kept, best) = (
            kept.get(&(winner.name.group.clone(), winner.target().map(|target| target.to_string())))?,
            winner.median_us()?,
        );
        let may_serve = |case: &&Case| {
            !case.variant.is_yardstick
                && (case.is_checked() || !winner.is_checked())
                && kept.contains(&variant_name(case))
        };
        let timed = contest.iter().filter(may_serve).filter_map(|case| Some((case, case.median_us()?)));
        // The bits of positive floats sort as the floats do.
        timed.min_by_key(|(case, time)| (time.max(best).to_bits(), !case.is_best(), round(case))).map(|(case, _)| case)
    }

    /// Each shape's choice, as a template is given it.
    fn rows(&self) -> io::Result<Vec<serde_json::Value>> {
        let mut rows = Vec::new();
        self.for_each(|choice, _| {
            rows.push(context::row_of(&choice));
            io::Result::Ok(())
        })?;
        Ok(rows)
    }

    /// Calls `visit` with each shape's choice, and all that shape's cases.
    fn for_each<E: From<io::Error>>(
        &self,
        mut visit: impl FnMut(Choice<'_>, &[Case]) -> Result<(), E>,
    ) -> Result<(), E> {
        self.report.contests().try_for_each(|contest| {
            let contest = contest?;
            self.choose(&contest).map_or(Ok(()), |case| visit(Choice::of(case, &contest, self.report), &contest))
        })
    }
}

/// A table also sends shapes that were never run to these variants, so a failure on any shape matters.
fn doubts(panel: &Panel, shipped: &[usize]) -> impl Iterator<Item = String> {
    let shipped: HashSet<_> = shipped.iter().collect();
    let entries = panel.shapes.iter().flat_map(|results| results.entries.iter().map(move |entry| (results, entry)));
    let mut failures = entries.filter(|(_, entry)| {
        shipped.contains(&entry.variant) && matches!(entry.status, Status::Wrong | Status::Crashed)
    });
    let failure = failures.next().map(|(results, entry)| {
        let (name, shape) = (&panel.variants[entry.variant], results.shape.shape.canonical());
        format!("{name} is in the table, but was wrong or crashed on {shape}; such cases: {}", 1 + failures.count())
    });
    let unchecked = panel.winners().filter(|(_, winner)| !winner.marks.is_checked()).count();
    failure.into_iter().chain((unchecked > 0).then(|| format!("NOT CHECKED on {}", counted(unchecked, "shape"))))
}
