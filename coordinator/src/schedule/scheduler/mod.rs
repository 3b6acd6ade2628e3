//! What each device holds, of any number of sweeps, and what becomes of it when agents report, leave and return.

mod assign;

use std::collections::{BTreeMap, HashMap};

use hipsweep_kernels::model::outcome::CaseResult;
use itertools::Itertools;

use super::work::Work;
use super::{AgentId, Assigned, Capabilities, Parting, Sweep, SweepId};
use crate::record::{CaseId, DeviceId};

/// However often a device pulls, and however many sweeps want it.
const MAX_IN_HAND: usize = 64;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the results are late, repeated or unasked for")]
pub struct Unexpected;

struct Seat {
    agent: AgentId,
    capabilities: Capabilities,
    pulls: usize,
    held: Vec<u64>,
    cases_in_hand: usize,
}

#[derive(Default)]
struct Agent {
    devices: Vec<DeviceId>,

    /// Work on its last try, which starts once the agent holds nothing else.
    reserved: Option<Out>,
    /// That work's assignment, while it runs.
    solo: Option<u64>,
}

struct Out {
    sweep: SweepId,
    device: DeviceId,
    work: Work,
}

pub struct Scheduler {
    sweeps: BTreeMap<SweepId, Sweep>,
    seats: BTreeMap<DeviceId, Seat>,
    agents: BTreeMap<AgentId, Agent>,
    out: HashMap<u64, Out>,
    next_id: u64,
}

impl Scheduler {
    /// Agents may hold assignments of an earlier coordinator, so `first_id` must be past all of those.
    pub fn new(first_id: u64) -> Self {
        let (sweeps, seats, agents, out) = Default::default();
        Self { sweeps, seats, agents, out, next_id: first_id }
    }

    pub fn add(&mut self, id: SweepId, sweep: Sweep) {
        self.sweeps.insert(id, sweep);
    }

    /// Gives the assignments that were out.
    pub fn remove(&mut self, sweep: SweepId) -> Vec<Assigned> {
        self.sweeps.remove(&sweep);
        self.agents.values_mut().for_each(|agent| drop(agent.reserved.take_if(|out| out.sweep == sweep)));
        let ids = self.out.iter().filter(|(_, out)| out.sweep == sweep).map(|(id, _)| *id).sorted().collect_vec();
        ids.into_iter().filter_map(|id| Some(self.take_back(id)?.describe(id))).collect()
    }

    pub fn sweep(&mut self, id: SweepId) -> Option<&mut Sweep> {
        self.sweeps.get_mut(&id)
    }

    pub fn on_joined(&mut self, agent: AgentId, devices: &[DeviceId], capabilities: Capabilities) {
        let seat = || Seat { agent, capabilities, pulls: 0, held: Vec::new(), cases_in_hand: 0 };
        self.seats.extend(devices.iter().map(|device| (*device, seat())));
        self.agents.insert(agent, Agent { devices: devices.into(), ..Agent::default() });
    }

    /// Lets a device run the cases of one of a sweep's lanes.
    pub fn admit(&mut self, sweep: SweepId, device: DeviceId, lane: usize) {
        if let Some((sweep, seat)) = self.sweeps.get_mut(&sweep).zip(self.seats.get(&device)) {
            sweep.admit(device, seat.agent, seat.capabilities, lane);
        }
    }

    pub fn on_pulled(&mut self, device: DeviceId) {
        self.seats.entry(device).and_modify(|seat| seat.pulls += 1);
    }

    /// It finishes what it can of what it holds, and gets no more.
    pub fn on_draining(&mut self, device: DeviceId) {
        self.sweeps.values_mut().for_each(|sweep| sweep.dismiss(device));
    }

    /// What it has not reported goes back to the front of the queue.
    pub fn on_left(&mut self, device: DeviceId, parting: Parting) {
        self.on_draining(device);
        let Some(seat) = self.seats.get(&device) else { return };
        let (agent, ids) = (seat.agent, seat.held.clone());
        let blame = |id: u64| if parting == Parting::During(id) { Parting::Sudden } else { parting };
        let held = ids.iter().rev().filter_map(|id| Some((self.take_back(*id)?, blame(*id)))).collect_vec();
        self.seats.remove(&device);
        let Some(owner) = self.agents.get_mut(&agent) else { return };
        owner.devices.retain(|other| *other != device);
        let reserved = owner.reserved.take_if(|out| out.device == device).map(|out| (out, Parting::Orderly));
        if owner.devices.is_empty() {
            self.agents.remove(&agent);
        }
        for (Out { sweep, work, .. }, parting) in held.into_iter().chain(reserved) {
            self.sweeps.entry(sweep).and_modify(|sweep| sweep.on_lost(work, device, parting));
        }
    }

    /// Takes up an assignment that an agent still holds from before a break, unless its cases have gone to others.
    pub fn adopt(&mut self, held: &Assigned) -> bool {
        let has_room = self.seats.get(&held.device).is_some_and(|seat| seat.held.len() < MAX_IN_HAND);
        let sweep = self.sweeps.get_mut(&held.sweep).filter(|_| has_room && !self.out.contains_key(&held.id));
        let Some(work) = sweep.and_then(|sweep| sweep.adopt(held)) else { return false };
        self.hand_out(held.id, Out { sweep: held.sweep, device: held.device, work });
        true
    }

    pub fn holder(&self, assignment: u64) -> Option<DeviceId> {
        self.out.get(&assignment).map(|out| out.device)
    }

    pub fn held_by(&self, device: DeviceId) -> Vec<Assigned> {
        let ids = self.seats.get(&device).into_iter().flat_map(|seat| &seat.held);
        ids.filter_map(|id| Some(self.out.get(id)?.describe(*id))).collect()
    }

    /// Results that were not awaited change nothing.
    pub fn on_reported(&mut self, id: u64, attempt: u32, results: Vec<(CaseId, CaseResult)>) -> Result<(), Unexpected> {
        let out = self.out.get_mut(&id).filter(|out| out.work.attempt == attempt).ok_or(Unexpected)?;
        let results = out.work.tick_off(results).ok_or(Unexpected)?;
        self.seats.entry(out.device).and_modify(|seat| seat.cases_in_hand -= results.len());
        self.sweeps.entry(out.sweep).and_modify(|sweep| sweep.on_results(&out.work, out.device, results));
        if out.work.cases.is_empty() {
            self.take_back(id);
        }
        Ok(())
    }

    fn hand_out(&mut self, id: u64, out: Out) {
        self.seats.entry(out.device).and_modify(|seat| {
            seat.held.push(id);
            seat.cases_in_hand += out.work.cases.len();
        });
        self.out.insert(id, out);
    }

    fn take_back(&mut self, id: u64) -> Option<Out> {
        let out = self.out.remove(&id)?;
        let seat = self.seats.get_mut(&out.device)?;
        seat.held.retain(|held| *held != id);
        seat.cases_in_hand -= out.work.cases.len();
        self.agents.get_mut(&seat.agent)?.solo.take_if(|solo| *solo == id);
        Some(out)
    }
}

impl Out {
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
