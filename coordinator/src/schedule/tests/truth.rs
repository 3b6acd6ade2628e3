//! What is true of a simulated sweep, and its simulated database.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use hipsweep_kernels::model::outcome::Outcome;
use itertools::Itertools;

use super::{CaseId, Field};
use crate::record::{DeviceId, Past, PastResult, Round, Stage};
use crate::schedule::*;
use crate::stats::Heat;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Nature {
    Sound,
    Wrong,
    WrongInRaces,
    WrongByChance,
    KillsAgents,
}

/// A sweep, with what is true of its cases and what has been committed.
pub struct Truth {
    pub fields: Arc<[Field]>,
    pub lanes: usize,
    pub times: Vec<f64>,
    pub natures: Vec<Nature>,
    pub stored: BTreeMap<CaseId, Recorded>,
    pub opinions: BTreeMap<CaseId, Opinion>,
    pub racers: BTreeMap<CaseId, (usize, Stage)>,
    pub strikes: BTreeMap<CaseId, u32>,
}

impl Truth {
    pub fn new(fields: Vec<Field>, lanes: usize, random: &mut Rng) -> Self {
        let cases = fields.last().unwrap().entries().end * lanes;
        let (times, natures) = ((0..cases).map(|_| 10.0 + 3.0 * random.f64()).collect(), vec![Nature::Sound; cases]);
        let (stored, opinions, racers, strikes) = Default::default();
        Self { fields: fields.into(), lanes, times, natures, stored, opinions, racers, strikes }
    }

    pub fn contests(&self) -> Vec<Field> {
        let lanes = (0..self.lanes).map(|lane| lane * self.times.len() / self.lanes);
        lanes.flat_map(|first| self.fields.iter().map(move |field| field.shifted(first))).collect()
    }

    /// Yardsticks and bases run many times by design.
    pub fn runs_once(&self, case: CaseId) -> bool {
        let entry = case % (self.times.len() / self.lanes);
        !self
            .fields
            .iter()
            .any(|field| field.yardstick == Some(entry) || field.pairs.iter().any(|pair| pair.start == entry))
    }

    pub fn restored(&self) -> Sweep {
        let mut sweep = Sweep::new(self.fields.clone(), self.lanes, false);
        for contest in self.contests() {
            let past = contest.entries().map(|case| {
                let result =
                    self.stored.get(&case).map(|Recorded { device, verdict, .. }| match &verdict.result.outcome {
                        Outcome::Failed(failure) => (
                            *device,
                            PastResult::Failed {
                                kind: failure.kind,
                                is_examined: !matches!(self.opinions.get(&case), None | Some(Opinion::Passed(_))),
                            },
                        ),
                        _ => (
                            *device,
                            PastResult::Passed {
                                heat: Heat::of(verdict.result.measurement().unwrap()),
                                is_best: verdict.best,
                            },
                        ),
                    });
                Past {
                    case,
                    result,
                    racer: self.racers.get(&case).copied(),
                    strikes: self.strikes.get(&case).copied().unwrap_or(0),
                }
            });
            sweep.restore(&past.filter(|past| past.result.is_some() || past.strikes > 0).collect_vec());
        }
        sweep
    }

    pub fn forget_failures(&mut self, device: DeviceId) {
        for contest in self.contests() {
            let is_doubtful = |case: &CaseId, stored: &mut Recorded| {
                stored.device == device
                    && stored.verdict.result.measurement().is_none()
                    && matches!(self.opinions.get(case), None | Some(Opinion::Passed(_)))
            };
            if self.stored.extract_if(contest.entries(), is_doubtful).count() > 0 {
                self.racers.retain(|case, _| !contest.entries().contains(case));
                for (_, stored) in
                    self.stored.range_mut(contest.entries()).filter(|(_, one)| one.verdict.round == Round::Final)
                {
                    (stored.verdict.best, stored.verdict.round) = (false, Round::Semifinal);
                }
            }
        }
    }
}
