//! What a sweep is gated on: its rules, its baseline's figures, and its suspects' reruns.

use std::io;
use std::sync::Arc;

use anyhow::{Context, Result};
use hipsweep_kernels::model::error::Place;
use itertools::Itertools;
use parking_lot::Mutex;
use rusqlite::{Transaction, params};
use serde_json::json;

use super::rows::{from_json, from_word};
use super::{Store, SweepKey};
use crate::plan::Plan;
use crate::record::{BaselineCase, BaselineCases, GateTerms, Report, State, StoredGate};

/// A stored sweep that is to be another sweep's baseline.
pub(super) struct StoredBaseline {
    key: SweepKey,
    report: Report,
}

/// The copy that a gated sweep keeps of its baseline's cases. The rows never change, so any connection can read them.
struct BaselineRows {
    store: Mutex<Store>,
    sweep: i64,
    count: usize,
}

impl BaselineCases for BaselineRows {
    fn count(&self) -> usize {
        self.count
    }

    fn get(&self, index: usize) -> io::Result<BaselineCase> {
        let query = "SELECT former FROM formers WHERE sweep = ? AND number = ?";
        let found = self.store.lock().rows(query, (self.sweep, index), |row| from_json(row, "former"));
        found
            .and_then(|mut found| found.pop().context("a case of the baseline is missing"))
            .map_err(|why| io::Error::other(format!("{why:#}")))
    }
}

impl Store {
    /// Opens another connection, since a report needs one to itself.
    pub fn reader(&self) -> Result<Self> {
        self.reopen()?.context("no sweep is stored")
    }

    pub(super) fn source_of(&self, terms: &GateTerms) -> Result<Option<StoredBaseline>> {
        let (Some(name), None) = (&terms.baseline, &terms.from_file) else { return Ok(None) };
        // A label means its latest finished sweep, since a later one may have been cut short or still be running.
        let done = "SELECT number, id FROM sweeps WHERE id = ?1 OR (label = ?1 AND state = 'done')
                    ORDER BY id = ?1 DESC, number DESC LIMIT 1";
        let key = self.rows(done, [name], SweepKey::of)?.pop().map_or_else(|| self.find(Some(name)), Ok)?;
        let (report, _) = self.reader()?.into_ungated_report(Some(&key.id))?;
        if !report.sweep.state.has_ended() {
            return Err(Place::whole(format!("--baseline {name}"))
                .error(format!("sweep {} has not ended", key.id))
                .into());
        }
        // Reading the baseline's sources now finds any damage before the sweep starts.
        self.recover(&key)?;
        Ok(Some(StoredBaseline { key, report }))
    }

    /// Reads the sweep's gate, or returns `None` if the sweep has neither a baseline nor a base.
    pub fn gate(&self, key: &SweepKey) -> Result<Option<StoredGate>> {
        let terms = "SELECT * FROM gates WHERE sweep = ?";
        let terms = self.rows(terms, [key.number], |row| {
            Ok((from_json(row, "rules")?, row.get("baseline")?, row.get("is_unfinished")?))
        })?;
        // A sweep stored before format 2 has no gate, so its figures are reported as they are.
        let Some(terms) = terms.into_iter().next() else { return Ok(None) };
        let (rules, baseline_name, is_unfinished): (_, Option<String>, _) = terms;
        let last = "SELECT number FROM formers WHERE sweep = ? ORDER BY number DESC LIMIT 1";
        let baseline_cases: Arc<dyn BaselineCases> =
            match self.rows(last, [key.number], |row| Ok(row.get::<_, usize>(0)?))?.pop() {
                Some(last) => {
                    Arc::new(BaselineRows { store: Mutex::new(self.reader()?), sweep: key.number, count: last + 1 })
                }
                None => Arc::new(Vec::new()),
            };
        let has_bases = self.has_row("SELECT 1 FROM benches WHERE sweep = ? AND is_base", [key.number])?;
        let reruns = self.rows("SELECT * FROM reruns WHERE sweep = ? ORDER BY rowid", [key.number], |row| {
            Ok(((row.get("number")?, from_word(row, "basis")?), from_json(row, "outcome")?))
        })?;
        let reruns = reruns.into_iter().into_group_map();
        let is_gated = has_bases || baseline_name.is_some();
        Ok(is_gated.then_some(StoredGate { rules, baseline_name, baseline_cases, is_unfinished, has_bases, reruns }))
    }

    pub(super) fn has_lost_its_baseline(&self, key: &SweepKey) -> Result<bool> {
        self.has_row("SELECT 1 FROM gates WHERE sweep = ? AND is_source_deleted", [key.number])
    }

    /// Reads the baseline's plan with its sources, or returns `None` unless the baseline is a stored sweep.
    pub fn baseline_plan(&self, key: &SweepKey) -> Result<Option<Plan>> {
        let source = "SELECT number, id FROM gates JOIN sweeps ON number = source WHERE sweep = ?";
        let source = self.rows(source, [key.number], SweepKey::of)?.pop();
        source.map(|source| Ok(self.recover(&source)?.submission.plan)).transpose()
    }
}

pub(super) fn insert(
    open: &Transaction<'_>,
    sweep: i64,
    terms: &GateTerms,
    source: Option<&StoredBaseline>,
) -> rusqlite::Result<()> {
    let is_unfinished = source.map_or(terms.is_unfinished, |source| source.report.sweep.state != State::Done);
    let columns =
        params![sweep, json!(terms.rules), terms.baseline, is_unfinished, source.map(|source| source.key.number)];
    open.execute("INSERT INTO gates VALUES (?, ?, ?, ?, ?, false)", columns)?;
    let mut insert = open.prepare("INSERT INTO formers VALUES (?, ?, ?)")?;
    let from_file = terms
        .from_file
        .iter()
        .flatten()
        .map(|baseline_case| Ok(BaselineCase { number: None, ..baseline_case.clone() }));
    let baseline_cases = from_file.chain(source.into_iter().flat_map(|source| BaselineCase::all_of(&source.report)));
    for (number, baseline_case) in baseline_cases.enumerate() {
        let baseline_case = baseline_case.map_err(|why| rusqlite::Error::ToSqlConversionFailure(why.into()))?;
        insert.execute(params![sweep, number, json!(baseline_case)])?;
    }
    Ok(())
}

#[cfg(test)]
impl Store {
    /// A gate is read through a second connection, which a store in memory does not have.
    pub fn forget_gates(&self) {
        self.connection.execute("DELETE FROM gates", []).unwrap();
    }
}
