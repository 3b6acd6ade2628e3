//! What a bench can take from a list, and which column gives it.

use hipsweep_kernels::job::Role;
use hipsweep_kernels::manifest::ArgKind;
use hipsweep_kernels::model::dtype::DType;
use hipsweep_kernels::model::value::Value;
use itertools::Itertools;

use super::cells::{self, is_named};
use super::columns::{KnownColumn, concepts};
use super::key::ShapeKey;
use crate::spec::BenchSpec;

const WEIGHTS: [&str; 4] = ["weight", "count", "counts", "call_count"];

pub struct Target<'a> {
    pub bench: &'a BenchSpec,
    pub keys: Vec<ShapeKey>,
    params: Vec<Param<'a>>,
    /// The `--set` flags that name no key and no param, and so may name a column.
    column_sets: Vec<(&'a str, &'a str)>,
}

/// A bench's param. A row cannot choose its value, so a column of that name must agree with every variant.
pub struct Param<'a> {
    pub name: &'a str,
    is_set: bool,
    only_value: Option<String>,
}

impl Param<'_> {
    pub fn is_always(&self, text: &str) -> bool {
        self.is_set || self.only_value.as_ref().is_some_and(|value| cells::is_same(text, value))
    }
}

#[derive(Clone, Copy)]
pub struct Column<'a> {
    /// The name as the kernel or the table of concepts spells it, so that a header's letter case changes no shape.
    pub name: &'a str,
    pub key: Option<&'a ShapeKey>,
    /// The param that the column names, if it names no key.
    pub param: Option<&'a Param<'a>>,
    pub concept: Option<&'static KnownColumn>,
    /// Where several columns give one key, the one with the lowest rank wins.
    pub rank: usize,
    /// The key and value of the `--set` that replaces this column's cells.
    pub set: Option<(&'a str, &'a str)>,
}

impl<'a> Target<'a> {
    pub fn of(bench: &'a BenchSpec, sets: &[(&'a str, &'a str)]) -> Self {
        let kernel = &bench.kernel;
        let params = kernel.params.keys().chain(bench.params.keys()).collect_vec();
        let names = kernel.shape_keys().into_iter().chain(bench.shapes.keys()).chain(kernel.free_names());
        let keys = names
            .unique()
            .filter(|name| !params.contains(name))
            .map(|name| ShapeKey::of(bench, name, sets.iter().any(|(key, _)| *key == name)));
        let keys = keys.collect_vec();
        let is_free = |(name, _): &(&str, &str)| !params.contains(name) && keys.iter().all(|key| key.name != *name);
        let column_sets = sets.iter().copied().filter(is_free).collect();
        let params = params.into_iter().unique().map(|name| {
            let space = if bench.params.keys().contains(name) { &bench.params } else { &kernel.params };
            let mut values = space.axes().filter(|axis| axis.key == name).flat_map(|axis| axis.values.iter());
            let only_value = values.all_equal_value().ok().map(Value::to_string);
            Param { name, is_set: sets.iter().any(|(key, _)| *key == name), only_value }
        });
        Self { bench, column_sets, keys, params: params.collect() }
    }

    pub fn key(&self, name: &str) -> Option<&ShapeKey> {
        self.keys.iter().find(|key| key.name == name)
    }

    /// Whether a column that gives no key says how much its row matters.
    pub fn is_weight(&self, header: &str) -> bool {
        WEIGHTS.iter().any(|name| is_named(header, name))
            && !self.params.iter().any(|param| is_named(header, param.name))
    }

    pub fn sizes(&self) -> impl Iterator<Item = &ShapeKey> {
        self.keys.iter().filter(|key| key.is_size || key.is_required)
    }

    pub fn what_it_takes(&self) -> String {
        format!("{} takes {}", self.bench.kernel.name, self.sizes().map(|key| &key.name).join(", "))
    }

    /// Finds what a header means to this bench. Returns `None` for a column that does not affect the problem.
    pub fn column(&self, header: &str) -> Option<Column<'_>> {
        let header = Some(header.strip_prefix("shape.").unwrap_or(header));
        let header = header.filter(|header| !header.starts_with(|c: char| c.is_ascii_digit() || c == '-'))?;
        let concept = concepts(self.key("length").is_some()).find_map(|one| Some((one, one.rank_of(header)?)));
        let named = |wanted: &str| self.column_sets.iter().copied().find(|(name, _)| is_named(name, wanted));
        let loosely = || self.keys.iter().filter(|key| is_named(header, &key.name)).exactly_one().ok();
        if let Some(key) = self.key(header).or_else(loosely) {
            let concept = concept.map(|(concept, _)| concept);
            return Some(Column { name: &key.name, key: Some(key), param: None, concept, rank: 0, set: named(header) });
        }
        let (concept, rank) = concept?;
        // A size named `B` need not be the batch, so a `batch` column beside it is a further dimension.
        let key = self.keys.iter().find(|key| !key.is_size && concept.rank_of(&key.name).is_some());
        let key = self.key(concept.name()).or(key);
        let set = named(header).or_else(|| named(concept.name()));
        let is_meant = |param: &&Param<'_>| is_named(param.name, header) || is_named(param.name, concept.name());
        let param = self.params.iter().find(is_meant).filter(|_| key.is_none());
        Some(Column { name: concept.names[rank], key, param, concept: Some(concept), rank: rank + 1, set })
    }

    /// The type of the kernel's first input or output, or `None` if a key chooses it.
    pub fn fixed_type(&self, of_output: bool) -> Option<DType> {
        let roles =
            if of_output { &[Role::Output, Role::Zeroed, Role::InOut][..] } else { &[Role::Input, Role::InOut] };
        let first = self.bench.kernel.args.iter().flat_map(|arg| arg.flatten()).find_map(|arg| match &arg.kind {
            ArgKind::Buffer(buffer) if roles.contains(&buffer.role) => Some(buffer),
            _ => None,
        });
        DType::named(first?.dtype.fixed()?)
    }
}
