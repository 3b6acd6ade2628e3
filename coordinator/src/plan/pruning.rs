//! Measures a bench's space, and leaves out the variants that break a rule where there are too many to give each a row.

use fastrand::Rng;
use hipsweep_kernels::model::error::{Place, Result};
use hipsweep_kernels::model::value::Row;
use hipsweep_kernels::prune::{MOST_FRUITLESS_EVALUATIONS, PrunedSpace, Pruner, WalkLimits};
use hipsweep_kernels::space::MAX_CASES;
use itertools::Itertools;

use crate::record::{SpaceSummary, large_count};

pub(super) const SEARCH_ADVICE: &str = "give --budget, such as --budget 200 or --budget 10m, to search it";

fn none_allowed(evaluations: u64) -> String {
    format!("the rules allow none of {} combinations that were tried", large_count(evaluations as f64))
}

pub(super) struct MeasuredSpace<'a> {
    pruner: Pruner<'a>,
    pruned: PrunedSpace,
}

impl<'a> MeasuredSpace<'a> {
    /// The seed is fixed, so that every sweep of a space builds its reference with the same params.
    pub fn of(pruner: Pruner<'a>, tell: &dyn Fn(String)) -> Self {
        let glance = pruner.walk(WalkLimits::GLANCE, &mut Rng::with_seed(0));
        if glance.is_whole() {
            return Self { pruner, pruned: glance };
        } else if glance.count() == 0.0 {
            tell(format!("{}; still looking", none_allowed(glance.evaluations)));
        }
        Self { pruner, pruned: pruner.walk(WalkLimits::SAMPLING, &mut Rng::with_seed(0)) }
    }

    /// Returns the first row that the rules allow, and goes on looking if the sample has none.
    pub fn first(&mut self, place: &Place, tell: &dyn Fn(String)) -> Result<(Option<String>, Row)> {
        let mut evaluations = 0;
        loop {
            if let Some(first) = self.pruned.first(self.pruner.space) {
                return Ok(first);
            }
            evaluations += self.pruned.evaluations.max(1);
            let tried = none_allowed(evaluations);
            if self.pruned.is_whole() {
                return Err(place.error(self.describe()));
            } else if evaluations >= MOST_FRUITLESS_EVALUATIONS {
                return Err(place.error(format!("{tried}; a rule that reads few params finds the allowed ones sooner")));
            }
            tell(format!("{tried}; still looking"));
            self.pruned = self.pruner.walk(WalkLimits::SAMPLING, &mut Rng::with_seed(evaluations));
        }
    }

    /// Lists all the allowed rows, unless they would make too many cases.
    pub fn rows(&mut self, most_kept: u64, place: &Place) -> Result<Vec<(Option<String>, Row)>> {
        let shapes = self.pruner.shapes.len() as f64;
        let fits = |count: f64| count <= MAX_CASES as f64 && count.min(most_kept as f64) * shapes <= MAX_CASES as f64;
        // An estimate can be somewhat too high.
        if !self.pruned.is_whole() && fits(self.pruned.count() / 1.5) {
            self.pruned = self.pruner.walk(WalkLimits::LISTING, &mut Rng::with_seed(0));
        }
        let (count, sizes) = (self.pruned.count(), self.describe());
        let sizes = if self.pruner.kernel.rules.is_empty() { String::new() } else { sizes };
        if !fits(count) {
            let cases = self.qualified(count * shapes);
            let why = format!("this makes {cases} cases, and a sweep's limit is 1,000,000; {SEARCH_ADVICE}.\n{sizes}");
            Err(place.error(why.trim_end()))
        } else if !self.pruned.is_whole() {
            let why = "the rules read too many params at once for all that they allow to be found";
            Err(place.error(format!(
                "this is past a sweep's limit of 1,000,000 cases, and {why}; {SEARCH_ADVICE}.\n{sizes}"
            )))
        } else if count == 0.0 {
            Err(place.error(sizes))
        } else {
            Ok(self.pruned.rows(self.pruner.space))
        }
    }

    pub fn summary(&self, bench: &str) -> SpaceSummary {
        let (combinations, allowed, exact) =
            (self.pruner.space.size(), self.pruned.count().round(), self.pruned.is_whole());
        SpaceSummary { bench: bench.into(), model: None, combinations, allowed, exact, tried: 0 }
    }

    pub fn has_removals(&self) -> bool {
        self.pruned.removed_shares.iter().any(|share| *share > 0.0)
    }

    fn qualified(&self, count: f64) -> String {
        format!("{}{}", if self.pruned.is_whole() { "" } else { "about " }, large_count(count))
    }

    /// Says how large the space is, and what each rule removes.
    pub fn describe(&self) -> String {
        let (size, allowed) = (large_count(self.pruner.space.size()), self.qualified(self.pruned.count()));
        let rules = self.pruner.kernel.rules.iter().zip(&self.pruned.removed_shares).filter(|(_, share)| **share > 0.0);
        let removals = rules.map(|(rule, share)| format!("\n  {:>7.3}%  {}", 100.0 * share, rule.test.source)).join("");
        let heading = if removals.is_empty() { "" } else { " Each removes this share of what reaches it:" };
        format!("Of {size} combinations, the rules leave {allowed}.{heading}{removals}")
    }
}
