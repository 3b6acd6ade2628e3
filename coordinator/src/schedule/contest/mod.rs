//! One shape's way from heats to a winner.

mod recovery;

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::ops::Range;

use hipsweep_kernels::outcome::{CaseResult, Outcome};
use hipsweep_kernels::samples::{Estimate, Samples};
use hipsweep_kernels::settings::Mode;
use itertools::Itertools;

use super::work::{Results, Work};
use super::yardstick::Yardstick;
use super::{CaseId, DeviceId, Effect, Recorded, Stage};
use crate::plan::Contest as Field;
use crate::record::{Round, Verdict};
use crate::stats;

/// More contenders than this race in groups first, which many devices can do at once.
const MAX_RACERS: usize = 16;

pub(super) struct Contest {
    lane: usize,
    index: usize,
    field: Field,
    build_only: bool,
    /// The singles and the lots of pairs that have never been handed out.
    singles: BTreeSet<CaseId>,
    lots: VecDeque<Vec<CaseId>>,
    /// Cases of the current round that are not yet reported.
    awaited: usize,
    /// The heats of the cases that have passed everything so far.
    standing: Vec<(CaseId, DeviceId, Estimate)>,
    /// Those who go on from the current semifinals, and whether anyone failed in them.
    qualified: Vec<CaseId>,
    is_upset: bool,
    bases_heard: HashSet<CaseId>,
    yardstick: Option<Yardstick>,
}

impl Contest {
    pub fn open(lane: usize, index: usize, field: Field, build_only: bool) -> Self {
        // A base with more equals than can be interleaved runs again beside each lot of them.
        let lots = field.pairs.iter().flat_map(|pair| {
            let equals = (pair.start + 1..pair.end).collect_vec();
            equals.chunks(MAX_RACERS - 1).map(|lot| [&[pair.start], lot].concat()).collect_vec()
        });
        let lots: VecDeque<_> = lots.collect();
        let (standing, qualified, is_upset, bases_heard) = Default::default();
        Self {
            awaited: field.singles.len() + lots.iter().map(Vec::len).sum::<usize>(),
            singles: field.singles.clone().collect(),
            yardstick: field.yardstick.map(Yardstick::new),
            lane,
            index,
            field,
            build_only,
            lots,
            standing,
            qualified,
            is_upset,
            bases_heard,
        }
    }

    fn work(&self, round: Round, mode: Mode, cases: impl IntoIterator<Item = CaseId>) -> Work {
        let mode = if self.build_only { Mode::Build } else { mode };
        Work::new(self.lane, self.index, round, mode, cases.into_iter().collect())
    }

    pub fn heats(&self, cases: impl IntoIterator<Item = CaseId>) -> Work {
        // With no rival, a heat would only be run again as the final.
        let is_unrivalled = self.field.entries().len() == 1 && !self.build_only;
        self.work(if is_unrivalled { Round::Final } else { Round::Heat }, Mode::Heats, cases)
    }

    /// A lot counts as two, which it usually is.
    pub fn fresh_cases(&self) -> usize {
        self.singles.len() + 2 * self.lots.len()
    }

    /// Up to `count` singles off the front of `among`, or else a lot.
    pub fn take_fresh(&mut self, among: &mut Range<CaseId>, count: usize) -> Option<Work> {
        let cases = self.singles.extract_if(among.clone(), |_| true).take(count).collect_vec();
        among.start = cases.last().map_or(among.end, |last| last + 1);
        if cases.is_empty() {
            return self.lots.pop_front().map(|lot| self.work(Round::Heat, Mode::Pairs, lot));
        }
        Some(self.heats(cases))
    }

    pub fn bring_yardstick(&mut self, work: &mut Work, device: DeviceId) {
        self.awaited += usize::from(self.yardstick.as_mut().is_some_and(|yardstick| yardstick.join(work, device)));
    }

    pub fn is_decided(&self) -> bool {
        self.awaited == 0
    }

    /// Gives the work that follows.
    pub fn on_results(
        &mut self,
        work: &Work,
        device: DeviceId,
        mut results: Results,
        effects: &mut Vec<Effect>,
    ) -> Vec<Work> {
        self.awaited -= results.len();
        let yardstick = self.yardstick.as_mut().and_then(|yardstick| {
            let (case, result) = results.extract_if(.., |(case, _)| *case == yardstick.case).next()?;
            yardstick.on_result(device, &result).then_some((case, result))
        });
        let base = if work.mode == Mode::Pairs { self.take_base(&mut results) } else { None };
        let estimate = |result: &CaseResult| result.measurement().map(|measurement| measurement.samples.estimate());
        let passed = results.iter().filter_map(|(case, result)| Some((*case, device, estimate(result)?))).collect_vec();
        let mut winner = passed.iter().min_by(|a, b| a.2.median.total_cmp(&b.2.median)).map(|(case, ..)| *case);
        let has_passed = |case: &CaseId| passed.iter().any(|(passed, ..)| passed == case);
        let mut next = Vec::new();

        if work.mode == Mode::Race {
            let failed = results.iter().map(|(case, _)| *case).filter(|case| !has_passed(case)).collect_vec();
            self.standing.retain(|(case, ..)| !failed.contains(case));
            self.is_upset |= !failed.is_empty();
            for (_, result) in &mut results {
                if let Outcome::Failed(failure) = &mut result.outcome {
                    *failure = failure.clone().within("it passed its heat, but not its race");
                }
            }
        }
        match work.round {
            Round::Heat => self.standing.extend(&passed),
            Round::Semifinal => {
                self.qualified.extend(winner);
                effects.extend(results.iter().map(|(case, _)| {
                    let stage = if has_passed(case) {
                        (winner == Some(*case)).then_some(Stage::Qualified)
                    } else {
                        Some(Stage::Fell)
                    };
                    Effect::Racer(*case, stage.map(|stage| (0, stage)))
                }));
            }
            // Those who were left out, or knocked out, may have lost only to a case that has now failed.
            Round::Final if self.is_upset && !self.contenders().iter().all(has_passed) => {
                results.retain(|(case, _)| !has_passed(case));
                winner = None;
            }
            Round::Final => self.standing = Vec::new(),
        }
        if self.awaited == 0 {
            let qualified = std::mem::take(&mut self.qualified);
            let starts_over = std::mem::take(&mut self.is_upset) || work.round != Round::Semifinal;
            effects.extend((work.mode == Mode::Race).then(|| Effect::RoundOver(self.field.entries())));
            next = self.races(if starts_over { self.contenders() } else { qualified }, effects);
        }

        let yardstick =
            yardstick.map(|(case, result)| Recorded { case, device, verdict: Verdict::of(result, work.round) });
        let records = results.into_iter().map(|(case, result)| {
            let share = self.yardstick.as_ref().and_then(|yardstick| yardstick.share(work.round, device, &result));
            let paired = base.as_ref().filter(|(base, _)| *base != case).zip(result.measurement());
            let speedup = paired.and_then(|((_, base), new)| stats::speedup(base, &new.samples));
            let best = work.round == Round::Final && winner == Some(case);
            Recorded { case, device, verdict: Verdict { best, speedup, share, ..Verdict::of(result, work.round) } }
        });
        effects.extend(records.chain(yardstick).map(|recorded| Effect::Result(Box::new(recorded))));
        next
    }

    /// The base's samples, from the first result. If it has run before, that result counts only if it is a failure.
    fn take_base(&mut self, results: &mut Results) -> Option<(CaseId, Samples)> {
        let (base, result) = results.first()?;
        let (base, samples) = (*base, result.measurement().map(|timed| timed.samples.clone()));
        if samples.is_none() {
            self.standing.retain(|(case, ..)| *case != base);
        }
        if !self.bases_heard.insert(base) && samples.is_some() {
            results.remove(0);
        }
        Some((base, samples?))
    }

    fn contenders(&self) -> Vec<CaseId> {
        let heats = self.standing.iter().map(|&(_, device, estimate)| (device, estimate)).collect_vec();
        stats::contenders(&heats).into_iter().map(|index| self.standing[index].0).collect()
    }

    /// Dealt like cards, so that the likeliest winners meet only in the final.
    fn races(&mut self, racers: Vec<CaseId>, effects: &mut Vec<Effect>) -> Vec<Work> {
        self.awaited = racers.len();
        let groups = racers.len().div_ceil(MAX_RACERS);
        let round = if groups > 1 { Round::Semifinal } else { Round::Final };
        let waiting = |(place, case): (usize, &CaseId)| Effect::Racer(*case, Some((place % groups, Stage::Waiting)));
        effects.extend(racers.iter().enumerate().map(waiting));
        (0..groups)
            .map(|group| self.work(round, Mode::Race, racers.iter().copied().skip(group).step_by(groups)))
            .collect()
    }
}
