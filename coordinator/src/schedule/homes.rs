//! Gives each agent the same slice of every shape's variants, so that a node compiles only its own.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use itertools::Itertools;

use super::{AgentId, CaseId, DeviceId};

pub(super) struct Home {
    /// Among the lane's devices, counted agent by agent.
    seats: Range<usize>,
    all_seats: usize,
    /// No earlier contest has heats left in this slice.
    pub contest: usize,
}

impl Home {
    /// All of them, where there are too few to go round.
    pub fn slice(&self, cases: &Range<CaseId>) -> Range<CaseId> {
        if cases.len() * self.seats.len() < self.all_seats {
            return cases.clone();
        }
        let at = |seat: usize| cases.start + cases.len() * seat / self.all_seats;
        at(self.seats.start)..at(self.seats.end)
    }
}

pub(super) fn share_out(devices: &BTreeMap<DeviceId, AgentId>) -> HashMap<AgentId, Home> {
    let homes = devices.values().sorted().dedup_with_count().scan(0, |taken, (count, agent)| {
        *taken += count;
        Some((*agent, Home { seats: *taken - count..*taken, all_seats: devices.len(), contest: 0 }))
    });
    homes.collect()
}
