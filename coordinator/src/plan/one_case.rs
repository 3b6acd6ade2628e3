//! One case of a sweep, as `--case` names it.

use std::sync::Arc;

use hipsweep_kernels::model::value::{Row, Shape, Value, Variant};
use hipsweep_kernels::space::{Grid, Space};
use itertools::Itertools;

use super::PlannedBench;
use crate::record::{BenchName, TaggedShape};

/// The fields are spelled as in reports.
#[derive(serde::Deserialize)]
pub struct OneCase {
    pub bench: String,
    pub variant: String,
    pub shape: String,
}

impl OneCase {
    /// Whether this case's shape has every key and value of `shape`, in any order.
    fn has_all_of(&self, shape: &Shape) -> bool {
        let given = format!(",{},", self.shape);
        shape.iter().all(|(key, value)| given.contains(&format!(",{key}={},", value.canonical())))
    }

    pub fn has_shape(&self, shape: &Shape) -> bool {
        self.has_all_of(shape) && shape.canonical().to_string().len() == self.shape.len()
    }

    /// Finds the indices of the variant and the shape that run this case. A run can report several cases, whose shapes
    /// have more keys than the planned shape.
    pub fn find(
        &self,
        name: &BenchName,
        variants: &[Arc<Variant>],
        shapes: &[Arc<TaggedShape>],
    ) -> Option<(usize, usize)> {
        let variant = variants.iter().position(|variant| variant.name == self.variant && name.bench == self.bench)?;
        let fitting = shapes.iter().enumerate().filter(|(_, tagged)| self.has_all_of(&tagged.shape));
        Some((variant, fitting.max_by_key(|(_, tagged)| tagged.shape.0.len())?.0))
    }

    /// The rows that may be this case's variant, found by the values in its name, and not by listing the space.
    pub fn rows_within(&self, space: &Space) -> Vec<(Option<String>, Row)> {
        let given = format!(",{},", self.variant);
        let row_of = |grid: &Grid| {
            let places = grid.axes.iter().map(|axis| {
                let is_named = |value: &Value| given.contains(&format!(",{}={},", axis.key, value.canonical()));
                axis.values.iter().position(is_named).unwrap_or(0) as u32
            });
            grid.row_at(&places.collect::<Vec<_>>())
        };
        space.grids.iter().map(row_of).unique().collect()
    }

    pub fn narrow(&self, bench: &mut PlannedBench) {
        let Some((variant, shape)) = self.find(&bench.name, &bench.variants, &bench.shapes) else {
            return bench.variants.clear();
        };
        // The vendor's library only runs beside a variant.
        let companion = bench.variants[variant].is_yardstick.then_some(0);
        bench.variants = companion.into_iter().chain([variant]).map(|index| bench.variants[index].clone()).collect();
        (bench.shapes, bench.is_base) = (vec![bench.shapes[shape].clone()], false);
    }
}
