//! One clause of a rule, as a test of some of a table's params.

use std::collections::HashSet;

use itertools::Itertools;

use crate::expr::{Clause, DEVICE_NAMES, Expr, Scope};
use crate::manifest::Kernel;
use crate::model::device::Device;
use crate::model::value::{Row, Shape};
use crate::space::Grid;

/// Evaluating an expression takes about as long as this many steps of a walk.
pub const EVALUATION_STEPS: u64 = 32;

/// A clause whose params have no more combinations than this is evaluated once for each.
const MOST_REMEMBERED: usize = 1 << 16;

pub(super) struct RuleFilter<'a> {
    /// The rule's index in the manifest.
    pub rule: usize,
    /// The indices of the axes that it reads, itself or through a `let`.
    pub axes: Vec<usize>,
    pub tested: u64,
    pub passed: u64,
    clause: Clause<'a>,
    lets: Vec<&'a (String, Expr)>,
    /// The shapes, as far as the clause can tell them apart.
    shapes: Vec<Row>,
    device: Option<&'a Device>,
    remembered: Vec<Option<bool>>,
}

impl<'a> RuleFilter<'a> {
    /// With no device, the clauses that read one are left out.
    pub fn all_of(kernel: &'a Kernel, grid: &Grid, shapes: &[&Shape], device: Option<&'a Device>) -> Vec<Self> {
        let rules = kernel.rules.iter().enumerate();
        let clauses =
            rules.flat_map(|(index, rule)| rule.test.clauses().into_iter().map(move |clause| (index, clause)));
        let filters = clauses.filter_map(|(rule, clause)| {
            let (mut names, mut lets): (HashSet<String>, _) = (clause.names.iter().cloned().collect(), Vec::new());
            for definition @ (name, expr) in kernel.lets.iter().rev() {
                if names.contains(name) {
                    names.extend(expr.names.iter().cloned());
                    lets.push(definition);
                }
            }
            lets.reverse();
            let axes = grid.axes.iter().positions(|axis| names.contains(&axis.key)).collect_vec();
            let as_read =
                |shape: &&Shape| Row(shape.0.iter().filter(|(key, _)| names.contains(key)).cloned().collect());
            let shapes = shapes.iter().map(as_read).unique().collect();
            let reads_the_device = DEVICE_NAMES.iter().any(|name| names.contains(*name));
            let device = if reads_the_device { Some(device?) } else { None };
            let combinations = super::combinations(grid, &axes);
            let remembered = vec![None; if combinations <= MOST_REMEMBERED { combinations } else { 0 }];
            Some(Self { rule, axes, tested: 0, passed: 0, clause, lets, shapes, device, remembered })
        });
        filters.collect()
    }

    /// Whether some shape may allow the values at these positions. The work is added to `steps`.
    pub fn allows(&mut self, grid: &Grid, positions: &[u32], steps: &mut u64) -> bool {
        let digit = |index: usize, &axis: &usize| index * grid.axes[axis].values.len() + positions[axis] as usize;
        let slot = (!self.remembered.is_empty()).then(|| self.axes.iter().fold(0, digit));
        let known = slot.and_then(|slot| self.remembered[slot]);
        let is_allowed = known.unwrap_or_else(|| self.evaluate(grid, positions, steps));
        slot.into_iter().for_each(|slot| self.remembered[slot] = Some(is_allowed));
        self.tested += 1;
        self.passed += u64::from(is_allowed);
        is_allowed
    }

    fn evaluate(&self, grid: &Grid, positions: &[u32], steps: &mut u64) -> bool {
        self.shapes.iter().any(|shape| {
            *steps += EVALUATION_STEPS * (1 + self.lets.len() as u64);
            let mut scope = Scope::new(&[shape], self.device);
            for &index in &self.axes {
                scope.set(&grid.axes[index].key, &grid.axes[index].values[positions[index] as usize]);
            }
            let define = |(name, expr): &&(String, Expr)| scope.covers(expr) && scope.define(name, expr).is_ok();
            !(self.lets.iter().all(define) && self.clause.is_false(&scope))
        })
    }
}
