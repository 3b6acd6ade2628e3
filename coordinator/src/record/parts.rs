//! A run that timed several problems is reported as a case for each.

use std::sync::Arc;

use hipsweep_kernels::model::outcome::{CaseResult, Part};
use hipsweep_kernels::model::samples::Estimate;
use hipsweep_kernels::model::value::Row;
use indexmap::IndexMap;

use super::{Base, Case, Progress, StoredResult, TaggedShape};

/// Splits a contest into one contest for each shape that its runs reported.
pub fn split_into_parts(contest: Vec<Case>) -> Vec<Vec<Case>> {
    let has_parts = |case: &Case| case.latest().is_some_and(|latest| !latest.result.facts.parts.is_empty());
    if !contest.iter().any(has_parts) {
        return vec![contest];
    }
    let mut contests: IndexMap<Row, Vec<Case>> = IndexMap::new();
    for case in contest.into_iter().flat_map(parts_of) {
        contests.entry(case.shape.shape.identity()).or_default().push(case);
    }
    contests.into_values().map(with_own_bases).map(with_winner_marked).collect()
}

fn parts_of(mut case: Case) -> Vec<Case> {
    let Progress::Decided { device, latest } = &mut case.progress else { return vec![case] };
    let parts = std::mem::take(&mut latest.result.facts.parts);
    if parts.is_empty() {
        return vec![case];
    }
    let (device, facts, round) = (device.clone(), latest.result.facts.clone(), latest.round);
    let cases = parts.into_iter().map(|Part { shape, tags, outcome }| {
        let mut whole = TaggedShape::clone(&case.shape);
        shape.0.into_iter().for_each(|(key, value)| whole.shape.set(&key, value));
        tags.0.into_iter().for_each(|(key, value)| whole.tags.set(&key, value));
        let latest = Box::new(StoredResult::of(CaseResult { outcome, facts: facts.clone() }, round));
        Case {
            shape: Arc::new(whole),
            progress: Progress::Decided { device: device.clone(), latest },
            number: None,
            ..case.clone()
        }
    });
    cases.collect()
}

/// Pairs each part with the same part of its base, if that ran on the same device.
fn with_own_bases(mut contest: Vec<Case>) -> Vec<Case> {
    for index in 0..contest.len() {
        let Some(whole) = contest[index].base.clone().filter(|_| contest[index].measurement().is_some()) else {
            continue;
        };
        let equal = contest.iter().find(|other| other.name == whole.name && other.device() == contest[index].device());
        let base = equal.and_then(Case::measurement).map(|timed| Base {
            number: whole.number,
            name: whole.name.clone(),
            timing: timed.into(),
            is_part: true,
        });
        let ratio = base
            .as_ref()
            .zip(contest[index].estimate())
            .map(|(base, own)| base.timing.summary.estimate.median / own.median);
        contest[index].base = base.map(Arc::new);
        if let Progress::Decided { latest, .. } = &mut contest[index].progress {
            // The gate gives this ratio of two single times its interval.
            latest.speedup =
                ratio.filter(|ratio| ratio.is_normal()).map(|median| Estimate { low: median, median, high: median });
        }
    }
    contest
}

/// Only a task's first test case decides whether it reaches the final, so any that ran on the final's device can win.
fn with_winner_marked(mut contest: Vec<Case>) -> Vec<Case> {
    let finalist = contest.iter().find(|case| case.is_finalist());
    let Some(device) = finalist.and_then(Case::device).map(str::to_owned) else { return contest };
    let beside = contest.iter_mut().filter(|case| case.device() == Some(&device));
    let timed = beside.filter_map(|case| Some(((!case.is_checked(), case.median_us()?.to_bits()), case)));
    if let Some((_, Case { progress: Progress::Decided { latest, .. }, .. })) = timed.min_by_key(|(rank, _)| *rank) {
        latest.best = true;
    }
    contest
}
