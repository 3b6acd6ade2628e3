//! Adds sweeps, and moves them between states. The database is the queue: `serve` runs what it finds here.

use anyhow::{Result, anyhow};
use hipsweep_kernels::model::settings::Settings;
use itertools::Itertools;
use rusqlite::{Row, Transaction, params};
use serde_json::{Value as Json, json};

use super::{FileLock, Store};
use crate::plan::{Lane, Plan, Submission, encode_space};
use crate::record::rows::row;
use crate::record::{Status, word};

#[derive(Clone, Debug)]
pub struct SweepKey {
    pub number: i64,
    pub id: String,
}

impl SweepKey {
    pub(super) fn of(row: &Row<'_>) -> Result<Self> {
        Ok(Self { number: row.get("number")?, id: row.get("id")? })
    }
}

impl Store {
    /// Stores a new sweep. Until it starts, its cases are stored once, with no model. Unless the sweep is for `serve`,
    /// its lock is taken and returned too.
    pub fn enqueue(&mut self, submission: &Submission, is_served: bool) -> Result<(SweepKey, Option<FileLock>)> {
        let baseline = self.source_of(&submission.terms)?;
        // The letter keeps an id from being read as a number.
        let id = format!("{}{:07x}", fastrand::char('a'..='f'), fastrand::u32(..1 << 28));
        let claim = if is_served { None } else { self.claim(&id)? };
        let Submission { plan, settings, label, placement, origin, search, .. } = submission;
        let Settings { timeout, samples, cache, gated, stops_early, audit, audit_seed, is_decisive: _ } = settings;
        let number = self.change(|open| {
            let (started, version) = (jiff::Timestamp::now().to_string(), env!("CARGO_PKG_VERSION"));
            let (timeout, cache) = (timeout.map(|time| time.as_secs_f64()), cache.map(word));
            let counts = json!({ word(Status::Pending): plan.entries.listed().len() });
open.execute("UPDATE last_sweep SET number = number + 1", [])?;
            open.execute(
                "INSERT INTO sweeps VALUES ((SELECT number FROM last_sweep), ?, ?, ?, 'queued', ?, NULL, ?, ?, ?, ?, ?, ?, ?, ?, NULL, ?,
                    NULL, ?, true, ?, ?, ?, NULL)",
                params![
                    id,
                    plan.name,
                    label,
                    started,
                    version,
                    timeout,
                    samples,
                    cache,
                    gated,
                    json!(origin),
                    is_served,
                    json!(placement),
                    counts, stops_early, word(audit), audit_seed,
                    search.as_ref().map(|terms| json!(terms.summary()))
                ],
            )?;
            let sweep = open.last_insert_rowid();
            insert_benches(open, sweep, plan)?;
            search.iter().try_for_each(|terms| super::search::insert(open, sweep, terms, plan))?;
            super::gate::insert(open, sweep, &submission.terms, baseline.as_ref())?;
            let mut insert = open.prepare("INSERT INTO cases VALUES (?, ?, ?, ?, ?, ?, '', ?)")?;
            for (number, contest, base) in plan.placings() {
                let entry = plan.entries.of(number);
                insert.execute(params![sweep, number, contest, entry.bench, entry.shape, entry.variant, base])?;
            }
            Ok(sweep)
        })?;
        Ok((SweepKey { number, id }, claim))
    }

    /// Gives each lane its own copy of the cases.
    pub fn lay_out(&mut self, key: &SweepKey, plan: &Plan, lanes: &[Lane]) -> Result<()> {
        self.change(|open| {
            let (sweep, cases, contests) = (key.number, plan.entries.span(), plan.contests.len());
            for (position, Lane { model, .. }) in lanes.iter().enumerate().skip(1) {
                open.execute(
                    "INSERT INTO cases SELECT sweep, number + ?1, contest + ?2, bench, shape, variant, ?3, base + ?1
                     FROM cases WHERE sweep = ?4 AND number < ?5",
                    params![position * cases, position * contests, model, sweep, cases],
                )?;
            }
            let first = lanes.first().map(|lane| &lane.model);
            open.execute("UPDATE cases SET model = ? WHERE sweep = ? AND number < ?", params![first, sweep, cases])?;
            let lanes = lanes.iter().map(|lane| json!([lane.model, lane.device])).collect::<Json>();
            open.execute("UPDATE sweeps SET lanes = ?, seal = NULL WHERE number = ?", params![lanes, sweep]).map(drop)
        })
    }

    /// Takes the sweep's lock, without which readers see it as interrupted. Returns `None` for a store in memory.
    pub fn claim(&self, id: &str) -> Result<Option<FileLock>> {
        let claim = |path| FileLock::alone(path)?.map_err(|holder| anyhow!("sweep {id} is being run by {holder}"));
        self.running_lock(id).as_deref().map(claim).transpose()
    }

    pub fn is_claimed(&self, id: &str) -> bool {
        self.running_lock(id).is_none_or(|path| FileLock::is_held(&path))
    }

    pub fn release(&self, key: &SweepKey, claim: Option<FileLock>) {
        // A leftover lock file is harmless, so an error is ignored.
        self.running_lock(&key.id).map(std::fs::remove_file);
        drop(claim);
    }

    /// Marks the sweep as cancelled. The process that runs it sees the new state, and stops.
    pub fn cancel(&mut self, id_or_label: Option<&str>) -> Result<SweepKey> {
        let key = self.find(id_or_label)?;
        let cancel = "UPDATE sweeps SET state = 'cancelled' WHERE number = ? AND state != 'done'";
        self.change(|open| open.execute(cancel, [key.number])).map(|_| key)
    }

    pub fn requeue(&mut self, key: &SweepKey, is_served: bool) -> Result<()> {
        let requeue = "UPDATE sweeps SET state = 'queued', is_served = ? WHERE number = ? AND state != 'done'";
        self.change(|open| open.execute(requeue, params![is_served, key.number]).map(drop))
    }

    /// Lists the queued and running sweeps, the oldest first, each with whether `serve` is to run it.
    pub fn unfinished(&self) -> Result<Vec<(SweepKey, bool)>> {
        let unfinished =
            "SELECT number, id, is_served FROM sweeps WHERE state IN ('queued', 'running') ORDER BY number";
        self.rows(unfinished, [], |row| Ok((SweepKey::of(row)?, row.get("is_served")?)))
    }

    /// Takes a sweep that cannot be run out of the queue, and tells its owner why.
    pub fn give_up(&mut self, key: &SweepKey, why: &str) -> Result<()> {
        self.change(|open| {
            open.execute("INSERT INTO notes VALUES (NULL, ?, ?)", params![key.number, why])?;
            open.execute("UPDATE sweeps SET state = 'interrupted' WHERE number = ?", [key.number]).map(drop)
        })
    }
}

fn insert_benches(open: &Transaction<'_>, sweep: i64, plan: &Plan) -> rusqlite::Result<()> {
    plan.blobs().values().try_for_each(|blob| super::blobs::insert(open, blob))?;
    for (number, bench) in plan.benches.iter().enumerate() {
        let files: Json = bench.shipment.files.iter().map(|(path, blob)| (path.as_str(), blob.hash.as_str())).collect();
        let shapes = bench.shapes.iter().map(|shape| json!([row(&shape.shape), row(&shape.tags)]));
        let variants =
            bench.variants.iter().map(|variant| json!([variant.name, row(&variant.params), variant.is_yardstick]));
        let [shapes, variants] = [format!("[{}]", shapes.format(",")), format!("[{}]", variants.format(","))];
        let (name, manifest, reference) =
            (&bench.name, &bench.shipment.manifest, row(&bench.shipment.reference_params));
        open.execute(
            "INSERT INTO benches VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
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
                bench.shipment.library,
                bench.space.as_deref().map(encode_space)
            ],
        )?;
    }
    Ok(())
}
