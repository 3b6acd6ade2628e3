//! Which variant and shape each of a lane's case numbers stands for.

use std::ops::Range;

use super::{ContestPlan, PlanEntry, PlannedBench};

/// A search sets this many numbers aside for each bench and shape, which is more than the variants that it can try.
/// Stored cases are numbered by it, so it never changes.
const RESERVED: usize = 1 << 20;

#[derive(Clone)]
pub enum Entries {
    Listed(Vec<PlanEntry>),
    /// A search's runs of numbers, each with its first entry. The next number stands for the bench's next variant, so
    /// a contest's cases stay together in whatever order they are chosen.
    Reserved(Vec<(Range<usize>, PlanEntry)>),
}

impl Entries {
    /// Reserves numbers for contests, given each one's benches and shapes. A base comes before its rivals, and a
    /// bench's yardstick, which is its first variant, after them.
    pub(super) fn reserve<'a>(
        benches: &[PlannedBench],
        contests: impl Iterator<Item = &'a Vec<(usize, usize)>>,
    ) -> (Self, Vec<ContestPlan>) {
        let (mut runs, mut next) = (Vec::new(), 0);
        let mut reserve = |&(bench, shape): &(usize, usize), count: usize| {
            runs.push((next..next + count, PlanEntry { bench, shape, variant: 0 }));
            next += count;
            next - count
        };
        let plans = contests.filter_map(|members| {
            let (bases, rivals): (Vec<_>, Vec<_>) = members.iter().partition(|(bench, _)| benches[*bench].is_base);
            let first = bases.into_iter().chain(rivals).map(|member| reserve(member, RESERVED)).min()?;
            let has_yardstick =
                |(bench, _): &&(usize, usize)| benches[*bench].variants.first().is_some_and(|one| one.is_yardstick);
            let yardstick = members.iter().find(has_yardstick).map(|member| reserve(member, 1));
            Some(ContestPlan { singles: first..first + members.len() * RESERVED, pairs: Vec::new(), yardstick })
        });
        let plans = plans.collect();
        (Self::Reserved(runs), plans)
    }

    /// How many numbers a lane takes.
    pub fn span(&self) -> usize {
        match self {
            Self::Listed(entries) => entries.len(),
            Self::Reserved(runs) => runs.last().map_or(0, |(numbers, _)| numbers.end),
        }
    }

    /// The entries that are known before the sweep starts, of which a search has none.
    pub fn listed(&self) -> &[PlanEntry] {
        if let Self::Listed(entries) = self { entries } else { &[] }
    }

    pub fn reserved(&self) -> &[(Range<usize>, PlanEntry)] {
        if let Self::Reserved(runs) = self { runs } else { &[] }
    }

    /// The entry of a case in any lane.
    pub fn of(&self, case: usize) -> PlanEntry {
        let number = case % self.span();
        match self {
            Self::Listed(entries) => entries[number],
            Self::Reserved(runs) => {
                let (numbers, first) = &runs[runs.partition_point(|(numbers, _)| numbers.end <= number)];
                PlanEntry { variant: number - numbers.start, ..*first }
            }
        }
    }
}
