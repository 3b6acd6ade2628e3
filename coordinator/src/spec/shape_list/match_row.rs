//! Matches one row of a shape list against what a kernel supports.

use std::borrow::Cow;

use hipsweep_kernels::model::value::{Row, UNSUPPORTED, Value};
use itertools::Itertools;

use super::columns::ColumnKind;
use super::target::{Column, Target};
use super::{cells, composite};

pub type Cell<'a, 'text> = (Column<'a>, Cow<'text, str>);

/// Splits a row into the values that the kernel takes and those that it cannot. The second part holds the reason too.
pub fn shape(target: &Target<'_>, mut row: Vec<Cell<'_, '_>>) -> Result<(Row, Row), String> {
    row.sort_by_key(|(column, _)| (column.rank, column.name));
    let (mut shape, mut unmet, mut reasons) = (Row::default(), Row::default(), Vec::new());
    for (index, (column, text)) in row.iter().enumerate() {
        let key_of = |column: &Column<'_>| column.key.map(std::ptr::from_ref);
        let claimed = row[..index].iter().find(|(earlier, _)| key_of(earlier) == key_of(column));
        let is_matched = match (column.key, claimed) {
            (None, _) => {
                column.param.map_or_else(|| is_neutral(target, column, text, &row), |param| param.is_always(text))
            }
            (Some(key), _) if key.is_set => true,
            (Some(_), Some((_, first))) if cells::is_same(first, text) => true,
            (Some(_), Some((earlier, first))) if earlier.name == column.name => {
                return Err(format!("`{}` is given twice, as `{first}` and as `{text}`", column.name));
            }
            (Some(_), Some(_)) => false,
            (Some(key), None) => {
                match key.value(text, column.concept).map_err(|why| format!("{}: `{text}` {why}", key.name))? {
                    Some(value) => shape.set(&key.name, value),
                    None => unmet.set(&key.name, Value::Word(cells::word(text))),
                }
                unmet.get(&key.name).is_none()
            }
        };
        if !is_matched {
            let advice = column.param.map(|param| format!(" (`{}` is a param; make it a shape key)", param.name));
            reasons.push(format!("{} is {}{}", column.name, cells::word(text), advice.unwrap_or_default()));
        }
    }
    let is_given = |name: &str| shape.get(name).or(unmet.get(name)).is_some();
    if let Some(key) = target.keys.iter().find(|key| key.is_required && !is_given(&key.name)) {
        return Err(format!("this row has no `{}`; {}", key.name, target.what_it_takes()));
    }
    if !reasons.is_empty() {
        unmet.set(UNSUPPORTED, Value::Word(reasons.join(" and ")));
    }
    Ok((shape, unmet))
}

/// Whether a kernel with no key for this column solves the row's problem all the same.
fn is_neutral(target: &Target<'_>, column: &Column<'_>, text: &str, row: &[Cell<'_, '_>]) -> bool {
    let find = |name: &str| {
        let is_named = |other: &Column<'_>| other.name == name || other.concept.is_some_and(|one| one.name() == name);
        row.iter().find(|(other, _)| is_named(other)).map(|(_, text)| &**text)
    };
    // Where the manifest does not fix the type, a `--set` of this column is trusted to name it.
    let is_type = |own: Option<_>| own.map_or(column.set.is_some(), |own| cells::dtype(text) == Some(own));
    match column.concept.map(|concept| concept.kind) {
        Some(ColumnKind::Neutral(values)) => values.iter().any(|value| cells::is_same(text, value)),
        Some(ColumnKind::InputType) => is_type(target.fixed_type(false)),
        Some(ColumnKind::OutputType) => {
            let as_input = find("dtype").and_then(cells::dtype).filter(|_| column.set.is_none());
            is_type(target.fixed_type(true).or(as_input))
        }
        Some(ColumnKind::Layout) => column.set.is_some() || text == "interleaved",
        Some(ColumnKind::Leading(matrix)) => {
            let sizes = ["M", "N", "K"].iter().filter_map(|size| cells::whole(find(size)?).ok()).collect_array();
            let layout = find("layout").unwrap_or("rcr").to_lowercase();
            let is_packed =
                |stride| sizes.is_some_and(|sizes| composite::is_packed(column.name, matrix, stride, sizes, &layout));
            // Zero and -1 ask for the default.
            cells::whole(text).is_ok_and(|stride| stride <= 0 || is_packed(stride))
        }
        Some(ColumnKind::Part) | None => true,
    }
}
