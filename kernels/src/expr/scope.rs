//! The names that an expression can read, with their values.

use std::collections::BTreeMap;

use minijinja::Value as Operand;

use super::limits::Budget;
use super::{Expr, LetError};
use crate::model::device::Device;
use crate::model::value::{Row, Value};

pub const DEVICE_NAMES: [&str; 5] =
    ["device.warp_size", "device.shared_memory", "device.compute_units", "device.arch", "device.runtime"];

#[derive(Default)]
pub struct Scope {
    values: BTreeMap<String, Operand>,
    /// The budget that every expression evaluated in this scope draws on.
    pub(super) budget: Budget,
}

impl Scope {
    pub fn new(rows: &[&Row], device: Option<&Device>) -> Self {
        let mut scope = Self::default();
        rows.iter().flat_map(|row| row.iter()).for_each(|(name, value)| scope.set(name, value));
        if let Some(device) = device {
            let (arch, runtime) = (Value::Word(device.arch().into()), Value::Word(device.runtime.to_string()));
            let shared_memory = Value::Int(device.shared_memory_bytes.try_into().unwrap_or(i64::MAX));
            let [warp_size, compute_units] = [device.warp_size, device.compute_units].map(|n| Value::Int(n.into()));
            for (name, value) in DEVICE_NAMES.iter().zip([warp_size, shared_memory, compute_units, arch, runtime]) {
                scope.set(name, &value);
            }
        }
        scope
    }

    pub fn set(&mut self, name: &str, value: &Value) {
        let operand = match value {
            Value::Int(number) => Operand::from(*number),
            Value::Float(number) => Operand::from(*number),
            Value::Bool(flag) => Operand::from(*flag),
            Value::Word(word) => Operand::from(word.as_str()),
            Value::Tuple(numbers) => numbers.iter().copied().collect(),
        };
        self.insert(name, operand);
    }

    fn insert(&mut self, name: &str, operand: Operand) {
        match self.values.get_mut(name) {
            Some(old) => *old = operand,
            None => drop(self.values.insert(name.to_owned(), operand)),
        }
    }

    /// Gives `name` the value of `expr`.
    pub fn define(&mut self, name: &str, expr: &Expr) -> Result<(), LetError> {
        expr.try_evaluate(self).map(|value| self.insert(name, value))
    }

    pub fn get(&self, name: &str) -> Option<Operand> {
        self.values.get(name).cloned()
    }

    /// The name with its whole value, such as `TILE = 64`.
    pub fn describe(&self, name: &str) -> String {
        format!("{name} = {}", self.get(name).unwrap_or_default())
    }

    pub fn covers(&self, expr: &Expr) -> bool {
        expr.names.iter().all(|name| self.get(name).is_some())
    }
}
