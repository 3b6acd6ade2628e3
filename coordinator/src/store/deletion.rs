//! Deletes sweeps, and gives their space back.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::Result;
use hipsweep_kernels::model::error::Place;
use itertools::Itertools;
use jiff::Timestamp;
use rusqlite::params;

use super::{FileLock, Store, SweepKey};
use crate::record::{State, SweepSummary};

/// Each comes before the tables that it refers to.
const TABLES_OF_A_SWEEP: [&str; 13] = [
    "reruns",
    "formers",
    "gates",
    "chosen_variants",
    "searches",
    "racers",
    "strikes",
    "notes",
    "results",
    "trials",
    "cases",
    "devices",
    "benches",
];

/// How long whoever ran a cancelled sweep may take to let go of it.
const LETTING_GO: Duration = Duration::from_secs(5);

/// What `prune` makes of one sweep that is old enough.
pub struct PruneDecision {
    pub summary: SweepSummary,
    pub why_spared: Option<String>,
}

impl Store {
    /// Deletes all of these sweeps, or none if any is refused. Returns their ids.
    pub fn delete(&mut self, ids_or_labels: &[String]) -> Result<Vec<String>> {
        let keys: Vec<_> = ids_or_labels.iter().map(|name| self.find(Some(name))).try_collect()?;
        let keys = keys.into_iter().unique_by(|key| key.number).sorted_by_key(|key| -key.number).collect_vec();
        let going = keys.iter().map(|key| key.number).collect();
        let refusal = |key: &SweepKey, why| Place::command_line().error(format!("sweep {}: {why}", key.id));
        for key in &keys {
            self.obstacle(key, &going)?.map_or(Ok(()), |why| Err(refusal(key, why)))?;
        }
        let removed = keys.iter().try_for_each(|key| self.remove(key));
        removed.and(self.give_space_back()).map(|()| keys.into_iter().map(|key| key.id).collect())
    }

    /// Deletes the sweeps that were started before `cutoff`, except those that are still needed.
    pub fn prune(&mut self, cutoff: Timestamp, is_dry_run: bool) -> Result<Vec<PruneDecision>> {
        let (mut labels, mut labels_done, mut going, mut pruned) =
            (HashSet::new(), HashSet::new(), HashSet::new(), Vec::new());
        // The newest come first, so a sweep's fate is known before its baseline's is decided.
        for summary in self.summaries()? {
            let sweep = &summary.sweep;
            let is_latest = sweep.label.clone().is_some_and(|label| labels.insert(label));
            let is_latest_done =
                sweep.state == State::Done && sweep.label.clone().is_some_and(|label| labels_done.insert(label));
            if sweep.started >= Some(cutoff) {
                continue;
            }
            let key = self.find(sweep.id.as_deref())?;
            let why_spared = match (is_latest, is_latest_done) {
                (true, _) => Some("it is the latest with its label".into()),
                (_, true) => Some("it is the latest finished one with its label".into()),
                _ => self.obstacle(&key, &going)?,
            };
            if why_spared.is_none() {
                going.insert(key.number);
                if !is_dry_run {
                    self.remove(&key)?;
                }
            }
            pruned.push(PruneDecision { summary, why_spared });
        }
        if !is_dry_run {
            self.give_space_back()?;
        }
        Ok(pruned)
    }

    /// Why the sweep cannot be deleted together with those in `going`.
    fn obstacle(&self, key: &SweepKey, going: &HashSet<i64>) -> Result<Option<String>> {
        let (is_open, is_served): (bool, bool) = self.sweep_row(key, |row| {
            Ok((
                matches!(row.get_ref("state")?.as_str(), Ok("queued" | "running")),
                row.get("is_served").unwrap_or(false),
            ))
        })?;
        let started = Instant::now();
        while !is_open && self.is_claimed(&key.id) && started.elapsed() < LETTING_GO {
            std::thread::sleep(Duration::from_millis(20));
        }
        if (is_open && is_served) || self.is_claimed(&key.id) {
            return Ok(Some("it has not ended; cancel it first".into()));
        }
        let gated = "SELECT number, id FROM gates JOIN sweeps ON number = sweep WHERE source = ? AND state != 'done'";
        let needing =
            self.rows(gated, [key.number], SweepKey::of)?.into_iter().find(|gated| !going.contains(&gated.number));
        Ok(needing.map(|gated| format!("it is the baseline of sweep {}, which is not finished", gated.id)))
    }

    /// A gated sweep has its own copy of its baseline's figures, so its verdicts stay as they are.
    fn remove(&mut self, key: &SweepKey) -> Result<()> {
        let claim: Option<FileLock> = self.claim(&key.id)?;
        let removed = self.change(|open| {
            open.execute("UPDATE gates SET source = NULL, is_source_deleted = true WHERE source = ?", [key.number])?;
            for table in TABLES_OF_A_SWEEP {
                open.execute(&format!("DELETE FROM {table} WHERE sweep = ?"), params![key.number])?;
            }
            open.execute("DELETE FROM sweeps WHERE number = ?", [key.number]).map(drop)
        });
        self.release(key, claim);
        removed
    }

    fn give_space_back(&mut self) -> Result<()> {
        self.change(|open| {
            open.execute("DELETE FROM blobs WHERE hash NOT IN (SELECT value FROM benches, json_each(files))", [])
        })?;
        // Each step frees 16 MiB, so that running sweeps get their turns to write.
        while self.change(|open| {
            open.prepare("PRAGMA incremental_vacuum(4096)")?
                .query_map([], |_| Ok(()))?
                .try_fold(0, |freed, step| step.map(|()| freed + 1))
        })? > 0
        {}
        self.empty_the_log();
        Ok(())
    }
}
