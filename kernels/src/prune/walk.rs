//! Walks a table a few params at a time, in an order that lets its rules apply early.
//!
//! Where too many combinations survive a step, a random sample of them goes on, and the share that passes each later
//! step gives an estimate of the whole.

use itertools::Itertools;

use super::filter::{EVALUATION_STEPS, RuleFilter};
use crate::space::{Grid, MAX_CASES, Shuffled};

/// A step that has found this many survivors knows its share to about 6%.
const FAIR_SAMPLE: usize = 256;

/// How hard a walk tries. Work is counted in steps, so that a seed always gives the same walk.
#[derive(Clone, Copy)]
pub struct WalkLimits {
    /// The most survivors that are kept.
    width: usize,
    /// How long each step of the walk may go on once it has a fair sample.
    ample: u64,
    /// How long the whole walk may take to find fair samples.
    most: u64,
    /// Whether a sample is of no use, so that no step stops at one.
    is_all_or_nothing: bool,
}

impl WalkLimits {
    /// Finds all that a sweep could run, in some seconds.
    pub const LISTING: Self = Self { is_all_or_nothing: true, ..Self::of(MAX_CASES as usize + 1, 0, 20_000_000) };
    /// Takes well under a second, unless a rule reads many params and allows little.
    pub const SAMPLING: Self = Self::of(1 << 16, 30_000, 1_500_000);
    /// Is short enough not to hold up a coordinator.
    pub const GLANCE: Self = Self::of(1 << 12, 3_000, 30_000);

    const fn of(width: usize, ample_evaluations: u64, most_evaluations: u64) -> Self {
        let (ample, most) = (ample_evaluations * EVALUATION_STEPS, most_evaluations * EVALUATION_STEPS);
        Self { width, ample, most, is_all_or_nothing: false }
    }

    /// The limits for a table that is this share of its space. A listing needs all of every table.
    pub(super) fn share(self, share: f64) -> Self {
        let (least, share) = (FAIR_SAMPLE * 4, if self.is_all_or_nothing { 1.0 } else { share });
        let [width, ample] = [self.width as f64, self.ample as f64].map(|whole| (whole * share) as usize);
        Self { width: width.max(least), ample: (ample as u64).max(least as u64 * EVALUATION_STEPS), ..self }
    }
}

/// The allowed values of some axes that rules join, or a sample of them.
pub struct Survivors {
    axes: Vec<usize>,
    /// For each survivor in turn, its position in each of `axes`.
    positions: Vec<u32>,
    pub found: usize,
    /// How many there are in all, which is an estimate unless `is_whole`.
    pub(super) count: f64,
    pub(super) is_whole: bool,
}

impl Survivors {
    /// The combinations of no axes, of which there is one unless a rule forbids the whole table.
    fn of_no_axes(is_allowed: bool) -> Self {
        let found = usize::from(is_allowed);
        Self { axes: Vec::new(), positions: Vec::new(), found, count: found as f64, is_whole: true }
    }

    /// Sets this group's axes, among the positions of a whole table, to those of one survivor.
    pub fn place(&self, survivor: usize, positions: &mut [u32]) {
        let own = &self.positions[survivor * self.axes.len()..];
        self.axes.iter().zip(own).for_each(|(&axis, &position)| positions[axis] = position);
    }
}

pub(super) struct Walker<'a> {
    pub steps: u64,
    pub random: &'a mut fastrand::Rng,
}

impl Walker<'_> {
    pub fn walk(&mut self, grid: &Grid, filters: &mut [RuleFilter<'_>], limits: WalkLimits) -> Vec<Survivors> {
        let mut constant = filters.iter_mut().filter(|filter| filter.axes.is_empty());
        if !constant.all(|filter| filter.allows(grid, &[], &mut self.steps)) {
            return vec![Survivors::of_no_axes(false)];
        }
        let groups = joined_axes(grid, filters).into_iter().map(|group| {
            let start = Survivors::of_no_axes(true);
            group.iter().fold(start, |known, axes| self.extend(grid, known, axes, filters, limits))
        });
        groups.collect()
    }

    /// Crosses `known` with more axes, and applies the rules that those complete.
    fn extend(
        &mut self,
        grid: &Grid,
        known: Survivors,
        added: &[usize],
        filters: &mut [RuleFilter<'_>],
        limits: WalkLimits,
    ) -> Survivors {
        if known.found == 0 {
            return known;
        }
        let axes = [&known.axes, added].concat();
        let is_due =
            |own: &[usize]| own.iter().all(|axis| axes.contains(axis)) && own.iter().any(|axis| added.contains(axis));
        let mut due = filters.iter_mut().filter(|filter| is_due(&filter.axes)).collect_vec();
        let lengths = added.iter().map(|&axis| grid.axes[axis].values.len()).collect_vec();
        let crossed = known.count * lengths.iter().map(|length| *length as f64).product::<f64>();
        let mut order = Shuffled::new([&lengths[..], &[known.found]].concat(), self.random);
        let (mut positions, mut drawn, mut kept) = (vec![0; grid.axes.len()], Vec::new(), Vec::new());
        let (ample, mut tried, mut found) = (self.steps + limits.ample, 0, 0);
        while tried < order.count {
            let has_enough = found >= FAIR_SAMPLE && !limits.is_all_or_nothing;
            let is_spent = self.steps >= ample && (has_enough || self.steps >= limits.most);
            if (found >= limits.width || is_spent) && !due.is_empty() {
                break;
            }
            order.next_into(&mut drawn);
            known.place(drawn[added.len()], &mut positions);
            added.iter().zip(&drawn).for_each(|(&axis, &position)| positions[axis] = position as u32);
            (tried, self.steps) = (tried + 1, self.steps + 1);
            if due.iter_mut().all(|filter| filter.allows(grid, &positions, &mut self.steps)) {
                kept.extend(axes.iter().map(|&axis| positions[axis]));
                found += 1;
            }
        }
        let is_whole = known.is_whole && tried == order.count;
        let count = if is_whole { found as f64 } else { crossed * found as f64 / tried as f64 };
        Survivors { axes, positions: kept, found, count, is_whole }
    }
}

/// Splits the axes into the groups that rules join, and each group into the steps of its walk. The next step always
/// completes the rule that needs the fewest new combinations.
fn joined_axes(grid: &Grid, filters: &[RuleFilter<'_>]) -> Vec<Vec<Vec<usize>>> {
    let (mut groups, mut is_placed): (Vec<Vec<Vec<usize>>>, _) = (Vec::new(), vec![false; grid.axes.len()]);
    loop {
        let lacking = filters.iter().map(|filter| {
            let missing = filter.axes.iter().copied().filter(|&axis| !is_placed[axis]).collect_vec();
            (missing.len() == filter.axes.len(), missing)
        });
        let lacking = lacking.filter(|(_, missing)| !missing.is_empty());
        let next = lacking.min_by_key(|(is_apart, missing)| (*is_apart, super::combinations(grid, missing)));
        let Some((is_apart, missing)) = next else { break };
        missing.iter().for_each(|&axis| is_placed[axis] = true);
        match groups.last_mut() {
            Some(group) if !is_apart => group.push(missing),
            _ => groups.push(vec![missing]),
        }
    }
    let is_free = |&axis: &usize| !is_placed[axis] && grid.axes[axis].values.len() > 1;
    groups.extend((0..grid.axes.len()).filter(is_free).map(|axis| vec![vec![axis]]));
    groups
}
