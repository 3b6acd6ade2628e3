//! A sweep's cases, sorted into the contests in which they compete. No I/O.

mod contests;
mod entries;
mod expand;
mod one_case;
mod placement;
mod pruning;
mod search_terms;
mod variants;
mod wire;
mod wire_blobs;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use hipsweep_kernels::input::blob::Blob;
use hipsweep_kernels::input::files::{Bundle, MAX_SHIPPED_BYTES};
use hipsweep_kernels::manifest::{PYTHON_MANIFEST, has_launcher_keys, has_python_reference};
use hipsweep_kernels::model::error::{Place, Result};
use hipsweep_kernels::model::settings::{Audit, Blas, Settings};
use hipsweep_kernels::model::value::{Row, Variant};
use hipsweep_kernels::program::package::{MANIFEST, has_task_protocol};
use hipsweep_kernels::space::Space;
use hipsweep_kernels::space::refuse_too_many;

pub use entries::Entries;
pub use expand::{Expansion, Filter};
pub use one_case::OneCase;
pub use placement::{Lane, Placement};
pub use search_terms::{Lead, SearchTerms, decode_space, encode_space};
pub use wire_blobs::EncodedMessage;

use crate::record::{BenchName, GateTerms, Origin, TaggedShape};

/// A plan, with how and where it is to run.
pub struct Submission {
    pub plan: Plan,
    pub settings: Settings,
    pub label: Option<String>,
    pub placement: Placement,
    pub origin: Origin,
    /// The gate's terms. A submission that is read back from the store has only the defaults here.
    pub terms: GateTerms,
    pub build_only: bool,
    pub search: Option<SearchTerms>,
}

#[derive(Clone)]
pub struct PlannedBench {
    pub name: Arc<BenchName>,
    pub is_base: bool,
    pub shipment: Shipment,
    pub shapes: Vec<Arc<TaggedShape>>,
    /// In a search, these are the variants that have been chosen so far, after the yardstick if there is one.
    pub variants: Vec<Arc<Variant>>,
    /// The params that a search chooses from. Every bench of a search has them.
    pub space: Option<Arc<Space>>,
    pub place: Place,
}

/// All that an agent needs to run a bench's cases. Only agents and the expansion of a spec look inside it.
#[derive(Clone)]
pub struct Shipment {
    /// The manifest's key in `files`.
    pub manifest: String,
    pub files: Bundle,
    /// The params of the first variant, even if a filter drops that variant.
    pub reference_params: Row,
    pub library: Option<String>,
}

/// A variant on a shape, by index. It becomes one case in each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PlanEntry {
    pub bench: usize,
    pub shape: usize,
    pub variant: usize,
}

/// What an agent must understand to open a bench. An agent that understands one understands those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dialect {
    #[default]
    First,
    BlasNames,
    Launchers,
    Audits,
    Python,
    TaskProtocol,
}

impl Submission {
    /// By default any agent may run a sweep, and a winner's row says whether it was audited.
    pub fn dialect(&self) -> Dialect {
        let audits =
            (self.settings.audit == Audit::All || self.settings.audit_seed.is_some()).then_some(Dialect::Audits);
        self.plan.benches.iter().map(|bench| bench.shipment.dialect()).chain(audits).max().unwrap_or_default()
    }
}

impl Shipment {
    pub fn is_python(&self) -> bool {
        self.manifest == PYTHON_MANIFEST
    }

    fn dialect(&self) -> Dialect {
        let manifest = self.files.get(&self.manifest).and_then(|manifest| manifest.bytes().ok()).unwrap_or_default();
        let manifest = &*manifest;
        if self.manifest == MANIFEST && has_task_protocol(manifest) {
            return Dialect::TaskProtocol;
        }
        if self.is_python() || has_python_reference(manifest) {
            return Dialect::Python;
        }
        if has_launcher_keys(manifest) {
            return Dialect::Launchers;
        }
        self.library.as_deref().and_then(Blas::named).map_or(Dialect::First, |_| Dialect::BlasNames)
    }
}

/// The entries of one group and shape.
#[derive(Clone, Debug)]
pub struct ContestPlan {
    /// The entries that run by themselves in the heats.
    pub singles: Range<usize>,
    /// Each range is a variant of the base, followed by its equals in the other benches.
    pub pairs: Vec<Range<usize>>,
    pub yardstick: Option<usize>,
}

impl ContestPlan {
    /// A contest's entries are contiguous: first the singles, then the pairs, and last the yardstick.
    pub fn entries(&self) -> Range<usize> {
        let rivals_end = self.pairs.last().unwrap_or(&self.singles).end;
        self.singles.start..self.yardstick.map_or(rivals_end, |yardstick| yardstick + 1)
    }

    pub fn shifted(&self, by: usize) -> Self {
        let shifted = |entries: &Range<usize>| by + entries.start..by + entries.end;
        let pairs = self.pairs.iter().map(shifted).collect();
        Self { singles: shifted(&self.singles), pairs, yardstick: self.yardstick.map(|entry| by + entry) }
    }
}

#[derive(Clone)]
pub struct Plan {
    pub name: String,
    pub benches: Vec<PlannedBench>,
    pub entries: Entries,
    pub contests: Arc<[ContestPlan]>,
}

impl Plan {
    /// Cases are numbered lane after lane, and each lane has every entry.
    pub fn contest_of(&self, case: usize) -> usize {
        let entry = case.checked_rem(self.entries.span()).unwrap_or(0);
        self.contests.partition_point(|contest| contest.entries().end <= entry)
    }

    pub fn new(name: String, benches: Vec<PlannedBench>) -> Result<Self> {
        let place = Place::whole(name.as_str());
        let variants = |bench: &PlannedBench| if bench.space.is_some() { 1 } else { bench.variants.len() as u64 };
        let counts = benches.iter().map(|bench| (bench.shapes.len() as u64).saturating_mul(variants(bench)));
        refuse_too_many(counts.fold(0, u64::saturating_add), &place)?;
        let (entries, contests) = contests::arrange(&benches)?;
        let plan = Self { name, benches, entries, contests: contests.into() };
        if plan.blobs().values().map(|blob| blob.size).sum::<u64>() > MAX_SHIPPED_BYTES {
            return Err(place.error("the files to ship are over the limit of 256 MiB"));
        }
        Ok(plan)
    }

    /// Every file that is shipped to agents, by its hash.
    pub fn blobs(&self) -> HashMap<String, Blob> {
        let blobs = self.benches.iter().flat_map(|bench| bench.shipment.files.values());
        blobs.map(|blob| (blob.hash.clone(), blob.clone())).collect()
    }

    pub fn parts(&self, entry: PlanEntry) -> (&PlannedBench, &Arc<TaggedShape>, &Arc<Variant>) {
        let bench = &self.benches[entry.bench];
        (bench, &bench.shapes[entry.shape], &bench.variants[entry.variant])
    }

    /// Yields each listed entry's index, its contest's index, and its base's index if it has a base.
    pub fn placings(&self) -> impl Iterator<Item = (usize, usize, Option<usize>)> {
        let listed = if self.entries.listed().is_empty() { &[] } else { &*self.contests };
        listed.iter().enumerate().flat_map(|(number, contest)| {
            let paired = contest.pairs.iter().flat_map(|pair| pair.clone().map(|index| (index, Some(pair.start))));
            let all = contest.singles.clone().map(|index| (index, None)).chain(paired);
            let all = all.chain(contest.yardstick.map(|index| (index, None)));
            all.map(move |(index, base)| (index, number, base.filter(|base| *base != index)))
        })
    }
}
