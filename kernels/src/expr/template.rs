//! Templates: text with expressions in it.

use itertools::Itertools;
use minijinja::Value as Operand;
use minijinja::value::ValueKind;

use super::functions::items;
use super::{Expr, Scope};
use crate::input::document::{Node, NodeKind};
use crate::model::error::{Place, Result};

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
            NodeKind::Int(_) | NodeKind::Float(_) | NodeKind::Bool(_) => node.value()?.to_string(),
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

    /// Whether some values of the expressions would give `text`.
    pub fn could_give(&self, text: &str) -> bool {
        let mut literals = self.pieces.iter().map(|(before, _)| before.as_str());
        let Some(first) = literals.next() else { return text == self.tail };
        let middle = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(&self.tail));
        middle.and_then(|middle| literals.try_fold(middle, |rest, literal| Some(rest.split_once(literal)?.1))).is_some()
    }

    /// The text before the first expression.
    pub fn start(&self) -> &str {
        self.pieces.first().map_or(&self.tail, |(before, _)| before)
    }

    /// The text, if it is the same for every case.
    pub fn fixed(&self) -> Option<&str> {
        self.pieces.is_empty().then_some(&self.tail)
    }

    pub fn render(&self, scope: &Scope) -> Result<String> {
        self.render_with(scope, Operand::to_string)
    }

    /// Renders an argument for a program, which gets a tuple as it was written: `32x7`.
    pub fn render_argument(&self, scope: &Scope) -> Result<String> {
        self.render_with(scope, |value| items(value.clone()).into_iter().flatten().join("x"))
    }

    fn render_with(&self, scope: &Scope, show: fn(&Operand) -> String) -> Result<String> {
        let mut text = String::new();
        for (before, expr) in &self.pieces {
            let value = expr.evaluate(scope)?;
            let shown = if value.kind() == ValueKind::Bool { value.is_true().to_string() } else { show(&value) };
            scope
                .budget
                .spend(shown.len())
                .map_err(|why| expr.fault(scope, &format!("cannot be worked out: {why}")))?;
            text.extend([before, &shown].map(String::as_str));
        }
        Ok(text + &self.tail)
    }
}
