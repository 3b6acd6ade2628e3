//! Expressions and templates over a shape, params and the device.

mod clause;
mod evaluate;
mod formula;
mod functions;
mod limits;
mod operators;
#[cfg(test)]
mod properties;
mod scope;
mod template;
mod tree;

use std::io::Write;
use std::sync::Arc;

use itertools::Itertools;
use minijinja::Value as Operand;

pub use clause::Clause;
pub use formula::Formula;
pub use scope::{DEVICE_NAMES, Scope};
pub use template::Template;

use crate::input::document::{Node, NodeKind};
use crate::model::dtype::Number;
use crate::model::error::{InputError, Place, Result};
use functions::items;
use limits::EvalError;
use tree::Tree;

/// Bounds the depth to which the parser recurses.
const MAX_EXPRESSION_BYTES: usize = 1000;

#[derive(Clone)]
pub struct Expr {
    pub source: String,
    pub place: Place,
    /// The variables that the expression reads. The device's have dotted names, such as `device.arch`.
    pub names: Vec<String>,
    tree: Arc<Tree>,
}

/// Why a `let` has no value.
#[derive(Clone, Debug)]
pub struct LetError {
    pub error: InputError,
    pub is_over_limit: bool,
}

impl Expr {
    pub fn parse(node: &Node) -> Result<Self> {
        let literal = match node.kind {
            NodeKind::Int(number) => Operand::from(number),
            NodeKind::Float(number) => Operand::from(number),
            NodeKind::Bool(flag) => Operand::from(flag),
            _ => return Self::compile(node.text()?, node.place.clone()),
        };
        let (source, place) = (literal.to_string(), node.place.clone());
        Ok(Self { source, place, names: Vec::new(), tree: Arc::new(Tree::literal(literal)) })
    }

    pub fn compile(source: &str, place: Place) -> Result<Self> {
        let source = source.split_whitespace().join(" ");
        if source.len() > MAX_EXPRESSION_BYTES {
            return Err(place.error(format!("an expression is limited to {MAX_EXPRESSION_BYTES} bytes; use `let`")));
        }
        Self::compile_any_length(source, place)
    }

    /// The source must be a checked expression or a value written out, whose depth is bounded already.
    fn compile_any_length(source: String, place: Place) -> Result<Self> {
        let tree = Tree::parse(&source).map_err(|error| {
            let is_c = ["&&", "||", "!", "?"].iter().any(|operator| source.replace("!=", "").contains(operator));
            let hint = if is_c { "; write `and`, `or`, `not`, and `A if TEST else B`" } else { "" };
            place.error(format!("cannot read the expression `{source}`: {error}{hint}"))
        })?;
        // A part that is too large whatever the case is refused here, before the manifest reaches any agent.
        let nothing = Scope::default();
        for part in tree.constant_parts() {
            if let Err(EvalError::OverLimit(limit)) = part.evaluate(&nothing) {
                return Err(place.error(format!("`{source}` cannot be worked out: {limit}")));
            }
        }
        Ok(Self { source, place, names: tree.names(), tree: Arc::new(tree) })
    }

    fn evaluate(&self, scope: &Scope) -> Result<Operand> {
        self.try_evaluate(scope).map_err(|why| why.error)
    }

    fn try_evaluate(&self, scope: &Scope) -> std::result::Result<Operand, LetError> {
        match self.tree.evaluate(scope).and_then(|value| scope.budget.walk(&value).map(|_| value)) {
            Ok(value) if value.is_undefined() => {
                Err(LetError { error: self.fault(scope, "has no value"), is_over_limit: false })
            }
            Ok(value) => Ok(value),
            Err(why) => Err(LetError {
                error: self.fault(scope, &format!("cannot be worked out: {why}")),
                is_over_limit: matches!(why, EvalError::OverLimit(_)),
            }),
        }
    }

    /// An error at this expression, with the values that it read.
    pub fn fault(&self, scope: &Scope, what: &str) -> InputError {
        self.place.error(format!("`{}` {what}{}", self.source, self.values_read(scope)))
    }

    /// The values that the expression reads, for a message, such as ` (BLOCK = 48, device.warp_size = 64)`.
    pub fn values_read(&self, scope: &Scope) -> String {
        let values =
            self.names.iter().filter_map(|name| Some(format!("{name} = {}", abridged(&scope.get(name)?)))).join(", ");
        if values.is_empty() { values } else { format!(" ({values})") }
    }

    pub fn truth(&self, scope: &Scope) -> Result<bool> {
        self.evaluate(scope).map(|value| value.is_true())
    }

    /// Evaluates to a number, or to each number of a list.
    pub fn numbers(&self, scope: &Scope) -> Result<Vec<Number>> {
        items(self.evaluate(scope)?).into_iter().flatten().map(|item| self.to_number(item, scope)).collect()
    }

    pub fn number(&self, scope: &Scope) -> Result<Number> {
        self.to_number(self.evaluate(scope)?, scope)
    }

    fn to_number(&self, value: Operand, scope: &Scope) -> Result<Number> {
        operators::as_number(&value)
            .ok_or_else(|| self.fault(scope, &format!("is `{}`, not a number", abridged(&value))))
    }

    /// Evaluates to a whole number that is not negative.
    pub fn count(&self, scope: &Scope) -> Result<u128> {
        let number = self.number(scope)?;
        let hint = if number.whole().is_none() { "; `//` divides to a whole number" } else { "" };
        let count = number.whole().and_then(|whole| whole.try_into().ok());
        count.ok_or_else(|| self.fault(scope, &format!("is {number}, not a count{hint}")))
    }

    /// Evaluates to a finite number that is not negative.
    pub fn amount(&self, scope: &Scope) -> Result<f64> {
        let amount = self.number(scope)?.as_f64();
        if amount.is_finite() && amount >= 0.0 {
            return Ok(amount);
        }
        Err(self.fault(scope, &format!("is {amount}, and must be finite and not negative")))
    }
}

/// Formats a value for a message. A message may quote hundreds of values, so each is cut short as it is written.
fn abridged(value: &Operand) -> String {
    let mut shown = [0; 200];
    let mut free = &mut shown[..];
    let rest = if write!(free, "{value}").is_ok() { "" } else { "…" };
    let length = 200 - free.len();
    format!("{}{rest}", String::from_utf8_lossy(&shown[..length]))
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
