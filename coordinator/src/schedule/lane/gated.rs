//! What a lane does for the gate: it sends cases to their former devices, and reruns suspects.

use hipsweep_kernels::model::settings::Mode;
use itertools::Itertools;

use super::LaneQueue;
use crate::record::{CaseId, DeviceId, Rerun, Round, TrialPurpose};
use crate::schedule::work::{MAX_STRIKES, Results, Work};
use crate::schedule::{Effect, Purpose};

impl LaneQueue {
    /// What was kept for the device, or else the first of what `next` gives that is for no other.
    pub(super) fn take_by_affinity(
        &mut self,
        device: DeviceId,
        next: impl Fn(&mut Self) -> Option<Work>,
    ) -> Option<Work> {
        let mut found = self.affinity.take(device);
        while found.is_none() {
            let work = next(self)?;
            found = self.affinity.route(work, device);
        }
        found
    }

    /// No rerun is adopted after a break: one that was stored already would be counted twice.
    pub fn rerun(&mut self, pair: [CaseId; 2]) {
        let work = Work::new(self.index, usize::MAX, Round::Heat, Mode::Pairs, pair.into());
        self.urgent.push_back(Work { purpose: Purpose::Rerun, ..work });
        self.reruns_owed += 1;
    }

    pub(super) fn on_rerun(&mut self, results: Results, device: DeviceId, effects: &mut Vec<Effect>) {
        self.reruns_owed -= 1;
        if let Some([(equal, theirs), (case, own)]) = results.into_iter().collect_array() {
            effects.push(Effect::Rerun([equal, case], device, Box::new(Rerun::of(&theirs, &own))));
            effects.push(Effect::trial((case, theirs), device, TrialPurpose::RerunOfEqual));
            effects.push(Effect::trial((case, own), device, TrialPurpose::Rerun));
        }
    }

    pub(super) fn on_rerun_lost(&mut self, work: Work, device: DeviceId, effects: &mut Vec<Effect>) {
        if work.strikes < MAX_STRIKES {
            return self.urgent.push_front(work);
        }
        self.reruns_owed -= 1;
        let rerun = Rerun::Impossible(format!("{MAX_STRIKES} agents died while they held it"));
        effects.push(Effect::Rerun([work.cases[0], work.cases[1]], device, Box::new(rerun)));
    }
}
