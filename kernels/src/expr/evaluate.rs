//! Evaluates an expression's tree within a scope's budget.

use std::collections::BTreeMap;

use itertools::Itertools;
use minijinja::Value as Operand;

use super::Scope;
use super::functions::{Callable, items};
use super::limits::{EvalError, Evaluated};
use super::operators::{self, Comparison};
use super::tree::{Form, Tree};

impl Tree {
    /// Evaluates the tree. Only forms that may skip an operand are here, so that a deep tree takes little stack.
    pub fn evaluate(&self, scope: &Scope) -> Evaluated {
        match (&self.form, &self.operands[..]) {
            (Form::Literal(value), _) => Ok(value.clone()),
            (Form::And | Form::Or, [left, right]) => {
                let left = left.evaluate(scope)?;
                if left.is_true() == matches!(self.form, Form::Or) { Ok(left) } else { right.evaluate(scope) }
            }
            (Form::Conditional, [test, then, otherwise]) => {
                if test.evaluate(scope)?.is_true() { then } else { otherwise }.evaluate(scope)
            }
            (Form::Compare(comparisons), [first, rest @ ..]) => {
                compare(first, comparisons, rest, scope).map(Operand::from)
            }
            _ => apply(&self.form, self.arguments(scope)?, scope),
        }
    }

    fn arguments(&self, scope: &Scope) -> Evaluated<Vec<Operand>> {
        let mut values = Vec::with_capacity(self.operands.len());
        for operand in &self.operands {
            match (operand.evaluate(scope), &operand.form, &self.form) {
                (Ok(list), Form::Splat, _) => values.extend(items(list)?),
                // A test may ask about an item that is not there.
                (Err(EvalError::Invalid(_)), Form::Index, Form::Call(Callable::Test(_))) => {
                    values.push(Operand::UNDEFINED)
                }
                (value, ..) => values.push(value?),
            }
        }
        Ok(values)
    }
}

fn compare(first: &Tree, comparisons: &[Comparison], rest: &[Tree], scope: &Scope) -> Evaluated<bool> {
    let mut left = first.evaluate(scope)?;
    for (comparison, operand) in comparisons.iter().zip(rest) {
        let right = operand.evaluate(scope)?;
        scope.budget.walk(&left).and(scope.budget.walk(&right))?;
        if !comparison.holds(&left, &right)? {
            return Ok(false);
        }
        left = right;
    }
    Ok(true)
}

fn apply(form: &Form, values: Vec<Operand>, scope: &Scope) -> Evaluated {
    // These forms use a value as it is and build nothing, so they are not charged for its size.
    match (form, &values[..]) {
        (Form::Name(name), _) => {
            return scope.get(name).ok_or_else(|| EvalError::Invalid(format!("`{name}` has no value")));
        }
        (Form::Not, [value]) => return Ok((!value.is_true()).into()),
        (Form::Index, [container, key]) if container.as_str().is_none() => {
            return scope.budget.walk(key).and_then(|_| item(container, key));
        }
        _ => {}
    }

    values.iter().try_for_each(|value| scope.budget.walk(value).map(drop))?;
    let result = match (form, &values[..]) {
        (Form::Map, _) => Operand::from_object(BTreeMap::from_iter(values.into_iter().tuples::<(_, _)>())),
        (Form::Negate, [value]) => operators::negate(value)?,
        (Form::Arithmetic(operator), [left, right]) => operator.apply(left, right)?,
        (Form::Concatenate, [left, right]) => format!("{left}{right}").into(),
        (Form::Index, [word, key]) => item(word, key)?,
        (Form::Slice, [value, start, stop, step]) => operators::slice(value, [start, stop, step])?,
        (Form::Call(callable), _) => callable.call(&values)?,
        (Form::Splat, [list]) => list.clone(),
        _ => values.into(),
    };
    scope.budget.walk(&result).map(|_| result)
}

fn item(container: &Operand, key: &Operand) -> Evaluated {
    let found = Some(container.get_item(key)?).filter(|item| !item.is_undefined());
    found.ok_or_else(|| EvalError::Invalid(format!("there is no item `{:.80}`", key.to_string())))
}
