//! Failures and skips, grouped so that each cause is given once.

use indexmap::IndexMap;
use itertools::Itertools;

use crate::record::{Case, Report, Status, word};
use crate::report::{counted, full_name};

const NAMED_CASES: usize = 3;
const MAX_CAUSES: usize = 30;

/// Reasons that differ only in their numbers have one cause. A compile error's numbers are its place in the source.
fn cause(status: Status, reason: &str) -> String {
    let headline = reason.lines().next().unwrap_or_default();
    if status == Status::CompileError {
        let has_line = |place: &&str| place.ends_with(|c: char| c.is_ascii_digit());
        return headline.split_once(": error").map(|(place, _)| place).filter(has_line).unwrap_or(headline).into();
    }
    headline.split(|c: char| c.is_ascii_digit() || "-.e".contains(c)).collect()
}

pub fn by_cause(report: &Report) -> impl Iterator<Item = String> {
    let mut groups: IndexMap<(Status, String), (&str, Vec<&Case>)> = IndexMap::new();
    for (case, failure) in report.cases.iter().filter_map(|case| Some((case, case.failure()?))) {
        let key = (case.status(), cause(case.status(), &failure.reason));
        groups.entry(key).or_insert((&failure.reason, Vec::new())).1.push(case);
    }
    groups.sort_by_key(|(status, _), _| *status);
    let more = (groups.len() > MAX_CAUSES)
        .then(|| format!("… and {} more causes; --format csv has all", groups.len() - MAX_CAUSES));
    let sections = groups.into_iter().take(MAX_CAUSES).map(|((status, _), (reason, cases))| {
        let name = |case: &&Case| format!("{} on {}", full_name(case), case.shape.shape.canonical());
        let named = cases
            .iter()
            .take(NAMED_CASES)
            .map(|case| format!("    {}", name(case).trim_end_matches(" on ")))
            .join("\n");
        let rest = if cases.len() > NAMED_CASES {
            format!("\n    … and {} more", cases.len() - NAMED_CASES)
        } else {
            String::new()
        };
        let varies = cases
            .iter()
            .any(|case| case.failure().is_some_and(|failure| failure.reason.lines().next() != reason.lines().next()));
        let count = counted(cases.len(), "case") + if varies { ", of which the first" } else { "" };
        format!("{} ({count}): {}\n  in:\n{named}{rest}", word(status), reason.trim_end().replace('\n', "\n  | "))
    });
    sections.chain(more)
}
