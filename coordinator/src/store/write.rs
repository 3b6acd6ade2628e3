//! Commits what has happened in running sweeps.

use std::collections::BTreeMap;

use anyhow::Result;
use rusqlite::{ErrorCode, Transaction, params};
use serde_json::json;

use super::{Store, quarantine, search, trials};
use crate::record::{
    Basis, CaseId, JoinedDevice, Opinion, RacerState, Rerun, SearchSummary, State, Status, StoredResult, Trial, word,
};
use crate::search::{Closing, Offer};

/// One sweep's changes since the last commit, and its state after them.
pub struct WriteBatch {
    pub sweep: i64,
    pub changes: Vec<StoreChange>,
    pub state: State,
    pub elapsed_seconds: Option<f64>,
    pub counts: BTreeMap<Status, usize>,
    pub waits_for: Option<String>,
    pub search: Option<SearchSummary>,
}

pub enum StoreChange {
    Device(Box<JoinedDevice>),
    /// A case's result, with its device's id.
    Result(CaseId, String, Box<StoredResult>),
    Racer(CaseId, Option<(usize, RacerState)>),
    RoundOver(std::ops::Range<CaseId>),
    Strikes(CaseId, u32),
    /// A run that is not its case's result, with its device's id.
    Trial(String, Box<Trial>),
    /// An opinion on a failed case, with its text for reports.
    SecondOpinion(CaseId, Opinion, String),
    Quarantine {
        instance: String,
        index: u32,
        reason: String,
    },
    RetractFailures {
        device: String,
        only_never_ran: bool,
    },
    /// The outcome of a gate rerun, with its device's id.
    Rerun(CaseId, Basis, String, Box<Rerun>),
    Note(String),
    /// A search's new cases, with their lane's model and the number of its first contest.
    Offer(Box<Offer>, String, usize),
    SearchClosed(Closing),
}

impl Store {
    /// Like `record`, but returns `false` and writes nothing if another connection is in the middle of a long write.
    pub fn try_record(&mut self, batches: &[WriteBatch]) -> Result<bool> {
        self.connection.busy_timeout(super::BRIEF_WAIT)?;
        let recorded = self.record(batches);
        self.connection.busy_timeout(super::LOCK_TIMEOUT)?;
        let code = |why: &anyhow::Error| why.downcast_ref::<rusqlite::Error>()?.sqlite_error_code();
        recorded
            .map(|()| true)
            .or_else(|why| if code(&why) == Some(ErrorCode::DatabaseBusy) { Ok(false) } else { Err(why) })
    }

    /// Writes all the batches in one transaction, since a commit costs far more than a row.
    pub fn record(&mut self, batches: &[WriteBatch]) -> Result<()> {
        if batches.is_empty() {
            return Ok(());
        }
        self.change(|open| {
            for WriteBatch { sweep, changes, state, elapsed_seconds, counts, waits_for, search } in batches {
                changes.iter().try_for_each(|change| apply(open, *sweep, *elapsed_seconds, change))?;
                // Another process may have cancelled the sweep meanwhile, or resumed it after a cancellation.
                let mut update = open.prepare_cached(
                    "UPDATE sweeps SET elapsed_seconds = ?2, counts = ?3, waits_for = ?4, search = coalesce(?6, search),
                        seal = NULL, state = CASE
                         WHEN ?1 = 'done' OR 'cancelled' NOT IN (state, ?1) THEN ?1 ELSE state END
                     WHERE number = ?5",
                )?;
                update.execute(params![
                    word(state),
                    elapsed_seconds,
                    json!(counts),
                    waits_for,
                    sweep,
                    search.as_ref().map(|search| json!(search))
                ])?;
            }
            Ok(())
        })
    }
}

fn apply(open: &Transaction<'_>, sweep: i64, seconds: Option<f64>, change: &StoreChange) -> rusqlite::Result<()> {
    let run = |query, params: &[&dyn rusqlite::ToSql]| open.prepare_cached(query)?.execute(params).map(drop);
    match change {
        StoreChange::Device(device) => insert_device(open, sweep, device),
        StoreChange::Result(case, device, latest) => insert_result(open, sweep, *case, device, latest, seconds),
        StoreChange::Offer(offer, model, first_contest) => {
            search::insert_offer(open, sweep, offer, model, *first_contest)
        }
        StoreChange::SearchClosed(closing) => search::close(open, sweep, closing),
        StoreChange::Racer(case, Some((race, stage))) => {
            run("INSERT OR REPLACE INTO racers VALUES (?, ?, ?, ?)", params![sweep, case, race, word(stage)])
        }
        StoreChange::Racer(case, None) => {
            run("DELETE FROM racers WHERE sweep = ? AND number = ?", params![sweep, case])
        }
        StoreChange::RoundOver(cases) => run(
            "DELETE FROM racers WHERE sweep = ? AND number >= ? AND number < ?",
            params![sweep, cases.start, cases.end],
        ),
        StoreChange::Strikes(case, 0) => {
            run("DELETE FROM strikes WHERE sweep = ? AND number = ?", params![sweep, case])
        }
        StoreChange::Strikes(case, count) => {
            run("INSERT OR REPLACE INTO strikes VALUES (?, ?, ?)", params![sweep, case, count])
        }
        StoreChange::Trial(device, trial) => {
            trials::insert(open, sweep, trial.case, trial.purpose, device, &trial.result).map(drop)
        }
        StoreChange::SecondOpinion(case, opinion, text) => run(
            "UPDATE results SET opinion = ?, second_opinion = ? WHERE sweep = ? AND number = ?",
            params![word(opinion), text, sweep, case],
        ),
        StoreChange::Quarantine { instance, index, reason } => {
            run("INSERT INTO set_aside VALUES (?, ?, ?)", params![instance, index, reason])
        }
        StoreChange::RetractFailures { device, only_never_ran } => {
            quarantine::retract_failures(open, sweep, device, *only_never_ran)
        }
        StoreChange::Rerun(case, basis, device, rerun) => {
            run("INSERT INTO reruns VALUES (?, ?, ?, ?, ?)", params![sweep, case, word(basis), device, json!(rerun)])
        }
        StoreChange::Note(text) => run("INSERT INTO notes VALUES (NULL, ?, ?)", params![sweep, text]),
    }
}

fn insert_device(
    open: &Transaction<'_>,
    sweep: i64,
    JoinedDevice { id, host, device, ceilings, quarantine }: &JoinedDevice,
) -> rusqlite::Result<()> {
    let [shared, memory, cache] = [device.shared_memory_bytes, device.memory_bytes, device.last_level_cache_bytes]
        .map(|bytes| i64::try_from(bytes).unwrap_or(i64::MAX));
    let facts = params![
        sweep,
        id,
        host,
        device.index,
        word(device.runtime),
        device.name,
        device.target,
        device.compute_units,
        device.warp_size,
        device.max_block_threads,
        shared,
        memory,
        cache,
        device.pci_address,
        device.uuid,
        device.driver_version,
        device.runtime_version,
        device.firmware_version,
        device.compiler_version,
        ceilings.copy_gbps,
        ceilings.fp32_tflops,
        quarantine,
        ceilings.launch_gap_us,
    ];
    open.execute(
        "INSERT OR REPLACE INTO devices VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        facts,
    )
    .map(drop)
}

fn insert_result(
    open: &Transaction<'_>,
    sweep: i64,
    case: CaseId,
    device: &str,
    latest: &StoredResult,
    seconds: Option<f64>,
) -> rusqlite::Result<()> {
    let StoredResult { result, round, best, speedup, share, .. } = latest;
    let trial = trials::insert(open, sweep, case, (*round).into(), device, result)?;
    // A speed-up or a share is kept when a later round gives none.
    let mut upsert = open.prepare_cached(
        "INSERT INTO results VALUES (?1, ?2, ?3, ?3, ?4, ?5, ?6, ?7, NULL, NULL, ?8)
         ON CONFLICT DO UPDATE SET trial = ?3, heat = iif(?4 = 'heat', ?3, heat), round = ?4, best = ?5,
             speedup = coalesce(?6, speedup), share = coalesce(?7, share), opinion = NULL, second_opinion = NULL",
    )?;
    let speedup = speedup.map(|speedup| json!([speedup.low, speedup.median, speedup.high]));
    upsert.execute(params![sweep, case, trial, word(round), best, speedup, share, seconds]).map(drop)
}
