//! The flags that make a sweep a search.

use anyhow::Result;
use hipsweep_kernels::model::error::Place;
use itertools::Itertools;

use super::baseline::SweepSource;
use crate::plan::{Expansion, Lead, SearchTerms, Submission};
use crate::record::{BaselineCase, SearchBudget, Strategy};
use crate::search::has_a_lead;

#[derive(clap::Args)]
#[command(next_help_heading = "Search")]
pub struct SearchArgs {
    /// Search, and try this many variants of each bench on each model (200) or take this long (10m) [default: the sweep
    /// file's, or else run every variant]
    #[arg(long, value_name = "COUNT|TIME")]
    pub budget: Option<SearchBudget>,
    /// How a search chooses its variants [default: guided]
    #[arg(long, value_enum)]
    search: Option<Strategy>,
    /// The seed of a search's choices [default: a new one, which the report gives]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Try the winners of this sweep or JSON report first; repeatable [default: none]
    #[arg(long, value_name = "ID|LABEL|FILE", value_hint = clap::ValueHint::AnyPath)]
    pub from: Vec<String>,
}

impl SearchArgs {
    /// Returns `None` if the sweep has no budget.
    pub fn terms(&self, expansion: &Expansion) -> Result<Option<SearchTerms>> {
        let given =
            [("--search", self.search.is_some()), ("--seed", self.seed.is_some()), ("--from", !self.from.is_empty())];
        if let Some((flag, _)) = given.into_iter().find(|(_, is_given)| *is_given && expansion.budget.is_none()) {
            return Err(Place::whole(flag).error("it is for a search; give --budget too, such as --budget 200").into());
        }
        Ok(expansion.budget.map(|budget| SearchTerms {
            budget,
            strategy: self.search.unwrap_or(Strategy::Guided),
            seed: self.seed.unwrap_or_else(|| fastrand::u32(..).into()),
            leads: Vec::new(),
            spaces: expansion.spaces.clone(),
        }))
    }
}

/// Adds the winners of the sweeps that `--from` names.
pub fn add_leads(submission: &mut Submission, from: &[String], source: SweepSource<'_>) -> Result<()> {
    for name in from {
        let leads = BaselineCase::all_of(&source.report(name)?)
            .filter_ok(|case| case.is_best)
            .process_results(|cases| Lead::all_of(cases))?;
        if !has_a_lead(&submission.plan.benches, &leads) {
            let why =
                if leads.is_empty() { "it has no winner" } else { "none of its winners is a variant of this sweep" };
            return Err(Place::whole(format!("--from {name}")).error(why).into());
        }
        submission.search.iter_mut().for_each(|terms| terms.leads.extend_from_slice(&leads));
    }
    Ok(())
}
