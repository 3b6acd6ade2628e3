//! Turns a bench's params into a list of variants, or into a space to search.

use std::sync::Arc;

use hipsweep_kernels::model::error::{Place, Result};
use hipsweep_kernels::model::value::{Row, Variant};
use hipsweep_kernels::prune::Pruner;
use hipsweep_kernels::space::{Axis, Grid, MAX_CASES, Space, refuse_too_many};
use itertools::Itertools;

use super::Filter;
use super::pruning::{MeasuredSpace, SEARCH_ADVICE};
use crate::record::{SearchBudget, SpaceSummary};

#[derive(Clone, Copy)]
pub(super) struct VariantChoice<'a> {
    pub pruner: Pruner<'a>,
    pub filter: &'a Filter<'a>,
    pub cases_before: u64,
    pub place: &'a Place,
    pub tell: &'a dyn Fn(String),
}

pub(super) struct SearchedParams {
    pub space: Space,
    pub summary: SpaceSummary,
    pub sample: Arc<Variant>,
}

impl VariantChoice<'_> {
    fn cases(&self, variants: u64) -> u64 {
        (self.pruner.shapes.len() as u64).saturating_mul(variants).saturating_add(self.cases_before)
    }

    pub fn refuse_too_many(&self, variants: u64) -> Result<()> {
        refuse_too_many(self.cases(variants), self.place)
            .map_err(|why| self.place.error(format!("{}; {SEARCH_ADVICE}", why.message)))
    }

    /// Whether every combination gets a row, even one that breaks a rule.
    fn is_small(&self) -> bool {
        let (count, Filter { only, limit, .. }) = (self.pruner.space.count(), self.filter);
        let most_kept = count.min(limit.map_or(u64::MAX, |limit| limit as u64));
        count <= MAX_CASES && (only.is_some() || self.cases(most_kept) <= MAX_CASES)
    }

    /// The params of the first variant, even if a filter drops it. They are the same with a budget as without.
    fn reference_params(&self) -> Result<Row> {
        let first = self.pruner.space.grids.iter().flat_map(Grid::rows).next().filter(|_| self.is_small());
        Ok(first.map_or_else(|| MeasuredSpace::of(self.pruner, self.tell).first(self.place, self.tell), Ok)?.1)
    }

    fn on_the_device(&self) -> Pruner<'_> {
        Pruner { device: self.filter.sizes_for.flatten(), ..self.pruner }
    }

    /// Returns the reference's params, and the variants that the filter keeps.
    pub fn listed(&self) -> Result<(Row, Vec<Arc<Variant>>)> {
        let Filter { only, limit, case, sizes_for, .. } = self.filter;
        let rows = match case {
            _ if self.is_small() => {
                if sizes_for.is_some() && !self.pruner.kernel.rules.is_empty() && self.pruner.space.count() > 1 {
                    let measured = MeasuredSpace::of(self.on_the_device(), self.tell);
                    measured.has_removals().then(|| (self.tell)(measured.describe()));
                }
                self.pruner.space.rows()
            }
            Some(case) => case.rows_within(self.pruner.space),
            None => {
                let most_kept = if only.is_some() { 1 } else { limit.map_or(u64::MAX, |limit| limit as u64) };
                let mut measured = MeasuredSpace::of(self.pruner, self.tell);
                let rows = measured.rows(most_kept, self.place)?;
                (self.tell)(format!("only the variants that the rules allow get rows. {}", measured.describe()));
                rows
            }
        };
        let variants = rows.into_iter().map(Variant::of).collect_vec();
        if let Some(name) = variants.iter().map(|variant| &variant.name).duplicates().next() {
            return Err(self.place.error(format!("two different variants are named `{name}`")));
        }
        let kept = variants.into_iter().filter(|variant| only.as_ref().is_none_or(|only| only.is_match(&variant.name)));
        Ok((self.reference_params()?, kept.take(limit.unwrap_or(usize::MAX)).map(Arc::new).collect()))
    }

    /// Returns the reference's params, and the space unless the filter leaves nothing of it.
    pub fn searched(&self, bench: &str, budget: SearchBudget) -> Result<(Row, Option<SearchedParams>)> {
        let space = match (&self.filter.only, self.filter.limit) {
            (None, None) => self.pruner.space.clone(),
            _ => Space { grids: self.listed()?.1.iter().map(|variant| self.table_of(variant)).try_collect()? },
        };
        if space.grids.is_empty() {
            return Ok((self.reference_params()?, None));
        }
        let fixed = |grid: &Grid| {
            grid.axes.iter().filter(|axis| !axis.in_name).map(|axis| axis.values[0].clone()).collect_vec()
        };
        let named = space.grids.iter().filter(|grid| grid.name.is_some());
        let first_names = named.map(|grid| (grid.rows().next().and_then(|(name, _)| name), fixed(grid))).unique();
        if let Some(name) = first_names.filter_map(|(name, _)| name).duplicates().next() {
            return Err(self.place.error(format!("two different variants are named `{name}`")));
        }
        let mut measured = MeasuredSpace::of(Pruner { space: &space, ..self.on_the_device() }, self.tell);
        let sample = Arc::new(Variant::of(measured.first(self.place, self.tell)?));
        let summary = measured.summary(bench);
        if let SearchBudget::Variants(count) = budget {
            let too_many = refuse_too_many(self.cases(summary.allowed.min(count as f64) as u64), self.place);
            too_many.map_err(|why| {
                self.place.error(format!("{}; lower the budget, or give a time, such as 10m", why.message))
            })?;
        }
        if space.count() > 1 {
            (self.tell)(measured.describe());
        }
        let is_the_first =
            !self.is_small() && self.filter.sizes_for.is_none() && space.count() == self.pruner.space.count();
        let reference_params = if is_the_first { sample.params.clone() } else { self.reference_params()? };
        Ok((reference_params, Some(SearchedParams { space, summary, sample })))
    }

    fn table_of(&self, variant: &Variant) -> Result<Grid> {
        let axes = variant.params.iter().map(|(key, value)| Axis::new(key, vec![value.clone()], self.place.clone()));
        let name = variant.has_own_name().then(|| variant.name.clone());
        Ok(Grid { name, axes: axes.try_collect()?, ..Grid::empty(self.place.clone()) })
    }
}
