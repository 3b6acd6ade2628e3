//! Picks a device's next work: triage first, then races and requeued work, then fresh heats.

use itertools::Itertools;

use super::LaneQueue;
use crate::record::DeviceId;
use crate::schedule::tiles::Tile;
use crate::schedule::work::Work;
use crate::schedule::{Purpose, Supply};

const MAX_HEATS_AN_ASSIGNMENT: usize = 16;

/// Heats are split so that each device gets about this many more assignments, and all devices finish together.
const ASSIGNMENTS_A_DEVICE: usize = 4;

impl LaneQueue {
    pub fn take(&mut self, device: DeviceId, is_idle: bool) -> Option<Work> {
        if let Some(work) = self.triage_queue.take(device, &self.devices).or_else(|| self.take_calibration(device)) {
            return Some(work);
        }
        let returned = self.urgent.front().map_or(0, |work| work.cases.len());
        let share = (self.fresh_cases + returned).div_ceil(self.devices.len().max(1) * ASSIGNMENTS_A_DEVICE);
        let share = share.clamp(1, MAX_HEATS_AN_ASSIGNMENT);
        let mut work = self.take_by_affinity(device, |lane| {
            lane.take_urgent(share).or_else(|| lane.take_fresh(device, is_idle, share))
        })?;
        if work.purpose != Purpose::Rerun {
            self.with_contest(work.contest, |contest| contest.bring_yardstick(&mut work, device));
        }
        Some(work)
    }

    fn take_urgent(&mut self, share: usize) -> Option<Work> {
        let front = self.urgent.front_mut()?;
        let share = if front.is_on_last_try() { 1 } else { share };
        if !front.is_divisible() || front.cases.len() <= share {
            return self.urgent.pop_front();
        }
        let cases = front.cases.drain(..share).collect_vec();
        Some(front.with(cases))
    }

    fn take_fresh(&mut self, device: DeviceId, is_idle: bool, share: usize) -> Option<Work> {
        if self.supply != Supply::Listed {
            return self.take_offered(device);
        }
        loop {
            let first = *self.fresh.first()?;
            if let Some(mut tile) =
                self.tiles.claimed.get(&device).filter(|tile| self.fresh.contains(&tile.contest)).cloned()
                && let share = share.min(self.tiles.most_at_once(tile.contest))
                && let Some(work) =
                    self.with_contest(tile.contest, |contest| contest.take_fresh(&mut tile.cases, share))
            {
                self.tiles.claimed.insert(device, tile);
                return Some(work);
            }
            let whole =
                |&contest: &usize| Tile { contest, cases: self.plans[contest].shifted(self.first_case).singles };
            let next = self.fresh.range(self.tiles.uncut..).next().map(whole);
            if !self.tiles.claim(device, next, self.devices.len() == 1, is_idle) {
                // Batches of pairs belong to no tile.
                return self.with_contest(first, |contest| contest.take_fresh(&mut (0..0), share));
            }
        }
    }
}
