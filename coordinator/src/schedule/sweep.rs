//! One sweep's lanes, and the lane that each device runs in.

use std::collections::HashMap;
use std::sync::Arc;

use super::lane::LaneQueue;
use super::work::{Results, Work};
use super::{AgentId, Assigned, BaselineDevice, Capabilities, Departure, Effect, Supply};
use crate::plan::ContestPlan;
use crate::record::{CaseId, DeviceId, RecoveredCase};
use crate::search::{Field, Offer};

pub struct SweepQueue {
    lanes: Vec<LaneQueue>,
    cases_a_lane: usize,
    lane_of: HashMap<DeviceId, usize>,
    /// The id of this sweep's latest assignment.
    pub(super) last_served: u64,
    effects: Vec<Effect>,
}

impl SweepQueue {
    /// Every lane runs every contest.
    pub fn new(plans: Arc<[ContestPlan]>, lanes: usize, build_only: bool, supply: Supply) -> Self {
        let cases_a_lane = plans.last().map_or(1, |last| last.entries().end);
        let lanes =
            (0..lanes).map(|index| LaneQueue::new(index, index * cases_a_lane, plans.clone(), build_only, supply));
        Self { lanes: lanes.collect(), cases_a_lane, lane_of: HashMap::new(), last_served: 0, effects: Vec::new() }
    }

    /// Restores one contest from its stored cases.
    pub fn restore(&mut self, recovered: &[RecoveredCase]) {
        if let Some(lane) = recovered.first().and_then(|first| self.lanes.get_mut(first.case / self.cases_a_lane)) {
            lane.restore(recovered, &mut self.effects);
        }
    }

    pub fn offer(&mut self, offer: &Offer) {
        self.lanes[offer.lane].offer(offer);
    }

    pub fn field(&self, lane: usize) -> Field {
        self.lanes[lane].field()
    }

    pub(super) fn lanes(&self) -> &[LaneQueue] {
        &self.lanes
    }

    /// Sets the device affinity, which holds each case's device in the baseline.
    pub fn prefer(&mut self, affinity: &Arc<[Option<BaselineDevice>]>) {
        self.lanes.iter_mut().for_each(|lane| lane.affinity.by_case = affinity.clone());
    }

    /// Records which of the baseline's devices an admitted device is.
    pub fn recognise(&mut self, device: DeviceId, baseline_device: BaselineDevice) {
        if let Some(&lane) = self.lane_of.get(&device) {
            self.lanes[lane].affinity.present.insert(baseline_device, device);
        }
    }

    /// Queues an interleaved rerun of `[equal, suspect]`. The equal need not be one of the sweep's own cases.
    pub fn rerun(&mut self, pair: [CaseId; 2]) {
        self.lanes.get_mut(pair[1] / self.cases_a_lane).into_iter().for_each(|lane| lane.rerun(pair));
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    pub fn is_done(&self) -> bool {
        self.lanes.iter().all(LaneQueue::is_done)
    }

    /// The lanes that have work and no device to do it.
    pub fn starved_lanes(&self) -> impl Iterator<Item = usize> {
        self.lanes.iter().enumerate().filter(|(_, lane)| lane.is_starved()).map(|(index, _)| index)
    }

    /// Whether all the remaining work waits for a device that is not connected.
    pub fn is_stalled(&self) -> bool {
        let is_still = |lane: &LaneQueue| lane.is_done() || lane.is_starved() || lane.is_waiting_for_offers();
        self.lanes.iter().any(LaneQueue::is_starved) && self.lanes.iter().all(is_still)
    }

    pub(super) fn has_queued(&self) -> bool {
        self.lanes.iter().any(LaneQueue::has_queued)
    }

    pub(super) fn admit(&mut self, device: DeviceId, agent: AgentId, capabilities: Capabilities, lane: usize) {
        if let Some(found) = self.lanes.get_mut(lane) {
            found.admit(device, agent, capabilities);
            self.lane_of.insert(device, lane);
        }
    }

    pub(super) fn dismiss(&mut self, device: DeviceId) {
        if let Some(lane) = self.lane_of.remove(&device) {
            self.lanes[lane].dismiss(device);
        }
    }

    pub(super) fn take(&mut self, device: DeviceId, is_idle: bool) -> Option<Work> {
        self.lanes[*self.lane_of.get(&device)?].take(device, is_idle)
    }

    pub(super) fn adopt(&mut self, held: &Assigned) -> Option<Work> {
        self.lanes[*self.lane_of.get(&held.device)?].adopt(held, &mut self.effects)
    }

    pub(super) fn on_lost(&mut self, work: Work, device: DeviceId, departure: Departure) {
        self.lanes[work.lane].on_lost(work, device, departure, &mut self.effects);
    }

    pub(super) fn on_results(&mut self, work: &Work, device: DeviceId, results: Results) {
        self.lanes[work.lane].on_results(work, device, results, &mut self.effects);
    }
}
