//! What `plan` and `build` list.

use hipsweep_kernels::model::value::{Row, Value};
use indexmap::IndexSet;

use super::{TextTable, heading, statuses};
use crate::record::{Case, Status, word};
use crate::report::{full_name, name_from, with_twins};

pub fn planned(contest: &[Case], top: usize) -> String {
    let Some(first) = contest.first() else { return String::new() };
    let rows =
        contest.iter().take(top).map(|case| [case.name.bench.clone(), case.variant.name.clone(), word(case.status())]);
    let mut text = format!("{}\n{}", heading(first), TextTable::new(["bench", "variant", "status"], rows));
    if let Some(folded) = contest.get(top..).filter(|folded| !folded.is_empty()) {
        text += &format!("\n  … and {} more ({})", folded.len(), statuses(folded));
    }
    text
}

/// A row for each distinct build. A shape's sizes do not change the build, but its words do.
#[derive(Default)]
pub struct BuildRows(IndexSet<[String; 8]>);

impl BuildRows {
    pub fn add(&mut self, contest: &[Case]) {
        let words = |case: &Case| {
            Row(case
                .shape
                .shape
                .canonical()
                .0
                .into_iter()
                .filter(|(_, value)| matches!(value, Value::Word(_)))
                .collect())
        };
        let attempted = with_twins(contest).filter(|(case, _)| case.status() != Status::Skipped);
        let rows = attempted.map(|(case, twin)| {
            let used = case.latest().map(|latest| latest.result.facts.resources).unwrap_or_default();
            let [registers, scalar, shared, scratch, spills] =
                [used.registers, used.scalar_registers, used.shared_bytes, used.scratch_bytes, used.spills]
                    .map(|count| count.map(|count| count.to_string()).unwrap_or_default());
            let same = twin.map(|twin| format!(", same code as {}", name_from(case, twin))).unwrap_or_default();
            [
                full_name(case),
                words(case).to_string(),
                registers,
                scalar,
                shared,
                scratch,
                spills,
                word(case.status()) + &same,
            ]
        });
        self.0.extend(rows);
    }
}

impl std::fmt::Display for BuildRows {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let titles = ["variant", "for", ">registers", ">scalar", ">LDS bytes", ">scratch bytes", ">spills", "status"];
        if self.0.is_empty() { Ok(()) } else { TextTable::new(titles, self.0.iter().cloned()).fmt(f) }
    }
}
