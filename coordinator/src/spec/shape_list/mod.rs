//! Lists of shapes, as other tools and spreadsheets write them. Each format gives rows of named cells, and
//! `ShapeReader` makes shapes of those.

mod blas_log;
mod cells;
mod columns;
mod composite;
mod default_type;
mod json;
mod key;
mod lines;
mod match_row;
mod reader;
mod table;
mod target;
#[cfg(test)]
mod tests;

use std::io::{self, Read};
use std::sync::Arc;

use hipsweep_kernels::input::builtin;
use hipsweep_kernels::input::document::{NOT_UTF8, Node, NodeKind, SavedText};
use hipsweep_kernels::input::files::{Folder, MAX_SPEC_BYTES, over_limit, read_start};
use hipsweep_kernels::model::error::{Place, Result, unknown};
use hipsweep_kernels::model::value::Value;
use hipsweep_kernels::space::{Grid, MAX_CASES, Space, ValueReader};
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

pub use cells::{is_like_a_size, whole};

use super::{BenchSpec, Spec};
use blas_log::BlasLog;
use reader::ShapeReader;
use target::Target;

pub struct ShapeList {
    place: Place,
    /// The text is empty for a log that is over the limit of other lists.
    saved: SavedText,
    log: BlasLog,
}

/// What a list gives one bench.
#[derive(Default)]
struct ListedShapes {
    shapes: Space,
    ignored: IndexSet<String>,
    overridden: IndexSet<String>,
    assumed: IndexSet<String>,
}

/// What was learnt from reading lists, over all benches.
#[derive(Default)]
pub struct Notes {
    /// By file, the columns that no bench took.
    ignored: IndexMap<Arc<str>, IndexSet<String>>,
    /// The keys of `--set` that named a column.
    pub overridden: IndexSet<String>,
    /// Notes on how ambiguous input was read.
    assumed: IndexSet<String>,
}

impl Notes {
    pub fn lines(&self) -> impl Iterator<Item = String> {
        const LISTED: usize = 60;
        let ignored = self.ignored.iter().filter(|(_, columns)| !columns.is_empty()).map(|(file, columns)| {
            let more = (columns.len() > LISTED).then_some("…");
            format!(
                "{file}: ignored columns: {}",
                columns.iter().map(String::as_str).take(LISTED).chain(more).join(", ")
            )
        });
        ignored.chain(self.assumed.iter().cloned())
    }
}

#[derive(Clone)]
pub enum Shapes {
    Tables(Space),
    List(Arc<ShapeList>),
}

impl Shapes {
    /// Parses the `shapes` key of a sweep file.
    pub fn parse(node: &Node, folder: &Folder, read: ValueReader) -> Result<Self> {
        match &node.kind {
            NodeKind::Text(name) => Self::named(name, folder, &node.place),
            _ => Space::parse_with(node, read).map(Self::Tables),
        }
    }

    /// Loads the shapes of the built-in suite `name`, each with its bench's tags, or else the list in the file `name`.
    pub fn named(name: &str, folder: &Folder, asked_at: &Place) -> Result<Self> {
        if builtin::suite_path(name).is_some() {
            let grids = Spec::load(name, Default::default())?.benches.into_iter().flat_map(
                |BenchSpec { shapes, tags, .. }| {
                    shapes.grids.into_iter().map(move |grid| Grid { tags: tags.clone(), ..grid })
                },
            );
            return Ok(Self::Tables(Space { grids: grids.collect() }));
        }
        if !name.contains(['.', '/']) && !folder.has_file(name) {
            return Err(asked_at.error(unknown("built-in suite", name, builtin::suites().map(|(name, _)| name))));
        }
        let list = ShapeList::load(folder, name).map_err(|why| super::cannot_read(folder, name, asked_at, why))?;
        let text = &list.saved.text;
        // The limit is checked early, since hashing lines is many times quicker than parsing them.
        if list.log.first_line().is_none()
            && text.matches('\n').count() as u64 > MAX_CASES
            && text.lines().unique().nth(MAX_CASES as usize + 1).is_some()
        {
            return Err(list.place.error("it has over 1,000,000 different rows, which is a sweep's limit of cases"));
        }
        Ok(Self::List(Arc::new(list)))
    }

    /// Splits into the `shapes` and the `list` of a `BenchSpec`.
    pub fn split(self) -> (Space, Option<Arc<ShapeList>>) {
        match self {
            Self::Tables(space) => (space, None),
            Self::List(list) => (Space::default(), Some(list)),
        }
    }
}

impl ShapeList {
    fn load(folder: &Folder, name: &str) -> io::Result<Self> {
        let place = Place::whole(folder.display(name));
        let Folder::Disk(root) = folder else {
            return Self::of(place, &folder.read(name, MAX_SPEC_BYTES)?, io::empty());
        };
        let (start, rest) = read_start(&root.join(name), MAX_SPEC_BYTES + 1)?;
        Self::of(place, &start, rest)
    }

    /// `rest` is read only if `start` is over the limit.
    fn of(place: Place, start: &[u8], rest: impl Read) -> io::Result<Self> {
        if start.len() as u64 <= MAX_SPEC_BYTES {
            return Ok(Self { place, saved: SavedText::of(start), log: BlasLog::scan(start)? });
        }
        let log = BlasLog::scan(start.chain(rest))?;
        log.first_line()
            .ok_or_else(|| io::Error::other(format!("{}, and is no BLAS log", over_limit(MAX_SPEC_BYTES))))?;
        Ok(Self { place, saved: SavedText::default(), log })
    }

    fn read_as_table(&self, target: &Target<'_>) -> Result<ListedShapes> {
        let (mut reader, text) = (ShapeReader::new(target, &self.place), &self.saved.text);
        let opening = json::opening(text);
        let parsed = opening.map(|_| super::json::parse(&self.place.origin, text)).transpose();
        if let Ok(Some(roots)) = &parsed {
            json::read(roots, &mut reader)?;
        } else if let Some(header) = table::find_header(text, target) {
            // The bench tools print a table of their own after the command.
            if self.log.first_line().is_some_and(|line| line < header.line) {
                return Err(self.place.error("it is a log"));
            }
            table::read(&header, text, &mut reader)?;
        } else if !(opening.is_none_or(json::may_be_title) && lines::read(text, &mut reader)?) {
            return Err(parsed.err().unwrap_or_else(|| table::missing_header(text, &reader)));
        }
        reader.finish()
    }

    fn read(&self, target: &Target<'_>) -> Result<ListedShapes> {
        let mut listed = match self.read_as_table(target) {
            Err(_) if self.log.first_line().is_some() => {
                let mut reader = ShapeReader::new(target, &self.place);
                self.log.read(&mut reader).and_then(|()| reader.finish())?
            }
            listed => listed.map_err(|error| self.saved.explain(error))?,
        };
        let is_garbled = |grid: &&Grid| {
            let others = grid.tags.iter().chain(grid.unmet.iter()).map(|(_, value)| value);
            let mut values = grid.axes.iter().flat_map(|axis| axis.values.iter()).chain(others);
            values.any(|value| matches!(value, Value::Word(word) if self.saved.garbles(word)))
        };
        if let Some(grid) = listed.shapes.grids.iter().find(is_garbled) {
            return Err(grid.place.error(NOT_UTF8));
        }
        if listed.ignored.iter().any(|column| self.saved.garbles(column)) {
            listed
                .assumed
                .insert("it is not valid UTF-8, so an ignored column's name is garbled; save it as UTF-8".into());
        }
        Ok(listed)
    }
    /// Reads the list's shapes for one bench. `sets` are the keys and values of `--set`. The content decides the
    /// format, and the file's name does not.
    pub fn read_for(&self, bench: &BenchSpec, sets: &[(&str, &str)], notes: &mut Notes) -> Result<Space> {
        let ListedShapes { shapes, ignored, overridden, assumed } = self.read(&Target::of(bench, sets))?;
        let by_all = notes.ignored.entry(self.place.origin.clone()).or_insert_with(|| ignored.clone());
        by_all.retain(|column| ignored.contains(column));
        notes.overridden.extend(overridden);
        notes.assumed.extend(assumed.iter().map(|assumed| format!("{}: {assumed}", self.place)));
        Ok(shapes)
    }
}
