//! The true times and faults of a simulated sweep's cases.

use std::sync::Arc;

use fastrand::Rng;
use hipsweep_kernels::input::blob::Blob;
use hipsweep_kernels::model::error::Place;
use hipsweep_kernels::model::value::{Row, Shape, Value, Variant};
use hipsweep_kernels::space::{Axis, Grid, Space};
use hipsweep_proto::messages::Entrant;

use super::ContestPlan;
use crate::plan::SearchTerms;
use crate::plan::{Entries, Placement, Plan, PlanEntry, PlannedBench, Shipment, Submission};
use crate::record::{BenchName, CaseId, TaggedShape};
use crate::record::{SearchBudget, Strategy};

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
    /// In a search, `times` and `natures` have each shape's variants in turn, for every lane and bench alike.
    pub search: Option<SearchedTruth>,
}

pub struct SearchedTruth {
    pub plan: Plan,
    pub variants: usize,
    pub budget: SearchBudget,
}

/// A bench with shapes `S` and variants `V`, which are numbered from zero.
pub fn searched_bench(name: &str, shapes: usize, variants: usize, has_yardstick: bool) -> PlannedBench {
    let manifest = "name = 'k'\nsource = 'k.toml'\nentry = 'k'\ngrid = 1\nblock = 1\nargs = []\ndefines = {}";
    let files = [("k.toml".to_owned(), Blob::new(manifest.as_bytes().to_vec()))].into_iter().collect();
    let shape =
        |number| Arc::new(TaggedShape { shape: Row(vec![("S".into(), Value::Int(number))]), tags: Row::default() });
    let axis = Axis::new("V", (0..variants as i64).map(Value::Int).collect(), Place::command_line()).unwrap();
    let yardstick = Variant { name: "yardstick".into(), params: Row::default(), is_yardstick: true };
    PlannedBench {
        name: Arc::new(BenchName { bench: name.into(), group: "g".into(), kernel: "k".into() }),
        is_base: name == "base",
        shipment: Shipment { manifest: "k.toml".into(), files, reference_params: Row::default(), library: None },
        shapes: (0..shapes as i64).map(shape).collect(),
        variants: has_yardstick.then(|| Arc::new(yardstick)).into_iter().collect(),
        space: Some(Arc::new(Space { grids: vec![Grid { axes: vec![axis], ..Grid::empty(Place::command_line()) }] })),
        place: Place::command_line(),
    }
}

impl SearchedTruth {
    /// A yardstick behaves as the first variant does.
    pub fn index(&self, shape: &Shape, params: &Row) -> usize {
        let [shape, variant] = [shape.get("S"), params.get("V")]
            .map(|value| if let Some(Value::Int(number)) = value { *number } else { 0 });
        shape as usize * self.variants + variant as usize
    }

    pub fn submission(&self) -> Submission {
        let terms = SearchTerms {
            budget: self.budget,
            strategy: Strategy::Guided,
            seed: 1,
            leads: Vec::new(),
            spaces: Vec::new(),
        };
        submission_of(self.plan.clone(), Some(terms))
    }
}

fn submission_of(plan: Plan, search: Option<SearchTerms>) -> Submission {
    let (settings, label, origin, terms) = Default::default();
    Submission { plan, settings, label, placement: Placement::default(), origin, terms, build_only: false, search }
}

impl Truth {
    pub fn new(plans: Vec<ContestPlan>, lanes: usize, random: &mut Rng) -> Self {
        let cases = plans.last().unwrap().entries().end * lanes;
        let (times, natures) = ((0..cases).map(|_| 10.0 + 3.0 * random.f64()).collect(), vec![Nature::Sound; cases]);
        Self { plans: plans.into(), lanes, times, natures, search: None }
    }

    /// The case's index in `times` and `natures`.
    pub fn index(&self, entrant: &Entrant) -> usize {
        self.search
            .as_ref()
            .map_or(entrant.case as usize, |search| search.index(&entrant.shape, &entrant.variant.params))
    }

    fn cases_a_lane(&self) -> usize {
        self.plans.last().unwrap().entries().end
    }

    pub fn contests(&self) -> Vec<ContestPlan> {
        let lanes = (0..self.lanes).map(|lane| lane * self.times.len() / self.lanes);
        lanes.flat_map(|first| self.plans.iter().map(move |plan| plan.shifted(first))).collect()
    }

    pub fn lane_of(&self, case: CaseId) -> usize {
        case / self.cases_a_lane()
    }

    /// Whether the case has only one heat. Yardsticks and bases run many times by design.
    pub fn runs_once(&self, case: CaseId) -> bool {
        let entry = case % self.cases_a_lane();
        let is_base =
            self.search.as_ref().is_some_and(|search| search.plan.benches[search.plan.entries.of(case).bench].is_base);
        !is_base
            && !self
                .plans
                .iter()
                .any(|plan| plan.yardstick == Some(entry) || plan.pairs.iter().any(|pair| pair.start == entry))
    }

    /// Simulated agents know a case by its number, so one shape and one variant of each kind serve them all.
    pub fn submission(&self) -> Submission {
        if let Some(search) = &self.search {
            return search.submission();
        }
        let variant =
            |is_yardstick| Arc::new(Variant { name: format!("{is_yardstick}"), params: Row::default(), is_yardstick });
        let (manifest, files, reference_params, library) = Default::default();
        let bench = PlannedBench {
            name: Arc::new(BenchName { bench: "b".into(), group: "b".into(), kernel: "b".into() }),
            is_base: false,
            shipment: Shipment { manifest, files, reference_params, library },
            shapes: vec![Arc::new(TaggedShape { shape: Row::default(), tags: Row::default() })],
            variants: vec![variant(false), variant(true)],
            space: None,
            place: Place::command_line(),
        };
        let entries = self.plans.iter().flat_map(|plan| {
            plan.entries().map(|entry| PlanEntry {
                bench: 0,
                shape: 0,
                variant: usize::from(plan.yardstick == Some(entry)),
            })
        });
        let plan = Plan {
            name: "s".into(),
            benches: vec![bench],
            entries: Entries::Listed(entries.collect()),
            contests: self.plans.clone(),
        };
        submission_of(plan, None)
    }
}
