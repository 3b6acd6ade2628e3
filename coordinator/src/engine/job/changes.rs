//! Turns the scheduler's effects into changes, and gathers those for the next commit.

use super::Job;
use crate::record::{Basis, CaseId, Status, Summary, Sweep};
use crate::schedule::{BadDevice, Effect};
use crate::store::{Batch, Change};

impl Job {
    pub fn note(&mut self, text: &str) {
        self.changes.push(Change::Note(text.into()));
    }

    pub fn record(&mut self, change: Change) {
        self.changes.push(change);
    }

    /// Gives the bad devices that the effects name.
    pub fn absorb(&mut self, effects: Vec<Effect>) -> Vec<BadDevice> {
        let mut findings = Vec::new();
        for effect in effects {
            let change = match effect {
                Effect::Result(recorded) => {
                    self.count(recorded.case, Status::of(&recorded.verdict.result.outcome));
                    Change::Result(recorded.case, self.name_of(recorded.device), Box::new(recorded.verdict))
                }
                Effect::Racer(case, place) => Change::Racer(case, place),
                Effect::RoundOver(cases) => Change::RoundOver(cases),
                Effect::Strikes(case, count) => Change::Strikes(case, count),
                Effect::Trial(trial) => Change::Trial(self.name_of(trial.device), trial),
                Effect::Opinion { case, opinion, witness } => {
                    Change::SecondOpinion(case, opinion, opinion.describe(&self.name_of(witness)))
                }
                Effect::Rerun([equal, case], device, rerun) => {
                    let basis = if equal < self.cases() { Basis::Base } else { Basis::Rerun };
                    Change::Rerun(case, basis, self.name_of(device), rerun)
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

    /// Nothing if nothing has changed.
    pub fn take_batch(&mut self) -> Option<Batch> {
        let standing = Some((self.state, self.waits_for.clone()));
        if self.changes.is_empty() && self.committed == standing {
            return None;
        }
        self.committed = standing;
        let Summary { sweep: Sweep { state, elapsed_seconds, .. }, counts, waits_for, .. } = self.summary();
        Some(Batch {
            sweep: self.key.number,
            changes: std::mem::take(&mut self.changes),
            state,
            elapsed_seconds,
            counts,
            waits_for,
        })
    }
}
