//! What the operators do. The evaluator has checked that their operands are within the limits.

use itertools::Itertools;
use minijinja::Value as Operand;
use minijinja::value::ValueKind;

use super::limits::{EvalError, Evaluated, Size};
use crate::model::dtype::Number;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
}

#[derive(Clone, Copy)]
pub(super) enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    In,
    NotIn,
}

fn invalid<T>(why: String) -> Evaluated<T> {
    Err(EvalError::Invalid(why))
}

/// Reads a value as a number. A bool counts as 0 or 1.
pub(super) fn as_number(value: &Operand) -> Option<Number> {
    match value.kind() {
        ValueKind::Bool => Some(Number::Int(value.is_true().into())),
        ValueKind::Number if value.is_integer() => value.clone().try_into().ok().map(Number::Int),
        ValueKind::Number => value.clone().try_into().ok().map(Number::Float),
        _ => None,
    }
}

fn whole(number: i128) -> Operand {
    i64::try_from(number).map_or_else(|_| number.into(), Operand::from)
}

fn as_list(value: &Operand) -> Option<Vec<Operand>> {
    (value.kind() == ValueKind::Seq).then(|| value.try_iter().into_iter().flatten().collect())
}

impl Arithmetic {
    fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::FloorDivide => "//",
            Self::Remainder => "%",
            Self::Power => "**",
        }
    }

    pub fn apply(self, left: &Operand, right: &Operand) -> Evaluated {
        let result = match (as_number(left), as_number(right)) {
            (Some(Number::Int(a)), Some(Number::Int(b))) => {
                let overflow = || EvalError::Invalid(format!("unable to calculate {a} {} {b}", self.symbol()));
                return self.on_integers(a, b).ok_or_else(overflow);
            }
            (Some(a), Some(b)) => Some(self.on_floats(a.as_f64(), b.as_f64()).into()),
            _ if self == Self::Add => join(left, right),
            (None, Some(_)) if self == Self::Multiply => repeat(left, right)?,
            (Some(_), None) if self == Self::Multiply => repeat(right, left)?,
            _ => None,
        };
        result.map_or_else(
            || invalid(format!("`{}` does not take a {} and a {}", self.symbol(), left.kind(), right.kind())),
            Ok,
        )
    }

    fn on_integers(self, a: i128, b: i128) -> Option<Operand> {
        let result = match self {
            Self::Add => a.checked_add(b),
            Self::Subtract => a.checked_sub(b),
            Self::Multiply => a.checked_mul(b),
            Self::Divide => return Some((a as f64 / b as f64).into()),
            Self::FloorDivide => a.checked_div_euclid(b),
            Self::Remainder => a.checked_rem_euclid(b),
            Self::Power => a.checked_pow(b.try_into().ok()?),
        };
        result.map(whole)
    }

    fn on_floats(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            Self::FloorDivide => a.div_euclid(b),
            Self::Remainder => a % b,
            Self::Power => a.powf(b),
        }
    }
}

fn join(left: &Operand, right: &Operand) -> Option<Operand> {
    match left.as_str().zip(right.as_str()) {
        Some((left, right)) => Some([left, right].concat().into()),
        None => Some([as_list(left)?, as_list(right)?].concat().into()),
    }
}

/// Repeats a list or a word `count` times. The result's size is checked before anything is built.
fn repeat(value: &Operand, count: &Operand) -> Evaluated<Option<Operand>> {
    let Some(count) = as_number(count).and_then(Number::whole).filter(|count| *count >= 0) else { return Ok(None) };
    let count = usize::try_from(count).unwrap_or(usize::MAX);
    Size::of(value)?.times(count).check()?;
    Ok(match value.as_str() {
        Some(text) => Some(text.repeat(if text.is_empty() { 0 } else { count }).into()),
        None => as_list(value).map(|items| items.iter().cycle().take(items.len() * count).cloned().collect()),
    })
}

pub(super) fn negate(value: &Operand) -> Evaluated {
    match as_number(value).filter(|_| value.kind() == ValueKind::Number) {
        Some(Number::Float(number)) => Ok((-number).into()),
        Some(Number::Int(_)) => Arithmetic::Subtract.apply(&Operand::from(0), value),
        None => invalid(format!("`-` does not take a {}", value.kind())),
    }
}

impl Comparison {
    pub fn holds(self, left: &Operand, right: &Operand) -> Evaluated<bool> {
        Ok(match self {
            Self::Equal => left == right,
            Self::Unequal => left != right,
            Self::Less => left < right,
            Self::AtMost => left <= right,
            Self::Greater => left > right,
            Self::AtLeast => left >= right,
            Self::In => contains(right, left)?,
            Self::NotIn => !contains(right, left)?,
        })
    }
}

fn contains(container: &Operand, item: &Operand) -> Evaluated<bool> {
    match (container.as_str(), container.kind()) {
        (Some(text), _) => Ok(text.contains(&item.to_string())),
        (None, ValueKind::Map) => Ok(container.as_object().is_some_and(|map| map.get_value(item).is_some())),
        (None, ValueKind::Seq | ValueKind::Undefined) => Ok(container.try_iter()?.contains(item)),
        (None, kind) => invalid(format!("`in` cannot look inside a {kind}")),
    }
}

/// Slices a list or a word as Python does.
pub(super) fn slice(value: &Operand, bounds: [&Operand; 3]) -> Evaluated {
    let [start, stop, step] = bounds.map(|bound| (!bound.is_none()).then(|| i64::try_from(bound.clone())).transpose());
    let (start, stop, step) = (start?, stop?, step?.unwrap_or(1));
    if step == 0 {
        return invalid("a slice's step cannot be 0".into());
    }
    let positions = |len: usize| {
        let (len, below) = (len as i64, -i64::from(step < 0));
        let place = |bound: i64| if bound < 0 { bound + len } else { bound }.clamp(below, len + below);
        let [first, end] = if step > 0 { [0, len] } else { [len - 1, -1] };
        let (first, end) = (start.map_or(first, place), stop.map_or(end, place));
        let all = std::iter::successors(Some(first), move |position| position.checked_add(step));
        all.take_while(move |position| (end - position).signum() == step.signum()).map(|position| position as usize)
    };
    match (value.as_str().map(|text| text.chars().collect_vec()), as_list(value)) {
        (Some(chars), _) => Ok(positions(chars.len()).map(|position| chars[position]).collect::<String>().into()),
        (_, Some(items)) => Ok(positions(items.len()).map(|position| items[position].clone()).collect()),
        _ => invalid(format!("a {} cannot be sliced", value.kind())),
    }
}
