//! Stores which devices are quarantined or drained, and retracts the failures that they may have caused.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use rusqlite::{Transaction, params};

use super::Store;
use super::columns::WordColumn;
use crate::record::Opinion;

impl Store {
    /// The reason for each quarantine, by the agent's instance and the device's index.
    pub fn quarantines(&self) -> Result<HashMap<(String, u32), String>> {
        let rows = self.rows("SELECT * FROM set_aside", [], |row| Ok(((row.get(0)?, row.get(1)?), row.get(2)?)))?;
        Ok(rows.into_iter().collect())
    }

    /// The ids of the devices that a user has drained.
    pub fn drained(&self) -> Result<HashSet<String>> {
        Ok(self.rows("SELECT device FROM drained", [], |row| Ok(row.get(0)?))?.into_iter().collect())
    }

    pub fn set_drained(&mut self, device: &str, is_drained: bool) -> Result<()> {
        let change = if is_drained {
            "INSERT OR IGNORE INTO drained VALUES (?)"
        } else {
            "DELETE FROM drained WHERE device = ?"
        };
        self.change(|open| open.execute(change, [device]).map(drop))
    }

    pub fn lift_quarantine(&mut self, instance: &str, index: u32) -> Result<()> {
        self.change(|open| {
            open.execute("DELETE FROM set_aside WHERE instance = ? AND device_index = ?", (instance, index)).map(drop)
        })
    }
}

/// Resets to pending the failed cases that `device` may be to blame for, and reopens the finals that they missed. Their
/// trials are kept.
pub(super) fn retract_failures(
    open: &Transaction<'_>,
    sweep: i64,
    device: &str,
    only_never_ran: bool,
) -> rusqlite::Result<()> {
    let mut failures = open.prepare(
        "SELECT results.number, contest, opinion FROM results JOIN trials ON id = trial
         JOIN cases ON (cases.sweep, cases.number) = (results.sweep, results.number)
         WHERE results.sweep = ? AND device = ? AND status NOT IN ('pass', 'built', 'skipped') AND never_ran >= ?",
    )?;
    let failures = failures.query_map(params![sweep, device, only_never_ran], |row| row.try_into())?;
    let mut failures: Vec<(usize, usize, Option<WordColumn<Opinion>>)> = failures.collect::<Result<_, _>>()?;
    failures.retain(|(.., opinion)| !opinion.as_ref().is_some_and(|opinion| opinion.0.blames_the_case()));

    reopen_finals(open, sweep, Some(failures.iter().map(|(_, contest, _)| *contest).collect()))?;
    let mut delete = open.prepare("DELETE FROM results WHERE sweep = ? AND number = ?")?;
    failures.iter().try_for_each(|(case, ..)| delete.execute(params![sweep, case]).map(drop))
}

/// Takes back the winners of these contests, or of all. A search's reruns go too, since they compared its winners.
pub(super) fn reopen_finals(
    open: &Transaction<'_>,
    sweep: i64,
    contests: Option<serde_json::Value>,
) -> rusqlite::Result<()> {
    let rivals = "sweep = ?1 AND number IN (
        SELECT number FROM cases WHERE sweep = ?1 AND (?2 IS NULL OR contest IN (SELECT value FROM json_each(?2))))";
    [
        "DELETE FROM racers WHERE",
        "DELETE FROM reruns WHERE sweep IN (SELECT sweep FROM searches) AND",
        "UPDATE results SET best = 0, round = 'semifinal' WHERE round = 'final' AND",
    ]
    .iter()
    .try_for_each(|change| open.execute(&format!("{change} {rivals}"), params![sweep, contests]).map(drop))
}
