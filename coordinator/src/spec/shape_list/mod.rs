//! Lists of shapes, as other tools and spreadsheets write them. Each format gives rows of named cells, and
//! `ShapeReader` makes shapes of those.

mod cells;
mod columns;
mod composite;
mod json;
mod key;
mod lines;
mod match_row;
mod reader;
mod table;
mod target;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use hipsweep_kernels::input::builtin;
use hipsweep_kernels::input::document::{Node, NodeKind};
use hipsweep_kernels::input::files::Folder;
use hipsweep_kernels::model::error::{Place, Result, unknown};
use hipsweep_kernels::space::{Grid, MAX_CASES, Space, ValueReader};
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

pub use cells::{is_like_a_size, whole};

use super::{BenchSpec, Spec};
use reader::ShapeReader;
use target::Target;

pub struct ShapeList {
    place: Place,
    text: String,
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
            let grids = Spec::load(name, None)?.benches.into_iter().flat_map(|BenchSpec { shapes, tags, .. }| {
                shapes.grids.into_iter().map(move |grid| Grid { tags: tags.clone(), ..grid })
            });
            return Ok(Self::Tables(Space { grids: grids.collect() }));
        }
        if !name.contains(['.', '/']) && !folder.has_file(name) {
            return Err(asked_at.error(unknown("built-in suite", name, builtin::suites().map(|(name, _)| name))));
        }
        let (place, text) = (Place::whole(folder.display(name)), super::read_text(folder, name, asked_at)?);
        // The limit is checked early, since hashing lines is many times quicker than parsing them.
        if text.matches('\n').count() as u64 > MAX_CASES && text.lines().unique().nth(MAX_CASES as usize + 1).is_some()
        {
            return Err(place.error("it has over 1,000,000 different rows, which is a sweep's limit of cases"));
        }
        Ok(Self::List(Arc::new(ShapeList { place, text })))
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
    /// Reads the list's shapes for one bench. `sets` are the keys and values of `--set`. The content decides the
    /// format, and the file's name does not.
    pub fn read_for(&self, bench: &BenchSpec, sets: &[(&str, &str)], notes: &mut Notes) -> Result<Space> {
        let target = Target::of(bench, sets);
        let mut reader = ShapeReader::new(&target, &self.place);
        let opening = json::opening(&self.text);
        let parsed = opening.map(|_| super::json::parse(&self.place.origin, &self.text)).transpose();
        if let Ok(Some(roots)) = &parsed {
            json::read(roots, &mut reader)?;
        } else if let Some(header) = table::find_header(&self.text, &target) {
            table::read(&header, &self.text, &mut reader)?;
        } else if !(opening.is_none_or(json::may_be_title) && lines::read(&self.text, &mut reader)?) {
            return Err(parsed.err().unwrap_or_else(|| table::missing_header(&self.text, &reader)));
        }
        let ListedShapes { shapes, ignored, overridden, assumed } = reader.finish()?;
        let by_all = notes.ignored.entry(self.place.origin.clone()).or_insert_with(|| ignored.clone());
        by_all.retain(|column| ignored.contains(column));
        notes.overridden.extend(overridden);
        notes.assumed.extend(assumed.iter().map(|assumed| format!("{}: {assumed}", self.place)));
        Ok(shapes)
    }
}
