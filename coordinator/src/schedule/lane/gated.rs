//! A lane's part in the gate: it routes cases to their baseline devices, and reruns suspects.

use hipsweep_kernels::model::settings::Mode;
use itertools::Itertools;

use super::LaneQueue;
use crate::record::{CaseId, DeviceId, Rerun, Round, TrialPurpose};
use crate::schedule::work::{MAX_STRIKES, Results, Work};
use crate::schedule::{Effect, Purpose};

impl LaneQueue {
    /// Takes work that was queued for `device`, or else the first work from `next` that belongs to no other device.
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

    /// Queues a rerun. Reruns are never adopted after a reconnection: one already stored would be counted twice.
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
