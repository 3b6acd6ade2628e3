//! Routes each case to the device that ran it in the baseline, for as long as that device is connected.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use itertools::Itertools;

use super::work::Work;
use crate::record::{CaseId, DeviceId};

/// Identifies one of the devices that the baseline ran on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BaselineDevice(pub u32);

/// The baseline device of each case in a lane, and the work that is queued for particular devices.
#[derive(Default)]
pub(super) struct DeviceAffinity {
    /// Each case's device in the baseline. The list is empty if the sweep has no baseline.
    pub by_case: Arc<[Option<BaselineDevice>]>,
    pub present: HashMap<BaselineDevice, DeviceId>,
    kept: HashMap<DeviceId, VecDeque<Work>>,
}

impl DeviceAffinity {
    fn of(&self, case: CaseId) -> Option<DeviceId> {
        self.present.get(self.by_case.get(case)?.as_ref()?).copied()
    }

    /// Queues the cases that belong to other devices, and returns the rest. Requeued work goes to any free device.
    pub fn route(&mut self, work: Work, device: DeviceId) -> Option<Work> {
        if self.present.is_empty() || work.attempt > 1 {
            return Some(work);
        }
        let mut parts = work.cases.iter().map(|&case| (self.of(case), case)).into_group_map();
        if !work.is_divisible() {
            let commonest = parts.iter().filter_map(|(owner, cases)| Some((cases.len(), (*owner)?))).max();
            let Some((_, owner)) = commonest.filter(|(_, owner)| *owner != device) else { return Some(work) };
            self.kept.entry(owner).or_default().push_back(work);
            return None;
        }
        let own = [None, Some(device)].into_iter().filter_map(|owner| parts.remove(&owner)).flatten().sorted();
        let own = work.with(own);
        for (owner, cases) in parts.into_iter().filter_map(|(owner, cases)| Some((owner?, cases))) {
            self.kept.entry(owner).or_default().push_back(work.with(cases));
        }
        (!own.cases.is_empty()).then_some(own)
    }

    pub fn take(&mut self, device: DeviceId) -> Option<Work> {
        let queue = self.kept.get_mut(&device)?;
        let work = queue.pop_front();
        if queue.is_empty() {
            self.kept.remove(&device);
        }
        work
    }

    pub fn has_kept(&self) -> bool {
        !self.kept.is_empty()
    }

    /// Forgets a device, and returns the work that was queued for it.
    pub fn dismiss(&mut self, device: DeviceId) -> VecDeque<Work> {
        self.present.retain(|_, present| *present != device);
        self.kept.remove(&device).unwrap_or_default()
    }
}
