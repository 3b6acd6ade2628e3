//! The true times and faults of a simulated sweep's cases.

use std::sync::Arc;

use fastrand::Rng;
use hipsweep_kernels::model::error::Place;
use hipsweep_kernels::model::value::{Row, Variant};

use super::ContestPlan;
use crate::plan::{Placement, Plan, PlanEntry, PlannedBench, Shipment, Submission};
use crate::record::{BenchName, CaseId, TaggedShape};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Nature {
    Sound,
    Wrong,
    WrongInRaces,
    WrongByChance,
    /// The case needs what an earlier one left in the worker.
    WrongInFreshWorkers,
    WrongOnTheFirstNode,
    KillsAgents,
}

pub struct Truth {
    pub plans: Arc<[ContestPlan]>,
    pub lanes: usize,
    pub times: Vec<f64>,
    pub natures: Vec<Nature>,
}

impl Truth {
    pub fn new(plans: Vec<ContestPlan>, lanes: usize, random: &mut Rng) -> Self {
        let cases = plans.last().unwrap().entries().end * lanes;
        let (times, natures) = ((0..cases).map(|_| 10.0 + 3.0 * random.f64()).collect(), vec![Nature::Sound; cases]);
        Self { plans: plans.into(), lanes, times, natures }
    }

    pub fn contests(&self) -> Vec<ContestPlan> {
        let lanes = (0..self.lanes).map(|lane| lane * self.times.len() / self.lanes);
        lanes.flat_map(|first| self.plans.iter().map(move |plan| plan.shifted(first))).collect()
    }

    pub fn lane_of(&self, case: CaseId) -> usize {
        case * self.lanes / self.times.len()
    }

    /// Whether the case has only one heat. Yardsticks and bases run many times by design.
    pub fn runs_once(&self, case: CaseId) -> bool {
        let entry = case % (self.times.len() / self.lanes);
        !self
            .plans
            .iter()
            .any(|plan| plan.yardstick == Some(entry) || plan.pairs.iter().any(|pair| pair.start == entry))
    }

    /// Simulated agents know a case by its number, so one shape and one variant of each kind serve them all.
    pub fn submission(&self) -> Submission {
        let variant =
            |is_yardstick| Arc::new(Variant { name: format!("{is_yardstick}"), params: Row::default(), is_yardstick });
        let (manifest, files, reference_params, library) = Default::default();
        let bench = PlannedBench {
            name: Arc::new(BenchName { bench: "b".into(), group: "b".into(), kernel: "b".into() }),
            is_base: false,
            shipment: Shipment { manifest, files, reference_params, library },
            shapes: vec![Arc::new(TaggedShape { shape: Row::default(), tags: Row::default() })],
            variants: vec![variant(false), variant(true)],
            place: Place::command_line(),
        };
        let entries = self.plans.iter().flat_map(|plan| {
            plan.entries().map(|entry| PlanEntry {
                bench: 0,
                shape: 0,
                variant: usize::from(plan.yardstick == Some(entry)),
            })
        });
        let plan =
            Plan { name: "s".into(), benches: vec![bench], entries: entries.collect(), contests: self.plans.clone() };
        let (settings, label, origin, terms) = Default::default();
        Submission { plan, settings, label, placement: Placement::default(), origin, terms, build_only: false }
    }
}
