//! A buffer's `fill`, in a form that can be sent to a worker.

use serde::{Deserialize, Serialize};

use super::{Expr, Scope};
use crate::model::dtype::DType;
use crate::model::error::{Place, Result};
use crate::model::value::Value;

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
