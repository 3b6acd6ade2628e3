//! What a sweep is gated on: its rules, its baseline's figures, and its suspects' reruns.

use anyhow::{Context, Result};
use hipsweep_kernels::error::Place;
use itertools::Itertools;
use rusqlite::{Transaction, params};
use serde_json::json;

use super::rows::{from_json, from_word};
use super::{Key, Store};
use crate::gate::{Former, Formers, Gate, Suspect, Terms};
use crate::plan::Plan;
use crate::record::State;

/// A stored sweep that is to be another's baseline.
pub(super) struct Source {
    key: Key,
    cases: Vec<Former>,
    is_unfinished: bool,
}

impl Store {
    /// A report keeps a connection to itself.
    fn reopen(&self) -> Result<Self> {
        Self::open(self.folder.as_deref().context("no sweep is stored")?)
    }

    pub(super) fn source_of(&self, terms: &Terms) -> Result<Option<Source>> {
        let (Some(name), None) = (&terms.baseline, &terms.from_file) else { return Ok(None) };
        // A later sweep of that label may have been cut short, or be running still.
        let done = "SELECT number, id FROM sweeps WHERE id = ?1 OR (label = ?1 AND state = 'done')
                    ORDER BY id = ?1 DESC, number DESC LIMIT 1";
        let key = self.rows(done, [name], Key::of)?.pop().map_or_else(|| self.find(Some(name)), Ok)?;
        let (report, _) = self.reopen()?.into_ungated_report(Some(&key.id))?;
        if !report.sweep.state.has_ended() {
            return Err(Place::whole(format!("--baseline {name}"))
                .error(format!("sweep {} has not ended", key.id))
                .into());
        }
        // Damage to its sources is found now, and not once the sweep has started.
        self.recover(&key)?;
        Ok(Some(Source { cases: Former::all_of(&report)?, is_unfinished: report.sweep.state != State::Done, key }))
    }

    /// Nothing if the sweep has neither a baseline nor a base.
    pub fn gate(&self, key: &Key) -> Result<Option<Gate>> {
        let terms = "SELECT * FROM gates WHERE sweep = ?";
        let terms = self.rows(terms, [key.number], |row| {
            Ok((from_json(row, "rules")?, row.get("baseline")?, row.get("is_unfinished")?))
        })?;
        // A sweep from before format 2 was not gated, and keeps the figures that it had.
        let Some(terms) = terms.into_iter().next() else { return Ok(None) };
        let (rules, name, is_unfinished): (_, Option<String>, _) = terms;
        let formers = "SELECT former FROM formers WHERE sweep = ? ORDER BY number";
        let mut formers = self.rows(formers, [key.number], |row| from_json::<Former>(row, "former"))?;
        formers.shrink_to_fit();
        let baseline = name.map(|name| (name, Formers::new(formers)));
        let has_bases =
            !self.rows("SELECT 1 FROM benches WHERE sweep = ? AND is_base", [key.number], |_| Ok(()))?.is_empty();
        let reruns = self.rows("SELECT * FROM reruns WHERE sweep = ? ORDER BY rowid", [key.number], |row| {
            Ok(((row.get("number")?, from_word(row, "basis")?), from_json(row, "outcome")?))
        })?;
        let reruns = reruns.into_iter().into_group_map();
        Ok((has_bases || baseline.is_some()).then_some(Gate { rules, baseline, is_unfinished, has_bases, reruns }))
    }

    /// With its sources, if the baseline is a stored sweep.
    pub fn baseline_plan(&self, key: &Key) -> Result<Option<Plan>> {
        let source = "SELECT number, id FROM gates JOIN sweeps ON number = source WHERE sweep = ?";
        let source = self.rows(source, [key.number], Key::of)?.pop();
        source.map(|source| Ok(self.recover(&source)?.order.plan)).transpose()
    }

    pub fn suspects(&self, key: &Key) -> Result<Vec<Suspect>> {
        let (report, gate) = self.reopen()?.into_ungated_report(Some(&key.id))?;
        Ok(gate.map(|gate| gate.suspects(&report)).transpose()?.unwrap_or_default())
    }
}

pub(super) fn insert(
    open: &Transaction<'_>,
    sweep: i64,
    terms: &Terms,
    source: Option<&Source>,
) -> rusqlite::Result<()> {
    let is_unfinished = source.map_or(terms.is_unfinished, |source| source.is_unfinished);
    let columns =
        params![sweep, json!(terms.rules), terms.baseline, is_unfinished, source.map(|source| source.key.number)];
    open.execute("INSERT INTO gates VALUES (?, ?, ?, ?, ?)", columns)?;
    let mut insert = open.prepare("INSERT INTO formers VALUES (?, ?, ?)")?;
    let from_file = terms.from_file.iter().flatten().map(|former| Former { number: None, ..former.clone() });
    let formers = from_file.chain(source.into_iter().flat_map(|source| source.cases.iter().cloned()));
    formers.enumerate().try_for_each(|(number, former)| insert.execute(params![sweep, number, json!(former)]).map(drop))
}
