//! TOML whose every value remembers its file and line.

mod syntax;

use crate::model::error::{InputError, Place, Result, unknown};
use crate::model::value::Value;

#[derive(Clone, Debug)]
pub struct Node {
    pub place: Place,
    pub kind: NodeKind,
}

#[derive(Clone, Debug)]
pub enum NodeKind {
    Text(String),
    Int(i64),
    Float(f64),
    Bool(bool),
    List(Vec<Node>),
    Table(Vec<(String, Node)>),
}

/// A table whose keys have been checked.
#[derive(Clone, Copy)]
pub struct Table<'a> {
    pub place: &'a Place,
    entries: &'a [(String, Node)],
}

/// Decodes a file that a person saved, with or without a byte-order mark.
pub fn text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

pub const NOT_UTF8: &str = "the file is not valid UTF-8, so its text here is garbled; save it as UTF-8";

/// A file's text, with every kind of line end made `\n`.
#[derive(Default)]
pub struct SavedText {
    pub text: String,
    has_bad_bytes: bool,
}

impl SavedText {
    pub fn of(bytes: &[u8]) -> Self {
        let (text, _, has_bad_bytes) = encoding_rs::UTF_8.decode(bytes);
        Self { text: text.replace("\r\n", "\n").replace('\r', "\n"), has_bad_bytes }
    }

    /// Whether a part of the text has lost a letter. That does no harm in a part that is not used, such as a comment.
    pub fn garbles(&self, part: &str) -> bool {
        self.has_bad_bytes && part.contains(char::REPLACEMENT_CHARACTER)
    }

    /// Refuses any garbled line, which suits a file whose every line is used.
    pub fn refuse_garbled_lines(&self, place: &Place) -> Result<()> {
        let garbled = self.text.lines().position(|line| self.garbles(line));
        garbled.map_or(Ok(()), |index| Err(place.at(index + 1).error(NOT_UTF8)))
    }

    /// Names the encoding as the cause of an error on a garbled line.
    pub fn explain(&self, mut error: InputError) -> InputError {
        let line = error.place.line.and_then(|line| self.text.lines().nth(line.checked_sub(1)?));
        if line.is_some_and(|line| self.garbles(line)) && !error.message.contains(NOT_UTF8) {
            error.message = format!("{}; {NOT_UTF8}", error.message);
        }
        error
    }

    pub fn parse_toml(&self, origin: &str) -> Result<Node> {
        let root = Node::parse(origin, self.text.as_bytes()).map_err(|error| self.explain(error))?;
        self.refuse_garbled(&root).map(|()| root)
    }

    fn refuse_garbled(&self, node: &Node) -> Result<()> {
        match &node.kind {
            NodeKind::Text(text) if self.garbles(text) => Err(node.place.error(NOT_UTF8)),
            NodeKind::List(items) => items.iter().try_for_each(|item| self.refuse_garbled(item)),
            NodeKind::Table(entries) => entries.iter().try_for_each(|(key, value)| match key.as_str() {
                key if self.garbles(key) => Err(value.place.error(NOT_UTF8)),
                "description" => Ok(()),
                _ => self.refuse_garbled(value),
            }),
            _ => Ok(()),
        }
    }
}

impl Node {
    fn expected<T>(&self, wanted: &str) -> Result<T> {
        let found = match self.kind {
            NodeKind::Text(_) => "a string",
            NodeKind::Int(_) | NodeKind::Float(_) => "a number",
            NodeKind::Bool(_) => "true or false",
            NodeKind::List(_) => "a list",
            NodeKind::Table(_) => "a table",
        };
        Err(self.place.error(format!("expected {wanted}, found {found}")))
    }

    pub fn text(&self) -> Result<&str> {
        match &self.kind {
            NodeKind::Text(text) => Ok(text),
            _ => self.expected("a string in quotes"),
        }
    }

    pub fn name(&self) -> Result<&str> {
        Some(self.text()?.trim())
            .filter(|name| !name.is_empty())
            .ok_or_else(|| self.place.error("a name cannot be empty"))
    }

    pub fn flag(&self) -> Result<bool> {
        match self.kind {
            NodeKind::Bool(flag) => Ok(flag),
            _ => self.expected("true or false"),
        }
    }

    pub fn value(&self) -> Result<Value> {
        match &self.kind {
            NodeKind::Text(text) => text.parse().map_err(|error: String| self.place.error(error)),
            NodeKind::Int(number) => Ok(Value::Int(*number)),
            NodeKind::Float(number) if number.is_finite() => Ok(Value::Float(*number)),
            NodeKind::Float(number) => Err(self.place.error(format!("{number} is not a finite number"))),
            NodeKind::Bool(flag) => Ok(Value::Bool(*flag)),
            _ => self.expected("a number or a word"),
        }
    }

    /// Reads a value for a program, which gets a quoted string exactly as it was written.
    pub fn verbatim(&self) -> Result<Value> {
        self.text().map(Value::verbatim).or_else(|_| self.value())
    }

    /// Reads the name of one of `choices`, and returns its value.
    pub fn choice<T: Copy>(&self, what: &str, choices: &[(&str, T)]) -> Result<T> {
        let given = self.text()?;
        let found = choices.iter().find(|(name, _)| *name == given).map(|(_, choice)| *choice);
        found.ok_or_else(|| self.place.error(unknown(what, given, choices.iter().map(|(name, _)| name))))
    }

    /// A list's items. Any other node counts as a list of one.
    pub fn items(&self) -> &[Node] {
        match &self.kind {
            NodeKind::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// A table's entries, whatever their keys.
    pub fn entries(&self) -> Result<&[(String, Node)]> {
        match &self.kind {
            NodeKind::Table(entries) => Ok(entries),
            _ => self.expected("a table"),
        }
    }

    pub fn table(&self, keys: &[&str]) -> Result<Table<'_>> {
        let entries = self.entries()?;
        match entries.iter().find(|(key, _)| !keys.contains(&key.as_str())) {
            Some((key, node)) => Err(node.place.error(unknown("key", key, keys))),
            None => Ok(Table { place: &self.place, entries }),
        }
    }
}

impl<'a> Table<'a> {
    pub fn get(self, key: &str) -> Option<&'a Node> {
        self.entries.iter().find(|(name, _)| name == key).map(|(_, node)| node)
    }

    pub fn required(self, key: &str) -> Result<&'a Node> {
        self.get(key).ok_or_else(|| self.place.error(format!("the key `{key}` is missing")))
    }

    pub fn optional<T>(self, key: &str, read: impl FnOnce(&'a Node) -> Result<T>) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    /// Reads each item of a list, which may be absent.
    pub fn list<T>(self, key: &str, read: impl FnMut(&'a Node) -> Result<T>) -> Result<Vec<T>> {
        self.get(key).map_or(&[][..], Node::items).iter().map(read).collect()
    }

    /// Reads each entry of a table, which may be absent.
    pub fn map<T>(self, key: &str, mut read: impl FnMut(&'a Node) -> Result<T>) -> Result<Vec<(String, T)>> {
        let entries = self.optional(key, Node::entries)?.unwrap_or_default();
        entries.iter().map(|(name, node)| Ok((name.clone(), read(node)?))).collect()
    }

    /// Refuses keys that would have no effect here.
    pub fn forbid(self, keys: &[&str], why: &str) -> Result<()> {
        let found = keys.iter().find_map(|key| Some((key, self.get(key)?)));
        found.map_or(Ok(()), |(key, node)| Err(node.place.error(format!("`{key}` does not apply {why}"))))
    }
}
