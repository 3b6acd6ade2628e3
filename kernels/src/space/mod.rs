//! The `shapes` and `params` of a bench: tables whose lists and ranges are crossed into rows.

mod series;
mod shuffled;

use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;

pub use series::ValueReader;
pub use shuffled::Shuffled;

use crate::input::document::Node;
use crate::model::error::{Place, Result};
use crate::model::value::{Row, Value, is_identifier};
use series::values;

pub const MAX_CASES: u64 = 1_000_000;

/// One key with the values that it takes.
#[derive(Clone, Debug)]
pub struct Axis {
    pub key: String,
    pub values: Arc<[Value]>,
    pub place: Place,
    /// Whether the rows of a named table carry this key in their names.
    pub in_name: bool,
}

/// One table, not yet crossed, so that its size is known before any memory is spent on it.
#[derive(Clone, Debug)]
pub struct Grid {
    pub name: Option<String>,
    pub axes: Vec<Axis>,
    /// What a row of a shape list asks for and the kernel cannot do. It overrides the axes' values, unchecked.
    pub unmet: Row,
    pub tags: Row,
    pub place: Place,
}

#[derive(Clone, Debug, Default)]
pub struct Space {
    pub grids: Vec<Grid>,
}

pub(crate) fn require_identifier<'a>(name: &'a str, place: &Place) -> Result<&'a str> {
    is_identifier(name)
        .then_some(name)
        .ok_or_else(|| place.error(format!("`{name}` cannot be a name: use letters, digits and `_`")))
}

impl Axis {
    pub fn new(key: &str, values: Vec<Value>, place: Place) -> Result<Self> {
        require_identifier(key, &place)?;
        if values.is_empty() {
            return Err(place.error(format!("`{key}` has no values")));
        }
        let values: Arc<[Value]> = values.into_iter().unique().collect();
        Ok(Self { key: key.to_owned(), in_name: values.len() > 1, values, place })
    }
}

impl Grid {
    pub fn empty(place: Place) -> Self {
        Self { name: None, axes: Vec::new(), unmet: Row::default(), tags: Row::default(), place }
    }

    fn parse(node: &Node, read: ValueReader) -> Result<Self> {
        let mut grid = Self::empty(node.place.clone());
        for (key, entry) in node.entries()? {
            if key == "name" {
                grid.name = Some(entry.name()?.to_owned());
                continue;
            }
            grid.axes.push(Axis::new(key, values(entry, read)?, entry.place.clone())?);
            refuse_too_many(grid.written_values(), &entry.place)?;
        }
        Ok(grid)
    }

    pub fn axis(&self, key: &str) -> Option<&Axis> {
        self.axes.iter().find(|axis| axis.key == key)
    }

    pub fn count(&self) -> u64 {
        self.axes.iter().fold(1, |count: u64, axis| count.saturating_mul(axis.values.len() as u64))
    }

    /// The count, where it may be too large for an integer.
    pub fn size(&self) -> f64 {
        self.axes.iter().map(|axis| axis.values.len() as f64).product::<f64>().min(f64::MAX)
    }

    /// What the table takes in memory, which is never more than its count. The count itself is limited only once the
    /// rules have been applied.
    fn written_values(&self) -> u64 {
        1 + self.axes.iter().map(|axis| axis.values.len() as u64 - 1).sum::<u64>()
    }

    pub fn rows(&self) -> impl Iterator<Item = (Option<String>, Row)> {
        let positions = self.axes.iter().map(|axis| 0..axis.values.len() as u32);
        positions.multi_cartesian_product().map(|positions| self.row_at(&positions))
    }

    /// The row that has the value at one position of each axis, with its name if the table has one.
    pub fn row_at(&self, positions: &[u32]) -> (Option<String>, Row) {
        let choice =
            || self.axes.iter().zip(positions).map(|(axis, &position)| (axis, &axis.values[position as usize]));
        let name = self.name.clone().map(|name| {
            let distinguishing = choice().filter(|(axis, _)| axis.in_name);
            distinguishing.fold(name, |name, (axis, value)| format!("{name},{}={}", axis.key, value.canonical()))
        });
        let mut row = Row(choice().map(|(axis, value)| (axis.key.clone(), value.clone())).collect());
        self.unmet.iter().for_each(|(key, value)| row.set(key, value.clone()));
        (name, row)
    }
}

impl Space {
    pub fn parse(node: &Node) -> Result<Self> {
        Self::parse_with(node, Node::value)
    }

    pub fn parse_with(node: &Node, read: ValueReader) -> Result<Self> {
        if node.items().is_empty() {
            return Err(node.place.error("the list is empty, so there would be no cases"));
        }
        let (mut space, mut count) = (Self::default(), 0);
        for item in node.items() {
            let grid = Grid::parse(item, read)?;
            count += grid.written_values();
            refuse_too_many(count, &item.place)?;
            space.grids.push(grid);
        }
        Ok(space)
    }

    pub fn axes(&self) -> impl Iterator<Item = &Axis> {
        self.grids.iter().flat_map(|grid| &grid.axes)
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.axes().map(|axis| axis.key.as_str()).unique()
    }

    pub fn size(&self) -> f64 {
        self.grids.iter().map(Grid::size).sum::<f64>().min(f64::MAX)
    }

    /// An upper bound on the number of distinct rows.
    pub fn count(&self) -> u64 {
        self.grids.iter().fold(0, |count: u64, grid| count.saturating_add(grid.count()))
    }

    /// Gives every table these values for the key.
    pub fn set(&mut self, axis: &Axis) {
        for grid in &mut self.grids {
            match grid.axes.iter_mut().find(|old| old.key == axis.key) {
                Some(old) if old.values == axis.values => {}
                Some(old) => *old = Axis { in_name: true, ..axis.clone() },
                None => grid.axes.push(Axis { in_name: true, ..axis.clone() }),
            }
        }
    }

    /// Fills in the keys that a table leaves out, with each combination that those keys have in `defaults`.
    pub fn complete_from(&mut self, defaults: &Self) -> Result<()> {
        let mut rests: IndexMap<Vec<String>, Vec<Vec<Axis>>> = IndexMap::new();
        let (mut completed, mut count) = (Vec::new(), 0u64);
        for grid in &self.grids {
            let given = grid.axes.iter().map(|axis| axis.key.clone()).collect();
            for rest in rests.entry(given).or_insert_with(|| defaults.without(grid)).iter() {
                let whole = Grid { axes: grid.axes.iter().chain(rest).cloned().collect(), ..grid.clone() };
                count = count.saturating_add(whole.written_values());
                refuse_too_many(count, &grid.place)?;
                completed.push(whole);
            }
        }
        self.grids = completed;
        Ok(())
    }

    /// The distinct tables that remain without the keys of `given`. There is always at least one.
    fn without(&self, given: &Grid) -> Vec<Vec<Axis>> {
        let rest = |grid: &Grid| grid.axes.iter().filter(|axis| given.axis(&axis.key).is_none()).cloned().collect_vec();
        let content = |axes: &Vec<Axis>| axes.iter().map(|axis| (axis.key.clone(), axis.values.clone())).collect_vec();
        let mut rests = self.grids.iter().map(rest).unique_by(content).collect_vec();
        if rests.len() > 1 {
            rests.iter_mut().flatten().for_each(|axis| axis.in_name = true);
        }
        if rests.is_empty() { vec![Vec::new()] } else { rests }
    }

    /// Puts keys in the given order, so that a name does not depend on how its table was written.
    pub(crate) fn order_keys(&mut self, order: &[&str]) {
        for grid in &mut self.grids {
            grid.axes.sort_by_key(|axis| order.iter().position(|key| *key == axis.key).unwrap_or(order.len()));
        }
    }

    /// The distinct rows, each with its name if its table has one.
    pub fn rows(&self) -> Vec<(Option<String>, Row)> {
        self.grids.iter().flat_map(Grid::rows).unique_by(|(name, row)| (name.clone(), row.identity())).collect()
    }

    /// Every row as `(tags, row)`. The tags are `common`, then those of the row's table, and then the row's name.
    pub fn tagged_rows(&self, common: &Row) -> impl Iterator<Item = (Row, Row)> {
        self.grids.iter().flat_map(|grid| grid.rows().map(move |row| (grid, row))).map(|(grid, (name, row))| {
            let mut tags = common.clone();
            grid.tags.iter().for_each(|(key, value)| tags.set(key, value.clone()));
            name.into_iter().for_each(|name| tags.set("name", Value::Word(name)));
            (tags, row)
        })
    }
}

pub fn refuse_too_many(count: u64, place: &Place) -> Result<()> {
    if count > MAX_CASES {
        return Err(place.error(format!("this makes at least {count} cases; a sweep's limit is 1,000,000")));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Space> {
        Space::parse(&Node::parse("test.toml", format!("x = {text}").as_bytes())?.entries()?[0].1)
    }

    fn names(space: &Space) -> Vec<String> {
        space.rows().into_iter().map(|(name, row)| name.unwrap_or_else(|| row.to_string())).collect()
    }

    #[test]
    fn lists_and_ranges_are_crossed_and_repeats_run_once() {
        let space = parse("[{ A = [1, 2], B = { from = 2, to = 9, times = 4 } }, { B = 8, A = 1 }]").unwrap();
        assert_eq!(names(&space), ["A=1,B=2", "A=1,B=8", "A=2,B=2", "A=2,B=8"]);
    }

    #[test]
    fn a_named_table_names_each_of_its_rows_apart() {
        let mut space = parse("{ name = 'big', A = [1, 2], B = 3, C = 4 }").unwrap();
        space.set(&Axis::new("B", vec![Value::Int(5)], Place::whole("--set")).unwrap());
        assert_eq!(names(&space), ["big,A=1,B=5", "big,A=2,B=5"]);
    }

    #[test]
    fn missing_keys_take_only_the_combinations_that_the_defaults_have() {
        let mut space = parse("{ A = 9 }").unwrap();
        let defaults = parse("[{ A = 1, B = 1, C = 1 }, { A = 2, B = 1, C = 1 }, { A = 1, B = 2, C = 2 }]").unwrap();
        space.complete_from(&defaults).unwrap();
        assert_eq!(names(&space), ["A=9,B=1,C=1", "A=9,B=2,C=2"]);
    }

    #[test]
    fn lengths_with_given_prime_factors_are_zipped_to_the_shortest() {
        let space = parse("{ L = { zip = [{ from = 5, to = 99, primes = [3, 2] }, [1, 2, 3, 4]] } }").unwrap();
        assert_eq!(names(&space), ["L=6x1", "L=8x2", "L=9x3", "L=12x4"]);
        let many = "{ L = { from = 1, to = 9000000000000000000, primes = [2, 3, 5, 7, 11, 13, 17, 19, 23] } }";
        assert!(parse(many).unwrap_err().message.contains("1,000,000"));
    }

    #[test]
    fn ranges_that_are_endless_or_huge_are_refused() {
        for range in ["from = 1, to = 9, step = 0", "from = 0, to = 9, times = 2", "from = 9, to = 1"] {
            assert!(parse(&format!("{{ A = {{ {range} }} }}")).is_err(), "{range}");
        }
        let widest = format!("{{ A = {{ from = {}, to = {} }} }}", i64::MIN, i64::MAX);
        assert!(parse(&widest).unwrap_err().message.contains("1,000,000"));
        let last = parse(&format!("{{ A = {{ from = 1, to = {}, times = 2 }} }}", i64::MAX)).unwrap();
        assert_eq!(last.count(), 63);
    }
}
