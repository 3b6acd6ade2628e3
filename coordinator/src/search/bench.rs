//! What all the lanes of a search share of one bench.

use std::collections::HashMap;
use std::sync::Arc;

use hipsweep_kernels::input::files::Folder;
use hipsweep_kernels::manifest::Kernel;
use hipsweep_kernels::model::device::Device;
use hipsweep_kernels::model::error::Result;
use hipsweep_kernels::model::value::{Shape, Variant};
use hipsweep_kernels::prune::{PrunedSpace, Pruner, WalkLimits};
use hipsweep_kernels::resolve::{self, Unresolved, resolve};
use itertools::Itertools;

use super::params::Coordinates;
use super::probes;
use super::space::SearchSpace;
use crate::plan::{Lead, PlannedBench};
use crate::record::{SearchBudget, TaggedShape};

/// With more shapes than this and a budget of time, a new variant runs only on the probes.
const MOST_SHAPES_FOR_ALL: usize = 32;

pub(super) struct SearchedBench {
    definition: resolve::Bench,
    pub space: Arc<SearchSpace>,
    pub shapes: Vec<Arc<TaggedShape>>,
    /// The shapes that the model learns from.
    pub probes: Vec<usize>,
    pub probe_weights: Option<Vec<f64>>,
    /// The order in which shapes get the probes' leaders.
    pub by_load: Vec<usize>,
    /// The shapes that every new variant runs on. The others get only the probes' leaders.
    pub regular_shapes: Vec<usize>,
    /// For each shape, the number of its case with the bench's first variant.
    pub first_cases: Vec<usize>,
    /// Each chosen variant's index in the plan.
    pub numbers: HashMap<Coordinates, usize>,
    /// The variants to try first, each with the shapes that it must run on.
    pub leads: indexmap::IndexMap<Coordinates, Vec<usize>>,
}

impl SearchedBench {
    pub fn new(bench: &PlannedBench, budget: SearchBudget, leads: &[Lead]) -> Result<Self> {
        let shipment = bench.shipment.clone();
        let kernel = Arc::new(Kernel::load(&Folder::Shipped(shipment.files), &shipment.manifest, &bench.place)?);
        let definition =
            resolve::Bench { kernel, reference_params: shipment.reference_params, library: shipment.library };
        let space = Arc::new(SearchSpace::new(bench.space.clone().unwrap_or_default()));
        let chosen = bench.variants.iter().enumerate().filter(|(_, variant)| !variant.is_yardstick);
        let numbers = chosen.map(|(number, variant)| (space.params.coordinates(&variant.params), number)).collect();

        let (shapes, probes) = (bench.shapes.clone(), probes::choose(&bench.shapes));
        let is_selective = matches!(budget, SearchBudget::Seconds(_)) && shapes.len() > MOST_SHAPES_FOR_ALL;
        let regular_shapes = if is_selective { probes.clone() } else { (0..shapes.len()).collect() };
        let places: HashMap<Shape, usize> = shapes.iter().map(|tagged| tagged.shape.identity()).zip(0..).collect();
        let mut known = indexmap::IndexMap::<_, Vec<usize>>::new();
        for lead in leads.iter().filter(|lead| lead.suits(&bench.name)) {
            let Some(equal) = space.equal_of(&lead.params) else { continue };
            known.entry(equal).or_default().extend(lead.shapes.iter().filter_map(|shape| places.get(shape)));
        }
        known.extend(space.named().into_iter().map(|named| (named, (0..shapes.len()).collect())));
        let first_cases = vec![0; shapes.len()];
        let (probe_weights, by_load) = (probes::weights(&shapes, &probes), probes::by_load(&shapes));
        Ok(Self {
            definition,
            space,
            shapes,
            probes,
            probe_weights,
            by_load,
            regular_shapes,
            first_cases,
            numbers,
            leads: known,
        })
    }

    pub fn walk(&self, device: Option<&Device>, limits: WalkLimits, random: &mut fastrand::Rng) -> PrunedSpace {
        let shapes = self.shapes.iter().map(|tagged| &tagged.shape).collect_vec();
        Pruner { space: &self.space.space, kernel: &self.definition.kernel, shapes: &shapes, device }
            .walk(limits, random)
    }

    /// Whether no rule or limit skips the case. One that the manifest cannot resolve is run, and fails with the reason.
    pub fn allows(&self, variant: &Variant, shape: usize, device: Option<&Device>) -> bool {
        !matches!(resolve(&self.definition, variant, &self.shapes[shape].shape, device), Err(Unresolved::Skipped(_)))
    }
}

/// Whether any of the leads is in one of the benches' spaces.
pub fn has_a_lead(benches: &[PlannedBench], leads: &[Lead]) -> bool {
    benches.iter().any(|bench| {
        let space = SearchSpace::new(bench.space.clone().unwrap_or_default());
        leads.iter().any(|lead| lead.suits(&bench.name) && space.equal_of(&lead.params).is_some())
    })
}
