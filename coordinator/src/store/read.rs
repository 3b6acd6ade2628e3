//! Reads sweeps back.

use std::sync::Arc;

use anyhow::{Context, Result};
use hipsweep_kernels::model::error::Place;
use jiff::{RoundMode, Timestamp, TimestampRound, Unit};
use rusqlite::{Connection, Row};

use super::cases::StoredCases;
use super::rows::{BENCHES, device, from_json, from_word, origin, sources};
use super::{NO_SWEEP, Store, SweepKey};
use crate::record::{JoinedDevice, Provenance, Report, State, StoredGate, Sweep, SweepSummary, TieRule};

impl Store {
    /// Finds the sweep with this id, or else the latest with this label. Given `None`, finds the latest of all.
    pub fn find(&self, id_or_label: Option<&str>) -> Result<SweepKey> {
        let find = "SELECT number, id FROM sweeps WHERE ?1 IS NULL OR ?1 IN (id, label)
                    ORDER BY id IS ?1 DESC, number DESC LIMIT 1";
        let missing = || {
            Place::command_line().error(match id_or_label {
                Some(id) => {
                    format!("no sweep has the id or label `{id}`; `coordinator list` shows those that there are")
                }
                None => NO_SWEEP.into(),
            })
        };
        Ok(self.rows(find, [id_or_label], SweepKey::of)?.pop().ok_or_else(missing)?)
    }

    pub(super) fn sweep_row<T>(&self, key: &SweepKey, read: impl FnMut(&Row<'_>) -> Result<T>) -> Result<T> {
        self.rows("SELECT * FROM sweeps WHERE number = ?", [key.number], read)?
            .pop()
            .with_context(|| self.cannot_read())
    }

    /// Lists every sweep, the newest first. One that cannot be read is left out, with a warning.
    pub fn summaries(&self) -> Result<Vec<SweepSummary>> {
        let all = self.rows("SELECT * FROM sweeps ORDER BY number DESC", [], |row| Ok(self.summarize(row)))?;
        let warn = |why: anyhow::Error| tracing::warn!("a damaged sweep is left out of the list: {why:#}");
        Ok(all.into_iter().filter_map(|summary| summary.map_err(warn).ok()).collect())
    }

    pub fn summary(&self, key: &SweepKey) -> Result<SweepSummary> {
        self.sweep_row(key, |row| self.summarize(row))
    }

    /// Reads the sweep's next notes after number `after`, each with its number.
    pub fn notes(&self, key: &SweepKey, after: i64) -> Result<Vec<(i64, String)>> {
        let notes = "SELECT number, text FROM notes WHERE sweep = ? AND number > ? ORDER BY number LIMIT 1000";
        self.rows(notes, [key.number, after], |row| Ok(row.try_into()?))
    }

    pub(super) fn devices(&self, key: &SweepKey) -> Result<Vec<JoinedDevice>> {
        self.rows("SELECT * FROM devices WHERE sweep = ? ORDER BY host, device_index, id", [key.number], device)
    }

    /// Returns the sweep's report without judgements, and the gate that would supply them.
    pub fn into_ungated_report(self, id_or_label: Option<&str>) -> Result<(Report, Option<StoredGate>)> {
        // The report is read from one snapshot, since the sweep may still be running.
        self.connection.execute_batch("BEGIN")?;
        let key = self.find(id_or_label)?;
        self.require_whole(&key)?;
        let benches = self.rows(BENCHES, [key.number], |row| Ok((self.stored_bench(row)?, sources(row)?)))?;
        let (benches, sources) = benches.into_iter().unzip();
        let (origin, hipsweep_version) =
            self.sweep_row(&key, |row| Ok((origin(row)?, row.get("hipsweep_version")?)))?;
        let provenance = Some(Provenance { hipsweep_version, origin, benches: sources });
        let (sweep, devices, gate) = (self.summary(&key)?.sweep, self.devices(&key)?, self.gate(&key)?);
        let lanes: Option<Vec<(String, Option<Arc<str>>)>> = self.sweep_row(&key, |row| from_json(row, "lanes"))?;
        let lanes: Vec<_> = lanes.into_iter().flatten().map(|(_, device)| device).collect();
        let count = "SELECT coalesce(max(number) + 1, 0) FROM cases WHERE sweep = ?";
        let count: usize = self.rows(count, [key.number], |row| Ok(row.get(0)?))?.pop().unwrap_or_default();
        let cases_a_lane = self.search(key.number)?.map_or(count / lanes.len().max(1), |search| search.numbers_a_lane);
        let is_each_device = lanes.iter().any(Option::is_some);
        // A finished sweep needs no snapshot, and one would keep the log from being reused while its reader stalls.
        // A search keeps its own, since it may be extended meanwhile.
        if sweep.state == State::Done && sweep.search.is_none() {
            self.connection.execute_batch("COMMIT")?;
        }
        let ties_any_round = self.sweep_row(&key, |row| Ok(row.get("ties_any_round")?))?;
        let mut report =
            Report::new(sweep, StoredCases { store: self, sweep: key.number, benches, lanes: (lanes, cases_a_lane) });
        (report.devices, report.is_each_device, report.provenance) = (devices, is_each_device, provenance);
        report.tie_rule = if ties_any_round { TieRule::WinnersDevice } else { TieRule::Finalists };
        Ok((report, gate))
    }

    fn summarize(&self, row: &Row<'_>) -> Result<SweepSummary> {
        let key = SweepKey::of(row)?;
        let state = match from_word(row, "state")? {
            State::Queued if row.get("is_served")? => State::Queued,
            State::Queued | State::Running if self.is_abandoned(&key)? => State::Interrupted,
            state => state,
        };
        let sweep = Sweep {
            name: row.get("name")?,
            label: row.get("label")?,
            started: Some(
                row.get::<_, String>("started")?
                    .parse::<Timestamp>()?
                    .round(TimestampRound::new().smallest(Unit::Second).mode(RoundMode::Trunc))?,
            ),
            elapsed_seconds: row.get("elapsed_seconds")?,
            search: from_json(row, "search")?,
            id: Some(key.id),
            state,
        };
        let waits_for = if state.has_ended() { None } else { row.get("waits_for")? };
        Ok(SweepSummary { sweep, counts: from_json(row, "counts")?, waits_for, user: origin(row)?.user })
    }

    fn is_abandoned(&self, key: &SweepKey) -> Result<bool> {
        if self.is_claimed(&key.id) {
            return Ok(false);
        }
        // The sweep may have ended normally since its row was read, which only a fresh connection can see.
        let fresh = Connection::open(self.path())?;
        let is_open = "SELECT state IN ('queued', 'running') FROM sweeps WHERE number = ?";
        Ok(fresh.query_row(is_open, [key.number], |row| row.get(0))?)
    }
}
