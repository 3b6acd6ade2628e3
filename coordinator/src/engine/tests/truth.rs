//! What is true of a simulated sweep's cases.

use std::sync::Arc;

use fastrand::Rng;
use hipsweep_kernels::model::error::Place;
use hipsweep_kernels::model::value::{Row, Variant};

use super::Field;
use crate::plan::{Bench, Entry, Order, Placement, Plan, Shipment};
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
    pub fields: Arc<[Field]>,
    pub lanes: usize,
    pub times: Vec<f64>,
    pub natures: Vec<Nature>,
}

impl Truth {
    pub fn new(fields: Vec<Field>, lanes: usize, random: &mut Rng) -> Self {
        let cases = fields.last().unwrap().entries().end * lanes;
        let (times, natures) = ((0..cases).map(|_| 10.0 + 3.0 * random.f64()).collect(), vec![Nature::Sound; cases]);
        Self { fields: fields.into(), lanes, times, natures }
    }

    pub fn contests(&self) -> Vec<Field> {
        let lanes = (0..self.lanes).map(|lane| lane * self.times.len() / self.lanes);
        lanes.flat_map(|first| self.fields.iter().map(move |field| field.shifted(first))).collect()
    }

    pub fn lane_of(&self, case: CaseId) -> usize {
        case * self.lanes / self.times.len()
    }

    /// Yardsticks and bases run many times by design.
    pub fn runs_once(&self, case: CaseId) -> bool {
        let entry = case % (self.times.len() / self.lanes);
        !self
            .fields
            .iter()
            .any(|field| field.yardstick == Some(entry) || field.pairs.iter().any(|pair| pair.start == entry))
    }

    /// Simulated agents know a case by its number, so one shape and one variant of each kind serve them all.
    pub fn order(&self) -> Order {
        let variant =
            |is_yardstick| Arc::new(Variant { name: format!("{is_yardstick}"), params: Row::default(), is_yardstick });
        let (manifest, files, reference_params, library) = Default::default();
        let bench = Bench {
            name: Arc::new(BenchName { bench: "b".into(), group: "b".into(), kernel: "b".into() }),
            is_base: false,
            shipment: Shipment { manifest, files, reference_params, library },
            shapes: vec![Arc::new(TaggedShape { shape: Row::default(), tags: Row::default() })],
            variants: vec![variant(false), variant(true)],
            place: Place::command_line(),
        };
        let entries = self.fields.iter().flat_map(|field| {
            field.entries().map(|entry| Entry {
                bench: 0,
                shape: 0,
                variant: usize::from(field.yardstick == Some(entry)),
            })
        });
        let plan =
            Plan { name: "s".into(), benches: vec![bench], entries: entries.collect(), contests: self.fields.clone() };
        let (settings, label, origin, terms) = Default::default();
        Order { plan, settings, label, placement: Placement::default(), origin, terms, build_only: false }
    }
}
