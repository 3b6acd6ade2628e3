//! Builds a sweep's schedule from what the database holds.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;

use super::SweepJob;
use crate::engine::gate_run::GateRun;
use crate::gate::Gate;
use crate::plan::{Lane, Plan, Submission};
use crate::record::{DeviceId, RecoveredResult, Status};
use crate::schedule;
use crate::store::{Store, SweepKey};

/// What the loader thread needs to rebuild a job's schedule.
pub struct ScheduleRequest {
    pub submission: Arc<Submission>,
    pub lanes: Vec<Lane>,
    devices: HashMap<String, DeviceId>,
}

pub struct Restored {
    schedule: schedule::SweepQueue,
    gate_run: Option<GateRun>,
    statuses: Vec<Status>,
}

impl ScheduleRequest {
    pub fn restore(&self, store: &Store, key: &SweepKey) -> Result<Restored> {
        let Submission { plan, build_only, .. } = &*self.submission;
        let mut schedule = schedule::SweepQueue::new(plan.contests.clone(), self.lanes.len(), *build_only);
        let mut gate_run = None;
        if let Some(gate) = store.gate(key)?.filter(|_| !build_only) {
            let gated = GateRun::new(plan, &self.lanes, &Gate::new(gate)?, store.baseline_plan(key)?);
            schedule.prefer(&gate_run.insert(gated).affinity);
        }

        let mut statuses = vec![Status::Pending; plan.entries.len() * self.lanes.len()];
        if !self.devices.is_empty() {
            store.replay(key, &self.devices, |contest| {
                schedule.restore(contest);
                for (case, (_, result)) in
                    contest.iter().filter_map(|recovered| Some((recovered.case, recovered.result?)))
                {
                    let status = match result {
                        RecoveredResult::Failed { kind, .. } => Status::of_failure(kind),
                        RecoveredResult::Passed { .. } => Status::Pass,
                    };
                    statuses.get_mut(case).into_iter().for_each(|slot| *slot = status);
                }
            })?;
        }
        Ok(Restored { schedule, gate_run, statuses })
    }
}

impl SweepJob {
    /// `lanes` is given for a job that has not started.
    pub fn schedule_request(&self, lanes: Option<&[Lane]>) -> ScheduleRequest {
        let devices = self.devices.iter().map(|(device, joined)| (joined.id.clone(), *device)).collect();
        ScheduleRequest { submission: self.submission.clone(), lanes: lanes.unwrap_or(&self.lanes).into(), devices }
    }

    /// Takes the job's counts and gate run from the restored state, and returns the schedule.
    pub fn take_over(&mut self, Restored { schedule, gate_run, statuses }: Restored) -> schedule::SweepQueue {
        self.blobs.extend(gate_run.iter().flat_map(|gate_run| &gate_run.baseline).flat_map(Plan::blobs));
        self.counts = statuses.iter().copied().counts().into_iter().collect();
        (self.gate_run, self.statuses, self.committed) = (gate_run, statuses, None);
        schedule
    }
}
