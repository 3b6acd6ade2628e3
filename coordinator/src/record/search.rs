//! A search's budget, and how far it has come. These types are stored and reported, so fields are only ever added.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::counted;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SearchBudget {
    /// The most variants that each bench tries on each model.
    Variants(usize),
    /// The time for the whole sweep, its finals included.
    Seconds(f64),
}

impl SearchBudget {
    /// The budget as `--budget` reads it.
    pub fn spelled(self) -> String {
        if let Self::Variants(count) = self { count.to_string() } else { self.to_string() }
    }

    pub fn is_valid(self) -> bool {
        match self {
            Self::Variants(count) => count > 0,
            Self::Seconds(seconds) => seconds > 0.0 && seconds.is_finite(),
        }
    }
}

impl FromStr for SearchBudget {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let time = || text.trim().parse().ok().map(|time: jiff::SignedDuration| Self::Seconds(time.as_secs_f64()));
        let budget = text.trim().replace('_', "").parse().ok().map(Self::Variants).or_else(time);
        budget
            .filter(|budget| budget.is_valid())
            .ok_or("expected a number of variants, such as 200, or a time, such as 90s, 10m or 2h")
    }
}

impl fmt::Display for SearchBudget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Variants(count) => f.write_str(&counted(count, "variant")),
            Self::Seconds(seconds) => {
                write!(f, "{:#}", jiff::SignedDuration::try_from_secs_f64(seconds).unwrap_or_default())
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Strategy {
    /// Learn from each result which variants are worth trying
    Guided,
    Random,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SearchSummary {
    pub budget: SearchBudget,
    /// A plan has neither a strategy nor a seed.
    pub strategy: Option<Strategy>,
    pub seed: Option<u64>,
    pub spaces: Vec<SpaceSummary>,
    /// The geometric mean of the shapes' shortest heats, until the finals begin.
    pub best_so_far_us: Option<f64>,
    /// How many combinations the rules have turned down since they last allowed a new one, if that is taking long.
    pub combinations_refused: Option<u64>,
}

impl SearchSummary {
    pub fn planned(budget: SearchBudget, spaces: Vec<SpaceSummary>) -> Self {
        Self { budget, strategy: None, seed: None, spaces, best_so_far_us: None, combinations_refused: None }
    }

    pub fn tried(&self) -> usize {
        self.spaces.iter().map(|space| space.tried).sum()
    }
}

/// One bench's space, on one model once the search has started.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SpaceSummary {
    pub bench: String,
    pub model: Option<String>,
    pub combinations: f64,
    /// How many of the combinations the rules allow. It is an estimate unless `exact` is set.
    pub allowed: f64,
    pub exact: bool,
    /// How many variants have a result.
    pub tried: usize,
}

/// Where a search stands. Only an open one chooses variants, and only a closed one holds races.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SearchStage {
    Open,
    Closed,
    /// The search was closed by its time, and a shape that it had not reached is left pending.
    OutOfTime,
}
