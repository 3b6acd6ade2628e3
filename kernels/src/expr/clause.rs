//! The parts of a rule that `and` joins. Each reads fewer names than the whole, and can be applied sooner.

use super::tree::{Form, Tree};
use super::{Expr, Scope};

pub struct Clause<'a> {
    tree: &'a Tree,
    pub names: Vec<String>,
}

impl Expr {
    pub fn clauses(&self) -> Vec<Clause<'_>> {
        let (mut pending, mut clauses) = (vec![&*self.tree], Vec::new());
        while let Some(tree) = pending.pop() {
            match tree.form {
                Form::And => pending.extend(tree.operands.iter().rev()),
                _ => clauses.push(Clause { tree, names: tree.names() }),
            }
        }
        clauses
    }
}

impl Clause<'_> {
    /// A clause that cannot be worked out is not false, since another may be there to guard it.
    pub fn is_false(&self, scope: &Scope) -> bool {
        self.names.iter().all(|name| scope.get(name).is_some())
            && self.tree.evaluate(scope).is_ok_and(|value| !value.is_undefined() && !value.is_true())
    }
}
