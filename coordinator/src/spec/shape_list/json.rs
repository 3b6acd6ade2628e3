//! Shapes in JSON: a list of them, at the top or inside an object, or one a line.

use hipsweep_kernels::document::{Kind, Node};
use hipsweep_kernels::error::{Place, Result};
use itertools::Itertools;

use super::lines::{add_token, token_in};
use super::reader::Reader;

/// Where an object has several lists, the shapes are under the first of these.
const LISTS: [&str; 5] = ["shapes", "problems", "input_shape", "cases", "test_cases"];

/// Also behind a comment or a fence, so that the message is about those.
pub fn is_meant(text: &str) -> bool {
    let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    lines
        .find(|line| !line.starts_with("//") && !line.starts_with("```"))
        .is_some_and(|line| line.starts_with(['{', '[']))
}

pub fn read(file: &Place, text: &str, reader: &mut Reader<'_>) -> Result<()> {
    let roots = crate::spec::json::parse(&file.origin, text)?;
    let shapes = match &roots[..] {
        [root] => shapes_in(root, reader)?,
        lines => lines,
    };
    for shape in shapes {
        let line = shape.place.line.unwrap_or(1);
        match (&shape.kind, token_in(shape.text().unwrap_or_default())) {
            (Kind::Table(entries), _) => {
                let cells = cells(entries);
                reader.add(line, cells.iter().map(|(name, text)| (*name, text.as_str())))?;
            }
            (_, Some(token)) => add_token(reader, line, token)?,
            (_, None) => reader.add_sizes(line, &written(shape))?,
        }
    }
    Ok(())
}

fn shapes_in<'a>(root: &'a Node, reader: &Reader<'_>) -> Result<&'a [Node]> {
    let Kind::Table(entries) = &root.kind else { return Ok(root.items()) };
    let is_size =
        |name: &str| reader.target.column(name).and_then(|column| column.key).is_some_and(|key| key.is_required);
    if let Some((name, node)) = entries.iter().find(|(name, node)| is_size(name) && matches!(node.kind, Kind::List(_)))
    {
        let why = "which could be one shape or several; write a list with an object for each shape";
        return Err(node.place.error(format!("`{name}` is a list, {why}")));
    }
    let mut lists = Vec::new();
    gather(entries, &mut lists);
    let known = LISTS.iter().find_map(|known| lists.iter().filter(|(name, _)| name == known).exactly_one().ok());
    match (known, &lists[..]) {
        _ if entries.iter().any(|(name, _)| is_size(name)) => Ok(root.items()),
        (Some((_, shapes)), _) | (None, [(_, shapes)]) => Ok(shapes),
        (None, []) if cells(entries).iter().duplicates_by(|(name, _)| *name).next().is_none() => Ok(root.items()),
        _ => Err(root.place.error("it is not clear which are the shapes; put them in one list, under `shapes`")),
    }
}

fn gather<'a>(entries: &'a [(String, Node)], lists: &mut Vec<(&'a str, &'a [Node])>) {
    for (name, node) in entries {
        match &node.kind {
            Kind::List(items) => lists.push((name, items)),
            Kind::Table(inner) => gather(inner, lists),
            _ => {}
        }
    }
}

/// An inner object, such as `shape`, gives its own.
fn cells(entries: &[(String, Node)]) -> Vec<(&str, String)> {
    let cells = entries.iter().flat_map(|(name, node)| match &node.kind {
        Kind::Table(inner) => cells(inner),
        _ => vec![(name.as_str(), written(node))],
    });
    cells.collect()
}

fn written(node: &Node) -> String {
    match &node.kind {
        Kind::List(items) => format!("[{}]", items.iter().map(written).join(",")),
        _ => node.text().unwrap_or("{…}").into(),
    }
}
