//! Markdown for a pull request: the main results, short enough for one comment.

mod table;

use std::collections::HashSet;
use std::io::{self, Write};

use indexmap::IndexMap;
use itertools::Itertools;

use super::digest::{Digest, Marks, variant_name};
use super::words::{figure, tally, time};
use crate::record::{Case, Changes, Judgement, Report, counted, word};
use table::{MAX_ROWS, code, table};

const MAX_NOTES: usize = 4;

/// The cases that the tables may show, with how many there are of each kind.
#[derive(Default)]
struct Picked {
    /// Each winner, with the number of variants that are tied with it.
    winners: Vec<(Case, usize)>,
    winner_count: usize,
    changes: Vec<Case>,
    missing: Vec<Case>,
    /// Each warning, with how many cases have it and the first of them.
    warnings: IndexMap<String, (usize, Case)>,
    unlisted_warnings: HashSet<String>,
}

impl Picked {
    fn add(&mut self, contest: &[Case]) {
        for case in contest {
            self.winner_count += usize::from(case.is_best());
            if case.is_best() && self.winners.len() < MAX_ROWS {
                self.winners.push((case.clone(), contest.iter().filter(|rival| rival.is_tied).count()));
            }
            for warning in case.warnings() {
                if self.warnings.len() < MAX_ROWS || self.warnings.contains_key(warning) {
                    self.warnings.entry(warning.clone()).or_insert_with(|| (0, case.clone())).0 += 1;
                } else {
                    self.unlisted_warnings.insert(warning.clone());
                }
            }
            if case.judgement().is_some_and(|judgement| judgement != Judgement::Same) {
                let place = self.changes.partition_point(|kept| severity(kept) <= severity(case));
                self.changes.insert(place, case.clone());
                self.changes.truncate(MAX_ROWS);
            }
        }
    }
}

/// A sort key that puts the worst judgement first, and within a judgement the largest change.
fn severity(case: &Case) -> Option<(Judgement, f64)> {
    let change = case.change.as_ref()?;
    Some((change.judgement, change.speedup.map_or(0.0, |speedup| -speedup.median.ln().abs())))
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut picked = Picked { missing: report.missing().take(MAX_ROWS).try_collect()?, ..Picked::default() };
    let digest = Digest::of(report, |contest, _| {
        picked.add(contest);
        Ok(())
    })?;
    let models = digest.panels.values().filter_map(|panel| panel.model.as_deref()).unique().collect_vec();
    let names = Names { has_targets: !digest.panels.values().map(|panel| &panel.target).all_equal() };

    let label = report.sweep.label.as_ref().map(|label| format!(" ({})", code(label))).unwrap_or_default();
    let model = models.iter().exactly_one().map(|model| format!(" Model: {}.", code(model))).unwrap_or_default();
    let id = report.sweep.id.as_ref().map(|id| format!(" Sweep {}.", code(id))).unwrap_or_default();
    let parts = [
        Some(format!("## hipsweep: {}{label}", code(&report.sweep.name))),
        Some(format!("{}: {}.{model}{id}", digest.summary(report), tally(digest.tally.counts.clone()))),
        Some(digest.notices(report).iter().map(|notice| format!("> - {notice}")).join("\n")),
        changes(report, &digest.tally.changes, &picked, names),
        overall(&digest, names),
        winners(&picked, names),
        failures(&digest, names),
        warnings(&picked, names),
    ];
    writeln!(out, "{}", parts.into_iter().flatten().filter(|part| !part.is_empty()).join("\n\n"))
}

#[derive(Clone, Copy)]
struct Names {
    has_targets: bool,
}

impl Names {
    fn group(self, group: &str, target: Option<&str>) -> String {
        let target = target.filter(|_| self.has_targets).map(|target| format!(" on {}", code(target)));
        code(group) + &target.unwrap_or_default()
    }

    /// The cells that name a case: its group, its shape and its variant.
    fn of(self, case: &Case) -> [String; 3] {
        let shape = code(&case.shape.shape.canonical().to_string());
        [self.group(&case.name.group, case.target().as_deref()), shape, code(&variant_name(case))]
    }
}

fn changes(report: &Report, all: &Changes, picked: &Picked, names: Names) -> Option<String> {
    if report.baseline.is_none() && all.counts().next().is_none() {
        return None;
    }
    let counts = all.counts().map(|(judgement, count)| format!("{count} {}", judgement.label())).join(", ");
    let mut text = format!("### Changes\n\n**{}.**", if counts.is_empty() { "No case was paired" } else { &counts });
    if let Some(baseline) = &report.baseline {
        text += &format!(" Against {}, with a threshold of {}%.", code(&baseline.name), baseline.threshold_percent);
        text.extend(baseline.geometric_mean.map(|mean| format!(" The geometric mean of the speed-ups is {mean:.3}×.")));
        text.extend(baseline.notes.iter().take(MAX_NOTES).map(|note| format!("\n\n> {}", code(note))));
    }
    let rows = picked.changes.iter().filter_map(|case| {
        let (change, [group, shape, variant]) = (case.change.as_ref()?, names.of(case));
        let speedup = change.speedup.map(|ratio| format!("{:.3}× ({:.3}–{:.3})", ratio.median, ratio.low, ratio.high));
        let [before, now] = case.compared_us().map(|microseconds| microseconds.map(time).unwrap_or_default());
        let words = Marks::of(case).words().chain(change.footing()).map(str::to_owned);
        let notes = words.chain([case.cause(), change.note.as_deref()].into_iter().flatten().map(code)).join(", ");
        Some([change.judgement.label(), group, shape, variant, before, now, speedup.unwrap_or_default(), notes])
    });
    let changed = all.counts().filter(|(kind, _)| *kind != Judgement::Same).map(|(_, count)| count).sum();
    if changed > 0 {
        let titles = ["Change", "Group", "Shape", "Variant", ">Baseline", ">Now", ">Speed-up", "Notes"];
        text += &format!("\n\n{}", table(titles, rows, changed));
    }
    if let Some(count @ 1..) = report.baseline.as_ref().map(|baseline| baseline.missing.count()) {
        let listed = table(["Group", "Shape", "Variant"], picked.missing.iter().map(|case| names.of(case)), count);
        text += &format!("\n\n{} only in the baseline:\n\n{listed}", counted(count, "case"));
    }
    Some(text)
}

fn overall(digest: &Digest, names: Names) -> Option<String> {
    let rows = digest.panels.values().filter_map(|panel| {
        let best = panel.overall()?;
        let group = names.group(&panel.group, panel.target.as_deref());
        Some([group, code(best.variant), best.summary, best.marks.iter().join(", ")])
    });
    let rows = rows.collect_vec();
    let total = rows.len();
    (total > 0).then(|| format!("### Best overall\n\n{}", table(["Group", "Variant", "Record", "Notes"], rows, total)))
}

fn winners(picked: &Picked, names: Names) -> Option<String> {
    let rows = picked.winners.iter().map(|(case, ties)| {
        let [group, shape, variant] = names.of(case);
        let [taken, gbps, gflops, share] = [
            case.estimate().map(|estimate| time(estimate.median)),
            case.gbps().map(figure),
            case.tflops().map(|tflops| figure(tflops * 1e3)),
            case.share().map(|share| format!("{:.1}%", 100.0 * share)),
        ]
        .map(Option::unwrap_or_default);
        let tied = (*ties > 0).then(|| format!("tied with {}", counted(*ties, "other")));
        let notes = tied.into_iter().chain(Marks::of(case).words().map(str::to_owned)).join(", ");
        [group, shape, variant, taken, gbps, gflops, share, notes]
    });
    let titles = ["Group", "Shape", "Variant", ">Time", ">GB/s", ">GFLOP/s", ">Of vendor's", "Notes"];
    (picked.winner_count > 0)
        .then(|| format!("### Best for each shape\n\n{}", table(titles, rows, picked.winner_count)))
}

fn failures(digest: &Digest, names: Names) -> Option<String> {
    let causes = digest.causes().filter(|cause| cause.first.status().is_failure()).collect_vec();
    let rows = causes.iter().map(|cause| {
        let whose = if cause.reasons_vary { "in the first: " } else { "" };
        let headline = format!("{whose}{}", code(cause.first.cause().unwrap_or_default()));
        [word(cause.first.status()), cause.count.to_string(), headline, names.of(&cause.first).join(" ")]
    });
    let titles = ["Status", ">Cases", "Cause", "First in"];
    (!causes.is_empty()).then(|| format!("### Failures\n\n{}", table(titles, rows, causes.len())))
}

fn warnings(picked: &Picked, names: Names) -> Option<String> {
    let rows =
        picked.warnings.iter().map(|(text, (count, first))| [count.to_string(), code(text), names.of(first).join(" ")]);
    let total = picked.warnings.len() + picked.unlisted_warnings.len();
    (total > 0).then(|| format!("### Warnings\n\n{}", table([">Cases", "Warning", "First in"], rows, total)))
}
