//! The functions that expressions can call.

use std::sync::LazyLock;

use minijinja::value::Rest;
use minijinja::{Environment, ErrorKind, UndefinedBehavior, Value as Operand};

use crate::dtype::DType;

pub(super) static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    fn invalid(why: impl Into<String>) -> minijinja::Error {
        minijinja::Error::new(ErrorKind::InvalidOperation, why.into())
    }
    fn ceil_div(total: i128, part: i128) -> Result<i128, minijinja::Error> {
        let floor = total.checked_div_euclid(part).ok_or_else(|| invalid("division by zero"))?;
        Ok(floor + i128::from(total.rem_euclid(part) != 0 && part > 0))
    }
    fn product(values: Vec<i128>) -> Result<i128, minijinja::Error> {
        values.into_iter().try_fold(1, i128::checked_mul).ok_or_else(|| invalid("the product overflows"))
    }
    /// `min(a, b)` and `min(list)` alike.
    fn operands(values: Rest<Operand>) -> impl Iterator<Item = Operand> {
        values.0.into_iter().flat_map(|value| value.try_iter().map_or(vec![value], Iterator::collect))
    }
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    for unwanted in ["range", "dict", "debug", "namespace"] {
        environment.remove_global(unwanted);
    }
    environment.add_function("ceil_div", ceil_div);
    environment.add_function("round_up", |total, part| product(vec![ceil_div(total, part)?, part]));
    environment.add_function("product", product);
    environment.add_function("min", |values| operands(values).min().ok_or_else(|| invalid("min of nothing")));
    environment.add_function("max", |values| operands(values).max().ok_or_else(|| invalid("max of nothing")));
    environment.add_function("len", |values: Vec<Operand>| values.len());
    environment.add_function("sqrt", f64::sqrt);
    environment.add_function("log2", f64::log2);
    environment.add_function("sizeof", |name: &str| name.parse().map(DType::bytes).map_err(invalid));
    environment
});
