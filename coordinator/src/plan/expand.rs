//! Crosses a spec's shapes and params into a plan, and resolves its cases.

use std::sync::Arc;

use globset::GlobSet;
use hipsweep_kernels::model::device::Device;
use hipsweep_kernels::model::error::{Place, Result};
use hipsweep_kernels::model::outcome::FailureKind;
use hipsweep_kernels::model::value::{Row, Variant};
use hipsweep_kernels::prune::Pruner;
use hipsweep_kernels::resolve::{self, Unresolved, resolve};
use hipsweep_kernels::space::refuse_too_many;
use hipsweep_kernels::workload::Workload;
use indexmap::IndexMap;
use itertools::Itertools;

use super::variants::VariantChoice;
use super::{OneCase, Plan, PlannedBench, Shipment};
use crate::record::{self, BenchName, Progress, Round, SearchBudget, SpaceSummary, StoredResult, TaggedShape};
use crate::spec::{BenchSpec, Spec};

const YARDSTICK: &str = "vendor-blas";

/// Which of each bench's variants are kept.
#[derive(Default)]
pub struct Filter<'a> {
    pub only: Option<GlobSet>,
    pub limit: Option<usize>,
    pub case: Option<OneCase>,
    /// Leaves out the vendor's library, which has nothing to compile.
    pub builds_only: bool,
    /// With a budget, the variants are left for a search to choose.
    pub budget: Option<SearchBudget>,
    /// If this is set, each space's size is reported, under the device's rules if there is one.
    pub sizes_for: Option<Option<&'a Device>>,
}

/// A plan, with the bench definitions that are needed to resolve its cases.
pub struct Expansion {
    pub plan: Plan,
    pub budget: Option<SearchBudget>,
    pub spaces: Vec<SpaceSummary>,
    definitions: Vec<resolve::Bench>,
    /// In a search, each bench's first variant that the rules allow.
    samples: Vec<Arc<Variant>>,
}

impl Expansion {
    /// `tell` is given what the user should know of large spaces, as that is found.
    pub fn new(spec: Spec, filter: &Filter<'_>, tell: &dyn Fn(String)) -> Result<Self> {
        let (mut benches, mut definitions, mut searched, mut count) = (Vec::new(), Vec::new(), Vec::new(), 0);
        let mut first_names = Vec::new();
        for bench in spec.benches {
            let ExpandedBench { mut bench, definition, search } = expand(bench, filter, count, tell)?;
            first_names.push(Variant::of((None, bench.shipment.reference_params.clone())).name);
            filter.case.iter().for_each(|case| case.narrow(&mut bench));
            count += (bench.shapes.len() * bench.variants.len().max(usize::from(search.is_some()))) as u64;
            if search.is_some() == filter.budget.is_some() {
                benches.push(bench);
                definitions.push(definition);
                searched.extend(search);
            }
        }
        if count == 0 && filter.case.is_some() {
            return Err(Place::whole("--case").error("the sweep has no such case; `coordinator plan` lists them"));
        }
        if count == 0 {
            let names = first_names.join(" and ");
            return Err(Place::whole("--only").error(format!("no variant matches; they have names such as {names}")));
        }
        let (spaces, samples) = searched.into_iter().unzip();
        Ok(Self { plan: Plan::new(spec.name, benches)?, budget: filter.budget, spaces, definitions, samples })
    }

    /// Resolves every entry, so that an impossible value is found before anything runs. In a search, one variant of
    /// each bench stands for those that will be chosen.
    pub fn preview(&self, device: Option<&Device>) -> impl Iterator<Item = Result<record::Case>> {
        let listed = self.plan.placings().map(|(index, contest, _)| {
            let entry = self.plan.entries.of(index);
            (contest, entry, self.plan.parts(entry).2)
        });
        let reserved = self.plan.entries.reserved().iter().filter(|(numbers, _)| numbers.len() > 1);
        let sampled =
            reserved.map(|(numbers, entry)| (self.plan.contest_of(numbers.start), *entry, &self.samples[entry.bench]));
        listed.chain(sampled).map(move |(contest, entry, variant)| {
            let bench = &self.plan.benches[entry.bench];
            let shape = &bench.shapes[entry.shape];
            let progress = match resolve(&self.definitions[entry.bench], variant, &shape.shape, device) {
                Ok(_) | Err(Unresolved::NeedsDevice) => Progress::Planned,
                Err(Unresolved::Invalid(error)) => return Err(error),
                Err(Unresolved::Skipped(reason)) => {
                    let latest = StoredResult::of(FailureKind::Skipped.because(reason).into(), Round::Heat);
                    Progress::Decided { device: None, latest: Box::new(latest) }
                }
            };
            Ok(record::Case::new(contest, bench.name.clone(), variant.clone(), shape.clone(), None, progress))
        })
    }
}

struct ExpandedBench {
    bench: PlannedBench,
    definition: resolve::Bench,
    search: Option<(SpaceSummary, Arc<Variant>)>,
}

/// A shape that several lists have gets the sum of their weights.
fn without_repeats(shapes: impl Iterator<Item = TaggedShape>) -> Vec<Arc<TaggedShape>> {
    let (mut distinct, mut is_weighted) = (IndexMap::new(), false);
    for tagged in shapes {
        let weight = tagged.weight();
        is_weighted |= weight.is_some();
        distinct.entry(tagged.shape.identity()).or_insert((tagged, 0.0)).1 += weight.unwrap_or(1.0);
    }
    let weighed = distinct.into_values().map(|(mut tagged, weight)| {
        if is_weighted {
            TaggedShape::weigh(&mut tagged.tags, weight);
        }
        Arc::new(tagged)
    });
    weighed.collect()
}

/// `cases_before` is the number of cases in earlier benches, which count toward the limit.
fn expand(spec: BenchSpec, filter: &Filter<'_>, cases_before: u64, tell: &dyn Fn(String)) -> Result<ExpandedBench> {
    let BenchSpec { name, group, is_base, kernel, mut shapes, mut params, tags, library, place, .. } = spec;
    kernel.admit(&mut shapes, &mut params)?;
    refuse_too_many(shapes.count(), &place)?;
    let shapes = shapes.tagged_rows(&tags).map(|(mut tags, mut shape)| {
        kernel.workload.normalize(&mut shape, &mut tags).map_err(|why| place.error(format!("{shape}: {why}")))?;
        Ok(TaggedShape { shape, tags })
    });
    let shapes = shapes.process_results(|shapes| without_repeats(shapes))?;

    let bare_shapes = shapes.iter().map(|tagged| &tagged.shape).collect_vec();
    let pruner = Pruner { space: &params, kernel: &kernel, shapes: &bare_shapes, device: None };
    let tell = |text: String| tell(format!("{name}: {text}"));
    let choice = VariantChoice { pruner, filter, cases_before, place: &place, tell: &tell };
    let (reference_params, mut variants, searched) = match filter.budget {
        None => choice.listed().map(|(reference, variants)| (reference, variants, None))?,
        Some(budget) => {
            choice.searched(&name, budget).map(|(reference, searched)| (reference, Vec::new(), searched))?
        }
    };
    if kernel.workload == Workload::Gemm && (!variants.is_empty() || searched.is_some()) && !filter.builds_only {
        variants.push(Arc::new(Variant { name: YARDSTICK.into(), params: Row::default(), is_yardstick: true }));
    }
    choice.refuse_too_many(variants.len() as u64)?;

    let (space, search) =
        searched.map(|searched| (Arc::new(searched.space), (searched.summary, searched.sample))).unzip();
    let name = Arc::new(BenchName { bench: name, group, kernel: kernel.name.clone() });
    let (manifest, files) = (kernel.manifest.clone(), kernel.files.clone());
    let shipment = Shipment { manifest, files, reference_params: reference_params.clone(), library: library.clone() };
    let bench = PlannedBench { name, is_base, shipment, shapes, variants, space, place };
    Ok(ExpandedBench { bench, definition: resolve::Bench { kernel, reference_params, library }, search })
}
