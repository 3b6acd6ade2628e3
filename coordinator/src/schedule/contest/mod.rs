//! A contest takes one shape's variants from the heats to a winner.

mod recovery;
mod results;

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::ops::Range;

use hipsweep_kernels::model::settings::Mode;
use itertools::Itertools;

use super::work::Work;
use super::yardstick::Yardstick;
use super::{Effect, Supply};
use crate::plan::ContestPlan;
use crate::record::{CaseId, DeviceId, RacerState, Round};
use crate::stats::{self, Heat};

/// The most cases in one race. More contenders first race in semifinals, which many devices can run at once.
const MAX_RACERS: usize = 16;

pub(super) struct Contest {
    lane: usize,
    index: usize,
    plan: ContestPlan,
    build_only: bool,
    supply: Supply,
    /// The unpaired cases that have never been assigned. `pair_batches` holds the same for paired cases.
    singles: BTreeSet<CaseId>,
    pair_batches: VecDeque<Vec<CaseId>>,
    /// How many cases of the current round have yet to be reported.
    awaited: usize,
    /// The heats of the cases that have passed everything so far.
    standing: Vec<(CaseId, DeviceId, Heat)>,
    /// The winners of the current semifinals. `has_race_failure` says whether any case failed in the current races,
    /// or was found to have skipped work in its heat.
    qualified: Vec<CaseId>,
    has_race_failure: bool,
    /// The bases that have a result. After a restart it holds every other case that has one too.
    bases_reported: HashSet<CaseId>,
    yardstick: Option<Yardstick>,
}

impl Contest {
    pub fn open(lane: usize, index: usize, plan: ContestPlan, build_only: bool, supply: Supply) -> Self {
        // A base with more equals than can be interleaved runs again with each batch of them.
        let pair_batches = plan.pairs.iter().flat_map(|pair| {
            let equals = (pair.start + 1..pair.end).collect_vec();
            equals.chunks(MAX_RACERS - 1).map(|batch| [&[pair.start], batch].concat()).collect_vec()
        });
        let pair_batches: VecDeque<_> = pair_batches.collect();
        let (standing, qualified, has_race_failure, bases_reported) = Default::default();
        let singles: BTreeSet<_> =
            if supply == Supply::Listed { plan.singles.clone().collect() } else { BTreeSet::new() };
        Self {
            supply,
            awaited: singles.len() + pair_batches.iter().map(Vec::len).sum::<usize>(),
            singles,
            yardstick: plan.yardstick.map(Yardstick::new),
            lane,
            index,
            plan,
            build_only,
            pair_batches,
            standing,
            qualified,
            has_race_failure,
            bases_reported,
        }
    }

    /// Adds a case that a search has chosen.
    pub fn offer(&mut self, case: CaseId, base: Option<CaseId>) {
        match base {
            Some(base) => self.pair_batches.push_back(vec![base, case]),
            None => drop(self.singles.insert(case)),
        }
        self.awaited += 1 + usize::from(base.is_some());
    }

    pub fn is_waiting_for_offers(&self) -> bool {
        self.awaited == 0
    }

    fn work(&self, round: Round, mode: Mode, cases: impl IntoIterator<Item = CaseId>) -> Work {
        let mode = if self.build_only { Mode::Build } else { mode };
        Work::new(self.lane, self.index, round, mode, cases.into_iter().collect())
    }

    pub fn heats(&self, cases: impl IntoIterator<Item = CaseId>) -> Work {
        // With no rival, a heat would only be run again as the final.
        let is_unrivalled = self.plan.entries().len() == 1 && !self.build_only;
        self.work(if is_unrivalled { Round::Final } else { Round::Heat }, Mode::Heats, cases)
    }

    /// Counts the cases that have never been assigned. A batch of pairs counts as two, which is its usual size.
    pub fn fresh_cases(&self) -> usize {
        self.singles.len() + 2 * self.pair_batches.len()
    }

    /// Takes up to `count` unpaired cases from the front of `among`, or else one batch of pairs.
    pub fn take_fresh(&mut self, among: &mut Range<CaseId>, count: usize) -> Option<Work> {
        let cases = self.singles.extract_if(among.clone(), |_| true).take(count).collect_vec();
        among.start = cases.last().map_or(among.end, |last| last + 1);
        if cases.is_empty() {
            return self.pair_batches.pop_front().map(|batch| self.work(Round::Heat, Mode::Pairs, batch));
        }
        Some(self.heats(cases))
    }

    pub fn bring_yardstick(&mut self, work: &mut Work, device: DeviceId) {
        self.awaited += usize::from(self.yardstick.as_mut().is_some_and(|yardstick| yardstick.join(work, device)));
    }

    pub fn is_round_over(&self) -> bool {
        self.awaited == 0 && self.supply != Supply::Searching
    }

    pub fn contenders(&self) -> Vec<CaseId> {
        // A case that is not checked can win only where none is.
        let has_checked = self.standing.iter().any(|(.., heat)| heat.is_checked);
        let eligible = self.standing.iter().filter(|(.., heat)| heat.is_checked == has_checked).collect_vec();
        let heats = eligible.iter().map(|&&(_, device, heat)| (device, heat)).collect_vec();
        stats::contenders(&heats).into_iter().map(|index| eligible[index].0).collect()
    }

    /// Spreads the racers over the races round-robin, so that the likeliest winners meet only in the final.
    fn races(&mut self, racers: Vec<CaseId>, effects: &mut Vec<Effect>) -> Vec<Work> {
        self.awaited = racers.len();
        let groups = racers.len().div_ceil(MAX_RACERS);
        let round = if groups > 1 { Round::Semifinal } else { Round::Final };
        let waiting =
            |(place, case): (usize, &CaseId)| Effect::Racer(*case, Some((place % groups, RacerState::Waiting)));
        effects.extend(racers.iter().enumerate().map(waiting));
        (0..groups)
            .map(|group| self.work(round, Mode::Race, racers.iter().copied().skip(group).step_by(groups)))
            .collect()
    }
}
