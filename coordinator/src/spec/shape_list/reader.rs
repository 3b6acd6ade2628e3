//! Makes a shape of each row of cells.

use std::borrow::Cow;
use std::collections::HashMap;

use hipsweep_kernels::model::error::{InputError, Place, Result};
use hipsweep_kernels::model::value::{Row, Value};
use hipsweep_kernels::space::{Axis, Grid, refuse_too_many};
use indexmap::IndexMap;
use itertools::Itertools;

use super::columns::ColumnKind;
use super::key::ShapeKey;
use super::match_row::{self, Cell};
use super::target::{Column, Target};
use super::{ListedShapes, cells, composite, default_type};
use crate::record::TaggedShape;

/// Columns that are copied to the tags.
const TAGS: [&str; 2] = ["name", "table"];

/// The most cells that a row may have, not counting ignored ones.
const MAX_CELLS: usize = 256;
const MAX_CELL_BYTES: usize = 1024;

pub struct ShapeReader<'a> {
    pub target: &'a Target<'a>,
    file: &'a Place,
    columns: HashMap<String, Option<Column<'a>>>,
    /// Cells that the file gives once, for every row that does not give its own.
    common: Vec<Cell<'a, 'static>>,
    /// The rows, by their shapes and unmet values. They become grids last, so a list over the limit is cheap.
    rows: IndexMap<(Row, Row), ListedRow>,
    /// Whether any row has given a weight, and whether any has given one that cannot be read.
    has_weights: bool,
    has_bad_weights: bool,
    listed: ListedShapes,
}

struct ListedRow {
    line: usize,
    tags: Row,
    weight: f64,
}

fn left_out(key: &ShapeKey) -> String {
    format!("where a row has no `{}`, it has the sweep's own value", key.name)
}

impl<'a> ShapeReader<'a> {
    pub fn new(target: &'a Target<'a>, file: &'a Place) -> Self {
        Self {
            target,
            file,
            columns: HashMap::new(),
            common: Vec::new(),
            rows: IndexMap::new(),
            has_weights: false,
            has_bad_weights: false,
            listed: ListedShapes::default(),
        }
    }

    pub fn place(&self, line: usize) -> Place {
        self.file.at(line)
    }

    pub fn ignore(&mut self, name: &str) {
        self.listed.ignored.insert(name.into());
    }

    pub fn note(&mut self, note: String) {
        self.listed.assumed.insert(note);
    }

    /// Notes that rows were commented out. `lines` are the line numbers of those comments.
    pub fn note_comments(&mut self, mut lines: impl Iterator<Item = usize>) {
        if let Some(first) = lines.next() {
            let note = format!("rows left out as `#` comments: {}, from line {first}", 1 + lines.count());
            self.listed.assumed.insert(note);
        }
    }

    /// Adds a cell that applies to every row that follows.
    pub fn add_common(&mut self, line: usize, header: &str, text: String) -> Result<()> {
        match self.cell(header, text.into()) {
            None => self.ignore(header),
            Some((_, text)) if text.len() > MAX_CELL_BYTES => return Err(self.too_large(line)),
            Some((_, text)) if text.is_empty() => {}
            Some(cell) => {
                self.common.retain(|(column, _)| column.name != cell.0.name);
                self.common.push(cell);
            }
        }
        Ok(())
    }

    fn too_large(&self, line: usize) -> InputError {
        self.place(line).error(format!("a shape is limited to {MAX_CELLS} values of up to {MAX_CELL_BYTES} bytes"))
    }

    /// Adds a row that has only the kernel's sizes, in order.
    pub fn add_sizes(&mut self, line: usize, text: &str) -> Result<()> {
        let sizes = self.target.sizes().map(|key| key.name.as_str()).collect_vec();
        if let [only] = sizes[..] {
            return self.add(line, [(only, text)]);
        }
        let numbers = cells::numbers(text).ok().filter(|numbers| numbers.len() == sizes.len());
        let misfit = || self.place(line).error(format!("expected the sizes {}, and found `{text}`", sizes.join("x")));
        let numbers = numbers.ok_or_else(misfit)?.iter().map(i64::to_string).collect_vec();
        self.add(line, sizes.into_iter().zip(numbers.iter().map(String::as_str)))
    }

    pub fn add<'text>(&mut self, line: usize, row: impl IntoIterator<Item = (&'text str, &'text str)>) -> Result<()> {
        self.add_weighted(line, row, None)
    }

    /// A weight that cannot be read gets only a note, since the column may mean something else.
    fn weight(&mut self, line: usize, header: &str, text: &str) -> Option<f64> {
        let weight = Some(text).filter(|text| !text.is_empty()).map(cells::weight)?;
        if let Err(why) = &weight
            && !std::mem::replace(&mut self.has_bad_weights, true)
        {
            self.note(format!("on line {line}, the {header} `{text:.40}` {why}; a row with no weight counts once"));
        }
        weight.ok()
    }

    pub fn add_weighted<'text>(
        &mut self,
        line: usize,
        row: impl IntoIterator<Item = (&'text str, &'text str)>,
        mut weight: Option<f64>,
    ) -> Result<()> {
        let (mut cells, mut tags) = (Vec::new(), Row::default());
        for (header, text) in row {
            let text = text.trim();
            match (self.cell(header, text.into()), TAGS.iter().find(|tag| tag.eq_ignore_ascii_case(header))) {
                (None, None) if header.is_empty() || self.listed.ignored.contains(header) => {}
                (None, None) if self.target.is_weight(header) => {
                    weight = weight.or_else(|| self.weight(line, header, text))
                }
                (None, None) => drop(self.listed.ignored.insert(header.into())),
                _ if text.len() > MAX_CELL_BYTES || cells.len() > MAX_CELLS => {
                    return Err(self.too_large(line));
                }
                (Some((column, text)), _) if text.is_empty() => {
                    let is_common = self.common.iter().any(|(common, _)| common.name == column.name);
                    self.listed.assumed.extend(column.key.filter(|key| !key.is_set && !is_common).map(left_out));
                }
                (Some(cell), _) => cells.push(cell),
                (None, Some(_)) if text.is_empty() => {}
                (None, Some(tag)) => tags.set(tag, Value::Word(text.into())),
            }
        }
        let lacking = self.common.iter().filter(|(common, _)| cells.iter().all(|(own, _)| own.name != common.name));
        cells.extend(lacking.cloned().collect_vec());
        let judged = self.translate(&mut cells).and_then(|()| match_row::shape(self.target, cells));
        let (shape, unmet) = judged.map_err(|why| self.place(line).error(why))?;
        self.has_weights |= weight.is_some();
        self.rows.entry((shape, unmet)).or_insert(ListedRow { line, tags, weight: 0.0 }).weight +=
            weight.unwrap_or(1.0);
        refuse_too_many(self.rows.len() as u64, self.file)
    }

    fn cell<'text>(&mut self, header: &str, text: Cow<'text, str>) -> Option<Cell<'a, 'text>> {
        if !self.columns.contains_key(header) {
            let column = self.target.column(header);
            self.listed.overridden.extend(column.and_then(|column| column.set).map(|(key, _)| key.to_owned()));
            self.columns.insert(header.into(), column);
        }
        let column = (*self.columns.get(header)?)?;
        Some((column, column.set.map_or(text, |(_, value)| value.to_owned().into())))
    }

    /// Replaces the cells that mean something only together, or in another convention, with what they mean.
    fn translate(&mut self, cells: &mut Vec<Cell<'a, '_>>) -> std::result::Result<(), String> {
        let part = |column: &Column<'_>| {
            column.concept.filter(|one| one.kind == ColumnKind::Part && column.key.is_none() && column.param.is_none())
        };
        let parts = cells.iter().filter_map(|(column, text)| Some((part(column)?.name(), &**text))).collect_vec();
        let joined = composite::join(&parts, self.target.key("layout").is_some())?;
        self.listed.assumed.extend(joined.assumed.map(String::from));
        cells.extend(joined.cells.into_iter().filter_map(|(name, text)| self.cell(name, text.into())));
        for (column, text) in cells {
            if let Some(key) = column.key.filter(|key| key.name == "layout" && !key.knows(text))
                && let Some((layout, assumed)) = composite::blas_layout(text).filter(|(layout, _)| key.knows(layout))
            {
                *text = layout.into();
                self.listed.assumed.insert(assumed.into());
            }
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<ListedShapes> {
        if self.rows.is_empty() {
            return Err(self.file.error("it lists no shapes, so there would be no cases"));
        }
        let is_in_some_rows = |key: &&ShapeKey| {
            !self.rows.keys().map(|(shape, unmet)| shape.get(&key.name).or(unmet.get(&key.name)).is_some()).all_equal()
        };
        self.listed.assumed.extend(self.target.keys.iter().filter(is_in_some_rows).map(left_out));
        let is_weighted = self.has_weights || !self.rows.values().map(|row| row.weight).all_equal();
        for ((shape, unmet), ListedRow { line, mut tags, weight }) in std::mem::take(&mut self.rows) {
            if is_weighted {
                TaggedShape::weigh(&mut tags, weight);
            }
            let place = self.place(line);
            let axes =
                shape.0.into_iter().map(|(key, value)| Axis::new(&key, vec![value], place.clone())).try_collect()?;
            self.listed.shapes.grids.push(Grid { axes, unmet, tags, ..Grid::empty(place) });
        }
        let has_type_column = self
            .columns
            .values()
            .flatten()
            .any(|column| column.concept.is_some_and(|one| one.kind == ColumnKind::InputType));
        self.listed.assumed.extend(default_type::notice(
            self.target,
            &self.file.origin,
            &self.listed.shapes,
            has_type_column,
        ));
        Ok(self.listed)
    }
}
