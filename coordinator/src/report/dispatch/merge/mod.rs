//! Updates a table that is already shipped. The template says how a case looks as a row, and so which of the sweep's
//! cases is a stored row's own variant.

mod csv_table;
mod json_table;
mod update;

use std::collections::HashMap;

use anyhow::Result;
use hipsweep_kernels::model::error::{InputError, Place};
use itertools::Itertools;
use serde_json::{Map, Value as Json};

use super::{DispatchTable, Rendered, TableTemplate};
use csv_table::CsvTable;
use json_table::JsonTable;
use update::FileUpdate;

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

fn is_json(text: &str) -> bool {
    text.trim_start_matches(['\u{feff}', ' ', '\t', '\r', '\n']).starts_with('{')
}

fn parse(text: &str, place: &Place) -> Result<Box<dyn TableFile>, InputError> {
    Ok(if is_json(text) { Box::new(JsonTable::parse(text, place)?) } else { Box::new(CsvTable::parse(text, place)?) })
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

pub struct StoredTable {
    pub name: String,
    pub place: Place,
    /// `None` if the file is yet to be made.
    pub text: Option<String>,
}

pub struct Merged {
    /// The file's new content, or `None` if it has not changed.
    pub text: Option<String>,
    pub notices: Vec<String>,
}

/// Merges the table into each stored file. `whole` is what the template writes of the table by itself.
pub fn merge(
    table: &DispatchTable<'_>,
    template: &TableTemplate,
    whole: &Rendered,
    stored: Vec<StoredTable>,
) -> Result<Vec<Merged>> {
    let positions: HashMap<_, _> = stored.iter().map(|file| file.name.clone()).zip(0..).collect();
    // Each shape goes only to the files that it names, so a folder of them takes no longer than one large file.
    let (mut files_of_shapes, mut rows) = (Vec::new(), vec![Vec::new(); stored.len()]);
    for row in table.rows()? {
        let files: Vec<usize> = if whole.files.is_empty() {
            vec![0]
        } else {
            let named = template.render_rows(&table.report.sweep, std::slice::from_ref(&row), &[])?.files;
            named.keys().filter_map(|name| positions.get(name).copied()).collect()
        };
        files.iter().for_each(|file| rows[*file].push(row.clone()));
        files_of_shapes.push(files);
    }
    let start = |(file, rows): (StoredTable, Vec<Json>)| FileUpdate::start(table, template, whole, file, &rows);
    let mut updates: Vec<_> = stored.into_iter().zip(rows).map(start).try_collect()?;
    let mut files_of_shapes = files_of_shapes.into_iter();
    table.for_each(|choice, contest| {
        files_of_shapes.next().into_iter().flatten().try_for_each(|file| updates[file].add(&choice, contest))
    })?;
    Ok(updates.into_iter().map(FileUpdate::finish).collect())
}
