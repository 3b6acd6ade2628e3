//! Chooses which device gets work next, and from which sweep.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;

use super::{DeviceSlot, InFlight, MAX_QUEUE_DEPTH, Scheduler};
use crate::record::DeviceId;
use crate::schedule::{Assigned, SweepId, SweepQueue};
use crate::search::Demand;

/// How many assignments each sweep may give a device that has not pulled. An agent shares a device's time among sweeps
/// itself. One assignment runs and one follows it, so that another sweep's long case cannot slip in between the two.
const UNASKED_A_SWEEP: usize = 2;

impl Scheduler {
    /// What the devices of each of a sweep's lanes have asked for.
    pub fn demands(&self, sweep: SweepId) -> Vec<Demand> {
        let lanes = self.sweeps.get(&sweep).into_iter().flat_map(SweepQueue::lanes);
        let demands = lanes.map(|lane| {
            let slots = lane.devices().filter_map(|device| self.slots.get(&device));
            let pulls = slots.map(|slot| slot.pulls.min(MAX_QUEUE_DEPTH.saturating_sub(slot.held.len()))).sum();
            Demand { devices: lane.devices().count(), pulls, fresh_cases: lane.fresh_cases() }
        });
        demands.collect()
    }

    /// Assigns as much work as the devices have room for, always to the least loaded device first.
    pub fn assign(&mut self) -> Vec<Assigned> {
        let mut assigned = Vec::new();
        if self.sweeps.values().any(SweepQueue::has_queued) {
            let wants = |slot: &DeviceSlot| slot.pulls > 0 || self.sweeps.len() > 1;
            let wanting = self.slots.iter().filter(|(_, slot)| wants(slot));
            let mut wanting: BinaryHeap<_> = wanting.map(|(id, slot)| Reverse((slot.queued_cases, *id))).collect();
            while let Some(Reverse((load, device))) = wanting.pop() {
                if let Some(fed) = self.feed(device) {
                    wanting.push(Reverse((load + fed.cases.len(), device)));
                    assigned.push(fed);
                }
            }
        }
        let is_clear = |device: &DeviceId| self.slots.get(device).is_none_or(|slot| slot.held.is_empty());
        let cleared = self.agents.iter().filter(|(_, one)| one.reserved.is_some() && one.devices.iter().all(is_clear));
        for id in cleared.map(|(id, _)| *id).collect_vec() {
            let Some(agent) = self.agents.get_mut(&id) else { continue };
            agent.solo = Some(self.next_id);
            assigned.extend(agent.reserved.take().map(|out| self.send(out)));
        }
        assigned
    }

    /// Assigns work from the sweep of which the device holds least. A tie goes to the sweep that has waited longest.
    fn feed(&mut self, device: DeviceId) -> Option<Assigned> {
        let slot = self.slots.get(&device).filter(|slot| slot.held.len() < MAX_QUEUE_DEPTH)?;
        let agent = self.agents.get_mut(&slot.agent).filter(|one| one.reserved.is_none() && one.solo.is_none())?;
        let held = |sweep| slot.held.iter().filter(|id| self.out.get(id).is_some_and(|out| out.sweep == sweep)).count();
        let unasked = if self.sweeps.len() > 1 { UNASKED_A_SWEEP } else { 0 };
        let turns = self.sweeps.iter_mut().map(|(id, sweep)| (held(*id), *id, sweep));
        let turns = turns.filter(|(held, ..)| slot.pulls > 0 || *held < unasked);
        let out =
            turns.sorted_by_key(|(held, _, sweep)| (*held, sweep.last_served)).find_map(|(held, id, sweep)| {
                let work = sweep.take(device, held == 0)?;
                sweep.last_served = self.next_id;
                Some(InFlight { sweep: id, device, work })
            })?;
        if out.work.is_on_last_try() {
            agent.reserved = Some(out);
            return None;
        }
        Some(self.send(out))
    }

    fn send(&mut self, out: InFlight) -> Assigned {
        let assigned = out.describe(self.next_id);
        self.next_id += 1;
        self.slots.entry(out.device).and_modify(|slot| slot.pulls = slot.pulls.saturating_sub(1));
        self.hand_out(assigned.id, out);
        assigned
    }
}
