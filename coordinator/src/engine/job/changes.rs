//! Turns the scheduler's effects into store changes, and gathers those for the next commit.

use super::SweepJob;
use crate::record::{Basis, CaseId, Status, Sweep, SweepSummary};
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
                    self.count(recorded.case, Status::of(&recorded.latest.result.outcome));
                    StoreChange::Result(recorded.case, self.name_of(recorded.device), Box::new(recorded.latest))
                }
                Effect::Racer(case, place) => StoreChange::Racer(case, place),
                Effect::RoundOver(cases) => StoreChange::RoundOver(cases),
                Effect::Strikes(case, count) => StoreChange::Strikes(case, count),
                Effect::Trial(trial) => StoreChange::Trial(self.name_of(trial.device), trial),
                Effect::Opinion { case, opinion, witness } => {
                    StoreChange::SecondOpinion(case, opinion, opinion.describe(&self.name_of(witness)))
                }
                Effect::Rerun([equal, case], device, rerun) => {
                    let basis = if equal < self.cases() { Basis::Base } else { Basis::Rerun };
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

    fn count(&mut self, case: CaseId, status: Status) {
        let Some(slot) = self.statuses.get_mut(case) else { return };
        self.counts.entry(std::mem::replace(slot, status)).and_modify(|count| *count -= 1);
        *self.counts.entry(status).or_default() += 1;
    }

    /// Takes the uncommitted changes, or returns `None` if nothing has changed.
    pub fn take_batch(&mut self) -> Option<WriteBatch> {
        let standing = Some((self.state, self.waits_for.clone()));
        if self.changes.is_empty() && self.committed == standing {
            return None;
        }
        self.committed = standing;
        let SweepSummary { sweep: Sweep { state, elapsed_seconds, .. }, counts, waits_for, .. } = self.summary();
        Some(WriteBatch {
            sweep: self.key.number,
            changes: std::mem::take(&mut self.changes),
            state,
            elapsed_seconds,
            counts,
            waits_for,
        })
    }
}
