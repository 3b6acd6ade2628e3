//! Expressions and templates over a shape, params and the device.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use itertools::Itertools;
use minijinja::value::{Rest, ValueKind};
use minijinja::{Environment, ErrorKind, Expression, UndefinedBehavior, Value as Operand};
use serde::{Deserialize, Serialize};

use crate::device::Device;
use crate::document::{Kind, Node};
use crate::dtype::{DType, Number};
use crate::error::{Place, Result};
use crate::value::{Row, Value};

/// Bounds the depth to which the parser recurses.
const MAX_EXPRESSION_BYTES: usize = 1000;

pub const DEVICE_NAMES: [&str; 5] =
    ["device.warp_size", "device.shared_memory", "device.compute_units", "device.arch", "device.runtime"];

static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    fn invalid(why: impl Into<String>) -> minijinja::Error {
        minijinja::Error::new(ErrorKind::InvalidOperation, why.into())
    }
    fn ceil_div(total: i128, part: i128) -> std::result::Result<i128, minijinja::Error> {
        let floor = total.checked_div_euclid(part).ok_or_else(|| invalid("division by zero"))?;
        Ok(floor + i128::from(total.rem_euclid(part) != 0 && part > 0))
    }
    fn product(values: Vec<i128>) -> std::result::Result<i128, minijinja::Error> {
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
            Body::Compiled(compiled) => compiled.eval(Operand::from_dyn_object(scope.values.clone())),
        };
        match value {
            Ok(value) if value.is_undefined() => Err(self.fault(scope, "has no value")),
            Ok(value) => Ok(value),
            Err(error) => Err(self.fault(scope, &format!("cannot be worked out: {}", describe(&error)))),
        }
    }

    /// An error at this expression, with the values that it read.
    pub fn fault(&self, scope: &Scope, what: &str) -> crate::error::InputError {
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
        let value = self.evaluate(scope)?;
        let is_list = matches!(value.kind(), ValueKind::Seq | ValueKind::Iterable);
        match value.try_iter() {
            Ok(items) if is_list => items.map(|item| self.to_number(item, scope)).collect(),
            _ => Ok(vec![self.to_number(value, scope)?]),
        }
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

/// Text with `{{ expressions }}` in it. Nothing else is special, so C++ and shell syntax pass through.
#[derive(Clone)]
pub struct Template {
    pub place: Place,
    pieces: Vec<(String, Expr)>,
    tail: String,
}

impl Template {
    pub fn parse(node: &Node) -> Result<Self> {
        let text = match node.kind {
            Kind::Int(_) | Kind::Float(_) | Kind::Bool(_) => node.value()?.to_string(),
            _ => node.text()?.to_owned(),
        };
        let (mut pieces, mut rest) = (Vec::new(), text.as_str());
        while let Some((before, opened)) = rest.split_once("{{") {
            let (source, after) = opened.split_once("}}").ok_or_else(|| node.place.error("a `{{` is never closed"))?;
            pieces.push((before.to_owned(), Expr::compile(source, node.place.clone())?));
            rest = after;
        }
        Ok(Self { place: node.place.clone(), pieces, tail: rest.to_owned() })
    }

    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.pieces.iter().map(|(_, expr)| expr)
    }

    /// The text, if it is the same for every case.
    pub fn fixed(&self) -> Option<&str> {
        self.pieces.is_empty().then_some(&self.tail)
    }

    pub fn render(&self, scope: &Scope) -> Result<String> {
        let mut text = String::new();
        for (before, expr) in &self.pieces {
            let value = expr.evaluate(scope)?;
            let shown = if value.kind() == ValueKind::Bool { value.is_true().to_string() } else { value.to_string() };
            text.extend([before, &shown].map(String::as_str));
        }
        Ok(text + &self.tail)
    }
}

/// The values that expressions can read.
#[derive(Clone, Default)]
pub struct Scope {
    values: Arc<BTreeMap<String, Operand>>,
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
        let values = Arc::make_mut(&mut self.values);
        if let Some((table, field)) = name.split_once('.') {
            let fields = values.get(table).and_then(Operand::downcast_object_ref::<BTreeMap<String, Operand>>);
            let mut fields = fields.cloned().unwrap_or_default();
            fields.insert(field.to_owned(), operand);
            values.insert(table.to_owned(), Operand::from_object(fields));
        } else {
            values.insert(name.to_owned(), operand);
        }
    }

    /// Gives `name` the value of `expr`.
    pub fn define(&mut self, name: &str, expr: &Expr) -> Result<()> {
        expr.evaluate(self).map(|value| self.insert(name, value))
    }

    pub fn get(&self, name: &str) -> Option<Operand> {
        match name.split_once('.') {
            Some((table, field)) => self.values.get(table)?.get_attr(field).ok().filter(|value| !value.is_undefined()),
            None => self.values.get(name).cloned(),
        }
    }

    pub fn covers(&self, expr: &Expr) -> bool {
        expr.names.iter().all(|name| self.get(name).is_some())
    }
}

/// An expression over the element index `i`, with the other values that it reads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Formula {
    source: String,
    place: String,
    /// Each name, with its value written as an expression.
    known: Vec<(String, String)>,
}

impl Formula {
    pub const INDEX: &str = "i";

    pub fn new(expr: &Expr, scope: &Scope) -> Self {
        let names = expr.names.iter().filter(|name| *name != Self::INDEX);
        let known = names.filter_map(|name| Some((name.clone(), format!("{:?}", scope.get(name)?))));
        Self { source: expr.source.clone(), place: expr.place.to_string(), known: known.collect() }
    }

    /// The first `len` elements as little-endian bytes.
    pub fn elements(&self, dtype: DType, len: u64) -> Result<Vec<u8>> {
        let compile = |source| Expr::compile(source, Place::whole(self.place.as_str()));
        let (expr, mut scope) = (compile(&self.source)?, Scope::default());
        self.known.iter().try_for_each(|(name, value)| scope.define(name, &compile(value)?))?;
        let mut bytes = Vec::new();
        for index in (0..).take(len as usize) {
            scope.set(Self::INDEX, &Value::Int(index));
            let number = expr.number(&scope)?;
            let misfit = || expr.fault(&scope, &format!("is {number}, which does not fit {dtype}"));
            bytes.extend(&dtype.encode(number).ok_or_else(misfit)?.to_le_bytes()[..dtype.bytes() as usize]);
        }
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
