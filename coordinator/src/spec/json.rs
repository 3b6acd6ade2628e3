//! JSON whose every value remembers its file and line, as TOML's do.

use hipsweep_kernels::input::document::{Node, NodeKind};
use hipsweep_kernels::model::error::{InputError, Place, Result};
use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::value::RawValue;

const MAX_DEPTH: usize = 16;

struct JsonSource<'a> {
    file: Place,
    text: &'a str,
    line_ends: Vec<usize>,
}

/// Parses JSON into one node, or JSON Lines into one a line. A number stays as written, and `null` is empty text.
pub fn parse(origin: &str, text: &str) -> Result<Vec<Node>> {
    let source = JsonSource {
        file: Place::whole(origin),
        text,
        line_ends: text.match_indices('\n').map(|(at, _)| at).collect(),
    };
    let values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    values.map(|value| source.node(value.map_err(|why| source.invalid(why.line(), &why))?, 0)).try_collect()
}

impl JsonSource<'_> {
    fn invalid(&self, line: usize, why: &serde_json::Error) -> InputError {
        let written = self.text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
        let start = written.floor_char_boundary(why.column().saturating_sub(1));
        let near: String = written[start..].chars().take(24).collect();
        let hint = if near.starts_with(['}', ']']) { "; is there a comma too many before it?" } else { "" };
        let why = why.to_string();
        self.file
            .at(line)
            .error(format!("not valid JSON at `{near}`: {}{hint}", why.split(" at line ").next().unwrap_or_default()))
    }

    fn node(&self, value: &RawValue, depth: usize) -> Result<Node> {
        let written = value.get();
        let offset = written.as_ptr().addr() - self.text.as_ptr().addr();
        let line = 1 + self.line_ends.partition_point(|&end| end < offset);
        let invalid = |why| self.invalid(line, &why);
        let kind = match written.chars().next() {
            _ if depth > MAX_DEPTH => return Err(self.file.at(line).error(format!("nested over {MAX_DEPTH} deep"))),
            Some('{') => {
                let entries: IndexMap<String, &RawValue> = serde_json::from_str(written).map_err(invalid)?;
                let entries = entries.into_iter().map(|(key, value)| Ok((key, self.node(value, depth + 1)?)));
                NodeKind::Table(entries.collect::<Result<_>>()?)
            }
            Some('[') => {
                let items: Vec<&RawValue> = serde_json::from_str(written).map_err(invalid)?;
                NodeKind::List(items.into_iter().map(|item| self.node(item, depth + 1)).try_collect()?)
            }
            Some('"') => NodeKind::Text(serde_json::from_str(written).map_err(invalid)?),
            Some('n') => NodeKind::Text(String::new()),
            _ => NodeKind::Text(written.into()),
        };
        Ok(Node { place: self.file.at(line), kind })
    }
}
