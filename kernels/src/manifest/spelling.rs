//! Writes a key's values as the manifest writes them, because its expressions and `#ifdef`s compare words.

use std::collections::HashMap;

use indexmap::IndexSet;

use super::Kernel;
use crate::model::dtype::DType;
use crate::model::error::unknown;
use crate::model::value::Value;
use crate::space::Space;

pub(super) struct Spelling<'a> {
    key: String,
    own: IndexSet<&'a Value>,
    own_types: HashMap<DType, &'a Value>,
    /// Whether only the values in `own` are allowed.
    is_closed: bool,
    /// Whether the key takes tuples, so that a lone number is a tuple of one.
    is_tuple: bool,
    /// Whether the key is an FFT's size, which is parsed even if quoted, since hipsweep builds flags from it.
    is_parsed_size: bool,
}

fn dtype(value: &Value) -> Option<DType> {
    if let Value::Word(word) = value { DType::named(word) } else { None }
}

impl<'a> Spelling<'a> {
    pub fn of(kernel: &'a Kernel, key: &str) -> Self {
        let given = |space: &'a Space| space.axes().filter(|axis| axis.key == key).flat_map(|axis| axis.values.iter());
        let choices = kernel.choices.iter().find(|(name, _)| name == key);
        let own: IndexSet<&Value> = match choices {
            Some((_, values)) => values.iter().collect(),
            None => [&kernel.shape_defaults, &kernel.shapes, &kernel.params].into_iter().flat_map(given).collect(),
        };
        Self {
            key: key.into(),
            own_types: own.iter().rev().filter_map(|value| Some((dtype(value)?, *value))).collect(),
            is_closed: choices.is_some(),
            is_tuple: given(&kernel.shapes).any(|value| matches!(value, Value::Tuple(_))),
            is_parsed_size: kernel.workload.reads_as_size(key),
            own,
        }
    }

    pub fn apply(&self, value: &Value) -> Result<Value, String> {
        let value = match value {
            Value::Int(size) if self.is_tuple => Value::Tuple(vec![*size]),
            Value::Word(word) if self.is_parsed_size => word.parse()?,
            other => other.clone(),
        };
        match self.own.get(&value).or_else(|| self.own_types.get(&dtype(&value)?)) {
            Some(own) => Ok((*own).clone()),
            None if self.is_closed => {
                Err(unknown(&self.key, &value.to_string(), self.own.iter().map(ToString::to_string)))
            }
            None => Ok(value),
        }
    }
}
