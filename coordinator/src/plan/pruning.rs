//! Leaves out the variants that break a rule, for a bench that is too large to give each of them a row.

use hipsweep_kernels::manifest::Kernel;
use hipsweep_kernels::model::error::{Place, Result};
use hipsweep_kernels::model::value::{Row, Shape};
use hipsweep_kernels::prune::PrunedSpace;
use hipsweep_kernels::space::{Grid, Space, refuse_too_many};
use itertools::Itertools;

pub(super) struct AllowedVariants {
    pub rows: Vec<(Option<String>, Row)>,
    /// Tells the user how large the space was, and what each rule removed.
    pub notice: String,
}

impl AllowedVariants {
    pub fn of(params: &Space, kernel: &Kernel, shapes: &[&Shape], place: &Place) -> Result<Self> {
        let pruned = PrunedSpace::new(params, kernel, shapes, place)?;
        refuse_too_many(pruned.count(), place)?;
        let rules = kernel.rules.iter().zip(&pruned.removed_shares).filter(|(_, share)| **share > 0.0);
        let removals = rules.map(|(rule, share)| format!("\n  {:>7.3}%  {}", 100.0 * share, rule.test.source)).join("");
        let (rows, size) = (pruned.rows(), params.grids.iter().map(Grid::size).sum::<f64>());
        let summary = format!("of {size:.0} combinations, the rules leave {}", rows.len());
        let removals = format!("Each rule removes this share of what reaches it:{removals}");
        if rows.is_empty() {
            return Err(place.error(format!("{summary}. {removals}")));
        }
        Ok(Self { rows, notice: format!("{summary}, and the others get no rows.\n{removals}") })
    }
}
