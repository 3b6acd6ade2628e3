//! What a submission asks of a search. These types are stored and sent, so fields are only ever added.

use std::sync::Arc;

use hipsweep_kernels::model::error::{Place, Result};
use hipsweep_kernels::model::value::{Row, Shape, Value};
use hipsweep_kernels::space::{Axis, Grid, Space, refuse_too_many};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::record::{BaselineCase, BenchName, SearchBudget, SearchSummary, SpaceSummary, Strategy};

/// A baseline with more named variants than this names them all, and singles out none.
const MOST_NAMED_LEADS: usize = 16;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SearchTerms {
    pub budget: SearchBudget,
    pub strategy: Strategy,
    pub seed: u64,
    #[serde(default)]
    pub leads: Vec<Lead>,
    /// The spaces as the planner measured them, with no device.
    #[serde(default)]
    pub spaces: Vec<SpaceSummary>,
}

impl SearchTerms {
    pub fn summary(&self) -> SearchSummary {
        SearchSummary {
            strategy: Some(self.strategy),
            seed: Some(self.seed),
            ..SearchSummary::planned(self.budget, self.spaces.clone())
        }
    }
}

/// A variant that stood out in another sweep, with the shapes that it won there.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lead {
    pub name: Arc<BenchName>,
    pub params: Row,
    pub shapes: Vec<Shape>,
}

impl Lead {
    /// A sweep's winners, those with the most wins first, and then the variants that it named.
    pub fn all_of(cases: impl Iterator<Item = BaselineCase>) -> Vec<Self> {
        let mut leads = indexmap::IndexMap::<_, Vec<Shape>>::new();
        for case in cases.filter(|case| !case.variant.is_yardstick && (case.is_best || case.variant.has_own_name())) {
            let won = case.is_best.then(|| case.shape.shape.identity());
            leads.entry((case.name, case.variant)).or_default().extend(won);
        }
        if leads.values().filter(|shapes| shapes.is_empty()).count() > MOST_NAMED_LEADS {
            leads.retain(|_, shapes| !shapes.is_empty());
        }
        let leads =
            leads.into_iter().map(|((name, variant), shapes)| Self { name, params: variant.params.clone(), shapes });
        leads.sorted_by_key(|lead| std::cmp::Reverse(lead.shapes.len())).collect()
    }

    pub fn suits(&self, bench: &BenchName) -> bool {
        self.name.bench == bench.bench || self.name.kernel == bench.kernel
    }
}

/// A table's name, and each of its keys with its values and whether they are part of a variant's name.
type TableJson = (Option<String>, Vec<(String, Arc<[Value]>, bool)>);

pub fn encode_space(space: &Space) -> String {
    let axes =
        |grid: &Grid| grid.axes.iter().map(|axis| (axis.key.clone(), axis.values.clone(), axis.in_name)).collect();
    let tables: Vec<TableJson> = space.grids.iter().map(|grid| (grid.name.clone(), axes(grid))).collect();
    serde_json::to_string(&tables).unwrap_or_default()
}

pub fn decode_space(json: &str, place: &Place) -> Result<Arc<Space>> {
    let tables: Vec<TableJson> = serde_json::from_str(json).map_err(|why| place.error(why))?;
    refuse_too_many(tables.len() as u64, place)?;
    if tables.is_empty() || !tables.iter().all(|(_, axes)| axes.iter().map(|(key, ..)| key).all_unique()) {
        return Err(place.error("a space needs a table, and a table has each param once"));
    }
    let grids = tables.into_iter().map(|(name, axes)| {
        let axes = axes
            .into_iter()
            .map(|(key, values, in_name)| Ok(Axis { in_name, ..Axis::new(&key, values.to_vec(), place.clone())? }));
        Ok(Grid { name, axes: axes.collect::<Result<_>>()?, ..Grid::empty(place.clone()) })
    });
    Ok(Arc::new(Space { grids: grids.collect::<Result<_>>()? }))
}
