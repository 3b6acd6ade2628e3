//! A contest's yardstick. It runs once on each device that has heats, and again in the final, so that every variant is
//! compared with a yardstick time from its own round and device.

use std::collections::HashMap;

use hipsweep_kernels::model::outcome::CaseResult;
use hipsweep_kernels::model::settings::Mode;

use super::work::Work;
use crate::record::{CaseId, DeviceId, Round};

pub(super) struct Yardstick {
    pub case: CaseId,
    /// The yardstick's latest median on each device that it has been sent to.
    medians: HashMap<DeviceId, Option<f64>>,
    has_failed: bool,
}

impl Yardstick {
    pub fn new(case: CaseId) -> Self {
        Self { case, medians: HashMap::new(), has_failed: false }
    }

    /// Adds the yardstick to work that is about to go to `device`, if it is needed there. Returns whether it was added.
    pub fn join(&mut self, work: &mut Work, device: DeviceId) -> bool {
        let is_new_there = !self.medians.contains_key(&device);
        let is_needed =
            work.round == Round::Final || (work.round == Round::Heat && is_new_there && !work.is_on_last_try());
        if !is_needed || self.has_failed {
            return false;
        }
        self.medians.entry(device).or_default();
        if work.cases.contains(&self.case) {
            return false;
        }
        // Heats are reported in order, so the yardstick leads them. In a pair, the base must stay first.
        if work.mode == Mode::Heats {
            work.cases.push_front(self.case)
        } else {
            work.cases.push_back(self.case)
        }
        true
    }

    /// Records a run, and returns whether to store it: a pass on one device must not hide a failure on another.
    pub fn on_result(&mut self, device: DeviceId, result: &CaseResult) -> bool {
        self.note(device, result.measurement().map(|timed| timed.estimate().median))
    }

    pub fn note(&mut self, device: DeviceId, median: Option<f64>) -> bool {
        self.medians.insert(device, median);
        let had_failed = self.has_failed;
        self.has_failed |= median.is_none();
        !had_failed
    }

    pub fn share(&self, round: Round, device: DeviceId, result: &CaseResult) -> Option<f64> {
        let own = self.medians.get(&device).filter(|_| round != Round::Semifinal && !self.has_failed)?;
        Some((*own)? / result.measurement()?.estimate().median).filter(|share| share.is_finite())
    }
}
