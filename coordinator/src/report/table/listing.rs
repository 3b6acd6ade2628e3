//! What `plan` and `build` list.

use hipsweep_kernels::model::value::{Row, Value};
use indexmap::IndexMap;
use itertools::{Itertools, chain};

use super::{TextTable, heading, statuses};
use crate::record::{Case, Status, word};
use crate::report::{full_name, name_from, usage, with_twins};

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

/// A row for each distinct build. A shape's sizes do not change the build, but its words do. Each row has the
/// least and the most that its grids fill of the device.
#[derive(Default)]
pub struct BuildRows(IndexMap<(Vec<String>, String), Vec<f64>>);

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
        for (case, twin) in attempted {
            let figures = usage::of_build(&case.resources()).map(|(_, figure)| figure.unwrap_or_default());
            let same = twin.map(|twin| format!(", same code as {}", name_from(case, twin))).unwrap_or_default();
            let cells = chain!([full_name(case), words(case).to_string()], figures).collect();
            let fills = self.0.entry((cells, word(case.status()) + &same)).or_default();
            *fills = fills
                .drain(..)
                .chain(case.resources().grid_fill)
                .minmax()
                .into_option()
                .map_or(Vec::new(), |(least, most)| vec![least, most]);
        }
    }
}

impl std::fmt::Display for BuildRows {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let figures = usage::of_build(&Default::default()).map(|(title, _)| format!(">{title}"));
        let titles = chain!(["variant", "for"].map(String::from), figures, [">grid fill", "status"].map(String::from));
        let rows = self.0.iter().map(|((cells, status), fills)| {
            chain!(cells.clone(), [fills.iter().copied().map(usage::percent).dedup().join("–"), status.clone()])
                .collect()
        });
        if self.0.is_empty() { Ok(()) } else { TextTable::of_width(titles.collect(), rows.collect()).fmt(f) }
    }
}
