//! Builds a sweep's schedule from what the database holds.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;

use super::Job;
use crate::engine::gate_run::Referee;
use crate::gate::Gate;
use crate::plan::{Lane, Order, Plan};
use crate::record::{DeviceId, PastResult, Status};
use crate::schedule;
use crate::store::{Key, Store};

/// What the loader needs of a job.
pub struct ScheduleRequest {
    pub order: Arc<Order>,
    pub lanes: Vec<Lane>,
    devices: HashMap<String, DeviceId>,
}

pub struct Restored {
    schedule: schedule::Sweep,
    referee: Option<Referee>,
    statuses: Vec<Status>,
}

impl ScheduleRequest {
    pub fn restore(&self, store: &Store, key: &Key) -> Result<Restored> {
        let Order { plan, build_only, .. } = &*self.order;
        let mut schedule = schedule::Sweep::new(plan.contests.clone(), self.lanes.len(), *build_only);
        let mut referee = None;
        if let Some(gate) = store.gate(key)?.filter(|_| !build_only) {
            let gated = Referee::new(plan, &self.lanes, &Gate::new(gate)?, store.baseline_plan(key)?);
            schedule.prefer(&referee.insert(gated).favourites);
        }

        let mut statuses = vec![Status::Pending; plan.entries.len() * self.lanes.len()];
        if !self.devices.is_empty() {
            store.replay(key, &self.devices, |contest| {
                schedule.restore(contest);
                for (case, (_, result)) in contest.iter().filter_map(|past| Some((past.case, past.result?))) {
                    let status = match result {
                        PastResult::Failed { kind, .. } => Status::of_failure(kind),
                        PastResult::Passed { .. } => Status::Pass,
                    };
                    statuses.get_mut(case).into_iter().for_each(|slot| *slot = status);
                }
            })?;
        }
        Ok(Restored { schedule, referee, statuses })
    }
}

impl Job {
    /// `lanes` is given for a job that has not started.
    pub fn schedule_request(&self, lanes: Option<&[Lane]>) -> ScheduleRequest {
        let devices = self.devices.iter().map(|(device, joined)| (joined.id.clone(), *device)).collect();
        ScheduleRequest { order: self.order.clone(), lanes: lanes.unwrap_or(&self.lanes).into(), devices }
    }

    /// Takes its counts and its gate from what was read, and gives the schedule.
    pub fn take_over(&mut self, Restored { schedule, referee, statuses }: Restored) -> schedule::Sweep {
        self.blobs.extend(referee.iter().flat_map(|referee| &referee.baseline).flat_map(Plan::blobs));
        self.counts = statuses.iter().copied().counts().into_iter().collect();
        (self.referee, self.statuses, self.committed) = (referee, statuses, None);
        schedule
    }
}
