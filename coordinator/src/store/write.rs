//! Commits what has happened in running sweeps.

use std::collections::BTreeMap;

use anyhow::Result;
use hipsweep_kernels::model::outcome::{Check, Outcome};
use hipsweep_proto::convert::encode_parts;
use rusqlite::{Transaction, params};
use serde_json::json;

use super::Store;
use crate::record::rows::row;
use crate::record::{Basis, CaseId, JoinedDevice, Rerun, Stage, State, Status, Verdict, word};

/// One sweep's changes since the last commit, and where they leave it.
pub struct Batch {
    pub sweep: i64,
    pub changes: Vec<Change>,
    pub state: State,
    pub elapsed_seconds: Option<f64>,
    pub counts: BTreeMap<Status, usize>,
    pub waits_for: Option<String>,
}

pub enum Change {
    Device(Box<JoinedDevice>),
    /// With its device's id.
    Result(CaseId, String, Box<Verdict>),
    Racer(CaseId, Option<(usize, Stage)>),
    RoundOver(std::ops::Range<CaseId>),
    Strikes(CaseId, u32),
    SecondOpinion(CaseId, String),
    /// With its device's id.
    Rerun(CaseId, Basis, String, Box<Rerun>),
    Note(String),
}

impl Store {
    /// All in one transaction, since a commit costs far more than a row.
    pub fn record(&mut self, batches: &[Batch]) -> Result<()> {
        if batches.is_empty() {
            return Ok(());
        }
        self.change(|open| {
            for Batch { sweep, changes, state, elapsed_seconds, counts, waits_for } in batches {
                changes.iter().try_for_each(|change| apply(open, *sweep, change))?;
                // Another process may have cancelled it meanwhile, or resumed it since.
                let mut update = open.prepare_cached(
                    "UPDATE sweeps SET elapsed_seconds = ?2, counts = ?3, waits_for = ?4, state = CASE
                         WHEN ?1 = 'done' OR 'cancelled' NOT IN (state, ?1) THEN ?1 ELSE state END
                     WHERE number = ?5",
                )?;
                update.execute(params![word(state), elapsed_seconds, json!(counts), waits_for, sweep])?;
            }
            Ok(())
        })
    }
}

fn apply(open: &Transaction<'_>, sweep: i64, change: &Change) -> rusqlite::Result<()> {
    let run = |query, params: &[&dyn rusqlite::ToSql]| open.prepare_cached(query)?.execute(params).map(drop);
    match change {
        Change::Device(device) => insert_device(open, sweep, device),
        Change::Result(case, device, verdict) => insert_result(open, sweep, *case, device, verdict),
        Change::Racer(case, Some((race, stage))) => {
            run("INSERT OR REPLACE INTO racers VALUES (?, ?, ?, ?)", params![sweep, case, race, word(stage)])
        }
        Change::Racer(case, None) => run("DELETE FROM racers WHERE sweep = ? AND number = ?", params![sweep, case]),
        Change::RoundOver(cases) => run(
            "DELETE FROM racers WHERE sweep = ? AND number >= ? AND number < ?",
            params![sweep, cases.start, cases.end],
        ),
        Change::Strikes(case, 0) => run("DELETE FROM strikes WHERE sweep = ? AND number = ?", params![sweep, case]),
        Change::Strikes(case, count) => {
            run("INSERT OR REPLACE INTO strikes VALUES (?, ?, ?)", params![sweep, case, count])
        }
        Change::SecondOpinion(case, text) => {
            run("UPDATE results SET second_opinion = ? WHERE sweep = ? AND number = ?", params![text, sweep, case])
        }
        Change::Rerun(case, basis, device, rerun) => {
            run("INSERT INTO reruns VALUES (?, ?, ?, ?, ?)", params![sweep, case, word(basis), device, json!(rerun)])
        }
        Change::Note(text) => run("INSERT INTO notes VALUES (NULL, ?, ?)", params![sweep, text]),
    }
}

fn insert_device(
    open: &Transaction<'_>,
    sweep: i64,
    JoinedDevice { id, host, device, ceilings, set_aside }: &JoinedDevice,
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
        set_aside,
    ];
    open.execute(
        "INSERT OR REPLACE INTO devices VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        facts,
    )
    .map(drop)
}

fn insert_result(
    open: &Transaction<'_>,
    sweep: i64,
    case: CaseId,
    device: &str,
    verdict: &Verdict,
) -> rusqlite::Result<()> {
    let (outcome, facts, timed) = (&verdict.result.outcome, &verdict.result.facts, verdict.result.measurement());
    let (reason, max_error) = match (outcome, timed.map(|timed| &timed.check)) {
        (Outcome::Failed(failure), _) => (Some(&failure.reason), None),
        (_, Some(Check::Unchecked { reason })) => (Some(reason), None),
        (_, Some(Check::Passed { max_error })) => (None, Some(*max_error)),
        (_, Some(Check::Reported) | None) => (None, None),
    };
    let (conditions, transcript) = (timed.map(|timed| timed.conditions).unwrap_or_default(), facts.transcript.as_ref());
    // A speed-up or a share outlasts a later round that gives none.
    let mut insert = open.prepare_cached(
        "INSERT OR REPLACE INTO results VALUES (?1, ?2, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?,
             coalesce(?, (SELECT speedup FROM results WHERE sweep = ?1 AND number = ?2)),
             coalesce(?, (SELECT share FROM results WHERE sweep = ?1 AND number = ?2)),
             ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
    )?;
    let columns = params![
        sweep,
        case,
        device,
        word(verdict.round),
        word(Status::of(outcome)),
        reason,
        verdict.best,
        timed.map(|timed| json!(timed.samples.values())),
        timed.map(|timed| timed.launches_per_sample),
        timed.map(|timed| word(timed.method)),
        timed.map(|timed| word(timed.cache)),
        timed.map(|timed| timed.noisy),
        max_error,
        facts.flops,
        facts.bytes,
        json!(facts.resources),
        facts.fingerprint,
        verdict.speedup.map(|speedup| json!([speedup.low, speedup.median, speedup.high])),
        verdict.share,
        conditions.clock_mhz,
        conditions.memory_clock_mhz,
        conditions.temperature_c,
        conditions.power_w,
        conditions.throttled,
        conditions.shared,
        verdict.second_opinion,
        transcript.map(|transcript| &transcript.command),
        transcript.map(|transcript| &transcript.output),
        (!facts.tags.0.is_empty()).then(|| row(&facts.tags)),
        (!facts.parts.is_empty()).then(|| encode_parts(&facts.parts)),
        timed.is_some_and(|timed| timed.stopped_early),
        timed.and_then(|timed| timed.probe_microseconds),
    ];
    insert.execute(columns).map(drop)
}
