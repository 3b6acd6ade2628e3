//! Turns the scheduler's effects into store changes, and gathers those for the next commit.

use super::SweepJob;
use crate::record::{Basis, Status, Sweep, SweepSummary, TrialPurpose};
use crate::schedule::{BadDevice, Effect};
use crate::store::{StoreChange, WriteBatch};

impl SweepJob {
    pub fn note(&mut self, text: &str) {
        self.changes.push(StoreChange::Note(text.into()));
    }

    pub fn record(&mut self, change: StoreChange) {
        self.changes.push(change);
    }

    /// Queues the effects for the next commit, and returns the bad devices that they name.
    pub fn absorb(&mut self, effects: Vec<Effect>) -> Vec<BadDevice> {
        let mut findings = Vec::new();
        for effect in effects {
            let change = match effect {
                Effect::Result(recorded) => {
                    self.statuses.set(recorded.case, Status::of(&recorded.latest.result.outcome));
                    self.search
                        .iter_mut()
                        .for_each(|search| search.on_result(recorded.case, recorded.device, &recorded.latest.result));
                    StoreChange::Result(recorded.case, self.name_of(recorded.device), Box::new(recorded.latest))
                }
                Effect::Racer(case, place) => StoreChange::Racer(case, place),
                Effect::RoundOver(cases) => StoreChange::RoundOver(cases),
                Effect::Strikes(case, count) => StoreChange::Strikes(case, count),
                Effect::Trial(trial) => {
                    let search = self.search.iter_mut().filter(|_| trial.purpose == TrialPurpose::Calibration);
                    search.for_each(|search| search.on_calibration(trial.case, trial.device, &trial.result));
                    StoreChange::Trial(self.name_of(trial.device), trial)
                }
                Effect::Opinion { case, opinion, witness } => {
                    StoreChange::SecondOpinion(case, opinion, opinion.describe(&self.name_of(witness)))
                }
                Effect::Rerun([equal, case], device, rerun) => {
                    let basis = if equal < self.numbers() { Basis::Base } else { Basis::Rerun };
                    StoreChange::Rerun(case, basis, self.name_of(device), rerun)
                }
                Effect::BadDevice(finding) => {
                    findings.push(finding);
                    continue;
                }
            };
            self.changes.push(change);
        }
        findings
    }

    /// Takes the uncommitted changes, or returns `None` if nothing has changed.
    pub fn take_batch(&mut self) -> Option<WriteBatch> {
        let standing = Some((self.state, self.waits_for.clone()));
        // A search that is looking for an allowed variant has progress to show, though no result.
        let is_looking = self.search.as_ref().is_some_and(|search| search.has_more_to_do);
        if self.changes.is_empty() && self.committed == standing && !is_looking {
            return None;
        }
        self.committed = standing;
        let SweepSummary { sweep: Sweep { state, elapsed_seconds, search, .. }, counts, waits_for, .. } =
            self.summary();
        Some(WriteBatch {
            sweep: self.key.number,
            changes: std::mem::take(&mut self.changes),
            state,
            elapsed_seconds,
            counts,
            waits_for,
            search,
        })
    }
}
