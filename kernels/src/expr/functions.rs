//! The functions, filters and tests that expressions can use. MiniJinja's others can allocate without limit.

use std::sync::LazyLock;

use itertools::Itertools;
use minijinja::value::{Rest, ValueKind};
use minijinja::{Environment, Error, ErrorKind, UndefinedBehavior, Value as Operand, filters, tests};

use super::limits::{EvalError, Evaluated, MAX_ITEMS, Size};
use crate::model::dtype::DType;

pub(super) enum Callable {
    /// The value is `None` if no function has the name.
    Function(String, Option<Operand>),
    Filter(String),
    Test(String),
}

impl Callable {
    pub fn function(name: String) -> Self {
        let found = ENVIRONMENT.globals().find_map(|(known, function)| (known == name).then_some(function));
        Self::Function(name, found)
    }

    pub fn unknown_function(&self) -> Option<&str> {
        if let Self::Function(name, None) = self { Some(name) } else { None }
    }

    pub fn call(&self, arguments: &[Operand]) -> Evaluated {
        let state = ENVIRONMENT.empty_state();
        Ok(match self {
            Self::Function(_, Some(function)) => function.call(&state, arguments)?,
            Self::Function(name, None) => return Err(EvalError::Invalid(format!("`{name}` is not a function"))),
            Self::Filter(name) => {
                // The size is checked first: the separator repeats for every item, so the result can dwarf both inputs.
                if let ("join", [list, separator]) = (name.as_str(), arguments) {
                    Size::of(separator)?.times(list.len().unwrap_or(0).saturating_sub(1)).check()?;
                }
                state.apply_filter(name, arguments)?
            }
            Self::Test(name) => state.perform_test(name, arguments)?.into(),
        })
    }
}

fn invalid(why: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, why.into())
}

/// A list's items, or else the value itself.
pub(super) fn items(value: Operand) -> Result<Vec<Operand>, Error> {
    if !matches!(value.kind(), ValueKind::Seq | ValueKind::Iterable) {
        return Ok(vec![value]);
    }
    let items = Some(value.try_iter()?.take(MAX_ITEMS + 1).collect_vec()).filter(|items| items.len() <= MAX_ITEMS);
    items.ok_or_else(|| invalid(format!("a list is limited to {MAX_ITEMS} items")))
}

/// Flattens the arguments, so that both `min(a, b)` and `min(list)` work.
fn operands(values: Rest<Operand>) -> Result<Vec<Operand>, Error> {
    values.0.into_iter().map(items).flatten_ok().collect()
}

fn ceil_div(total: i128, part: i128) -> Result<i128, Error> {
    let floor = total.checked_div_euclid(part).ok_or_else(|| invalid("division by zero"))?;
    Ok(floor + i128::from(total.rem_euclid(part) != 0 && part > 0))
}

fn fold(list: Operand, start: i128, step: fn(i128, i128) -> Option<i128>) -> Result<i128, Error> {
    let step = |total, item: Operand| step(total, item.try_into()?).ok_or_else(|| invalid("it overflows"));
    items(list)?.into_iter().try_fold(start, step)
}

pub(super) static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::empty();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    let nothing = || invalid("there are no values");
    environment.add_function("ceil_div", ceil_div);
    environment.add_function("round_up", |total, part| {
        ceil_div(total, part)?.checked_mul(part).ok_or_else(|| invalid("it overflows"))
    });
    environment.add_function("product", |list| fold(list, 1, i128::checked_mul));
    environment.add_function("min", move |values| operands(values)?.into_iter().min().ok_or_else(nothing));
    environment.add_function("max", move |values| operands(values)?.into_iter().max().ok_or_else(nothing));
    environment.add_function("len", |list| items(list).map(|items| items.len()));
    environment.add_function("sqrt", f64::sqrt);
    environment.add_function("log2", f64::log2);
    environment.add_function("sizeof", |name: &str| {
        let bits = name.parse().map(DType::bits).map_err(invalid)?;
        Ok::<_, Error>(if bits < 8 { Operand::from(bits as f64 / 8.0) } else { Operand::from(bits / 8) })
    });
    environment.add_function("next_power_of_2", |count: i128| {
        let power =
            count.max(1).unsigned_abs().checked_next_power_of_two().and_then(|power| i128::try_from(power).ok());
        power.ok_or_else(|| invalid("it overflows"))
    });
    environment.add_function("shift_left", |value: i128, bits: u32| {
        2i128.checked_pow(bits).and_then(|factor| value.checked_mul(factor)).ok_or_else(|| invalid("it overflows"))
    });
    environment.add_function("shift_right", |value: i128, bits: u32| value >> bits.min(127));
    environment.add_function("bit_and", |a: i128, b: i128| a & b);
    environment.add_function("bit_or", |a: i128, b: i128| a | b);
    environment.add_function("bit_xor", |a: i128, b: i128| a ^ b);
    environment.add_filter("abs", filters::abs);
    environment.add_filter("round", filters::round);
    environment.add_filter("int", filters::int);
    environment.add_filter("float", filters::float);
    environment.add_filter("length", |list| items(list).map(|items| items.len()));
    environment.add_filter("sum", |list| fold(list, 0, i128::checked_add));
    environment.add_filter("join", |list, between: &str| items(list).map(|items| items.iter().join(between)));
    environment.add_test("sequence", tests::is_sequence);
    environment
});
