//! The bounds on what expressions may build and do, which keep one manifest from hanging a fleet.

use std::cell::Cell;

use minijinja::Value as Operand;
use minijinja::value::ValueKind;

pub(super) const MAX_ITEMS: usize = 4096;
const MAX_TEXT_BYTES: usize = 64 << 10;
/// Nesting is limited because comparing, printing and dropping a list all recurse into it.
const MAX_DEPTH: usize = 32;
/// What all the expressions of one case may handle together, in items and bytes.
const CASE_BUDGET: u64 = 1 << 22;

#[derive(Debug, thiserror::Error)]
pub(super) enum EvalError {
    #[error("{0}")]
    OverLimit(String),
    #[error("{0}")]
    Invalid(String),
}

pub(super) type Evaluated<T = Operand> = Result<T, EvalError>;

impl From<minijinja::Error> for EvalError {
    fn from(error: minijinja::Error) -> Self {
        Self::Invalid(error.detail().map_or_else(|| error.kind().to_string(), str::to_owned))
    }
}

/// How much a value holds, at any depth.
#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    pub items: usize,
    pub text_bytes: usize,
}

impl Size {
    /// Measures a value. It stops at the first limit passed, so a list that shares its parts is cheap to measure.
    pub fn of(value: &Operand) -> Evaluated<Self> {
        let mut size = Self::default();
        size.add(value, 0).map(|()| size)
    }

    fn add(&mut self, value: &Operand, depth: usize) -> Evaluated<()> {
        self.text_bytes += value.as_str().map_or(0, str::len);
        self.check()?;
        let Some(container) = value.as_object() else { return Ok(()) };
        if depth >= MAX_DEPTH {
            return Err(EvalError::OverLimit(format!("lists are limited to {MAX_DEPTH} levels")));
        }
        for item in container.try_iter().into_iter().flatten() {
            self.items += 1;
            self.add(&item, depth + 1)?;
            if value.kind() == ValueKind::Map {
                self.add(&container.get_value(&item).unwrap_or_default(), depth + 1)?;
            }
        }
        Ok(())
    }

    pub fn times(self, count: usize) -> Self {
        Self { items: self.items.saturating_mul(count), text_bytes: self.text_bytes.saturating_mul(count) }
    }

    pub fn check(self) -> Evaluated<()> {
        if self.items > MAX_ITEMS {
            Err(EvalError::OverLimit(format!("a list is limited to {MAX_ITEMS} items")))
        } else if self.text_bytes > MAX_TEXT_BYTES {
            Err(EvalError::OverLimit(format!("text is limited to {MAX_TEXT_BYTES} bytes")))
        } else {
            Ok(())
        }
    }
}

/// Counts the items and bytes that expressions read and build. Arithmetic is free, since a manifest's length bounds it.
pub(super) struct Budget {
    limit: u64,
    spent: Cell<u64>,
}

impl Default for Budget {
    fn default() -> Self {
        Self::new(CASE_BUDGET)
    }
}

impl Budget {
    pub fn new(limit: u64) -> Self {
        Self { limit, spent: Cell::new(0) }
    }

    pub fn spend(&self, units: usize) -> Evaluated<()> {
        self.spent.update(|spent| spent.saturating_add(units as u64));
        if self.spent.get() > self.limit {
            let limit = format!("it takes the work on lists and text past the limit of {} items and bytes", self.limit);
            return Err(EvalError::OverLimit(limit));
        }
        Ok(())
    }

    /// Charges the budget for going through the whole of a value, which must be within the limits.
    pub fn walk(&self, value: &Operand) -> Evaluated<Size> {
        if matches!(value.kind(), ValueKind::Number | ValueKind::Bool) {
            return Ok(Size::default());
        }
        self.spend(0)?;
        // Finding that a value is too large has a cost too.
        let size = Size::of(value).or_else(|why| self.spend(MAX_ITEMS).and(Err(why)))?;
        self.spend(size.items + size.text_bytes).map(|()| size)
    }
}
