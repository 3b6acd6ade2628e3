//! From TOML's text to nodes, and back.

use std::sync::Arc;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Node, NodeKind, Table, text};
use crate::model::error::{Place, Result};

struct Lines {
    origin: Arc<str>,
    ends: Vec<usize>,
}

impl Lines {
    fn place(&self, offset: usize) -> Place {
        Place { origin: self.origin.clone(), line: Some(1 + self.ends.partition_point(|&end| end < offset)) }
    }

    fn entries(&self, table: DeTable<'_>) -> Result<NodeKind> {
        let entries = table.into_iter().map(|(key, value)| Ok((key.into_inner().into_owned(), self.node(value)?)));
        entries.collect::<Result<_>>().map(NodeKind::Table)
    }

    fn node(&self, value: Spanned<DeValue<'_>>) -> Result<Node> {
        let place = self.place(value.span().start);
        let kind = match value.into_inner() {
            DeValue::String(text) => NodeKind::Text(text.into_owned()),
            DeValue::Integer(number) => NodeKind::Int(
                i64::from_str_radix(number.as_str(), number.radix())
                    .map_err(|_| place.error(format!("{number} is too large; the limit is {}", i64::MAX)))?,
            ),
            DeValue::Float(number) => NodeKind::Float(number.as_str().parse().map_err(|error| place.error(error))?),
            DeValue::Boolean(flag) => NodeKind::Bool(flag),
            DeValue::Datetime(date) => NodeKind::Text(date.to_string()),
            DeValue::Array(items) => {
                NodeKind::List(items.into_iter().map(|item| self.node(item)).collect::<Result<_>>()?)
            }
            DeValue::Table(table) => self.entries(table)?,
        };
        Ok(Node { place, kind })
    }
}

impl Node {
    pub fn parse(origin: &str, bytes: &[u8]) -> Result<Self> {
        let text = text(bytes);
        let lines = Lines { origin: origin.into(), ends: text.match_indices('\n').map(|(end, _)| end).collect() };
        let table = DeTable::parse(&text).map_err(|error| {
            let place = error.span().map_or_else(|| Place::whole(origin), |span| lines.place(span.start));
            place.error(format!("not valid TOML: {}", error.message()))
        })?;
        Ok(Self { place: Place::whole(origin), kind: lines.entries(table.into_inner())? })
    }

    fn to_toml(&self) -> toml::Value {
        match &self.kind {
            NodeKind::Text(text) => text.as_str().into(),
            NodeKind::Int(number) => (*number).into(),
            NodeKind::Float(number) => (*number).into(),
            NodeKind::Bool(flag) => (*flag).into(),
            NodeKind::List(items) => toml::Value::Array(items.iter().map(Self::to_toml).collect()),
            NodeKind::Table(entries) => {
                toml::Value::Table(entries.iter().map(|(key, node)| (key.clone(), node.to_toml())).collect())
            }
        }
    }
}

impl Table<'_> {
    /// Writes those of `keys` that the table has as a TOML document.
    pub(crate) fn to_toml(self, keys: &[&str]) -> String {
        let entries = keys.iter().filter_map(|key| Some((key.to_string(), self.get(key)?.to_toml())));
        toml::Table::from_iter(entries).to_string()
    }
}
