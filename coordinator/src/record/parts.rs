//! A run that timed several problems is reported as a case for each.

use std::sync::Arc;

use hipsweep_kernels::model::outcome::{CaseResult, Part};
use hipsweep_kernels::model::value::Row;
use indexmap::IndexMap;

use super::{Case, Progress, Round, StoredResult, TaggedShape};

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
    contests.into_values().map(with_winner_marked).collect()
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

fn with_winner_marked(mut contest: Vec<Case>) -> Vec<Case> {
    let is_finalist = |case: &&mut Case| case.latest().is_some_and(|latest| latest.round == Round::Final);
    let timed = contest.iter_mut().filter(is_finalist).filter_map(|case| Some((case.estimate()?.median, case)));
    if let Some((_, Case { progress: Progress::Decided { latest, .. }, .. })) = timed.min_by(|a, b| a.0.total_cmp(&b.0))
    {
        latest.best = true;
    }
    contest
}
