//! Expressions and templates over a shape, params and the device.

mod formula;
mod functions;
mod scope;
mod template;

use std::sync::Arc;

use itertools::Itertools;
use minijinja::value::ValueKind;
use minijinja::{Expression, Value as Operand};

pub use formula::Formula;
pub use scope::{DEVICE_NAMES, Scope};
pub use template::Template;

use crate::input::document::{Kind, Node};
use crate::model::dtype::Number;
use crate::model::error::{Place, Result};
use functions::{ENVIRONMENT, items};

/// Bounds the depth to which the parser recurses.
const MAX_EXPRESSION_BYTES: usize = 1000;

#[derive(Clone)]
pub struct Expr {
    pub source: String,
    pub place: Place,
    /// The variables that it reads; the device's are dotted.
    pub names: Vec<String>,
    body: Body,
}

#[derive(Clone)]
enum Body {
    Literal(Operand),
    Compiled(Arc<Expression<'static, 'static>>),
}

impl Expr {
    pub fn parse(node: &Node) -> Result<Self> {
        let literal = match node.kind {
            Kind::Int(number) => Operand::from(number),
            Kind::Float(number) => Operand::from(number),
            Kind::Bool(flag) => Operand::from(flag),
            _ => return Self::compile(node.text()?, node.place.clone()),
        };
        let (source, place) = (literal.to_string(), node.place.clone());
        Ok(Self { source, place, names: Vec::new(), body: Body::Literal(literal) })
    }

    pub fn compile(source: &str, place: Place) -> Result<Self> {
        let source = source.split_whitespace().join(" ");
        if source.len() > MAX_EXPRESSION_BYTES {
            return Err(place.error(format!("an expression is limited to {MAX_EXPRESSION_BYTES} bytes; use `let`")));
        }
        let compiled = ENVIRONMENT.compile_expression_owned(source.clone()).map_err(|error| {
            let is_c = ["&&", "||", "!", "?"].iter().any(|operator| source.replace("!=", "").contains(operator));
            let hint = if is_c { "; write `and`, `or`, `not`, and `A if TEST else B`" } else { "" };
            place.error(format!("cannot read the expression `{source}`: {}{hint}", describe(&error)))
        })?;
        let mut names = compiled.undeclared_variables(true).into_iter().sorted().collect_vec();
        let is_called = |name: &str| source.replace(" (", "(").contains(&format!("{name}("));
        names.retain(|name| !(is_called(name) && ENVIRONMENT.globals().any(|(function, _)| function == name)));
        Ok(Self { source, place, names, body: Body::Compiled(Arc::new(compiled)) })
    }

    fn evaluate(&self, scope: &Scope) -> Result<Operand> {
        let value = match &self.body {
            Body::Literal(value) => Ok(value.clone()),
            Body::Compiled(compiled) => compiled.eval(scope.context()),
        };
        match value.and_then(|value| items(value.clone()).map(|_| value)) {
            Ok(value) if value.is_undefined() => Err(self.fault(scope, "has no value")),
            Ok(value) => Ok(value),
            Err(error) => Err(self.fault(scope, &format!("cannot be worked out: {}", describe(&error)))),
        }
    }

    /// An error at this expression, with the values that it read.
    pub fn fault(&self, scope: &Scope, what: &str) -> crate::model::error::InputError {
        self.place.error(format!("`{}` {what}{}", self.source, self.values_read(scope)))
    }

    /// Such as ` (BLOCK = 48, device.warp_size = 64)`.
    pub fn values_read(&self, scope: &Scope) -> String {
        let values = self.names.iter().filter_map(|name| Some(format!("{name} = {}", scope.get(name)?))).join(", ");
        if values.is_empty() { values } else { format!(" ({values})") }
    }

    pub fn truth(&self, scope: &Scope) -> Result<bool> {
        self.evaluate(scope).map(|value| value.is_true())
    }

    /// A number, or each number of a list.
    pub fn numbers(&self, scope: &Scope) -> Result<Vec<Number>> {
        items(self.evaluate(scope)?).into_iter().flatten().map(|item| self.to_number(item, scope)).collect()
    }

    pub fn number(&self, scope: &Scope) -> Result<Number> {
        self.to_number(self.evaluate(scope)?, scope)
    }

    fn to_number(&self, value: Operand, scope: &Scope) -> Result<Number> {
        let number = match value.kind() {
            ValueKind::Bool => Some(Number::Int(value.is_true().into())),
            ValueKind::Number if value.is_integer() => value.clone().try_into().ok().map(Number::Int),
            ValueKind::Number => value.clone().try_into().ok().map(Number::Float),
            _ => None,
        };
        number.ok_or_else(|| self.fault(scope, &format!("is `{value}`, not a number")))
    }

    /// A whole number that is not negative.
    pub fn count(&self, scope: &Scope) -> Result<u128> {
        let number = self.number(scope)?;
        let hint = if number.whole().is_none() { "; `//` divides to a whole number" } else { "" };
        let count = number.whole().and_then(|whole| whole.try_into().ok());
        count.ok_or_else(|| self.fault(scope, &format!("is {number}, not a count{hint}")))
    }

    /// A finite number that is not negative.
    pub fn amount(&self, scope: &Scope) -> Result<f64> {
        let amount = self.number(scope)?.as_f64();
        if amount.is_finite() && amount >= 0.0 {
            return Ok(amount);
        }
        Err(self.fault(scope, &format!("is {amount}, and must be finite and not negative")))
    }
}

fn describe(error: &minijinja::Error) -> String {
    error.detail().map_or_else(|| error.kind().to_string(), str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::value::{Row, Value};

    fn number(source: &str) -> Result<Number> {
        let row = Row(vec![("N".into(), Value::Int(1 << 40)), ("dims".into(), Value::Tuple(vec![2, 3, 5]))]);
        Expr::compile(source, Place::whole("test"))?.number(&Scope::new(&[&row], None))
    }

    #[test]
    fn whole_numbers_stay_exact_past_64_bits() {
        assert_eq!(number("N * N + 1").unwrap(), Number::Int((1 << 80) + 1));
        assert_eq!(number("ceil_div(N + 1, 2)").unwrap(), Number::Int((1 << 39) + 1));
        assert!(number("N * N * N * N").is_err());
    }

    #[test]
    fn an_enormous_list_is_an_error_wherever_it_is_walked() {
        for source in ["[0] * N", "len([0] * N)", "([0] * N)|sum", "max(dims * N)", "[1]|batch(N)", "[1]|slice(N)"] {
            assert!(number(source).is_err(), "{source}");
        }
    }

    #[test]
    fn a_tuple_is_a_list() {
        assert_eq!(number("product(dims[:-1]) + dims[-1] * len(dims) + max(dims)").unwrap(), Number::Int(26));
        assert!(number("dims[7]").is_err());
    }

    #[test]
    fn division_by_zero_names_the_values() {
        for source in ["N // 0", "N % 0", "ceil_div(N, 0)", "round_up(N, 0)"] {
            assert!(number(source).unwrap_err().message.contains("N = 1099511627776"), "{source}");
        }
    }

    #[test]
    fn names_are_found_in_branches_that_never_run() {
        let expr = Expr::compile("true or TYPO > ceil_div(device.warp_size, len)", Place::whole("test")).unwrap();
        assert_eq!(expr.names, ["TYPO", "device.warp_size", "len"]);
    }
}
