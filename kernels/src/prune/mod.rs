//! Finds the variants that a kernel's rules allow, without writing out the space that they lie in.
//!
//! Params that no rule joins are walked apart, and the results are multiplied. Within a walk, each rule is applied as
//! soon as its params have values, which removes every combination below that point at once.

mod filter;
#[cfg(test)]
mod tests;
mod walk;

use itertools::Itertools;

use crate::manifest::Kernel;
use crate::model::error::{Place, Result};
use crate::model::value::{Row, Shape};
use crate::space::{Grid, MAX_CASES, Space};
use filter::RuleFilter;
use walk::{Survivors, Walker};

/// A space without the variants that break a rule on every shape and device. Others may break one too.
pub struct PrunedSpace<'a> {
    grids: Vec<(&'a Grid, Vec<Survivors>)>,
    /// For each of the kernel's rules, the share of what reached it that it removed.
    pub removed_shares: Vec<f64>,
}

impl<'a> PrunedSpace<'a> {
    /// `place` is blamed if the rules remove too little, too late.
    pub fn new(space: &'a Space, kernel: &Kernel, shapes: &[&Shape], place: &Place) -> Result<Self> {
        let (mut walker, mut grids) = (Walker::new(place), Vec::new());
        let mut removals = vec![Vec::new(); kernel.rules.len()];
        for grid in &space.grids {
            let mut filters = RuleFilter::all_of(kernel, grid, shapes);
            walker.take_steps(filters.len() * shapes.len())?;
            grids.push((grid, walker.walk(grid, &mut filters)?));
            for (rule, clauses) in
                filters.iter().filter(|filter| filter.tested > 0).into_group_map_by(|filter| filter.rule)
            {
                let kept: f64 = clauses.iter().map(|clause| clause.passed as f64 / clause.tested as f64).product();
                removals[rule].push((grid.size(), 1.0 - kept));
            }
        }
        let mean = |shares: Vec<(f64, f64)>| {
            let weight: f64 = shares.iter().map(|(size, _)| size).sum();
            shares.iter().fold(0.0, |mean, (size, share)| mean + size / weight * share)
        };
        Ok(Self { grids, removed_shares: removals.into_iter().map(mean).collect() })
    }

    /// The number of rows, counting those that repeat. Above `MAX_CASES` it may be too low.
    pub fn count(&self) -> u64 {
        self.grids.iter().map(|(_, parts)| count_of(parts)).fold(0, u64::saturating_add)
    }

    /// The distinct rows, in the space's own order. The caller must first see that their count is within the limit.
    pub fn rows(&self) -> Vec<(Option<String>, Row)> {
        let grids = self.grids.iter().filter(|(_, parts)| (1..=MAX_CASES).contains(&count_of(parts)));
        let rows = grids.flat_map(|(grid, parts)| {
            let choices = parts.iter().map(|part| part.choices.iter().map(move |choice| (part, choice)));
            let positions = choices.multi_cartesian_product().map(|chosen| {
                let mut positions = vec![0; grid.axes.len()];
                for (part, choice) in chosen {
                    part.axes.iter().zip(choice).for_each(|(&axis, &position)| positions[axis] = position);
                }
                positions
            });
            positions.sorted_unstable().map(|positions| grid.row_at(&positions))
        });
        rows.unique_by(|(name, row)| (name.clone(), row.identity())).collect()
    }
}

fn count_of(parts: &[Survivors]) -> u64 {
    parts.iter().map(|part| part.choices.len() as u64).fold(1, u64::saturating_mul)
}
