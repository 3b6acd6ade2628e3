//! Decides which of one file's rows are added, replaced or left alone.

use std::collections::HashMap;

use anyhow::Result;
use hipsweep_kernels::model::error::{InputError, Place};
use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::Value as Json;

use super::{Merged, StoredTable, TableFile, TableRow, is_json, parse};
use crate::record::baseline::has_run;
use crate::record::{Case, counted};
use crate::report::dispatch::{Choice, DispatchTable, Rendered, TableTemplate, context};

/// A row is replaced only by a variant that is this many times as fast.
const LEAST_SPEEDUP: f64 = 1.03;

/// Why a row was not written.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Hindrance {
    NotChecked,
    NotRun,
    Failed,
    OtherDevice,
    TooClose,
    SeveralRows,
}

impl Hindrance {
    fn reason(self) -> &'static str {
        match self {
            Self::NotChecked => "our variant is not checked",
            Self::NotRun => "the row's own variant was not run",
            Self::Failed => "THE ROW'S OWN VARIANT FAILED, so it has no time; delete the row to have it replaced",
            Self::OtherDevice => "the row's own variant ran on another device; sweep on one device to compare them",
            Self::TooClose => "our variant is not over 3% faster than the row's own",
            Self::SeveralRows => "several rows have that key, and differ in columns that the template does not know",
        }
    }
}

/// Renders cases as rows of one file.
struct RowMaker<'a> {
    table: &'a DispatchTable<'a>,
    template: &'a TableTemplate,
    file_name: String,
    columns: Vec<String>,
}

impl RowMaker<'_> {
    fn render(&self, rows: &[Json]) -> Result<(Rendered, Option<Box<dyn TableFile>>), InputError> {
        let rendered = self.template.render_rows(&self.table.report.sweep, rows, &self.columns)?;
        let table = rendered.file(&self.file_name).map(|text| parse(text, &self.template.place)).transpose()?;
        Ok((rendered, table))
    }

    fn row(&self, choice: &Choice<'_>) -> Result<Option<TableRow>, InputError> {
        Ok(self.render(&[context::row_of(choice)])?.1.and_then(|table| table.rows().pop()))
    }

    /// Compares our case with those that the template writes as the stored row's variant.
    fn compare(&self, ours: &Case, contest: &[Case], is_stored: impl Fn(TableRow) -> bool) -> Result<(), Hindrance> {
        let ran = contest.iter().filter(|case| !case.variant.is_yardstick && has_run(case));
        // The contest gives a row only figures, which identify no variant.
        let as_row = |case: &Case| self.row(&Choice::of(case, &[], self.table.report)).ok().flatten();
        let own = ran.filter(|case| as_row(case).is_some_and(&is_stored)).collect_vec();
        let beside = own.iter().filter(|case| case.device() == ours.device()).filter_map(|case| case.median_us());
        match beside.min_by(f64::total_cmp).zip(ours.median_us()) {
            Some((theirs, time)) if theirs > LEAST_SPEEDUP * time => Ok(()),
            Some(_) => Err(Hindrance::TooClose),
            None if own.is_empty() => Err(Hindrance::NotRun),
            None if own.iter().any(|case| case.failure().is_some()) => Err(Hindrance::Failed),
            None => Err(Hindrance::OtherDevice),
        }
    }
}

#[derive(Default)]
struct RowCounts {
    added: usize,
    replaced: usize,
    confirmed: usize,
    /// The first key that met each hindrance, and how many did.
    hindered: IndexMap<Hindrance, (String, usize)>,
}

pub(super) struct FileUpdate<'a> {
    maker: RowMaker<'a>,
    place: Place,
    file: Box<dyn TableFile>,
    declared: [Vec<String>; 2],
    /// The index and the variant of the stored rows that have each key.
    stored: HashMap<String, Vec<(usize, String)>>,
    counts: RowCounts,
}

/// A table with no rows, of the same form as `text`.
fn emptied(text: &str) -> String {
    if is_json(text) { "{\n    }".into() } else { text.split_inclusive('\n').take(1).collect() }
}

impl<'a> FileUpdate<'a> {
    /// `rows` are the sweep's rows for this file.
    pub fn start(
        table: &'a DispatchTable<'a>,
        template: &'a TableTemplate,
        whole: &Rendered,
        StoredTable { name, place, text }: StoredTable,
        rows: &[Json],
    ) -> Result<Self, InputError> {
        let no_row = || {
            place.error(format!("the sweep has no row for this file; it writes {}", whole.files.keys().join(" and ")))
        };
        let fresh = whole.file(&name).ok_or_else(no_row)?;
        let file = parse(&text.unwrap_or_else(|| emptied(fresh)), &place)?;
        let maker = RowMaker { table, template, file_name: name, columns: file.columns().into() };
        let (rendered, ours) = maker.render(rows)?;
        let (ours, declared) = (ours.ok_or_else(no_row)?, rendered.merge_columns.unwrap_or_default());
        let (our_rows, stored_rows) = (ours.rows(), file.rows());
        let is_lacking = |name: &&String| declared.iter().flatten().contains(name) && !file.columns().contains(name);
        if let Some(lacking) = ours.columns().iter().find(is_lacking) {
            return Err(place.error(format!("it has no column `{lacking}`, which {} writes", template.place)));
        }
        let form = |table: &dyn TableFile, rows: &[TableRow]| {
            (table.columns().is_empty(), rows.first().map(|row| row.label.is_some()))
        };
        let (our_form, stored_form) = (form(&*ours, &our_rows), form(&*file, &stored_rows));
        if our_form.0 != stored_form.0 || stored_form.1.is_some_and(|_| our_form.1 != stored_form.1) {
            return Err(place.error(format!("it is not a table of the form that {} writes", template.place)));
        }
        if let Some(key) = our_rows.iter().map(|row| row.key(&declared)).duplicates().next() {
            return Err(place.error(format!("the sweep has two rows for its key {key}")));
        }
        let stored =
            stored_rows.iter().enumerate().map(|(index, row)| (row.key(&declared), (index, row.variant(&declared))));
        Ok(Self { stored: stored.into_group_map(), maker, place, file, declared, counts: RowCounts::default() })
    }

    pub fn add(&mut self, choice: &Choice<'_>, contest: &[Case]) -> Result<()> {
        let Self { maker, file, declared, stored, counts, .. } = self;
        let Some(row) = maker.row(choice)? else { return Ok(()) };
        let key = row.key(declared);
        let replaced = match stored.get(&key).map_or(&[][..], Vec::as_slice) {
            [_, _, ..] => Err(Hindrance::SeveralRows),
            [(_, own)] if *own == row.variant(declared) => {
                counts.confirmed += 1;
                return Ok(());
            }
            _ if !choice.case.is_checked() => Err(Hindrance::NotChecked),
            [] => Ok(None),
            [(index, own)] => {
                maker.compare(choice.case, contest, |other| other.variant(declared) == *own).map(|()| Some(*index))
            }
        };
        match replaced {
            Ok(index) => {
                *(if index.is_some() { &mut counts.replaced } else { &mut counts.added }) += 1;
                file.put(index, row);
            }
            Err(why) => counts.hindered.entry(why).or_insert((key, 0)).1 += 1,
        }
        Ok(())
    }

    pub fn finish(self) -> Merged {
        let Self { place, file, counts: RowCounts { added, replaced, confirmed, hindered }, .. } = self;
        let hindered = hindered.into_iter().map(|(why, (first, count))| {
            format!("{place}: {} not written, first {first}: {}", counted(count, "row"), why.reason())
        });
        let summary = format!(
            "{place}: {} added, {replaced} replaced, and {confirmed} already had our variant",
            counted(added, "row")
        );
        Merged { text: (added + replaced > 0).then(|| file.text()), notices: hindered.chain([summary]).collect() }
    }
}
