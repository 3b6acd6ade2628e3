//! Turns the scheduler's effects into changes, and gathers those for the next commit.

use super::Job;
use crate::record::{Basis, CaseId, Status, Summary, Sweep};
use crate::schedule::{Effect, Finding, Opinion};
use crate::store::{Batch, Change};

impl Job {
    pub fn note(&mut self, text: &str) {
        self.changes.push(Change::Note(text.into()));
    }

    /// Gives the findings among them.
    pub fn absorb(&mut self, effects: Vec<Effect>) -> Vec<Finding> {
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
                Effect::Opinion(case, opinion) => Change::SecondOpinion(case, self.spell(opinion)),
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

    /// The store knows a pass elsewhere by its first two words.
    fn spell(&self, opinion: Opinion) -> String {
        match opinion {
            Opinion::Confirmed(device) => format!("failed on {} too", self.name_of(device)),
            Opinion::Passed(device) => format!("passed on {}", self.name_of(device)),
            Opinion::Flaky => "flaky: it fails in some runs and passes in others".into(),
            Opinion::Fatal => "not run again".into(),
        }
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
