//! Tracks each device's assignments across all sweeps, as agents report, leave and reconnect.

mod assign;

use std::collections::{BTreeMap, HashMap};

use hipsweep_kernels::model::outcome::CaseResult;
use itertools::Itertools;

use super::work::Work;
use super::{AgentId, Assigned, Capabilities, Departure, SweepId, SweepQueue};
use crate::plan::Dialect;
use crate::record::{CaseId, DeviceId, Round};

/// The most assignments that a device holds, however often it pulls and however many sweeps want it.
const MAX_QUEUE_DEPTH: usize = 64;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the results are late, repeated or unasked for")]
pub struct UnexpectedReport;

struct DeviceSlot {
    agent: AgentId,
    capabilities: Capabilities,
    pulls: usize,
    held: Vec<u64>,
    queued_cases: usize,
}

#[derive(Default)]
struct AgentSlots {
    devices: Vec<DeviceId>,

    /// Work on its last try, which starts once the agent holds nothing else.
    reserved: Option<InFlight>,
    /// The id of the last-try assignment, while it runs.
    solo: Option<u64>,
}

struct InFlight {
    sweep: SweepId,
    device: DeviceId,
    work: Work,
}

pub struct Scheduler {
    sweeps: BTreeMap<SweepId, SweepQueue>,
    slots: BTreeMap<DeviceId, DeviceSlot>,
    agents: BTreeMap<AgentId, AgentSlots>,
    out: HashMap<u64, InFlight>,
    next_id: u64,
}

impl Scheduler {
    /// Agents may hold assignments from an earlier coordinator, so `first_id` must be above all of their ids.
    pub fn new(first_id: u64) -> Self {
        let (sweeps, slots, agents, out) = Default::default();
        Self { sweeps, slots, agents, out, next_id: first_id }
    }

    pub fn add(&mut self, id: SweepId, sweep: SweepQueue) {
        self.sweeps.insert(id, sweep);
    }

    /// Removes a sweep, and returns its assignments that were in flight.
    pub fn remove(&mut self, sweep: SweepId) -> Vec<Assigned> {
        self.sweeps.remove(&sweep);
        self.agents.values_mut().for_each(|agent| drop(agent.reserved.take_if(|out| out.sweep == sweep)));
        let ids = self.out.iter().filter(|(_, out)| out.sweep == sweep).map(|(id, _)| *id).sorted().collect_vec();
        ids.into_iter().filter_map(|id| Some(self.take_back(id)?.describe(id))).collect()
    }

    pub fn sweep(&mut self, id: SweepId) -> Option<&mut SweepQueue> {
        self.sweeps.get_mut(&id)
    }

    pub fn on_joined(&mut self, agent: AgentId, devices: &[DeviceId], capabilities: Capabilities) {
        let slot = || DeviceSlot { agent, capabilities, pulls: 0, held: Vec::new(), queued_cases: 0 };
        self.slots.extend(devices.iter().map(|device| (*device, slot())));
        self.agents.insert(agent, AgentSlots { devices: devices.into(), ..AgentSlots::default() });
    }

    pub fn understands(&self, device: DeviceId, dialect: Dialect) -> bool {
        self.slots.get(&device).map(|slot| slot.capabilities).unwrap_or_default().dialect >= dialect
    }

    /// Lets a device run the cases of one of a sweep's lanes.
    pub fn admit(&mut self, sweep: SweepId, device: DeviceId, lane: usize) {
        if let Some((sweep, slot)) = self.sweeps.get_mut(&sweep).zip(self.slots.get(&device)) {
            sweep.admit(device, slot.agent, slot.capabilities, lane);
        }
    }

    pub fn on_pulled(&mut self, device: DeviceId) {
        self.slots.entry(device).and_modify(|slot| slot.pulls += 1);
    }

    /// Gives the device no more work. It may still finish the assignments that it holds.
    pub fn on_draining(&mut self, device: DeviceId) {
        self.sweeps.values_mut().for_each(|sweep| sweep.dismiss(device));
    }

    /// Removes the device, and puts its unreported work back at the front of the queue.
    pub fn on_left(&mut self, device: DeviceId, departure: Departure) {
        self.on_draining(device);
        let Some(slot) = self.slots.get(&device) else { return };
        let (agent, ids) = (slot.agent, slot.held.clone());
        let blame = |id: u64| if departure == Departure::During(id) { Departure::Sudden } else { departure };
        let held = ids.iter().rev().filter_map(|id| Some((self.take_back(*id)?, blame(*id)))).collect_vec();
        self.slots.remove(&device);
        let Some(owner) = self.agents.get_mut(&agent) else { return };
        owner.devices.retain(|other| *other != device);
        let reserved = owner.reserved.take_if(|out| out.device == device).map(|out| (out, Departure::Orderly));
        if owner.devices.is_empty() {
            self.agents.remove(&agent);
        }
        for (InFlight { sweep, work, .. }, departure) in held.into_iter().chain(reserved) {
            self.sweeps.entry(sweep).and_modify(|sweep| sweep.on_lost(work, device, departure));
        }
    }

    /// Adopts an assignment that an agent still holds after reconnecting, unless its cases have been reassigned.
    pub fn adopt(&mut self, held: &Assigned) -> bool {
        let has_room = self.slots.get(&held.device).is_some_and(|slot| slot.held.len() < MAX_QUEUE_DEPTH);
        let sweep = self.sweeps.get_mut(&held.sweep).filter(|_| has_room && !self.out.contains_key(&held.id));
        let Some(work) = sweep.and_then(|sweep| sweep.adopt(held)) else { return false };
        self.hand_out(held.id, InFlight { sweep: held.sweep, device: held.device, work });
        true
    }

    pub fn is_a_final(&self, assignment: u64) -> bool {
        self.out.get(&assignment).is_some_and(|out| out.work.round == Round::Final)
    }

    pub fn holder(&self, assignment: u64) -> Option<DeviceId> {
        self.out.get(&assignment).map(|out| out.device)
    }

    pub fn held_by(&self, device: DeviceId) -> Vec<Assigned> {
        let ids = self.slots.get(&device).into_iter().flat_map(|slot| &slot.held);
        ids.filter_map(|id| Some(self.out.get(id)?.describe(*id))).collect()
    }

    /// Applies an assignment's results. Results that were not awaited are an error, and change nothing.
    pub fn on_reported(
        &mut self,
        id: u64,
        attempt: u32,
        results: Vec<(CaseId, CaseResult)>,
    ) -> Result<(), UnexpectedReport> {
        let out = self.out.get_mut(&id).filter(|out| out.work.attempt == attempt).ok_or(UnexpectedReport)?;
        let results = out.work.mark_done(results).ok_or(UnexpectedReport)?;
        self.slots.entry(out.device).and_modify(|slot| slot.queued_cases -= results.len());
        self.sweeps.entry(out.sweep).and_modify(|sweep| sweep.on_results(&out.work, out.device, results));
        if out.work.cases.is_empty() {
            self.take_back(id);
        }
        Ok(())
    }

    fn hand_out(&mut self, id: u64, out: InFlight) {
        self.slots.entry(out.device).and_modify(|slot| {
            slot.held.push(id);
            slot.queued_cases += out.work.cases.len();
        });
        self.out.insert(id, out);
    }

    fn take_back(&mut self, id: u64) -> Option<InFlight> {
        let out = self.out.remove(&id)?;
        let slot = self.slots.get_mut(&out.device)?;
        slot.held.retain(|held| *held != id);
        slot.queued_cases -= out.work.cases.len();
        self.agents.get_mut(&slot.agent)?.solo.take_if(|solo| *solo == id);
        Some(out)
    }
}

impl InFlight {
    fn describe(&self, id: u64) -> Assigned {
        let Self { sweep, device, work } = self;
        let cases = work.cases.iter().copied().collect();
        Assigned {
            id,
            attempt: work.attempt,
            sweep: *sweep,
            device: *device,
            mode: work.mode,
            purpose: work.purpose,
            cases,
        }
    }
}
