//! One shape's way from heats to a winner.

use std::collections::{HashSet, VecDeque};

use hipsweep_kernels::outcome::{CaseResult, Outcome};
use hipsweep_kernels::samples::{Estimate, Samples};
use hipsweep_kernels::settings::Mode;
use itertools::Itertools;

use super::yardstick::Yardstick;
use super::{CaseId, DeviceId, Field, Recorded};
use crate::record::{Round, Verdict};
use crate::stats;

/// More contenders than this race in groups first, which many devices can do at once.
const MAX_RACERS: usize = 16;

type Results = Vec<(CaseId, CaseResult)>;

pub(super) struct Work {
    pub contest: usize,
    pub round: Round,
    pub mode: Mode,
    pub attempt: u32,
    /// Those not yet reported.
    pub cases: VecDeque<CaseId>,
}

impl Work {
    pub fn is_divisible(&self) -> bool {
        matches!(self.mode, Mode::Heats | Mode::Build)
    }

    /// The results in the work's own order. Nothing, and no change, unless all were awaited and none is missing.
    pub fn tick_off(&mut self, mut results: Results) -> Option<Results> {
        let position = |case: &CaseId| self.cases.iter().position(|awaited| awaited == case);
        let fits = |result: &CaseResult| match result.outcome {
            Outcome::Pass(_) => self.mode != Mode::Build,
            Outcome::Built => self.mode == Mode::Build,
            Outcome::Failed(_) => true,
        };
        let are_awaited = results.iter().all(|(case, result)| position(case).is_some() && fits(result));
        let are_enough = if self.is_divisible() { !results.is_empty() } else { results.len() == self.cases.len() };
        if !are_awaited || !are_enough || !results.iter().map(|(case, _)| case).all_unique() {
            return None;
        }
        results.sort_by_key(|(case, _)| position(case));
        self.cases.retain(|awaited| results.iter().all(|(case, _)| case != awaited));
        Some(results)
    }
}

pub(super) struct Contest {
    index: usize,
    pub model: usize,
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
    pub fn open(index: usize, field: Field, build_only: bool) -> (Self, Vec<Work>) {
        // A base with more equals than can be interleaved runs again beside each lot of them.
        let lots = field.pairs.iter().flat_map(|pair| {
            let equals = (pair.start + 1..pair.end).collect_vec();
            equals.chunks(MAX_RACERS - 1).map(|lot| (Mode::Pairs, [&[pair.start], lot].concat())).collect_vec()
        });
        let singles = Some((Mode::Heats, field.singles.collect_vec())).filter(|(_, cases)| !cases.is_empty());
        let runs = singles.into_iter().chain(lots).collect_vec();
        let contest = Self {
            index,
            model: field.model,
            awaited: runs.iter().map(|(_, cases)| cases.len()).sum(),
            standing: Vec::new(),
            qualified: Vec::new(),
            is_upset: false,
            bases_heard: HashSet::new(),
            yardstick: field.yardstick.map(Yardstick::new),
        };
        // With no rival, a heat would only be run again as the final.
        let round =
            if contest.awaited == 1 && !build_only && field.yardstick.is_none() { Round::Final } else { Round::Heat };
        let works = runs
            .into_iter()
            .map(|(mode, cases)| contest.work(round, if build_only { Mode::Build } else { mode }, cases));
        let works = works.collect();
        (contest, works)
    }

    fn work(&self, round: Round, mode: Mode, cases: impl IntoIterator<Item = CaseId>) -> Work {
        Work { contest: self.index, round, mode, attempt: 1, cases: cases.into_iter().collect() }
    }

    pub fn bring_yardstick(&mut self, work: &mut Work, device: DeviceId) {
        self.awaited += usize::from(self.yardstick.as_mut().is_some_and(|yardstick| yardstick.join(work, device)));
    }

    pub fn is_decided(&self) -> bool {
        self.awaited == 0
    }

    /// Gives what is to be stored, and the work that follows.
    pub fn on_results(&mut self, work: &Work, device: DeviceId, mut results: Results) -> (Vec<Recorded>, Vec<Work>) {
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
            Round::Semifinal => self.qualified.extend(winner),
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
            next = self.races(if starts_over { self.contenders() } else { qualified });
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
        (records.chain(yardstick).collect(), next)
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
    fn races(&mut self, racers: Vec<CaseId>) -> Vec<Work> {
        self.awaited = racers.len();
        let groups = racers.len().div_ceil(MAX_RACERS);
        let round = if groups > 1 { Round::Semifinal } else { Round::Final };
        (0..groups)
            .map(|group| self.work(round, Mode::Race, racers.iter().copied().skip(group).step_by(groups)))
            .collect()
    }
}
