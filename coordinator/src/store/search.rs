//! A search's terms, the cases that it chooses, and its closing and reopening.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use hipsweep_kernels::model::error::Place;
use hipsweep_kernels::model::outcome::CaseResult;
use hipsweep_kernels::model::value::Variant;
use rusqlite::{Transaction, params};
use serde_json::json;

use super::rows::{StoredRow, from_json, from_word};
use super::trials::TrialRow;
use super::{Store, SweepKey, quarantine};
use crate::plan::{Plan, SearchTerms};
use crate::record::rows::row;
use crate::record::{CaseId, DeviceId, SearchBudget, SearchStage, State, SweepSummary, word};
use crate::search::{Closing, NewCase, Offer};

pub struct StoredSearch {
    pub terms: SearchTerms,
    pub stage: SearchStage,
    pub(super) numbers_a_lane: usize,
}

impl Store {
    pub fn search(&self, sweep: i64) -> Result<Option<StoredSearch>> {
        let mut found = self.rows("SELECT * FROM searches WHERE sweep = ?", [sweep], |row| {
            Ok(StoredSearch {
                terms: from_json(row, "terms")?,
                stage: from_word(row, "stage")?,
                numbers_a_lane: row.get("numbers_a_lane")?,
            })
        })?;
        Ok(found.pop())
    }

    /// Adds to a bench's variants those that a search has chosen since.
    pub fn add_chosen_variants(&self, sweep: i64, bench: usize, variants: &mut Vec<Arc<Variant>>) -> Result<()> {
        let chosen = "SELECT * FROM chosen_variants WHERE sweep = ? AND bench = ? AND number >= ? ORDER BY number";
        let added = self.rows(chosen, (sweep, bench, variants.len()), |row| {
            ensure!(row.get::<_, usize>("number")? == variants.len(), "a chosen variant is missing");
            let StoredRow(params) = from_json(row, "params")?;
            variants.push(Arc::new(Variant { name: row.get("name")?, params, is_yardstick: false }));
            Ok(())
        });
        added.map(drop)
    }

    pub fn calibrations(
        &self,
        key: &SweepKey,
        devices: &HashMap<String, DeviceId>,
    ) -> Result<Vec<(CaseId, DeviceId, CaseResult)>> {
        let runs = format!(
            "SELECT number, device, {} FROM trials WHERE sweep = ? AND purpose = 'calibration'",
            TrialRow::selected()
        );
        self.rows(&runs, [key.number], |row| {
            let device = devices.get(row.get_ref(1)?.as_str()?).context("a result has no device")?;
            Ok((row.get(0)?, *device, TrialRow::result(row, 2)?))
        })
    }

    /// Gives a search that has ended a new total. Its heats stay, and its finals will be run again.
    pub fn extend(&mut self, key: &SweepKey, budget: SearchBudget) -> Result<()> {
        let refusal = |why: String| Place::whole("--budget").error(format!("sweep {} {why}", key.id));
        let SweepSummary { sweep, .. } = self.summary(key)?;
        let Some((mut stored, mut summary)) = self.search(key.number)?.zip(sweep.search) else {
            return Err(refusal("is not a search, and runs all its cases".into()).into());
        };
        let (spent, is_larger) = match budget {
            SearchBudget::Variants(count) => {
                let tried = summary.spaces.iter().map(|space| space.tried).max().unwrap_or(0);
                (SearchBudget::Variants(tried), count > tried)
            }
            SearchBudget::Seconds(seconds) => {
                let spent = sweep.elapsed_seconds.unwrap_or(0.0);
                (SearchBudget::Seconds((spent * 10.0).ceil() / 10.0), seconds > spent)
            }
        };
        if !sweep.state.has_ended() {
            return Err(refusal("has not ended; wait for it, or cancel it first".into()).into());
        } else if self.has_lost_its_baseline(key)? {
            return Err(refusal("cannot be judged again, since its baseline has been deleted".into()).into());
        } else if !is_larger && (sweep.state == State::Done || budget != summary.budget) {
            return Err(refusal(format!(
                "has used {spent} already, and the budget is its new total; give a larger one"
            ))
            .into());
        }
        self.require_whole(key)?;
        (stored.terms.budget, summary.budget) = (budget, budget);
        self.change(|open| {
            open.execute(
                "UPDATE searches SET terms = ?, stage = 'open' WHERE sweep = ?",
                params![json!(stored.terms), key.number],
            )?;
            open.execute(
                "UPDATE sweeps SET search = ?, state = 'interrupted', seal = NULL WHERE number = ?",
                params![json!(summary), key.number],
            )?;
            quarantine::reopen_finals(open, key.number, None)
        })
    }
}

pub(super) fn insert(open: &Transaction<'_>, sweep: i64, terms: &SearchTerms, plan: &Plan) -> rusqlite::Result<()> {
    open.execute("INSERT INTO searches VALUES (?, ?, 'open', ?)", params![sweep, json!(terms), plan.entries.span()])
        .map(drop)
}

/// `first_contest` is the number of the lane's first contest within the sweep.
pub(super) fn insert_offer(
    open: &Transaction<'_>,
    sweep: i64,
    offer: &Offer,
    model: &str,
    first_contest: usize,
) -> rusqlite::Result<()> {
    let mut insert = open.prepare_cached("INSERT INTO chosen_variants VALUES (?, ?, ?, ?, ?)")?;
    for (bench, number, variant) in &offer.variants {
        insert.execute(params![sweep, bench, number, variant.name, row(&variant.params)])?;
    }
    let mut insert = open.prepare_cached("INSERT INTO cases VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?;
    offer.cases.iter().try_for_each(|NewCase { case, contest, entry, base, .. }| {
        insert
            .execute(params![
                sweep,
                case,
                first_contest + contest,
                entry.bench,
                entry.shape,
                entry.variant,
                model,
                base
            ])
            .map(drop)
    })
}

pub(super) fn close(open: &Transaction<'_>, sweep: i64, Closing { stage, dropped }: &Closing) -> rusqlite::Result<()> {
    for table in ["strikes", "cases"] {
        let mut delete = open.prepare(&format!("DELETE FROM {table} WHERE sweep = ? AND number = ?"))?;
        dropped.iter().try_for_each(|case| delete.execute(params![sweep, case]).map(drop))?;
    }
    open.execute("UPDATE searches SET stage = ? WHERE sweep = ?", params![word(stage), sweep]).map(drop)
}
