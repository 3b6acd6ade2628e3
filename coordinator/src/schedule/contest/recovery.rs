//! Restores a contest from its stored results, and from the assignments that agents still hold.

use std::collections::{HashMap, VecDeque};

use hipsweep_kernels::model::settings::Mode;
use itertools::Itertools;

use super::Contest;
use crate::record::{CaseId, RacerState, RecoveredCase, RecoveredResult, Round};
use crate::schedule::work::Work;
use crate::schedule::{Assigned, Effect};

impl Contest {
    /// Applies the contest's stored state, and returns the work that must run before the fresh cases.
    pub fn restore(&mut self, recovered: &[RecoveredCase], effects: &mut Vec<Effect>) -> Vec<Work> {
        let results: HashMap<_, _> =
            recovered.iter().filter_map(|recovered| Some((recovered.case, recovered.result?))).collect();
        self.singles.retain(|case| !results.contains_key(case));
        self.pair_batches.retain(|batch| !batch.iter().all(|case| results.contains_key(case)));
        if results.values().any(|(_, result)| matches!(result, RecoveredResult::Passed { is_best: true, .. })) {
            (self.singles, self.pair_batches, self.awaited) = Default::default();
            return Vec::new();
        }
        self.restore_standing(recovered);
        self.awaited = self.singles.len() + self.pair_batches.iter().map(Vec::len).sum::<usize>();

        let strikes: HashMap<_, _> = recovered
            .iter()
            .filter(|recovered| recovered.strikes > 0)
            .map(|recovered| (recovered.case, recovered.strikes))
            .collect();
        let mut works =
            if self.is_round_over() { self.restore_races(recovered, effects) } else { self.take_struck(&strikes) };
        // No heat is left for the yardstick to run with, so it runs alone.
        if let Some(yardstick) = self.plan.yardstick.filter(|case| self.is_round_over() && !results.contains_key(case))
        {
            self.awaited = 1;
            works.push(self.heats([yardstick]));
        }
        for work in &mut works {
            work.strikes = work.cases.iter().filter_map(|case| strikes.get(case).copied()).max().unwrap_or(0);
        }
        works
    }

    fn restore_standing(&mut self, recovered: &[RecoveredCase]) {
        let runs_again = self.pair_batches.iter().flat_map(|batch| batch.iter().skip(1)).counts();
        for (case, (device, result)) in
            recovered.iter().filter_map(|recovered| Some((recovered.case, recovered.result?)))
        {
            let heat = if let RecoveredResult::Passed { heat, .. } = result { Some(heat) } else { None };
            if let Some(yardstick) = self.yardstick.as_mut().filter(|yardstick| yardstick.case == case) {
                yardstick.note(device, heat.map(|heat| heat.estimate.median));
            } else if !runs_again.contains_key(&case) {
                self.standing.extend(heat.map(|heat| (case, device, heat)));
                self.bases_reported.insert(case);
            }
        }
    }

    fn restore_races(&mut self, recovered: &[RecoveredCase], effects: &mut Vec<Effect>) -> Vec<Work> {
        let at = |wanted| {
            recovered.iter().filter_map(move |recovered| {
                recovered.racer.filter(|(_, stage)| *stage == wanted).map(|(race, _)| (race, recovered.case))
            })
        };
        let races = at(RacerState::Waiting).into_group_map().into_iter().sorted().collect_vec();
        if races.is_empty() {
            return self.races(self.contenders(), effects);
        }
        self.qualified = at(RacerState::Qualified).map(|(_, case)| case).collect();
        self.has_race_failure = at(RacerState::Fell).next().is_some();
        self.awaited = at(RacerState::Waiting).count();
        let is_final = races.len() == 1 && self.qualified.is_empty() && !self.has_race_failure;
        let round = if is_final { Round::Final } else { Round::Semifinal };
        races.into_iter().map(|(_, racers)| self.work(round, Mode::Race, racers)).collect()
    }

    fn take_struck(&mut self, strikes: &HashMap<CaseId, u32>) -> Vec<Work> {
        let singles = self.singles.extract_if(.., |case| strikes.contains_key(case)).collect_vec();
        let (struck, others): (VecDeque<_>, _) =
            self.pair_batches.drain(..).partition(|batch| batch.iter().all(|case| strikes.contains_key(case)));
        self.pair_batches = others;
        let pair_batches = struck.into_iter().map(|batch| self.work(Round::Heat, Mode::Pairs, batch));
        singles.into_iter().map(|case| self.heats([case])).chain(pair_batches).collect()
    }

    /// Takes the cases of `held` out of the fresh cases and out of `queued`. Heats are adopted case by case, but a
    /// batch of pairs or a race only as a whole.
    pub fn adopt(&mut self, held: &Assigned, queued: &mut VecDeque<Work>) -> Option<Work> {
        let yardstick = self.plan.yardstick.filter(|case| held.cases.contains(case));
        let rivals = |cases: &mut dyn Iterator<Item = &CaseId>| {
            cases.copied().filter(|case| Some(*case) != self.plan.yardstick).sorted().collect_vec()
        };
        let wanted = rivals(&mut held.cases.iter());
        let is_candidate = |work: &Work| work.contest == self.index && work.mode == held.mode;
        let mut work = self.heats([]);
        if held.mode == work.mode {
            work.cases.extend(wanted.iter().filter(|case| self.singles.remove(case)));
            for other in queued.iter_mut().filter(|other| other.contest == work.contest && other.mode == work.mode) {
                let (taken, left): (VecDeque<_>, _) =
                    other.cases.iter().partition(|case| held.cases.contains(case) && !work.cases.contains(case));
                work.strikes = work.strikes.max(if taken.is_empty() { 0 } else { other.strikes });
                work.cases.extend(taken);
                other.cases = left;
            }
            queued.retain(|other| !other.cases.is_empty());
        } else if let Some(found) =
            queued.iter().position(|work| is_candidate(work) && rivals(&mut work.cases.iter()) == wanted)
        {
            work = queued.remove(found)?;
        } else if held.mode == Mode::Pairs {
            let batch = self.pair_batches.remove(self.pair_batches.iter().position(|batch| *batch == wanted)?)?;
            work = self.work(Round::Heat, Mode::Pairs, batch);
        }
        if work.cases.is_empty() {
            return None;
        }
        // The agent runs the yardstick only if the assignment included it, whatever would be decided now.
        let expected = work.cases.len();
        work.cases.retain(|case| Some(*case) != self.plan.yardstick);
        work.cases.extend(yardstick);
        self.awaited = self.awaited + work.cases.len() - expected;
        Some(work)
    }
}
