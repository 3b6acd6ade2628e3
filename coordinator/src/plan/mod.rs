//! Expands a spec into cases, and sorts them into the contests in which they compete. No I/O.

mod contests;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use globset::GlobSet;
use hipsweep_kernels::device::Device;
use hipsweep_kernels::error::{Place, Result};
use hipsweep_kernels::fft::Fft;
use hipsweep_kernels::files::{Blob, MAX_SHIPPED_BYTES};
use hipsweep_kernels::outcome::FailureKind;
use hipsweep_kernels::resolve::{self, Unresolved, resolve};
use hipsweep_kernels::space::refuse_too_many;
use hipsweep_kernels::value::{Row, Value, Variant};
use itertools::Itertools;

use crate::record::{self, BenchName, Progress, Round, TaggedShape, Verdict};
use crate::spec::{BenchSpec, Spec};

const YARDSTICK: &str = "vendor-blas";

/// Which of each bench's variants are kept.
#[derive(Default)]
pub struct Filter {
    pub only: Option<GlobSet>,
    pub limit: Option<usize>,
    /// Leaves out the vendor's library, which has nothing to compile.
    pub builds_only: bool,
}

pub struct Bench {
    pub name: Arc<BenchName>,
    pub is_base: bool,
    /// Its reference's params are the first variant's, whatever the filter keeps.
    pub definition: resolve::Bench,
    pub shapes: Vec<Arc<TaggedShape>>,
    pub variants: Vec<Arc<Variant>>,
    place: Place,
}

/// A variant on a shape, by index. It becomes one case on each model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub bench: usize,
    pub shape: usize,
    pub variant: usize,
}

/// The entries of one group and shape.
#[derive(Clone, Debug)]
pub struct Contest {
    /// Those that run by themselves in the heats.
    pub singles: Range<usize>,
    /// Each is a variant of the base, followed by its equals in the other benches.
    pub pairs: Vec<Range<usize>>,
    pub yardstick: Option<usize>,
}

pub struct Plan {
    pub name: String,
    pub benches: Vec<Bench>,
    pub entries: Vec<Entry>,
    pub contests: Vec<Contest>,
}

impl Plan {
    pub fn new(spec: Spec, filter: &Filter) -> Result<Self> {
        let (mut benches, mut count) = (Vec::new(), 0);
        for bench in spec.benches {
            let bench = Bench::expand(bench, filter, count)?;
            count += (bench.shapes.len() * bench.variants.len()) as u64;
            benches.push(bench);
        }
        let (entries, contests) = contests::arrange(&benches)?;
        if entries.is_empty() {
            let names =
                benches.iter().map(|bench| variant_name(None, &bench.definition.reference_params)).join(" and ");
            return Err(Place::whole("--only").error(format!("no variant matches; they have names such as {names}")));
        }
        let plan = Self { name: spec.name, benches, entries, contests };
        if plan.blobs().values().map(|blob| blob.bytes.len() as u64).sum::<u64>() > MAX_SHIPPED_BYTES {
            return Err(Place::whole(plan.name).error("the files to ship are over the limit of 256 MiB"));
        }
        Ok(plan)
    }

    /// Every file that travels, by its hash.
    pub fn blobs(&self) -> HashMap<String, Blob> {
        let blobs = self.benches.iter().flat_map(|bench| bench.definition.kernel.files.values());
        blobs.map(|blob| (blob.hash.clone(), blob.clone())).collect()
    }

    pub fn parts(&self, entry: Entry) -> (&Bench, &Arc<TaggedShape>, &Arc<Variant>) {
        let bench = &self.benches[entry.bench];
        (bench, &bench.shapes[entry.shape], &bench.variants[entry.variant])
    }

    /// Each entry's index with its contest's, and its base's if it has one.
    pub fn placings(&self) -> impl Iterator<Item = (usize, usize, Option<usize>)> {
        self.contests.iter().enumerate().flat_map(|(number, contest)| {
            let paired = contest.pairs.iter().flat_map(|pair| pair.clone().map(|index| (index, Some(pair.start))));
            let all = contest.singles.clone().map(|index| (index, None)).chain(paired);
            let all = all.chain(contest.yardstick.map(|index| (index, None)));
            all.map(move |(index, base)| (index, number, base.filter(|base| *base != index)))
        })
    }

    /// Resolves every entry, so that an impossible value is found before anything runs.
    pub fn preview(&self, device: Option<&Device>) -> impl Iterator<Item = Result<record::Case>> {
        self.placings().map(move |(index, contest, base)| {
            let (bench, shape, variant) = self.parts(self.entries[index]);
            let progress = match resolve(&bench.definition, variant, &shape.shape, device) {
                Ok(_) | Err(Unresolved::NeedsDevice) => Progress::Planned,
                Err(Unresolved::Invalid(error)) => return Err(error),
                Err(Unresolved::Skipped(reason)) => {
                    let result = FailureKind::Skipped.because(reason).into();
                    let verdict = Verdict { result, round: Round::Heat, best: false, speedup: None, share: None };
                    Progress::Decided { device: None, verdict: Box::new(verdict) }
                }
            };
            let (name, variant, shape) = (bench.name.clone(), variant.clone(), shape.clone());
            Ok(record::Case { contest, name, variant, shape, model: None, base, progress })
        })
    }
}

fn variant_name(given: Option<String>, params: &Row) -> String {
    given.unwrap_or_else(|| if params.0.is_empty() { "default".into() } else { params.canonical().to_string() })
}

impl Bench {
    /// `cases_before` are those of earlier benches, which count toward the limit.
    fn expand(spec: BenchSpec, filter: &Filter, cases_before: u64) -> Result<Self> {
        let BenchSpec { name, group, is_base, kernel, mut shapes, mut params, tags, library, place } = spec;
        kernel.admit(&mut shapes, &mut params)?;
        let within_limit = |variants: u64| refuse_too_many(cases_before + shapes.count() * variants, &place);
        if filter.only.is_none() {
            within_limit(params.count().min(filter.limit.map_or(u64::MAX, |limit| limit as u64)))?;
        }
        let variants = params.rows().into_iter().map(|(name, params)| Variant {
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
        if kernel.has_yardstick && !variants.is_empty() && !filter.builds_only {
            variants.push(Arc::new(Variant { name: YARDSTICK.into(), params: Row::default(), is_yardstick: true }));
        }
        within_limit(variants.len() as u64)?;

        let shapes = shapes.rows().into_iter().map(|(name, mut shape)| {
            let mut tags = tags.clone();
            name.into_iter().for_each(|name| tags.set("name", Value::Word(name)));
            if kernel.is_fft {
                let fft = Fft::from_shape(&shape).map_err(|why| place.error(format!("{shape}: {why}")))?;
                fft.settle(&mut shape);
                tags.set("token", Value::Word(fft.token()));
            }
            Ok(Arc::new(TaggedShape { shape, tags }))
        });
        let shapes = shapes.process_results(|shapes| shapes.unique_by(|tagged| tagged.shape.identity()).collect())?;
        let name = Arc::new(BenchName { bench: name, group, kernel: kernel.name.clone() });
        Ok(Self {
            name,
            is_base,
            shapes,
            variants,
            definition: resolve::Bench { kernel, reference_params, library },
            place,
        })
    }
}
