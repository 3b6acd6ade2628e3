//! A buffer's `fill`, in a form that can be sent to a worker.

use serde::{Deserialize, Serialize};

use super::limits::Budget;
use super::{Expr, Scope};
use crate::model::dtype::DType;
use crate::model::error::{Place, Result};
use crate::model::value::Value;

/// The items and bytes that one buffer's formula may handle over all its elements, which is about a minute's work.
const FILL_BUDGET: u64 = 1 << 32;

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

    /// Evaluates only the first element, which quickly exposes most formulas that would fail or be too slow over `len`.
    pub fn check_first_element(&self, dtype: DType, len: u64) -> Result<()> {
        self.elements_within(dtype, len.min(1), Budget::new(FILL_BUDGET / len.max(1))).map(drop)
    }

    /// The first `len` elements as little-endian bytes.
    pub fn elements(&self, dtype: DType, len: u64) -> Result<Vec<u8>> {
        self.elements_within(dtype, len, Budget::new(FILL_BUDGET))
    }

    fn elements_within(&self, dtype: DType, len: u64, budget: Budget) -> Result<Vec<u8>> {
        let compile = |source: &str| Expr::compile_any_length(source.into(), Place::whole(self.place.as_str()));
        let (expr, mut scope) = (compile(&self.source)?, Scope::default());
        // Floats that are not finite are written as these words.
        scope.set("inf", &Value::Float(f64::INFINITY));
        scope.set("NaN", &Value::Float(f64::NAN));
        self.known
            .iter()
            .try_for_each(|(name, value)| scope.define(name, &compile(value)?).map_err(|why| why.error))?;
        scope.budget = budget;
        let mut bytes = Vec::new();
        for index in (0..).take(len as usize) {
            scope.set(Self::INDEX, &Value::Int(index));
            let number = expr.number(&scope)?;
            let misfit = || expr.fault(&scope, &format!("is {number}, which does not fit {dtype}"));
            bytes.extend(&dtype.encode(number).ok_or_else(misfit)?.to_le_bytes()[..dtype.bytes() as usize]);
        }
        if dtype.bits() == 4 {
            bytes = bytes.chunks(2).map(|pair| pair.iter().rfold(0, |byte, half| byte << 4 | half)).collect();
        }
        Ok(bytes)
    }
}
