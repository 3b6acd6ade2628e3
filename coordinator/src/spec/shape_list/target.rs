//! What a bench can take from a list, and which column gives it.

use hipsweep_kernels::dtype::DType;
use hipsweep_kernels::job::Role;
use hipsweep_kernels::manifest::ArgKind;
use hipsweep_kernels::value::Value;
use itertools::Itertools;

use super::cells::{self, is_named};
use super::columns::{Concept, concepts};
use crate::spec::BenchSpec;

/// An example of each kind of value is enough to know how a key is read.
const MAX_EXAMPLES: usize = 64;

pub struct Target<'a> {
    pub bench: &'a BenchSpec,
    pub keys: Vec<Key>,
    params: Vec<Param<'a>>,
    /// Those that name no key and no param, and so may name a column.
    column_sets: Vec<(&'a str, &'a str)>,
}

/// A row cannot choose a param's value, so a column of that name must agree with every variant.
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

pub struct Key {
    pub name: String,
    pub is_size: bool,
    /// A program's size that nothing declares, and so may be a word or a fraction after all.
    is_guessed: bool,
    /// A program is given the cell as it is written.
    is_verbatim: bool,
    /// Every row must give it.
    pub is_required: bool,
    /// By `--set`, whatever the list has.
    pub is_set: bool,
    /// The values that the manifest has for it, which are the only ones if `is_closed`.
    known: Vec<Value>,
    is_closed: bool,
}

#[derive(Clone, Copy)]
pub struct Column<'a> {
    /// As the kernel or the table of concepts spells it, so that a header's letter case changes no shape.
    pub name: &'a str,
    pub key: Option<&'a Key>,
    /// Only where there is no key.
    pub param: Option<&'a Param<'a>>,
    pub concept: Option<&'static Concept>,
    /// Lower for a column that has more claim to its key.
    pub rank: usize,
    /// The key and value of the `--set` that replaces its cells.
    pub set: Option<(&'a str, &'a str)>,
}

impl<'a> Target<'a> {
    pub fn of(bench: &'a BenchSpec, sets: &[(&'a str, &'a str)]) -> Self {
        let kernel = &bench.kernel;
        let params = kernel.params.keys().chain(bench.params.keys()).collect_vec();
        let names = kernel.shape_keys().into_iter().chain(bench.shapes.keys()).chain(kernel.free_names());
        let keys = names.unique().filter(|name| !params.contains(name)).map(|name| {
            let choices = kernel.choices.iter().find(|(key, _)| key == name).map(|(_, values)| values.clone());
            let spaces = [&kernel.shape_defaults, &kernel.shapes, &bench.shapes];
            let axes = spaces.into_iter().flat_map(|space| space.axes()).filter(|axis| axis.key == name);
            let given = axes.flat_map(|axis| axis.values.iter()).unique().take(MAX_EXAMPLES).cloned().collect_vec();
            let is_set = sets.iter().any(|(key, _)| *key == name);
            let has_counts =
                !given.is_empty() && given.iter().all(|value| matches!(value, Value::Int(_) | Value::Tuple(_)));
            let is_size = match &kernel.sizes[..] {
                [] => has_counts,
                sizes => sizes.iter().any(|size| size == name),
            };
            let has_default =
                kernel.shape_defaults.keys().contains(name) || (kernel.sizes.is_empty() && name == "batch");
            let is_required = (is_size || given.is_empty()) && !has_default && !is_set;
            Key {
                name: name.into(),
                is_size,
                is_guessed: kernel.external().is_some() && !kernel.is_fft && !has_counts,
                is_verbatim: kernel.external().is_some() && choices.is_none(),
                is_required,
                is_set,
                is_closed: choices.is_some(),
                known: choices.unwrap_or(given),
            }
        });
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

    pub fn key(&self, name: &str) -> Option<&Key> {
        self.keys.iter().find(|key| key.name == name)
    }

    pub fn sizes(&self) -> impl Iterator<Item = &Key> {
        self.keys.iter().filter(|key| key.is_size || key.is_required)
    }

    pub fn what_it_takes(&self) -> String {
        format!("{} takes {}", self.bench.kernel.name, self.sizes().map(|key| &key.name).join(", "))
    }

    /// `None` for a column that says nothing of the problem.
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
        // A `B` that is a size may be anything, and a `batch` beside it is then a further dimension.
        let key = self.keys.iter().find(|key| !key.is_size && concept.rank_of(&key.name).is_some());
        let key = self.key(concept.name()).or(key);
        let set = named(header).or_else(|| named(concept.name()));
        let is_meant = |param: &&Param<'_>| is_named(param.name, header) || is_named(param.name, concept.name());
        let param = self.params.iter().find(is_meant).filter(|_| key.is_none());
        Some(Column { name: concept.names[rank], key, param, concept: Some(concept), rank: rank + 1, set })
    }

    /// That of the kernel's first input or output, where no key chooses it.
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

impl Key {
    /// `None` for a value that the kernel does not have.
    pub fn value(&self, text: &str, concept: Option<&Concept>) -> Result<Option<Value>, String> {
        let are_all = |test: fn(&Value) -> bool| !self.known.is_empty() && self.known.iter().all(test);
        let is_batch = concept.is_some_and(|concept| concept.name() == "batch");
        let value = if is_batch && text.eq_ignore_ascii_case("adapt") {
            Value::Word("adapt".into())
        } else if is_batch || (self.is_size && (!self.is_guessed || cells::is_like_a_size(text))) {
            match cells::numbers(text)?[..] {
                ref sizes if sizes.iter().any(|size| *size < 0) => return Err("is negative".into()),
                [size] => Value::Int(size),
                _ if is_batch || are_all(|value| matches!(value, Value::Int(_))) => {
                    return Err("is not one number".into());
                }
                ref sizes => Value::Tuple(sizes.into()),
            }
        } else if let Some(known) = self.known.iter().find(|known| self.is_spelling_of(text, known)) {
            return Ok(Some(known.clone()));
        } else if are_all(|value| matches!(value, Value::Bool(_))) {
            Value::Bool(cells::flag(text).ok_or("is not true or false")?)
        } else {
            let parsed =
                text.parse().or_else(|why| if self.is_verbatim { Ok(Value::verbatim(text)) } else { Err(why) });
            match parsed? {
                Value::Word(_) if are_all(|value| matches!(value, Value::Int(_) | Value::Float(_))) => {
                    return Err("is not a number".into());
                }
                Value::Float(_) if self.known.is_empty() && !self.is_verbatim => {
                    cells::whole(text).map(Value::Int).or_else(|_| text.parse())?
                }
                Value::Word(_) if DType::named(text).is_none() && cells::dtype(text).is_some() => {
                    Value::Word(cells::word(text))
                }
                _ if self.is_verbatim => Value::verbatim(text),
                other => other,
            }
        };
        Ok((!self.is_closed || self.known.contains(&value)).then_some(value))
    }

    /// To a program, `6.10` is not `6.1`.
    fn is_spelling_of(&self, text: &str, known: &Value) -> bool {
        let known = known.to_string();
        if self.is_verbatim && text.starts_with(|c: char| !c.is_alphabetic()) {
            text == known
        } else {
            cells::is_same(text, &known)
        }
    }

    pub fn knows(&self, text: &str) -> bool {
        self.known.iter().any(|known| cells::is_same(text, &known.to_string()))
    }
}
