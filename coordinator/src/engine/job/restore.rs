//! Builds a sweep's schedule, and its search, from what the database holds.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, ensure};
use hipsweep_kernels::model::device::Device;
use itertools::Itertools;

use super::SweepJob;
use super::statuses::CaseStatuses;
use crate::engine::fleet::Fleet;
use crate::engine::gate_run::GateRun;
use crate::gate::Gate;
use crate::plan::{Lane, Lead, Plan, Submission};
use crate::record::{DeviceId, RecoveredResult, SearchStage, Status};
use crate::schedule::{Supply, SweepQueue};
use crate::search::Search;
use crate::store::{Store, SweepKey};

/// What the loader thread needs to rebuild a job's schedule.
pub struct ScheduleRequest {
    pub submission: Arc<Submission>,
    pub lanes: Vec<Lane>,
    devices: HashMap<String, DeviceId>,
    /// A device of each model.
    models: HashMap<String, Device>,
}

pub struct Restored {
    schedule: SweepQueue,
    gate_run: Option<GateRun>,
    statuses: CaseStatuses,
    search: Option<Search>,
}

impl ScheduleRequest {
    pub fn restore(&self, store: &Store, key: &SweepKey) -> Result<Restored> {
        let Submission { plan, build_only, .. } = &*self.submission;
        let gate = store.gate(key)?.filter(|_| !build_only).map(Gate::new).transpose()?;
        let mut search = self.search(store, key, gate.as_ref())?;
        let supply = match search.as_ref().map(|search| search.stage) {
            None => Supply::Listed,
            Some(SearchStage::Open) => Supply::Searching,
            Some(SearchStage::Closed | SearchStage::OutOfTime) => Supply::Searched,
        };
        let (mut schedule, mut gate_run) =
            (SweepQueue::new(plan.contests.clone(), self.lanes.len(), *build_only, supply), None);
        if let Some(gate) = gate {
            let gated = GateRun::new(plan, &self.lanes, &gate, store.baseline_plan(key)?);
            schedule.prefer(&gate_run.insert(gated).affinity);
        }
        let (mut statuses, mut is_sound) =
            (CaseStatuses::pending(plan.entries.listed().len() * self.lanes.len()), true);
        if !self.devices.is_empty() || search.is_some() {
            store.replay(key, &self.devices, |contest| {
                is_sound &= search.as_ref().is_none_or(|search| contest.iter().all(|one| search.knows(one.case)));
                if is_sound && search.as_mut().is_none_or(|search| search.restore(contest)) {
                    schedule.restore(contest);
                }
                statuses.add_pending(search.as_ref().map_or(0, |_| contest.len()));
                for (case, (_, result)) in
                    contest.iter().filter_map(|recovered| Some((recovered.case, recovered.result?)))
                {
                    let status = match result {
                        RecoveredResult::Failed { kind, .. } => Status::of_failure(kind),
                        RecoveredResult::Passed { .. } => Status::Pass,
                    };
                    statuses.set(case, status);
                }
            })?;
        }
        ensure!(is_sound, "the database is damaged: a case has no variant");
        Ok(Restored { schedule, gate_run, statuses, search })
    }

    fn search(&self, store: &Store, key: &SweepKey, gate: Option<&Gate>) -> Result<Option<Search>> {
        let Some(mut stored) = store.search(key.number)? else { return Ok(None) };
        let mut plan = self.submission.plan.clone();
        for (number, bench) in plan.benches.iter_mut().enumerate() {
            store.add_chosen_variants(key.number, number, &mut bench.variants)?;
        }
        if let Some(baseline) = gate.and_then(|gate| gate.baseline.as_ref()) {
            let cases = (0..baseline.cases.count()).map(|index| baseline.cases.get(index));
            stored.terms.leads.splice(..0, cases.process_results(|cases| Lead::all_of(cases))?);
        }
        let lanes = self.lanes.iter().map(|lane| (lane, self.models.get(&lane.model))).collect_vec();
        let mut search = Search::new(plan, stored.terms, stored.stage, &lanes)?;
        for (anchor, device, result) in store.calibrations(key, &self.devices)? {
            search.on_calibration(anchor, device, &result);
        }
        Ok(Some(search))
    }
}

impl SweepJob {
    /// `lanes` is given for a job that has not started.
    pub fn schedule_request(&self, lanes: Option<&[Lane]>, fleet: &Fleet) -> ScheduleRequest {
        let devices = self.devices.iter().map(|(device, joined)| (joined.id.clone(), *device)).collect();
        let models = fleet.members.values().map(|member| (member.joined.device.model(), member.joined.device.clone()));
        let (submission, lanes) = (self.submission.clone(), lanes.unwrap_or(&self.lanes).into());
        ScheduleRequest { submission, lanes, devices, models: models.collect() }
    }

    /// Takes the job's counts, gate run and search from the restored state, and returns the schedule.
    pub fn take_over(&mut self, Restored { schedule, gate_run, statuses, search }: Restored) -> SweepQueue {
        self.blobs.extend(gate_run.iter().flat_map(|gate_run| &gate_run.baseline).flat_map(Plan::blobs));
        (self.gate_run, self.statuses, self.search, self.committed) = (gate_run, statuses, search, None);
        self.offers.clear();
        schedule
    }
}
