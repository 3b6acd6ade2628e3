//! Walks a table's combinations depth first, in an order that lets its rules apply early.

use itertools::Itertools;

use super::filter::RuleFilter;
use crate::model::error::{Place, Result};
use crate::space::{Grid, MAX_CASES};

/// The most values and expressions that one bench's walk may try, which take some seconds.
const MAX_STEPS: u64 = 20_000_000;

/// The allowed values of some axes that rules join, as positions in those axes.
pub(super) struct Survivors {
    pub axes: Vec<usize>,
    /// The list stops once it is longer than `MAX_CASES`.
    pub choices: Vec<Box<[u32]>>,
}

pub(super) struct Walker<'a> {
    steps: u64,
    place: &'a Place,
}

impl<'a> Walker<'a> {
    pub fn new(place: &'a Place) -> Self {
        Self { steps: 0, place }
    }

    pub fn walk(&mut self, grid: &Grid, filters: &mut [RuleFilter<'_>]) -> Result<Vec<Survivors>> {
        let mut constant = filters.iter_mut().filter(|filter| filter.axes.is_empty());
        if !constant.all(|filter| filter.allows(grid, &[], &mut self.steps)) {
            return Ok(vec![Survivors { axes: Vec::new(), choices: Vec::new() }]);
        }
        joined_axes(grid, filters).into_iter().map(|axes| self.survivors(grid, axes, filters)).collect()
    }

    fn survivors(&mut self, grid: &Grid, axes: Vec<usize>, filters: &mut [RuleFilter<'_>]) -> Result<Survivors> {
        let mut due_at = axes.iter().map(|_| Vec::new()).collect_vec();
        for filter in filters {
            if let Some(depth) = axes.iter().rposition(|axis| filter.axes.contains(axis)) {
                due_at[depth].push(filter);
            }
        }
        let (mut positions, mut choices, mut depth) = (vec![0; grid.axes.len()], Vec::new(), 0);
        while choices.len() as u64 <= MAX_CASES {
            self.take_steps(1)?;
            let axis = axes[depth];
            if positions[axis] as usize == grid.axes[axis].values.len() {
                let Some(above) = depth.checked_sub(1) else { break };
                (positions[axis], depth) = (0, above);
            } else if due_at[depth].iter_mut().all(|filter| filter.allows(grid, &positions, &mut self.steps)) {
                if depth + 1 < axes.len() {
                    depth += 1;
                    continue;
                }
                choices.push(axes.iter().map(|&axis| positions[axis]).collect());
            }
            positions[axes[depth]] += 1;
        }
        Ok(Survivors { axes, choices })
    }

    pub fn take_steps(&mut self, count: usize) -> Result<()> {
        self.steps += count as u64;
        if self.steps > MAX_STEPS {
            return Err(self.place.error(
                "this makes over 1,000,000 cases, which is a sweep's limit, and 20,000,000 steps did not find those that \
                 the rules allow; a rule that reads few params removes them sooner",
            ));
        }
        Ok(())
    }
}

/// Splits the axes into the groups that rules join, each in the order in which to walk it. The next axes are always
/// those that complete a rule with the fewest new combinations.
fn joined_axes(grid: &Grid, filters: &[RuleFilter<'_>]) -> Vec<Vec<usize>> {
    let (mut groups, mut is_placed): (Vec<Vec<usize>>, _) = (Vec::new(), vec![false; grid.axes.len()]);
    loop {
        let lacking = filters.iter().map(|filter| {
            let missing = filter.axes.iter().copied().filter(|&axis| !is_placed[axis]).collect_vec();
            (missing.len() == filter.axes.len(), missing)
        });
        let combinations =
            |axes: &[usize]| axes.iter().map(|&axis| grid.axes[axis].values.len()).fold(1, usize::saturating_mul);
        let next = lacking
            .filter(|(_, missing)| !missing.is_empty())
            .min_by_key(|(is_apart, missing)| (*is_apart, combinations(missing)));
        let Some((is_apart, missing)) = next else { break };
        missing.iter().for_each(|&axis| is_placed[axis] = true);
        match groups.last_mut() {
            Some(group) if !is_apart => group.extend(missing),
            _ => groups.push(missing),
        }
    }
    groups.extend(is_placed.iter().positions(|is_placed| !is_placed).map(|axis| vec![axis]));
    groups
}
