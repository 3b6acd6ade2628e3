//! Shapes in JSON: a list of them, at the top or inside an object, or one a line.

use hipsweep_kernels::input::document::{Node, NodeKind};
use hipsweep_kernels::model::error::Result;
use itertools::Itertools;

use super::lines::{add_tokens, has_token};
use super::reader::ShapeReader;

/// Where an object has several lists, the shapes are under the first of these.
const LISTS: [&str; 5] = ["shapes", "problems", "input_shape", "cases", "test_cases"];

/// The names of objects beside the list whose keys apply to all its rows.
const COMMON: [&str; 3] = ["defaults", "common", "config"];

/// The first line, if it begins as JSON does. Comments and fences before it are skipped, so that the JSON parser's
/// error can point at them.
pub fn opening(text: &str) -> Option<&str> {
    let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.find(|line| !line.starts_with("//") && !line.starts_with("```")).filter(|line| line.starts_with(['{', '[']))
}

/// Whether an opening line could be a title and not JSON, such as `[Llama 3] decode shapes`.
pub fn may_be_title(opening: &str) -> bool {
    opening.contains([']', '}']) && !opening.contains('"')
}

pub fn read(roots: &[Node], reader: &mut ShapeReader<'_>) -> Result<()> {
    let shapes = match roots {
        [root] => shapes_in(root, reader)?,
        lines => lines,
    };
    for shape in shapes {
        let line = shape.place.line.unwrap_or(1);
        match &shape.kind {
            NodeKind::Table(entries) => {
                let cells = cells(entries);
                reader.add(line, cells.iter().map(|(name, text)| (*name, text.as_str())))?;
            }
            NodeKind::Text(text) if has_token(text) => add_tokens(reader, line, text)?,
            _ => reader.add_sizes(line, &written(shape))?,
        }
    }
    Ok(())
}

fn shapes_in<'a>(root: &'a Node, reader: &mut ShapeReader<'_>) -> Result<&'a [Node]> {
    let NodeKind::Table(entries) = &root.kind else { return Ok(root.items()) };
    let target = reader.target;
    let is_size = |name: &str| target.column(name).and_then(|column| column.key).is_some_and(|key| key.is_required);
    if let Some((name, node)) =
        entries.iter().find(|(name, node)| is_size(name) && matches!(node.kind, NodeKind::List(_)))
    {
        let why = "which could be one shape or several; write a list with an object for each shape";
        return Err(node.place.error(format!("`{name}` is a list, {why}")));
    }
    let mut lists = Vec::new();
    gather(entries, &mut lists);
    let known = LISTS.iter().find_map(|known| lists.iter().filter(|(name, _)| name == known).exactly_one().ok());
    let sizes = entries.iter().filter(|(name, _)| is_size(name)).count();
    let has_all = sizes >= target.keys.iter().filter(|key| key.is_required).count();
    match (known, &lists[..]) {
        _ if sizes > 0 && (has_all || known.is_none()) => Ok(root.items()),
        (Some((_, list)), _) | (None, [(_, list)]) => read_around(entries, list, reader).map(|()| list.items()),
        (None, []) if cells(entries).iter().duplicates_by(|(name, _)| *name).next().is_none() => Ok(root.items()),
        _ => Err(root.place.error("it is not clear which are the shapes; put them in one list, under `shapes`")),
    }
}

/// Reads the other keys of the objects that enclose the list. Each applies to all its rows, or is noted as ignored.
fn read_around(entries: &[(String, Node)], list: &Node, reader: &mut ShapeReader<'_>) -> Result<()> {
    let mut nearer = None;
    for (name, node) in entries.iter().filter(|(_, node)| !std::ptr::eq(node, list)) {
        match &node.kind {
            NodeKind::Table(inner) if encloses(node, list) => nearer = Some(inner),
            NodeKind::Table(inner) if COMMON.contains(&name.as_str()) => read_around(inner, list, reader)?,
            NodeKind::Table(_) => reader.ignore(name),
            _ => reader.add_common(node.place.line.unwrap_or(1), name, written(node))?,
        }
    }
    nearer.map_or(Ok(()), |inner| read_around(inner, list, reader))
}

fn encloses(node: &Node, list: &Node) -> bool {
    std::ptr::eq(node, list)
        || matches!(&node.kind, NodeKind::Table(entries) if entries.iter().any(|(_, inner)| encloses(inner, list)))
}

fn gather<'a>(entries: &'a [(String, Node)], lists: &mut Vec<(&'a str, &'a Node)>) {
    for (name, node) in entries {
        match &node.kind {
            NodeKind::List(_) => lists.push((name, node)),
            NodeKind::Table(inner) => gather(inner, lists),
            _ => {}
        }
    }
}

/// Flattens an object into cells. An inner object, such as `shape`, adds its own keys.
fn cells(entries: &[(String, Node)]) -> Vec<(&str, String)> {
    let cells = entries.iter().flat_map(|(name, node)| match &node.kind {
        NodeKind::Table(inner) => cells(inner),
        _ => vec![(name.as_str(), written(node))],
    });
    cells.collect()
}

fn written(node: &Node) -> String {
    match &node.kind {
        NodeKind::List(items) => format!("[{}]", items.iter().map(written).join(",")),
        _ => node.text().unwrap_or("{…}").into(),
    }
}
