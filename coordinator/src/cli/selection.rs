//! The arguments that choose a sweep's cases.

use std::num::NonZeroUsize;

use clap::ValueHint::AnyPath;
use globset::{Glob, GlobSet};
use hipsweep_kernels::model::device::Device;
use hipsweep_kernels::model::error::{Place, Result};
use hipsweep_kernels::model::terminal::print_stderr;
use itertools::Itertools;

use crate::plan::{Expansion, Filter, OneCase};
use crate::spec::{Importer, Overrides, PythonTarget, Spec};

#[derive(clap::Args)]
#[command(next_help_heading = "Cases")]
pub struct Selection {
    /// A built-in suite, a sweep file, a kernel manifest, FILE.py or FILE.py:NAME, another tool's config or a folder of arena tasks
    #[arg(required = true, value_name = "SWEEP", value_hint = AnyPath, help_heading = "Arguments")]
    pub targets: Vec<String>,
    /// Replace the shapes: the kernel's sizes in order (4096x512) or by name (B=4096,H=512); repeatable [default: the sweep's]
    #[arg(long, value_name = "SIZES")]
    shape: Vec<String>,
    /// Replace the shapes with a list: CSV, TSV, JSON, a BLAS log, AITER's, TunableOp's, rocFFT tokens or a built-in suite; repeatable
    #[arg(long, value_name = "FILE", value_hint = AnyPath)]
    shapes: Vec<String>,
    /// Give a param or a shape key these values; repeatable
    #[arg(long, value_name = "KEY=V1,V2")]
    set: Vec<String>,
    /// Keep the variants whose names match, such as 'BLOCK=256,*'; repeatable [default: all]
    #[arg(long, value_name = "GLOB")]
    only: Vec<Glob>,
    /// Keep each bench's first N variants [default: all]
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// Keep one case, named as the CSV report names it
    #[arg(long, num_args = 3, value_names = ["BENCH", "VARIANT", "SHAPE"], allow_hyphen_values = true, action = clap::ArgAction::Set)]
    case: Vec<String>,
    /// Pair each variant with its equal in this older manifest, and report the speed-ups
    #[arg(long, value_name = "OLD", value_hint = AnyPath)]
    against: Option<String>,
}

impl Selection {
    pub fn names_a_python_file(&self) -> bool {
        self.targets.iter().any(|target| PythonTarget::parse(target).is_some())
    }

    /// `filter` has what only some commands ask for. Its budget overrides a sweep file's.
    pub fn expand(&self, importer: Importer<'_>, filter: Filter<'_>) -> Result<Expansion> {
        let against = self.against.as_deref();
        let mut spec = Spec::load_all(&self.targets, importer)?;
        Overrides { shapes: &self.shape, lists: &self.shapes, sets: &self.set, against, importer }.apply(&mut spec)?;
        let only = (!self.only.is_empty()).then(|| GlobSet::new(&self.only)).transpose();
        let only = only.map_err(|why| Place::whole("--only").error(why))?;
        let case = self.case.iter().cloned().next_tuple();
        let case = case.map(|(bench, variant, shape)| OneCase { bench, variant, shape });
        let budget = filter.budget.or(spec.budget).filter(|_| case.is_none() && !filter.builds_only);
        let filter = Filter { only, case, limit: self.limit.map(usize::from), budget, ..filter };
        Expansion::new(spec, &filter, &|notice| print_stderr(&notice))
    }

    /// Expands the plan, and fails if any case has an impossible value.
    pub fn checked(&self, importer: Importer<'_>, device: Option<&Device>, filter: Filter<'_>) -> Result<Expansion> {
        let expansion = self.expand(importer, filter)?;
        expansion.preview(device).try_for_each(|case| case.map(drop))?;
        Ok(expansion)
    }
}
