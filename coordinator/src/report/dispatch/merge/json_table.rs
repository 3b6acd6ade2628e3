//! A JSON table: an object with a list of `rows`, or else one whose members are the rows.

use hipsweep_kernels::model::error::{Place, Result};
use serde::Serialize;
use serde_json::ser::PrettyFormatter;
use serde_json::{Map, Value as Json};

use super::{TableFile, TableRow};

const ROWS: &str = "rows";

pub struct JsonTable {
    root: Map<String, Json>,
    indent: String,
}

impl JsonTable {
    pub fn parse(text: &str, place: &Place) -> Result<Self> {
        let root = serde_json::from_str(text.trim_start_matches('\u{feff}'));
        let root = root.map_err(|why| place.at(why.line()).error(format!("not valid JSON: {why}")))?;
        let indent = text.lines().nth(1).unwrap_or_default().chars().take_while(|c| [' ', '\t'].contains(c)).collect();
        Ok(Self { root, indent })
    }
}

impl TableFile for JsonTable {
    fn columns(&self) -> &[String] {
        &[]
    }

    fn rows(&self) -> Vec<TableRow> {
        let row = |label, value: &Json| TableRow { label, cells: value.as_object().cloned().unwrap_or_default() };
        match self.root.get(ROWS).and_then(Json::as_array) {
            Some(rows) => rows.iter().map(|value| row(None, value)).collect(),
            None => self.root.iter().map(|(label, value)| row(Some(label.clone()), value)).collect(),
        }
    }

    fn put(&mut self, index: Option<usize>, TableRow { label, cells }: TableRow) {
        // A member is all variant, so a param of the old one must not stay beside the new one's.
        if let Some(label) = label {
            self.root.insert(label, cells.into());
        } else if let Json::Array(rows) = self.root.entry(ROWS).or_insert(Json::Array(Vec::new())) {
            match index.and_then(|index| rows.get_mut(index)?.as_object_mut()) {
                Some(stored) => stored.extend(cells),
                None => rows.push(cells.into()),
            }
        }
    }

    fn text(&self) -> String {
        let mut json =
            serde_json::Serializer::with_formatter(Vec::new(), PrettyFormatter::with_indent(self.indent.as_bytes()));
        // Writing JSON values to memory cannot fail.
        self.root.serialize(&mut json).ok();
        String::from_utf8_lossy(&json.into_inner()).into_owned() + "\n"
    }
}
