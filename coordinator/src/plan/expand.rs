//! Crosses a spec's shapes and params into a plan, and resolves its cases.

use std::sync::Arc;

use globset::GlobSet;
use hipsweep_kernels::model::device::Device;
use hipsweep_kernels::model::error::{Place, Result};
use hipsweep_kernels::model::outcome::FailureKind;
use hipsweep_kernels::model::value::{Row, Variant};
use hipsweep_kernels::resolve::{self, Unresolved, resolve};
use hipsweep_kernels::space::{MAX_CASES, refuse_too_many};
use hipsweep_kernels::workload::Workload;
use itertools::Itertools;

use super::pruning::AllowedVariants;
use super::{OneCase, Plan, PlannedBench, Shipment};
use crate::record::{self, BenchName, Progress, Round, StoredResult, TaggedShape};
use crate::spec::{BenchSpec, Spec};

const YARDSTICK: &str = "vendor-blas";

/// Which of each bench's variants are kept.
#[derive(Default)]
pub struct Filter {
    pub only: Option<GlobSet>,
    pub limit: Option<usize>,
    pub case: Option<OneCase>,
    /// Leaves out the vendor's library, which has nothing to compile.
    pub builds_only: bool,
}

/// A plan, with the bench definitions that are needed to resolve its cases.
pub struct Expansion {
    pub plan: Plan,
    /// What the user should know of the benches that were too large to list whole.
    pub notices: Vec<String>,
    definitions: Vec<resolve::Bench>,
}

impl Expansion {
    pub fn new(spec: Spec, filter: &Filter) -> Result<Self> {
        let (mut benches, mut definitions, mut count) = (Vec::new(), Vec::new(), 0);
        let mut notices = Vec::new();
        for bench in spec.benches {
            let (mut bench, definition) = expand(bench, filter, count, &mut notices)?;
            filter.case.iter().for_each(|case| case.narrow(&mut bench));
            count += (bench.shapes.len() * bench.variants.len()) as u64;
            benches.push(bench);
            definitions.push(definition);
        }
        if count == 0 && filter.case.is_some() {
            return Err(Place::whole("--case").error("the sweep has no such case; `coordinator plan` lists them"));
        }
        if count == 0 {
            let names = benches.iter().map(|bench| variant_name(None, &bench.shipment.reference_params)).join(" and ");
            return Err(Place::whole("--only").error(format!("no variant matches; they have names such as {names}")));
        }
        Ok(Self { plan: Plan::new(spec.name, benches)?, notices, definitions })
    }

    /// Resolves every entry, so that an impossible value is found before anything runs.
    pub fn preview(&self, device: Option<&Device>) -> impl Iterator<Item = Result<record::Case>> {
        self.plan.placings().map(move |(index, contest, _)| {
            let entry = self.plan.entries[index];
            let (bench, shape, variant) = self.plan.parts(entry);
            let progress = match resolve(&self.definitions[entry.bench], variant, &shape.shape, device) {
                Ok(_) | Err(Unresolved::NeedsDevice) => Progress::Planned,
                Err(Unresolved::Invalid(error)) => return Err(error),
                Err(Unresolved::Skipped(reason)) => {
                    let result = FailureKind::Skipped.because(reason).into();
                    let latest = StoredResult::of(result, Round::Heat);
                    Progress::Decided { device: None, latest: Box::new(latest) }
                }
            };
            let (name, variant, shape) = (bench.name.clone(), variant.clone(), shape.clone());
            Ok(record::Case::new(contest, name, variant, shape, None, progress))
        })
    }
}

fn variant_name(given: Option<String>, params: &Row) -> String {
    given.unwrap_or_else(|| if params.0.is_empty() { "default".into() } else { params.canonical().to_string() })
}

/// `cases_before` is the number of cases in earlier benches, which count toward the limit.
fn expand(
    spec: BenchSpec,
    filter: &Filter,
    cases_before: u64,
    notices: &mut Vec<String>,
) -> Result<(PlannedBench, resolve::Bench)> {
    let BenchSpec { name, group, is_base, kernel, mut shapes, mut params, tags, library, place, .. } = spec;
    kernel.admit(&mut shapes, &mut params)?;
    let shape_count = shapes.count();
    let within_limit =
        |variants: u64| refuse_too_many(shape_count.saturating_mul(variants).saturating_add(cases_before), &place);
    refuse_too_many(shape_count, &place)?;
    let shapes = shapes.tagged_rows(&tags).map(|(mut tags, mut shape)| {
        kernel.workload.normalize(&mut shape, &mut tags).map_err(|why| place.error(format!("{shape}: {why}")))?;
        Ok(Arc::new(TaggedShape { shape, tags }))
    });
    let shapes: Vec<_> =
        shapes.process_results(|shapes| shapes.unique_by(|tagged| tagged.shape.identity()).collect())?;

    let most_kept = params.count().min(filter.limit.map_or(u64::MAX, |limit| limit as u64));
    let rows = if params.count() <= MAX_CASES && (filter.only.is_some() || within_limit(most_kept).is_ok()) {
        params.rows()
    } else {
        let allowed =
            AllowedVariants::of(&params, &kernel, &shapes.iter().map(|tagged| &tagged.shape).collect_vec(), &place)?;
        notices.push(format!("{name}: {}", allowed.notice));
        allowed.rows
    };
    let variants = rows.into_iter().map(|(name, params)| Variant {
        name: variant_name(name, &params),
        params,
        is_yardstick: false,
    });
    let variants = variants.collect_vec();
    if let Some(name) = variants.iter().map(|variant| &variant.name).duplicates().next() {
        return Err(place.error(format!("two different variants are named `{name}`")));
    }
    let reference_params = variants.first().map(|variant| variant.params.clone()).unwrap_or_default();
    let kept =
        variants.into_iter().filter(|variant| filter.only.as_ref().is_none_or(|only| only.is_match(&variant.name)));
    let mut variants = kept.take(filter.limit.unwrap_or(usize::MAX)).map(Arc::new).collect_vec();
    if kernel.workload == Workload::Gemm && !variants.is_empty() && !filter.builds_only {
        variants.push(Arc::new(Variant { name: YARDSTICK.into(), params: Row::default(), is_yardstick: true }));
    }
    within_limit(variants.len() as u64)?;

    let name = Arc::new(BenchName { bench: name, group, kernel: kernel.name.clone() });
    let (manifest, files) = (kernel.manifest.clone(), kernel.files.clone());
    let shipment = Shipment { manifest, files, reference_params: reference_params.clone(), library: library.clone() };
    Ok((
        PlannedBench { name, is_base, shipment, shapes, variants, place },
        resolve::Bench { kernel, reference_params, library },
    ))
}
