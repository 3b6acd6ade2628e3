//! What has changed since the baseline, grouped by judgement.

use std::collections::BTreeMap;
use std::io;

use hipsweep_kernels::model::samples::Estimate;
use itertools::{Itertools, chain};

use super::{TextTable, View, under_shared};
use crate::record::{Baseline, Basis, Case, Change, Changes, Judgement, word};
use crate::report::short_names::ShortNames;
use crate::report::words::time;

/// The largest changes under each judgement.
pub struct LargestChanges {
    top: usize,
    shows_same: bool,
    cases: BTreeMap<Judgement, Vec<Case>>,
}

fn keep_largest(cases: &mut Vec<Case>, top: usize) {
    let size = |case: &Case| Some(case.change.as_ref()?.speedup?.median.ln().abs());
    cases.sort_by(|a, b| size(b).unwrap_or_default().total_cmp(&size(a).unwrap_or_default()));
    cases.truncate(top);
}

impl LargestChanges {
    pub fn new(view: View) -> Self {
        let (top, shows_same) = match view {
            View::Changes { top } => (top, true),
            View::Ranking { top } => (top.max(20), false),
            View::Plan { .. } | View::Builds => (0, false),
        };
        Self { top, shows_same, cases: BTreeMap::new() }
    }

    pub fn add(&mut self, case: &Case) {
        let Some(judgement) = case.judgement().filter(|judgement| self.shows_same || *judgement != Judgement::Same)
        else {
            return;
        };
        let cases = self.cases.entry(judgement).or_default();
        cases.push(case.clone());
        if cases.len() / 2 > self.top {
            keep_largest(cases, self.top);
        }
    }

    /// Renders a section for each judgement. The worst comes last, next to the conclusion and the prompt.
    pub fn sections(self, baseline: &Baseline, changes: &Changes, width: usize) -> io::Result<Vec<String>> {
        let missing: Vec<Case> = baseline.missing.read().take(self.top).try_collect()?;
        let mut sections = vec![section("missing", &missing, baseline.missing.count(), width)];
        for (judgement, mut cases) in self.cases.into_iter().rev() {
            keep_largest(&mut cases, self.top);
            sections.push(section(&judgement.label(), &cases, changes.count(judgement), width));
        }
        Ok(sections)
    }
}

fn section(title: &str, cases: &[Case], count: usize, width: usize) -> String {
    if cases.is_empty() {
        return String::new();
    }
    let has_one_model = cases.iter().map(Case::target).all_equal();
    let shape = |case: &Case| case.shape.shape.canonical().to_string();
    let (variants, shapes) =
        (ShortNames::of(cases.iter().map(|case| &case.variant.name)), ShortNames::of(cases.iter().map(shape)));
    let rows = cases.iter().map(|case| {
        let change = case.change.as_deref();
        let speedup = |text: fn(Estimate) -> String| change.and_then(|change| change.speedup).map(text);
        let notes = [
            case.failure().map(|_| word(case.status())),
            case.unchecked_reason().map(|_| "NOT CHECKED".into()),
            change.and_then(Change::footing).map(String::from),
            change
                .filter(|change| change.basis == Basis::Base)
                .and(case.base.as_ref())
                .map(|base| format!("against {}", base.name.bench)),
            change.and_then(|change| change.note.clone()),
        ];
        let [before, now] = case.compared_us().map(|microseconds| microseconds.map(time));
        let figures = [
            case.target().filter(|_| !has_one_model).map(|target| target.to_string()),
            before,
            now,
            speedup(|speedup| format!("{:.3}×", speedup.median)),
            speedup(|speedup| format!("{:.3}–{:.3}", speedup.low, speedup.high)),
            Some(notes.into_iter().flatten().join(", ")),
        ];
        let names = chain!([case.name.bench.clone()], variants.cells(&case.variant.name), shapes.cells(&shape(case)));
        names.chain(figures.map(Option::unwrap_or_default)).collect()
    });
    let figures = ["on", ">before", ">now", ">speed-up", ">95% interval", "note"].map(String::from);
    let titles = chain!(["bench".into()], variants.titles("variant"), shapes.titles("shape"), figures);
    let grid =
        under_shared([&variants, &shapes], TextTable::from_rows(titles, rows).with_minor(vec!["95% interval"]), width);
    let model =
        cases[0].target().filter(|_| has_one_model && count == cases.len()).map(|target| target.replace('\n', " "));
    let mut text =
        format!("{title} ({count}){}\n{grid}", model.map(|model| format!("  on {model}")).unwrap_or_default());
    if count > cases.len() {
        text += &format!("\n  … and {} more; --top 0 shows all", count - cases.len());
    }
    text
}

pub fn conclusion(baseline: &Baseline, changes: &Changes) -> String {
    let counts = changes.counts().map(|(judgement, count)| (count, judgement.label()));
    let counts = counts.chain([(baseline.missing.count(), "missing".into())]).filter(|(count, _)| *count > 0);
    let parts = [
        Some(counts.map(|(count, name)| format!("{count} {name}")).join(", ")).filter(|counts| !counts.is_empty()),
        baseline.geometric_mean.map(|mean| format!("geometric mean of the speed-ups {mean:.3}×")),
        (changes.paired == 0).then(|| "nothing could be paired, since no case passed on both sides".into()),
    ];
    let (name, threshold) = (&baseline.name, baseline.threshold_percent);
    format!("against {name}, with a threshold of {threshold}%: {}", parts.into_iter().flatten().join("; "))
}
