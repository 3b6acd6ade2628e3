//! Updates a table that is already shipped. The template says how a case looks as a row, and so which of the sweep's
//! cases is a stored row's own variant.

mod csv_table;
mod json_table;

use std::collections::HashMap;

use anyhow::Result;
use hipsweep_kernels::model::error::{InputError, Place};
use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::{Map, Value as Json};

use super::{Choice, DispatchTable, Rendered, TableTemplate, context, median};
use crate::record::baseline::has_run;
use crate::record::{Case, counted};
use csv_table::CsvTable;
use json_table::JsonTable;

/// A row is replaced only by a variant that is this many times as fast.
const LEAST_SPEEDUP: f64 = 1.03;

/// One row of a table. A JSON object's member has its name as `label`.
#[derive(Clone)]
struct TableRow {
    label: Option<String>,
    cells: Map<String, Json>,
}

trait TableFile {
    fn columns(&self) -> &[String];
    fn rows(&self) -> Vec<TableRow>;
    /// Updates the row at `index`, or adds one.
    fn put(&mut self, index: Option<usize>, row: TableRow);
    fn text(&self) -> String;
}

fn parse(text: &str, place: &Place) -> Result<Box<dyn TableFile>, InputError> {
    let is_json = text.trim_start_matches(['\u{feff}', ' ', '\t', '\r', '\n']).starts_with('{');
    Ok(if is_json { Box::new(JsonTable::parse(text, place)?) } else { Box::new(CsvTable::parse(text, place)?) })
}

/// A spelling in which `64`, `64.0` and `"64"` are equal, and an object's keys have no order.
fn canonical(value: &Json) -> String {
    match value {
        Json::Object(values) => {
            values.iter().map(|(key, value)| format!("{key}={}", canonical(value))).sorted().join(",")
        }
        Json::String(text) => text.trim().parse().map_or_else(|_| text.trim().into(), |number: f64| number.to_string()),
        other => other.as_f64().map_or_else(|| other.to_string(), |number| number.to_string()),
    }
}

impl TableRow {
    fn spelled(&self, columns: &[String]) -> String {
        columns.iter().filter_map(|name| Some(format!("{name}={}", canonical(self.cells.get(name)?)))).join(",")
    }

    fn key(&self, [key, _]: &[Vec<String>; 2]) -> String {
        self.label.clone().unwrap_or_else(|| self.spelled(key))
    }

    fn variant(&self, [_, variant]: &[Vec<String>; 2]) -> String {
        if self.label.is_some() { canonical(&self.cells.clone().into()) } else { self.spelled(variant) }
    }
}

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

pub struct Merged {
    /// The file's new content, or `None` if it has not changed.
    pub text: Option<String>,
    pub notices: Vec<String>,
}

/// Renders cases as rows of one file.
struct RowMaker<'a> {
    table: &'a DispatchTable<'a>,
    template: &'a TableTemplate,
    file_name: &'a str,
    columns: Vec<String>,
}

impl RowMaker<'_> {
    fn render(&self, rows: &[Json]) -> Result<(Rendered, Option<Box<dyn TableFile>>), InputError> {
        let rendered = self.template.render_rows(&self.table.report.sweep, rows, &self.columns)?;
        let text = if rendered.files.is_empty() { Some(&rendered.text) } else { rendered.files.get(self.file_name) };
        let table = text.map(|text| parse(text, &self.template.place)).transpose()?;
        Ok((rendered, table))
    }

    fn row(&self, choice: &Choice<'_>) -> Result<Option<TableRow>, InputError> {
        Ok(self.render(&[context::row_of(choice)])?.1.and_then(|table| table.rows().pop()))
    }

    /// Compares the choice with the cases that the template writes as `stored`'s variant.
    fn compare(&self, ours: &Case, contest: &[Case], is_stored: impl Fn(TableRow) -> bool) -> Result<(), Hindrance> {
        let ran = contest.iter().filter(|case| !case.variant.is_yardstick && has_run(case));
        let as_row = |case: &Case| self.row(&Choice::of(case, contest, self.table.report)).ok().flatten();
        let own = ran.filter(|case| as_row(case).is_some_and(&is_stored)).collect_vec();
        let beside = own.iter().filter(|case| case.device() == ours.device()).filter_map(|case| median(case));
        match beside.min_by(f64::total_cmp).zip(median(ours)) {
            Some((theirs, time)) if theirs > LEAST_SPEEDUP * time => Ok(()),
            Some(_) => Err(Hindrance::TooClose),
            None if own.is_empty() => Err(Hindrance::NotRun),
            None if own.iter().any(|case| case.failure().is_some()) => Err(Hindrance::Failed),
            None => Err(Hindrance::OtherDevice),
        }
    }
}

/// Merges the table into `stored`, which is the content of the file `file_name` at `place`.
pub fn merge(
    table: &DispatchTable<'_>,
    template: &TableTemplate,
    stored: &str,
    file_name: &str,
    place: &Place,
) -> Result<Merged> {
    let mut file = parse(stored, place)?;
    let maker = RowMaker { table, template, file_name, columns: file.columns().into() };
    let (rendered, ours) = maker.render(&table.rows()?)?;
    let Some(ours) = ours else {
        let names = rendered.files.keys().join(" and ");
        return Err(place.error(format!("the sweep has no row for this file; it writes {names}")).into());
    };
    let declared = rendered.merge_columns.unwrap_or_default();
    let (our_rows, stored_rows) = (ours.rows(), file.rows());
    if let Some(lacking) =
        ours.columns().iter().find(|name| declared.iter().flatten().contains(name) && !file.columns().contains(name))
    {
        return Err(place.error(format!("it has no column `{lacking}`, which {} writes", template.place)).into());
    }
    let form = |table: &dyn TableFile, rows: &[TableRow]| {
        (table.columns().is_empty(), rows.first().map(|row| row.label.is_some()))
    };
    let (our_form, stored_form) = (form(&*ours, &our_rows), form(&*file, &stored_rows));
    if our_form.0 != stored_form.0 || stored_form.1.is_some_and(|_| our_form.1 != stored_form.1) {
        return Err(place.error(format!("it is not a table of the form that {} writes", template.place)).into());
    }
    if let Some(key) = our_rows.iter().map(|row| row.key(&declared)).duplicates().next() {
        return Err(place.error(format!("the sweep has two rows for its key {key}")).into());
    }
    let places: HashMap<String, Vec<usize>> =
        stored_rows.iter().map(|row| row.key(&declared)).zip(0..).into_group_map();
    let (mut added, mut replaced, mut confirmed, mut hindered) = (0, 0, 0, IndexMap::<_, (String, usize)>::new());
    table.for_each(|choice, contest| {
        let Some(row) = maker.row(&choice)? else { return anyhow::Ok(()) };
        let key = row.key(&declared);
        let place = match places.get(&key).map_or(&[][..], Vec::as_slice) {
            [_, _, ..] => Err(Hindrance::SeveralRows),
            [index] if stored_rows[*index].variant(&declared) == row.variant(&declared) => {
                confirmed += 1;
                return Ok(());
            }
            _ if !choice.case.is_checked() => Err(Hindrance::NotChecked),
            [] => Ok(None),
            [index] => {
                let own = stored_rows[*index].variant(&declared);
                maker.compare(choice.case, contest, |other| other.variant(&declared) == own).map(|()| Some(*index))
            }
        };
        match place {
            Ok(index) => {
                *(if index.is_some() { &mut replaced } else { &mut added }) += 1;
                file.put(index, row);
            }
            Err(why) => hindered.entry(why).or_insert((key, 0)).1 += 1,
        }
        Ok(())
    })?;
    let hindered = hindered.into_iter().map(|(why, (first, count))| {
        format!("{place}: {} not written, first {first}: {}", counted(count, "row"), why.reason())
    });
    let summary = format!(
        "{place}: {} added, {replaced} replaced, and {confirmed} already had our variant",
        counted(added, "row")
    );
    Ok(Merged { text: (added + replaced > 0).then(|| file.text()), notices: hindered.chain([summary]).collect() })
}
