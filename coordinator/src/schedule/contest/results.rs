//! Applies results to a contest: which cases remain, which advance, and what is recorded.

use hipsweep_kernels::model::outcome::{CaseResult, Outcome};
use hipsweep_kernels::model::samples::Samples;
use hipsweep_kernels::model::settings::Mode;
use itertools::Itertools;

use super::Contest;
use crate::record::{CaseId, DeviceId, RacerState, Round, StoredResult};
use crate::schedule::work::{Results, Work};
use crate::schedule::{Effect, Recorded};
use crate::stats::{self, Heat};

impl Contest {
    /// Records the results of `work`, and returns the next round's work if they complete a round.
    pub fn on_results(
        &mut self,
        work: &Work,
        device: DeviceId,
        mut results: Results,
        effects: &mut Vec<Effect>,
    ) -> Vec<Work> {
        self.awaited -= results.len();
        let mut superseded = Results::new();
        let yardstick = self.take_yardstick(device, &mut results, &mut superseded);
        let base = if work.mode == Mode::Pairs { self.take_base(&mut results, &mut superseded) } else { None };
        if work.mode == Mode::Race {
            self.knock_out_failures(&mut results);
            self.correct_heats(device, &results);
        }
        let mut best = None;
        match work.round {
            Round::Heat => self.standing.extend(passes(&results).map(|(case, heat)| (case, device, heat))),
            Round::Semifinal => self.qualify(&results, effects),
            Round::Final => best = self.pick_winner(&mut results, &mut superseded),
        }
        let next = if self.is_round_over() { self.next_round(work, effects) } else { Vec::new() };

        let records = results.into_iter().map(|(case, result)| {
            let share = self.yardstick.as_ref().and_then(|yardstick| yardstick.share(work.round, device, &result));
            let paired = base.as_ref().filter(|(base, _)| *base != case).zip(result.measurement());
            let speedup = paired.and_then(|((_, base), new)| stats::speedup(base, new.independent_samples()));
            (case, StoredResult { best: best == Some(case), speedup, share, ..StoredResult::of(result, work.round) })
        });
        let records = records.chain(yardstick.map(|(case, result)| (case, StoredResult::of(result, work.round))));
        effects.extend(records.map(|(case, latest)| Effect::Result(Box::new(Recorded { case, device, latest }))));
        effects.extend(superseded.into_iter().map(|run| Effect::trial(run, device, work.round.into())));
        next
    }

    /// Removes the yardstick's run from `results`, since it does not compete. Returns the run if it is to be stored as
    /// the yardstick's result.
    fn take_yardstick(
        &mut self,
        device: DeviceId,
        results: &mut Results,
        superseded: &mut Results,
    ) -> Option<(CaseId, CaseResult)> {
        let yardstick = self.yardstick.as_mut()?;
        let run = results.extract_if(.., |(case, _)| *case == yardstick.case).next()?;
        if yardstick.on_result(device, &run.1) {
            return Some(run);
        }
        superseded.push(run);
        None
    }

    /// Returns the samples of the base, whose result comes first. If the base has run before, its new result is
    /// recorded only if it is a failure.
    fn take_base(&mut self, results: &mut Results, superseded: &mut Results) -> Option<(CaseId, Samples)> {
        let (base, result) = results.first()?;
        let (base, samples) = (*base, result.measurement().map(|timed| timed.independent_samples().clone()));
        if samples.is_none() {
            self.standing.retain(|(case, ..)| *case != base);
        }
        if !self.bases_reported.insert(base) && samples.is_some() {
            superseded.push(results.remove(0));
        }
        Some((base, samples?))
    }

    fn knock_out_failures(&mut self, results: &mut Results) {
        for (racer, result) in results.iter_mut().filter(|(_, result)| result.measurement().is_none()) {
            self.standing.retain(|(case, ..)| case != racer);
            self.has_race_failure = true;
            if let Outcome::Failed(failure) = &mut result.outcome {
                *failure = failure.clone().within("it passed its heat, but not its race");
            }
        }
    }

    /// A racer that had to be timed on new data may have skipped work in its heat, and so kept honest cases out.
    fn correct_heats(&mut self, device: DeviceId, results: &Results) {
        for (racer, honest) in passes(results).filter(|(_, heat)| heat.is_on_new_data) {
            if let Some(standing) =
                self.standing.iter_mut().find(|(case, _, heat)| *case == racer && !heat.is_on_new_data)
            {
                (*standing, self.has_race_failure) = ((racer, device, honest), true);
            }
        }
    }

    fn qualify(&mut self, results: &Results, effects: &mut Vec<Effect>) {
        let winner = fastest(results);
        self.qualified.extend(winner);
        effects.extend(results.iter().map(|(case, result)| {
            let stage = match result.measurement() {
                Some(_) => (winner == Some(*case)).then_some(RacerState::Qualified),
                None => Some(RacerState::Fell),
            };
            Effect::Racer(*case, stage.map(|stage| (0, stage)))
        }));
    }

    /// Returns the final's winner. If the final must be run again, returns `None` and records only its failures.
    fn pick_winner(&mut self, results: &mut Results, superseded: &mut Results) -> Option<CaseId> {
        let passed = passes(results).map(|(case, _)| case).collect_vec();
        // A case that was left out or eliminated may have lost only to a case that has now failed.
        if self.has_race_failure && !self.contenders().iter().all(|case| passed.contains(case)) {
            superseded.extend(results.extract_if(.., |(case, _)| passed.contains(case)));
            return None;
        }
        self.standing = Vec::new();
        fastest(results)
    }

    /// Returns the next round's races. `last` is the work that completed the current round.
    fn next_round(&mut self, last: &Work, effects: &mut Vec<Effect>) -> Vec<Work> {
        let qualified = std::mem::take(&mut self.qualified);
        let starts_over = std::mem::take(&mut self.has_race_failure) || last.round != Round::Semifinal;
        effects.extend((last.mode == Mode::Race).then(|| Effect::RoundOver(self.plan.entries())));
        self.races(if starts_over { self.contenders() } else { qualified }, effects)
    }
}

fn passes(results: &Results) -> impl Iterator<Item = (CaseId, Heat)> {
    results.iter().filter_map(|(case, result)| Some((*case, Heat::of(result.measurement()?))))
}

fn fastest(results: &Results) -> Option<CaseId> {
    passes(results)
        .min_by(|(_, a), (_, b)| b.is_checked.cmp(&a.is_checked).then(a.estimate.median.total_cmp(&b.estimate.median)))
        .map(|(case, _)| case)
}
