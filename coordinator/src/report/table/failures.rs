//! Failures, skips and warnings, grouped so that each cause is given once.

use hipsweep_kernels::model::outcome::Failure;
use hipsweep_kernels::model::terminal::on_one_line;
use indexmap::IndexMap;
use itertools::Itertools;

use super::ShapeNames;
use crate::record::{Case, Status, counted, word};
use crate::report::short_names::ShortNames;

const NAMED_CASES: usize = 3;
const MAX_CAUSES: usize = 30;

/// The key that groups failures. Reasons that differ only in their numbers share a cause, except compile errors, whose
/// numbers are a place in the source.
pub fn cause(status: Status, reason: &str) -> String {
    let headline = reason.lines().next().unwrap_or_default();
    if status == Status::CompileError {
        let has_line = |place: &&str| place.ends_with(|c: char| c.is_ascii_digit());
        return headline.split_once(": error").map(|(place, _)| place).filter(has_line).unwrap_or(headline).into();
    }
    headline.split(|c: char| c.is_ascii_digit() || "-.e".contains(c)).collect()
}

#[derive(Default)]
pub struct Failures(IndexMap<(CauseKind, String), Group>);

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum CauseKind {
    Of(Status),
    Warning,
}

/// The cases with one cause.
#[derive(Default)]
struct Group {
    first_reason: String,
    reasons_vary: bool,
    /// The first few cases: each one's bench, its variant, and what follows that.
    named: Vec<[String; 3]>,
    count: usize,
}

impl Group {
    /// Variants keep their whole names, which `--case` takes, unless those do not fit.
    fn cases(&self, width: usize) -> String {
        let lines = |names: &ShortNames| {
            let line = |[bench, variant, rest]: &[String; 3]| {
                on_one_line(&format!("    {bench} {}{rest}", names.short(variant)))
            };
            names
                .shared()
                .map(|shared| format!("    each has {shared}"))
                .into_iter()
                .chain(self.named.iter().map(line))
                .collect_vec()
        };
        let whole = Some(lines(&ShortNames::default())).filter(|lines| lines.iter().all(|line| line.len() <= width));
        let lines = whole.unwrap_or_else(|| lines(&ShortNames::of(self.named.iter().map(|[_, variant, _]| variant))));
        let more = (self.count > NAMED_CASES).then(|| format!("    … and {} more", self.count - NAMED_CASES));
        lines.into_iter().chain(more).join("\n")
    }
}

impl Failures {
    pub fn add(&mut self, case: &Case, shapes: &ShapeNames) {
        if let Some(Failure { reason, .. }) = case.failure() {
            self.add_under((CauseKind::Of(case.status()), cause(case.status(), reason)), reason, case, shapes);
        }
        case.warnings()
            .iter()
            .for_each(|warning| self.add_under((CauseKind::Warning, warning.clone()), warning, case, shapes));
    }

    fn add_under(&mut self, key: (CauseKind, String), reason: &str, case: &Case, shapes: &ShapeNames) {
        let group = self.0.entry(key).or_insert_with(|| Group { first_reason: reason.into(), ..Group::default() });
        group.reasons_vary |= reason.lines().next() != group.first_reason.lines().next();
        group.count += 1;
        if group.named.len() < NAMED_CASES {
            let shape = Some(shapes.short(case)).filter(|shape| !shape.is_empty()).map(|shape| format!(" on {shape}"));
            let opinion = case.latest().and_then(|latest| latest.second_opinion.as_ref());
            let opinion = opinion.map(|opinion| format!(" ({opinion})")).unwrap_or_default();
            group.named.push([
                case.name.bench.clone(),
                case.variant.name.clone(),
                shape.unwrap_or_default() + &opinion,
            ]);
        }
    }

    pub fn by_cause(mut self, width: usize) -> impl Iterator<Item = String> {
        self.0.sort_by_key(|(heading, _), _| *heading);
        let more = (self.0.len() > MAX_CAUSES)
            .then(|| format!("… and {} more causes; --format csv has all", self.0.len() - MAX_CAUSES));
        let sections = self.0.into_iter().take(MAX_CAUSES).map(move |((heading, _), group)| {
            let title = match heading {
                CauseKind::Of(status) => word(status),
                CauseKind::Warning => "warning".into(),
            };

            let count = counted(group.count, "case") + if group.reasons_vary { ", of which the first" } else { "" };
            let reason = group.first_reason.trim_end().replace('\n', "\n  | ");
            format!("{title} ({count}): {reason}\n  in:\n{}", group.cases(width))
        });
        sections.chain(more)
    }
}
