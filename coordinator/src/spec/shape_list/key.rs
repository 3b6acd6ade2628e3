//! One of a bench's shape keys, and how a cell is read as its value.

use hipsweep_kernels::model::dtype::DType;
use hipsweep_kernels::model::value::Value;
use hipsweep_kernels::workload::Workload;
use itertools::Itertools;

use super::cells;
use super::columns::KnownColumn;
use crate::spec::BenchSpec;

/// A few example values are enough to show how a key is read.
const MAX_EXAMPLES: usize = 64;

pub struct ShapeKey {
    pub name: String,
    pub is_size: bool,
    /// Whether the key is a program's and nothing declares its type, so that a size may turn out a word or a fraction.
    is_guessed: bool,
    /// Whether the cell is passed to a program exactly as it is written.
    is_verbatim: bool,
    /// Whether every row must give this key.
    pub is_required: bool,
    /// Whether `--set` gives this key, overriding the list.
    pub is_set: bool,
    /// The values that the manifest has for this key, which are the only ones allowed if `is_closed`.
    known: Vec<Value>,
    is_closed: bool,
}

impl ShapeKey {
    pub fn of(bench: &BenchSpec, name: &str, is_set: bool) -> Self {
        let kernel = &bench.kernel;
        let choices = kernel.choices.iter().find(|(key, _)| key == name).map(|(_, values)| values.clone());
        let spaces = [&kernel.shape_defaults, &kernel.shapes, &bench.shapes];
        let axes = spaces.into_iter().flat_map(|space| space.axes()).filter(|axis| axis.key == name);
        let given = axes.flat_map(|axis| axis.values.iter()).unique().take(MAX_EXAMPLES).cloned().collect_vec();
        let has_counts =
            !given.is_empty() && given.iter().all(|value| matches!(value, Value::Int(_) | Value::Tuple(_)));
        let is_size = match &kernel.sizes[..] {
            [] => has_counts,
            sizes => sizes.iter().any(|size| size == name),
        };
        let has_default = kernel.shape_defaults.keys().contains(name) || (kernel.sizes.is_empty() && name == "batch");
        let is_required = (is_size || given.is_empty()) && !has_default && !is_set;
        Self {
            name: name.into(),
            is_size,
            is_guessed: kernel.external().is_some() && kernel.workload != Workload::Fft && !has_counts,
            is_verbatim: kernel.external().is_some() && choices.is_none(),
            is_required,
            is_set,
            is_closed: choices.is_some(),
            known: choices.unwrap_or(given),
        }
    }

    /// Reads a cell as this key's value. Returns `None` for a value that the kernel does not support.
    pub fn value(&self, text: &str, concept: Option<&KnownColumn>) -> Result<Option<Value>, String> {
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

    /// Whether `text` spells the value `known`. A program's numbers must match exactly: `6.10` is not `6.1`.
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
