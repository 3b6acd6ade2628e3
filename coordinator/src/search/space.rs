//! A bench's tables of params as one space: which variants it holds, and drawing them at random.

use std::collections::HashMap;
use std::sync::Arc;

use fastrand::Rng;
use hipsweep_kernels::model::value::{Row, Variant};
use hipsweep_kernels::prune::PrunedSpace;
use hipsweep_kernels::space::{Shuffled, Space};
use itertools::Itertools;

use super::params::{ABSENT, Coordinates, Params};

/// A named table with more rows than this is a part of the space, and not a list of favourites.
const MOST_NAMED_ROWS: u64 = 16;

/// The rows of a table up to this size are looked up by their coordinates.
const MOST_LISTED_ROWS: u64 = 16;

/// A variant that two tables have takes its name from a table of one row, or else from one that has a name.
fn precedence(space: &Space, table: usize) -> impl Ord + use<> {
    let grid = &space.grids[table];
    (grid.count() > 1, grid.count() > 1 && grid.name.is_none(), table)
}

struct TableAxis {
    param: usize,
    /// For each of the axis's values, its position among all of the param's.
    positions: Vec<u32>,
    /// The reverse of `positions`.
    places: HashMap<u32, u32>,
}

pub struct SearchSpace {
    pub space: Arc<Space>,
    pub params: Params,
    tables: Vec<Vec<TableAxis>>,
    /// The table of each row of the small tables. A space may list many thousands, so they are not scanned.
    rows: HashMap<Coordinates, usize>,
    crossed: Vec<usize>,
}

impl SearchSpace {
    pub fn new(space: Arc<Space>) -> Self {
        let params = Params::new(space.axes().flat_map(|axis| axis.values.iter().map(|value| (&*axis.key, value))));
        let tables = space.grids.iter().map(|grid| {
            let axes = grid.axes.iter().filter_map(|axis| {
                let (param, positions): (Vec<_>, Vec<_>) =
                    axis.values.iter().filter_map(|value| params.find(&axis.key, value)).unzip();
                let places = positions.iter().copied().zip(0..).skip(1).collect();
                Some(TableAxis { param: *param.first()?, positions, places })
            });
            axes.collect()
        });
        let (tables, (rows, crossed)) = (tables.collect(), Default::default());
        let mut whole = Self { space: space.clone(), params, tables, rows, crossed };
        let precedence = |table: &usize| precedence(&space, *table);
        for (table, grid) in space.grids.iter().enumerate() {
            if grid.count() > MOST_LISTED_ROWS {
                whole.crossed.push(table);
                continue;
            }
            for places in grid.axes.iter().map(|axis| 0..axis.values.len() as u32).multi_cartesian_product() {
                let known = whole.rows.entry(whole.at(table, &places)).or_insert(table);
                *known = std::cmp::min_by_key(*known, table, precedence);
            }
        }
        whole.crossed.sort_by_key(precedence);
        whole
    }

    fn at(&self, table: usize, places: &[u32]) -> Coordinates {
        let mut coordinates = vec![ABSENT; self.params.keys().len()];
        let axes = self.tables[table].iter().zip(places);
        axes.for_each(|(axis, &place)| coordinates[axis.param] = axis.positions[place as usize]);
        coordinates.into()
    }

    /// Each axis's place for these coordinates. A param that they lack takes its first value.
    fn places_in(&self, table: usize, coordinates: &[u32]) -> Option<Vec<u32>> {
        let place = |axis: &TableAxis| match coordinates[axis.param] {
            position if position == ABSENT || position == axis.positions[0] => Some(0),
            position => axis.places.get(&position).copied(),
        };
        self.tables[table].iter().map(place).collect()
    }

    /// Finds the table that has exactly this variant, and its places there.
    fn locate(&self, coordinates: &[u32]) -> Option<(usize, Vec<u32>)> {
        let listed = self.rows.get(coordinates).into_iter();
        let tables = listed.merge_by(&self.crossed, |a, b| precedence(&self.space, **a) < precedence(&self.space, **b));
        let mut found = tables.filter_map(|&table| Some((table, self.places_in(table, coordinates)?)));
        found.find(|(table, places)| *self.at(*table, places) == *coordinates)
    }

    pub fn first(&self) -> Option<Coordinates> {
        Some(self.at(0, &vec![0; self.tables.first()?.len()]))
    }

    pub fn contains(&self, coordinates: &[u32]) -> bool {
        self.locate(coordinates).is_some()
    }

    pub fn variant(&self, coordinates: &[u32]) -> Option<Variant> {
        let (table, places) = self.locate(coordinates)?;
        Some(Variant::of(self.space.grids[table].row_at(&places)))
    }

    /// Finds the variant that agrees with `params` on every param that both have.
    pub fn equal_of(&self, params: &Row) -> Option<Coordinates> {
        let is_foreign = |(key, value)| self.params.keys().contains(&key) && self.params.find(key, value).is_none();
        let wanted = Some(self.params.coordinates(params)).filter(|_| !params.iter().any(is_foreign))?;
        if self.contains(&wanted) {
            return Some(wanted);
        }
        (0..self.tables.len()).find_map(|table| Some(self.at(table, &self.places_in(table, &wanted)?)))
    }

    /// The variants that were singled out by a name. There are none if all have one.
    pub fn named(&self) -> Vec<Coordinates> {
        let named = self.space.grids.iter().filter(|grid| grid.name.is_some() && grid.count() <= MOST_NAMED_ROWS);
        let named = Some(named.collect_vec()).filter(|named| named.len() < self.tables.len()).unwrap_or_default();
        named.into_iter().flat_map(|grid| grid.rows().map(|(_, row)| self.params.coordinates(&row))).collect()
    }
}

/// Draws what a walk has found of a space, each variant once before any comes again.
pub struct Draws {
    pub pruned: Arc<PrunedSpace>,
    /// The tables that have rows, each with its order and the rows left in this pass.
    tables: Vec<(usize, Shuffled, u64)>,
    /// The running sum of those tables' sizes, by which they are chosen.
    weights: Vec<f64>,
    spent_weight: f64,
    random: Rng,
}

impl Draws {
    pub fn new(pruned: Arc<PrunedSpace>, random: &mut Rng) -> Self {
        let mut draws =
            Self { pruned, tables: Vec::new(), weights: Vec::new(), spent_weight: 0.0, random: random.fork() };
        draws.start_over();
        draws
    }

    pub fn start_over(&mut self) {
        let with_rows =
            self.pruned.tables.iter().enumerate().filter(|(_, groups)| groups.iter().all(|group| group.found > 0));
        let tables = with_rows.map(|(table, groups)| {
            let order =
                Shuffled::new(groups.iter().map(|group| group.found).collect(), &mut self.random).from_anywhere();
            let rows = order.count;
            (table, order, rows)
        });
        self.tables = tables.collect();
        self.weigh();
    }

    fn weigh(&mut self) {
        self.tables.retain(|(.., left)| *left > 0);
        let counts = self.pruned.counts().collect_vec();
        let sums = self.tables.iter().scan(0.0, |sum, (table, ..)| {
            *sum += counts[*table].clamp(1.0, 1e30);
            Some(*sum)
        });
        (self.weights, self.spent_weight) = (sums.collect(), 0.0);
    }

    /// Returns `None` at the end of a pass.
    pub fn next(&mut self, space: &SearchSpace) -> Option<Coordinates> {
        loop {
            let total = *self.weights.last()?;
            let mark = self.random.f64() * total;
            let chosen = self.weights.partition_point(|sum| *sum <= mark).min(self.tables.len() - 1);
            let (table, order, left) = &mut self.tables[chosen];
            let Some(fewer) = left.checked_sub(1) else { continue };
            let (mut survivors, mut places) = (Vec::new(), vec![0; space.tables[*table].len()]);
            order.next_into(&mut survivors);
            self.pruned.tables[*table].iter().zip(survivors).for_each(|(group, one)| group.place(one, &mut places));
            let drawn = space.at(*table, &places);
            *left = fewer;
            if fewer == 0 {
                self.spent_weight +=
                    self.weights[chosen] - chosen.checked_sub(1).map_or(0.0, |last| self.weights[last]);
            }
            // Tables that have run out are dropped in bulk, which keeps a long list of rows from costing its square.
            if self.spent_weight >= total / 2.0 {
                self.weigh();
            }
            return Some(drawn);
        }
    }
}
