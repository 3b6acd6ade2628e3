//! Finds the variants that a kernel's rules allow, without writing out the space that they lie in.
//!
//! Params that no rule joins are walked apart, and the results are multiplied. Within a walk, each rule is applied as
//! soon as its params have values, which removes every combination below that point at once.

mod filter;
#[cfg(test)]
mod tests;
mod walk;

use itertools::Itertools;

pub use walk::{Survivors, WalkLimits};

use crate::manifest::Kernel;
use crate::model::device::Device;
use crate::model::value::{Row, Shape};
use crate::space::{Grid, Space};
use filter::{EVALUATION_STEPS, RuleFilter};
use walk::Walker;

/// Walks that find no new variant are given up after this many evaluations of rules. A space in which one variant in a
/// million is allowed almost never needs a tenth as many.
pub const MOST_FRUITLESS_EVALUATIONS: u64 = 50_000_000;

/// A space, with the kernel and the shapes whose rules prune it.
#[derive(Clone, Copy)]
pub struct Pruner<'a> {
    pub space: &'a Space,
    pub kernel: &'a Kernel,
    pub shapes: &'a [&'a Shape],
    /// With no device, the rules that read one remove nothing.
    pub device: Option<&'a Device>,
}

/// A space without the variants that break a rule on every shape, or a sample of that. Others may break one too.
pub struct PrunedSpace {
    /// For each table, its groups of axes. Any survivor of one group goes with any of each other.
    pub tables: Vec<Vec<Survivors>>,
    /// For each of the kernel's rules, the share of what reached it that it removed.
    pub removed_shares: Vec<f64>,
    /// The walk's work, as a number of evaluations.
    pub evaluations: u64,
}

impl Pruner<'_> {
    pub fn walk(self, limits: WalkLimits, random: &mut fastrand::Rng) -> PrunedSpace {
        let (mut walker, mut tables, size) = (Walker { steps: 0, random }, Vec::new(), self.space.size());
        let mut removals = vec![(0.0, 0.0); self.kernel.rules.len()];
        for grid in &self.space.grids {
            let mut filters = RuleFilter::all_of(self.kernel, grid, self.shapes, self.device);
            tables.push(walker.walk(grid, &mut filters, limits.share(grid.size() / size)));
            for (rule, clauses) in
                filters.iter().filter(|filter| filter.tested > 0).into_group_map_by(|filter| filter.rule)
            {
                let kept: f64 = clauses.iter().map(|clause| clause.passed as f64 / clause.tested as f64).product();
                let (removed, reached) = &mut removals[rule];
                (*removed, *reached) = (*removed + grid.size() * (1.0 - kept), *reached + grid.size());
            }
        }
        let removed_shares = removals.into_iter().map(|(removed, reached)| removed / f64::max(reached, 1.0)).collect();
        PrunedSpace { tables, removed_shares, evaluations: walker.steps / EVALUATION_STEPS }
    }
}

impl PrunedSpace {
    /// Whether every allowed variant was found.
    pub fn is_whole(&self) -> bool {
        let is_ruled_out = |group: &Survivors| group.is_whole && group.found == 0;
        self.tables.iter().all(|groups| groups.iter().all(|group| group.is_whole) || groups.iter().any(is_ruled_out))
    }

    /// The number of each table's allowed rows, which is an estimate unless the space `is_whole`.
    pub fn counts(&self) -> impl Iterator<Item = f64> {
        self.tables.iter().map(|groups| groups.iter().map(|group| group.count).product())
    }

    pub fn count(&self) -> f64 {
        self.counts().fold(0.0, |all, count| f64::min(all + count, f64::MAX))
    }

    /// The first row that was found, in the space's own order.
    pub fn first(&self, space: &Space) -> Option<(Option<String>, Row)> {
        let (grid, groups) = self.with_rows(space).next()?;
        let mut first = vec![0; grid.axes.len()];
        for group in groups {
            let each = (0..group.found).map(|survivor| {
                let mut positions = first.clone();
                group.place(survivor, &mut positions);
                positions
            });
            first = each.min()?;
        }
        Some(grid.row_at(&first))
    }

    /// The distinct rows, in the space's own order. The caller must first see that their count is within the limit.
    pub fn rows(&self, space: &Space) -> Vec<(Option<String>, Row)> {
        let rows = self.with_rows(space).flat_map(|(grid, groups)| {
            let positions = groups.iter().map(|group| 0..group.found).multi_cartesian_product().map(|chosen| {
                let mut positions = vec![0; grid.axes.len()];
                groups.iter().zip(chosen).for_each(|(group, survivor)| group.place(survivor, &mut positions));
                positions
            });
            positions.sorted_unstable().map(|positions| grid.row_at(&positions))
        });
        rows.unique_by(|(name, row)| (name.clone(), row.identity())).collect()
    }

    fn with_rows<'a>(&'a self, space: &'a Space) -> impl Iterator<Item = (&'a Grid, &'a Vec<Survivors>)> {
        space.grids.iter().zip(&self.tables).filter(|(_, groups)| groups.iter().all(|group| group.found > 0))
    }
}

fn combinations(grid: &Grid, axes: &[usize]) -> usize {
    axes.iter().map(|&axis| grid.axes[axis].values.len()).fold(1, usize::saturating_mul)
}
