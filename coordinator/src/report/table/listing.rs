//! What `plan` and `build` list.

use hipsweep_kernels::model::instruction_mix::InstructionMix;
use hipsweep_kernels::model::value::{Row, Value};
use indexmap::IndexMap;
use itertools::{Itertools, chain};

use super::{ShapeNames, TextTable, statuses, under_shared};
use crate::record::{Case, Status, word};
use crate::report::short_names::ShortNames;
use crate::report::{name_from, usage, with_twins};

pub fn planned(contest: &[Case], shapes: &ShapeNames, top: usize, width: usize) -> String {
    let Some(first) = contest.first() else { return String::new() };
    let shown = &contest[..top.min(contest.len())];
    let names = ShortNames::of(shown.iter().filter(|case| !case.variant.is_yardstick).map(|case| &case.variant.name));
    let rows = shown.iter().map(|case| {
        chain!([case.name.bench.clone()], names.cells(&case.variant.name), [word(case.status())]).collect()
    });
    let table = TextTable::from_rows(chain!(["bench".into()], names.titles("variant"), ["status".into()]), rows);
    let mut text = format!("{}\n{}", shapes.heading(first), under_shared([&names], table, width));
    if let Some(folded) = contest.get(top..).filter(|folded| !folded.is_empty()) {
        text += &format!("\n  … and {} more ({})", folded.len(), statuses(folded));
    }
    text
}

/// A row for each distinct build. A shape's sizes do not change the build, but its words do. Each row has the
/// least and the most that its grids fill of the device.
#[derive(Default)]
pub struct BuildRows(IndexMap<BuildRow, Vec<f64>>);

#[derive(PartialEq, Eq, Hash)]
struct BuildRow {
    bench: String,
    variant: String,
    words: String,
    figures: Vec<String>,
    instructions: Option<InstructionMix>,
    status: String,
}

/// Each mix comes with the cells that name its build. A kind that no build has gets no column.
fn instruction_table(
    name_titles: impl Iterator<Item = String>,
    mixes: &[(Vec<String>, InstructionMix)],
    width: usize,
) -> Option<String> {
    let kinds = mixes.first()?.1.by_kind().map(|(kind, _)| format!(">{kind}"));
    let used = (0..kinds.len()).filter(|kind| mixes.iter().any(|(_, mix)| mix.by_kind()[*kind].1 > 0)).collect_vec();
    let titles = chain!(name_titles, [">instructions".into()], used.iter().map(|kind| kinds[*kind].clone()));
    let rows = mixes.iter().map(|(name, mix)| {
        let counts = used.iter().map(|kind| mix.by_kind()[*kind].1.to_string());
        chain!(name.clone(), [usage::instruction_total(mix)], counts).collect()
    });
    Some(format!("\n{}", TextTable::from_rows(titles, rows).within(width)))
}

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
            let row = BuildRow {
                bench: case.name.bench.clone(),
                variant: case.variant.name.clone(),
                words: words(case).to_string(),
                figures: figures.into(),
                instructions: case.resources().instructions,
                status: word(case.status()) + &same,
            };
            let fills = self.0.entry(row).or_default();
            *fills = fills
                .drain(..)
                .chain(case.resources().grid_fill)
                .minmax()
                .into_option()
                .map_or(Vec::new(), |(least, most)| vec![least, most]);
        }
    }

    /// Each bench has a table of its own, since benches have different params.
    pub fn table(&self, width: usize) -> String {
        let by_bench = self.0.iter().into_group_map_by(|(row, _)| &row.bench);
        let tables = self.0.keys().map(|row| &row.bench).unique().map(|bench| {
            let builds = &by_bench[bench];
            let variants = ShortNames::of(builds.iter().map(|(row, _)| &row.variant));
            let words = ShortNames::of(builds.iter().map(|(row, _)| &row.words));
            // Words that never differ go above the table, and not down a column.
            let only_words = builds.iter().map(|(row, _)| &row.words).all_equal_value().ok();
            let figures = usage::of_build(&Default::default()).map(|(title, _)| format!(">{title}"));
            let titles =
                chain!(variants.titles("variant"), ["for".into()], figures, [">grid fill", "status"].map(String::from));
            let name = |row: &BuildRow| {
                let own_words = if only_words.is_some() { String::new() } else { words.short(&row.words) };
                chain!(variants.cells(&row.variant), [own_words]).collect_vec()
            };
            let rows = builds.iter().map(|(row, fills)| {
                let fills = fills.iter().copied().map(usage::percent).dedup().join("–");
                chain!(name(row), row.figures.clone(), [fills, row.status.clone()]).collect()
            });
            let mixes = builds.iter().filter_map(|(row, _)| Some((name(row), row.instructions?))).collect_vec();
            let instructions = instruction_table(chain!(variants.titles("variant"), ["for".into()]), &mixes, width);
            let heading = chain!([bench], only_words).join("  ").replace('\n', " ");
            let table = under_shared([&variants, &words], TextTable::from_rows(titles, rows), width);
            chain!([heading.trim_end().into(), table], instructions).join("\n")
        });
        { tables }.join("\n\n")
    }
}
