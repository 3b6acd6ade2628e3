//! The values of shapes and params.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::dtype::DType;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Value {
    Int(i64),
    /// A float, which is always finite.
    Float(f64),
    Bool(bool),
    Word(String),
    /// A list of sizes, written `32x7x7`.
    Tuple(Vec<i64>),
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Int(value) => value.hash(state),
            // Adding zero turns -0.0 into 0.0, which it equals.
            Self::Float(value) => (value + 0.0).to_bits().hash(state),
            Self::Bool(value) => value.hash(state),
            Self::Word(value) => value.hash(state),
            Self::Tuple(value) => value.hash(state),
        }
    }
}

impl Value {
    /// Parses a value for a program, which must get this exact text: `6.10` and `007` stay words.
    pub fn verbatim(text: &str) -> Self {
        // A float with an exponent stays a word, since templates write no exponents.
        let is_exact = |value: &Self| {
            value.as_param().to_string() == text && !(matches!(value, Self::Float(_)) && text.contains('e'))
        };
        text.parse().ok().filter(is_exact).unwrap_or_else(|| Self::Word(text.into()))
    }

    /// Rereads a value as a param. `0x10` is two sizes in a shape, but a param has no sizes of zero, so it is hex.
    pub(crate) fn as_param(&self) -> Self {
        let hexadecimal = match self {
            Self::Tuple(parts) if parts.len() == 2 && parts[0] == 0 => {
                i64::from_str_radix(&parts[1].to_string(), 16).ok()
            }
            _ => None,
        };
        hexadecimal.map_or_else(|| self.clone(), Self::Int)
    }

    /// The spelling that reports and identities use, so that `f16` and `fp16` are one shape.
    pub fn canonical(&self) -> Self {
        match self {
            Self::Word(word) => Self::Word(DType::canonical_spelling(word).to_owned()),
            other => other.clone(),
        }
    }
}

impl FromStr for Value {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let is_whole = |part: &str| {
            let digits = part.strip_prefix(['-', '+']).unwrap_or(part);
            digits.starts_with(|c: char| c.is_ascii_digit()) && digits.chars().all(|c| c.is_ascii_digit() || c == '_')
        };
        let whole = |part: &str| {
            part.replace('_', "").parse::<i64>().map_err(|_| format!("{part} is too large; the limit is {}", i64::MAX))
        };
        let parts: Vec<&str> = text.split(['x', 'X', '×']).map(str::trim).collect();
        if text.is_empty() {
            Err("a value is empty".into())
        } else if is_whole(text) {
            whole(text).map(Self::Int)
        } else if parts.iter().all(|part| is_whole(part)) {
            parts.into_iter().map(whole).try_collect().map(Self::Tuple)
        } else if let Some(number) = text.strip_prefix("0x").and_then(|digits| i64::from_str_radix(digits, 16).ok()) {
            Ok(Self::Int(number))
        } else if let Ok(flag) = text.parse() {
            Ok(Self::Bool(flag))
        } else {
            let number = text.parse().ok().filter(|number: &f64| number.is_finite());
            Ok(number.map_or_else(|| Self::Word(text.to_owned()), Self::Float))
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Word(value) => write!(f, "{value}"),
            Self::Tuple(values) => write!(f, "{}", values.iter().format("x")),
        }
    }
}

/// Named values in a fixed order: a shape, or a variant's params.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Row(pub Vec<(String, Value)>);

pub type Shape = Row;

/// The shape key that records what a row of a shape list asked for and the kernel cannot do. No manifest can have this
/// key, since it is not an identifier.
pub const UNSUPPORTED: &str = "not-run";

impl Row {
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.iter().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    pub fn set(&mut self, key: &str, value: Value) {
        match self.0.iter_mut().find(|(name, _)| name == key) {
            Some((_, old)) => *old = value,
            None => self.0.push((key.to_owned(), value)),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.iter().map(|(name, _)| name)
    }

    pub fn canonical(&self) -> Self {
        Self(self.iter().map(|(name, value)| (name.to_owned(), value.canonical())).collect())
    }

    /// A form that is equal for rows that mean the same, whatever their order and spelling.
    pub fn identity(&self) -> Self {
        let mut row = self.canonical();
        row.0.sort_by(|a, b| a.0.cmp(&b.0));
        row
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.iter().format_with(",", |(name, value), put| put(&format_args!("{name}={value}"))))
    }
}

/// One choice of a bench's params.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Variant {
    pub name: String,
    pub params: Row,
    /// Whether this is the vendor's library in place of the kernel. Such a variant has no params.
    pub is_yardstick: bool,
}

impl Variant {
    /// Makes a variant of a table's row. Unless the table names it, its params do.
    pub fn of((name, params): (Option<String>, Row)) -> Self {
        let name =
            name.unwrap_or_else(|| if params.0.is_empty() { "default".into() } else { params.canonical().to_string() });
        Self { name, params, is_yardstick: false }
    }

    /// Whether a table has named it, in place of its params.
    pub fn has_own_name(&self) -> bool {
        self.name != Self::of((None, self.params.clone())).name
    }
}

/// Whether `text` can name a macro and a variable in an expression.
pub fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typed_text_becomes_the_value_that_was_meant() {
        for (text, value) in [
            (" 4_096 ", Value::Int(4096)),
            ("4294967296", Value::Int(1 << 32)),
            ("32 X 7×7", Value::Tuple(vec![32, 7, 7])),
            ("0xff", Value::Int(255)),
            ("1e-3", Value::Float(0.001)),
            ("nan", Value::Word("nan".into())),
            ("max", Value::Word("max".into())),
            ("true", Value::Bool(true)),
        ] {
            assert_eq!(text.parse(), Ok(value));
        }
    }

    #[test]
    fn two_to_the_63_is_refused_rather_than_rounded() {
        assert!("9223372036854775808".parse::<Value>().unwrap_err().contains("too large"));
        assert!("2x9223372036854775808".parse::<Value>().is_err());
    }
}
