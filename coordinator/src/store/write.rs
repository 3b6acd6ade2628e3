//! Adds sweeps and their results.

use std::time::Duration;

use anyhow::{Context, Result};
use hipsweep_kernels::outcome::{Check, Outcome};
use hipsweep_kernels::settings::Settings;
use hipsweep_proto::convert::encode_parts;
use itertools::Itertools;
use rusqlite::{Transaction, TransactionBehavior, params};
use serde_json::{Value as Json, json};

use super::{Claim, Store};
use crate::plan::Plan;
use crate::record::{JoinedDevice, State, Status, Verdict, word};
use crate::report::json::row;
use crate::schedule::CaseId;

/// A sweep that this process is running. Without its lock, readers take it to be interrupted.
pub struct Running {
    pub id: String,
    number: i64,
    _lock: Option<Claim>,
}

/// What has happened since the last commit.
#[derive(Default)]
pub struct Outcomes {
    pub devices: Vec<JoinedDevice>,
    /// Each with its device's id.
    pub results: Vec<(CaseId, String, Verdict)>,
}

impl Store {
    fn change<T>(&mut self, change: impl FnOnce(&Transaction<'_>) -> rusqlite::Result<T>) -> Result<T> {
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate);
        let changed = transaction.and_then(|open| change(&open).and_then(|value| open.commit().map(|()| value)));
        changed.with_context(|| self.cannot("write to"))
    }

    /// A case's id is its entry's index, counting on through the models.
    pub fn begin(
        &mut self,
        plan: &Plan,
        models: &[String],
        settings: Settings,
        label: Option<&str>,
    ) -> Result<Running> {
        // The letter keeps an id from being read as a number.
        let id = format!("{}{:07x}", fastrand::char('a'..='f'), fastrand::u32(..1 << 28));
        let lock = self.running_lock(&id).map(|path| Claim::wait_for(&path)).transpose()?;
        let number = self.change(|open| {
            let Settings { timeout, samples, cache, gated } = settings;
            let (started, version) = (jiff::Timestamp::now().to_string(), env!("CARGO_PKG_VERSION"));
            let (state, timeout, cache) =
                (word(State::Running), timeout.map(|time| time.as_secs_f64()), cache.map(word));
            open.execute(
                "INSERT INTO sweeps (id, name, label, state, started, elapsed_seconds, hipsweep_version, timeout_seconds, samples, cache, gated) VALUES (?, ?, ?, ?, ?, NULL, ?, ?, ?, ?, ?)",
                params![id, plan.name, label, state, started, version, timeout, samples, cache, gated],
            )?;
            let sweep = open.last_insert_rowid();
            insert_benches(open, sweep, plan)?;
            let mut insert = open.prepare("INSERT INTO cases VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?;
            for (position, model) in models.iter().enumerate() {
                let (first_case, first_contest) = (position * plan.entries.len(), position * plan.contests.len());
                for (index, contest, base) in plan.placings() {
                    let (entry, base) = (plan.entries[index], base.map(|base| first_case + base));
                    let (number, contest) = (first_case + index, first_contest + contest);
                    insert.execute(params![
                        sweep,
                        number,
                        contest,
                        entry.bench,
                        entry.shape,
                        entry.variant,
                        model,
                        base
                    ])?;
                }
            }
            Ok(sweep)
        })?;
        Ok(Running { id, number, _lock: lock })
    }

    /// All in one transaction, since a commit costs far more than a row.
    pub fn record(&mut self, sweep: &Running, outcomes: &Outcomes) -> Result<()> {
        if outcomes.devices.is_empty() && outcomes.results.is_empty() {
            return Ok(());
        }
        self.change(|open| {
            outcomes.devices.iter().try_for_each(|device| insert_device(open, sweep.number, device))?;
            outcomes
                .results
                .iter()
                .try_for_each(|(case, device, verdict)| insert_result(open, sweep.number, *case, device, verdict))
        })
    }

    pub fn end(&mut self, sweep: Running, state: State, elapsed: Duration) -> Result<()> {
        let update = "UPDATE sweeps SET state = ?, elapsed_seconds = ? WHERE number = ?";
        self.change(|open| open.execute(update, params![word(state), elapsed.as_secs_f64(), sweep.number]))?;
        // A lock file that stays behind is only litter.
        self.running_lock(&sweep.id).map(std::fs::remove_file);
        Ok(())
    }
}

fn insert_benches(open: &Transaction<'_>, sweep: i64, plan: &Plan) -> rusqlite::Result<()> {
    for (hash, blob) in plan.blobs() {
        open.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?)", params![hash, &*blob.bytes])?;
    }
    for (number, bench) in plan.benches.iter().enumerate() {
        let files: Json = bench.shipment.files.iter().map(|(path, blob)| (path.as_str(), blob.hash.as_str())).collect();
        let shapes = bench.shapes.iter().map(|shape| json!([row(&shape.shape), row(&shape.tags)]));
        let variants =
            bench.variants.iter().map(|variant| json!([variant.name, row(&variant.params), variant.is_yardstick]));
        let [shapes, variants] = [format!("[{}]", shapes.format(",")), format!("[{}]", variants.format(","))];
        let (name, manifest, reference) =
            (&bench.name, &bench.shipment.manifest, row(&bench.shipment.reference_params));
        open.execute(
            "INSERT INTO benches VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                sweep,
                number,
                name.bench,
                name.group,
                name.kernel,
                bench.is_base,
                manifest,
                files,
                reference,
                shapes,
                variants,
                bench.shipment.library
            ],
        )?;
    }
    Ok(())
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
        (_, None) => (None, None),
    };
    let (conditions, transcript) = (timed.map(|timed| timed.conditions).unwrap_or_default(), facts.transcript.as_ref());
    // A speed-up or a share outlasts a later round that gives none.
    let mut insert = open.prepare_cached(
        "INSERT OR REPLACE INTO results VALUES (?1, ?2, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?,
             coalesce(?, (SELECT speedup FROM results WHERE sweep = ?1 AND number = ?2)),
             coalesce(?, (SELECT share FROM results WHERE sweep = ?1 AND number = ?2)),
             ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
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
    ];
    insert.execute(columns).map(drop)
}
