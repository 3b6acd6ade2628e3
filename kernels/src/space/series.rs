//! The values that one key takes: a value, a list, a range, or several of those zipped into tuples.

use std::collections::BTreeSet;

use super::refuse_too_many;
use crate::input::document::{Node, NodeKind, Table};
use crate::model::error::Result;
use crate::model::value::Value;

const MAX_PRIMES: usize = 64;

/// Reads one value: either `Node::value` or `Node::verbatim`.
pub type ValueReader = fn(&Node) -> Result<Value>;

pub fn values(node: &Node, read: ValueReader) -> Result<Vec<Value>> {
    let mut values = Vec::new();
    for item in node.items() {
        if matches!(item.kind, NodeKind::Table(_)) {
            let table = item.table(&["from", "to", "step", "times", "primes", "zip"])?;
            match table.get("zip") {
                Some(parts) => values.extend(zip(table, parts)?),
                None => values.extend(range(table)?.into_iter().map(Value::Int)),
            }
        } else {
            values.push(read(item)?);
        }
        refuse_too_many(values.len() as u64, &item.place)?;
    }
    Ok(values)
}

fn whole(value: Value, node: &Node) -> Result<i64> {
    match value {
        Value::Int(number) => Ok(number),
        other => Err(node.place.error(format!("a range takes whole numbers, and `{other}` is not one"))),
    }
}

/// Zips several series into tuples, and stops at the end of the shortest.
fn zip(table: Table<'_>, parts: &Node) -> Result<Vec<Value>> {
    table.forbid(&["from", "to", "step", "times", "primes"], "beside `zip`; put it in one of the parts")?;
    let (mut tuples, mut count) = (None, 0);
    for part in parts.items() {
        let sizes: Vec<i64> =
            values(part, Node::value)?.into_iter().map(|value| whole(value, part)).collect::<Result<_>>()?;
        count += sizes.len() as u64;
        refuse_too_many(count, &part.place)?;
        let tuples: &mut Vec<Vec<i64>> = tuples.get_or_insert_with(|| vec![Vec::new(); sizes.len()]);
        tuples.truncate(sizes.len());
        tuples.iter_mut().zip(sizes).for_each(|(tuple, size)| tuple.push(size));
    }
    Ok(tuples.into_iter().flatten().map(Value::Tuple).collect())
}

/// Lists a range's values. `to` is included if the series lands on it.
fn range(table: Table<'_>) -> Result<Vec<i64>> {
    let (place, number) = (table.place, |node: &Node| whole(node.value()?, node));
    let (from, to) = (number(table.required("from")?)?, number(table.required("to")?)?);
    if from > to {
        return Err(place.error(format!("the range is empty: `from` is {from} and `to` is {to}")));
    }
    let (step, times) = match (table.optional("step", number)?, table.optional("times", number)?, table.get("primes")) {
        (Some(step), None, None) if step < 1 => return Err(place.error("`step` must be at least 1")),
        (None, Some(times), None) if times < 2 || from < 1 => {
            return Err(place.error("`times` must be at least 2, with `from` at least 1"));
        }
        (None, Some(times), None) => (0, times),
        (step, None, None) => {
            let step = step.unwrap_or(1);
            refuse_too_many((to.abs_diff(from) / step.unsigned_abs()).saturating_add(1), place)?;
            (step, 1)
        }
        (None, None, Some(_)) => {
            return Ok(products(table, &table.list("primes", number)?, to)?.range(from..).copied().collect());
        }
        _ => return Err(place.error("a range takes only one of `step`, `times` and `primes`")),
    };
    let series = std::iter::successors(Some(from), |value| value.checked_mul(times)?.checked_add(step));
    Ok(series.take_while(|value| *value <= to).collect())
}

/// Every product of powers of `primes`, up to `most`.
fn products(table: Table<'_>, primes: &[i64], most: i64) -> Result<BTreeSet<i64>> {
    if !(1..=MAX_PRIMES).contains(&primes.len()) || primes.iter().any(|prime| *prime < 2) {
        return Err(table.place.error(format!("`primes` takes 1 to {MAX_PRIMES} factors, each at least 2")));
    }
    let mut products = BTreeSet::from_iter((most >= 1).then_some(1));
    for &prime in primes {
        for start in products.clone() {
            let multiples = std::iter::successors(Some(start), |product: &i64| product.checked_mul(prime));
            products.extend(multiples.take_while(|product| *product <= most));
            refuse_too_many(products.len() as u64, table.place)?;
        }
    }
    Ok(products)
}
