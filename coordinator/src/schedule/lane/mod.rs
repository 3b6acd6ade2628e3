//! A sweep's queue for one model, or for one device under `--each-device`.

mod gated;
mod searched;
mod take;

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use hipsweep_kernels::model::outcome::{FailureKind, Outcome};

use super::affinity::DeviceAffinity;
use super::contest::Contest;
use super::tiles::Tiles;
use super::triage::{Conclusion, LaneDevices, Triage, TriageQueue};
use super::work::{MAX_STRIKES, Results, Work};
use super::{AgentId, Assigned, Capabilities, Departure, Effect, Purpose, Supply};
use crate::plan::ContestPlan;
use crate::record::{CaseId, DeviceId, Opinion, RecoveredCase, RecoveredResult, TrialPurpose};
use searched::SearchedLane;

pub(super) struct LaneQueue {
    index: usize,
    first_case: CaseId,
    plans: Arc<[ContestPlan]>,
    build_only: bool,
    /// The contests in progress. Each is opened on first use and dropped once decided, so few are in memory.
    open: HashMap<usize, Contest>,
    supply: Supply,
    searched: SearchedLane,
    /// The contests with cases that have never been assigned. `fresh_cases` counts those cases.
    fresh: BTreeSet<usize>,
    fresh_cases: usize,
    /// Races and requeued work. They run first, since their shape's buffers may still be on a device, and the shape is
    /// then decided sooner.
    urgent: VecDeque<Work>,
    triage_queue: TriageQueue,
    pub affinity: DeviceAffinity,
    reruns_owed: usize,
    devices: LaneDevices,
    tiles: Tiles,
}

impl LaneQueue {
    pub fn new(index: usize, first_case: CaseId, plans: Arc<[ContestPlan]>, build_only: bool, supply: Supply) -> Self {
        let (searched, open, urgent, triage_queue, affinity, reruns_owed, devices, tiles) = Default::default();
        let listed = if supply == Supply::Listed { &*plans } else { &[] };
        let fresh = (0..listed.len()).collect();
        let fresh_cases = listed.iter().map(|plan| plan.entries().len()).sum();
        Self {
            index,
            first_case,
            plans,
            build_only,
            open,
            supply,
            searched,
            fresh,
            fresh_cases,
            urgent,
            triage_queue,
            affinity,
            reruns_owed,
            devices,
            tiles,
        }
    }

    pub fn has_queued(&self) -> bool {
        !self.fresh.is_empty()
            || !self.urgent.is_empty()
            || self.affinity.has_kept()
            || self.triage_queue.has_queued(&self.devices)
    }

    pub fn is_done(&self) -> bool {
        let is_decided = self.open.is_empty() && self.supply != Supply::Searching;
        is_decided && self.reruns_owed == 0 && !self.triage_queue.are_under_way() && !self.has_queued()
    }

    pub fn is_starved(&self) -> bool {
        self.devices.is_empty() && self.has_queued()
    }

    pub fn admit(&mut self, device: DeviceId, agent: AgentId, capabilities: Capabilities) {
        self.devices.insert(device, (agent, capabilities));
    }

    pub fn dismiss(&mut self, device: DeviceId) {
        self.devices.remove(&device);
        self.tiles.on_dismissed(device);
        self.urgent.extend(self.affinity.dismiss(device));
    }

    /// Returns the index of the case's contest, or `None` if that belongs to another lane.
    fn contest_of(&self, case: CaseId) -> Option<usize> {
        let entry = case.checked_sub(self.first_case)?;
        Some(self.plans.partition_point(|plan| plan.entries().end <= entry)).filter(|index| *index < self.plans.len())
    }

    fn is_undecided(&self, contest: usize) -> bool {
        self.open.contains_key(&contest) || self.fresh.contains(&contest)
    }

    /// Applies `change` to a contest, opening it if need be, and updates the lane's counts to match.
    fn with_contest<T>(&mut self, index: usize, change: impl FnOnce(&mut Contest) -> T) -> T {
        let open = || {
            Contest::open(self.index, index, self.plans[index].shifted(self.first_case), self.build_only, self.supply)
        };
        let contest = self.open.entry(index).or_insert_with(open);
        let (before, changed) = (contest.fresh_cases(), change(contest));
        self.fresh_cases = (self.fresh_cases + contest.fresh_cases()).saturating_sub(before);
        if contest.fresh_cases() == 0 {
            self.fresh.remove(&index);
        } else {
            self.fresh.insert(index);
        }
        if contest.is_round_over() {
            self.open.remove(&index);
            self.tiles.on_decided(index);
        }
        changed
    }

    pub fn restore(&mut self, recovered: &[RecoveredCase], effects: &mut Vec<Effect>) {
        let Some(index) = recovered.first().and_then(|first| self.contest_of(first.case)) else { return };
        let (supply, yardstick) = (self.supply, self.plans[index].shifted(self.first_case).yardstick);
        let (works, blank) = self.with_contest(index, |contest| {
            if supply != Supply::Listed {
                searched::offer_stored(contest, recovered, yardstick);
            }
            (contest.restore(recovered, effects), contest.heats([]))
        });
        self.urgent.extend(works);
        for RecoveredCase { case, result, .. } in recovered {
            if let Some((device, RecoveredResult::Failed { kind, never_ran, is_triaged: false })) = *result {
                self.begin_triage(blank.with([*case]), device, kind, never_ran);
            }
        }
    }

    fn begin_triage(&mut self, work: Work, suspect: DeviceId, kind: FailureKind, never_ran: bool) {
        if kind != FailureKind::Skipped {
            self.triage_queue.queue(Work { purpose: Purpose::Triage(Triage::begin(suspect, kind, never_ran)), ..work });
        }
    }

    pub fn adopt(&mut self, held: &Assigned, effects: &mut Vec<Effect>) -> Option<Work> {
        let index = self.contest_of(*held.cases.first()?).filter(|index| self.is_undecided(*index))?;
        let mut queued = std::mem::take(&mut self.urgent);
        let work = self.with_contest(index, |contest| contest.adopt(held, &mut queued));
        self.urgent = queued;
        // The agent did not die after all, so the work's strikes are cleared.
        let work = work.inspect(|work| effects.extend(clear_strikes(work, work.cases.iter().copied())))?;
        Some(Work { attempt: held.attempt, strikes: 0, ..work })
    }

    pub fn on_lost(&mut self, work: Work, device: DeviceId, departure: Departure, effects: &mut Vec<Effect>) {
        let strikes = work.strikes + u32::from(departure == Departure::Sudden);
        let mut work = Work { attempt: work.attempt.saturating_add(1), strikes, ..work };
        match work.purpose {
            Purpose::Triage(_) => return self.triage_queue.on_lost(work),
            Purpose::Rerun => return self.on_rerun_lost(work, device, effects),
            Purpose::Calibration => return,
            Purpose::Heat | Purpose::Race => {}
        }
        if strikes < MAX_STRIKES {
            effects.extend(work.cases.iter().filter(|_| strikes > 0).map(|case| Effect::Strikes(*case, strikes)));
            return self.urgent.push_front(work);
        }
        let company = if work.cases.len() > 1 { "the cases that it is timed with" } else { "nothing else" };
        let reason = format!("{MAX_STRIKES} agents died while they held it, and the last held {company}");
        let cases = std::mem::take(&mut work.cases);
        let results = cases.iter().map(|case| (*case, FailureKind::Crashed.because(&reason).into())).collect();
        self.decide(&work, device, results, effects);
        effects.extend(cases.into_iter().map(|case| Effect::Opinion {
            case,
            opinion: Opinion::Fatal,
            witness: device,
        }));
    }

    pub fn on_results(&mut self, work: &Work, device: DeviceId, results: Results, effects: &mut Vec<Effect>) {
        match work.purpose {
            Purpose::Rerun => self.on_rerun(results, device, effects),
            Purpose::Calibration => {
                effects.extend(results.into_iter().map(|run| Effect::trial(run, device, TrialPurpose::Calibration)))
            }
            Purpose::Triage(triage) => self.on_retry(work, triage, device, results, effects),
            Purpose::Heat | Purpose::Race => self.on_round(work, device, results, effects),
        }
    }

    fn on_retry(&mut self, work: &Work, triage: Triage, device: DeviceId, results: Results, effects: &mut Vec<Effect>) {
        for (case, result) in results {
            match self.triage_queue.on_result(work, triage, case, device, &result.outcome) {
                Conclusion::None => {}
                Conclusion::Opinion(opinion, witness) => effects.push(Effect::Opinion { case, opinion, witness }),
                Conclusion::BadDevice(bad) => effects.push(Effect::BadDevice(bad)),
            }
            let purpose = if triage.step.is_self_test() { TrialPurpose::SelfTest } else { TrialPurpose::Triage };
            effects.push(Effect::trial((case, result), device, purpose));
        }
    }

    fn on_round(&mut self, work: &Work, device: DeviceId, results: Results, effects: &mut Vec<Effect>) {
        let (blank, first_new) = (self.with_contest(work.contest, |contest| contest.heats([])), effects.len());
        self.decide(work, device, results, effects);
        for effect in &effects[first_new..] {
            if let Effect::Result(recorded) = effect
                && let Outcome::Failed(failure) = &recorded.latest.result.outcome
            {
                self.begin_triage(blank.with([recorded.case]), device, failure.kind, failure.never_ran);
            }
        }
    }

    fn decide(&mut self, work: &Work, device: DeviceId, results: Results, effects: &mut Vec<Effect>) {
        if let Some(timed) = results.iter().find_map(|(_, result)| result.measurement()) {
            self.tiles.on_timed(work.contest, timed.samples.values()[0]);
        }
        effects.extend(clear_strikes(work, results.iter().map(|(case, _)| *case)));
        let next = self.with_contest(work.contest, |contest| contest.on_results(work, device, results, effects));
        next.into_iter().rev().for_each(|race| self.urgent.push_front(race));
    }
}

fn clear_strikes(work: &Work, cases: impl Iterator<Item = CaseId>) -> impl Iterator<Item = Effect> {
    cases.filter(|_| work.strikes > 0).map(|case| Effect::Strikes(case, 0))
}
