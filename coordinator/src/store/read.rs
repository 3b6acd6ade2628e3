//! Reads sweeps back.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context, Result};
use hipsweep_kernels::device::Device;
use hipsweep_kernels::outcome::{CaseResult, Check, Facts, Measurement, Outcome};
use hipsweep_kernels::samples::Estimate;
use hipsweep_kernels::value::Variant;
use rusqlite::{OptionalExtension, Params, Row};
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::{Claim, Store};
use crate::record::{BenchName, Case, JoinedDevice, Progress, Report, State, Status, Sweep, TaggedShape, Verdict};
use crate::report::json::parse_row;

const DAMAGED: &str = "cannot read the database, which may be damaged";

/// A sweep with how many of its cases have each status.
pub struct Summary {
    pub sweep: Sweep,
    pub counts: Vec<(Status, usize)>,
}

struct Bench {
    name: Arc<BenchName>,
    shapes: Vec<Arc<TaggedShape>>,
    variants: Vec<Arc<Variant>>,
}

fn from_word<T: DeserializeOwned>(row: &Row<'_>, column: &str) -> Result<T> {
    Ok(serde_json::from_value(Json::String(row.get(column)?))?)
}

fn from_json<T: DeserializeOwned>(row: &Row<'_>, column: &str) -> Result<T> {
    Ok(serde_json::from_str(row.get_ref(column)?.as_str_or_null()?.unwrap_or("null"))?)
}

impl Store {
    fn rows<T>(&self, query: &str, params: impl Params, read: impl FnMut(&Row<'_>) -> Result<T>) -> Result<Vec<T>> {
        let rows = || self.connection.prepare_cached(query)?.query_and_then(params, read)?.collect::<Result<_>>();
        rows().context(DAMAGED)
    }

    /// The newest first.
    pub fn summaries(&self) -> Result<Vec<Summary>> {
        let count =
            "SELECT coalesce(status, 'pending') AS status, count(*) FROM cases LEFT JOIN results USING (sweep, number)
                     WHERE sweep = ? GROUP BY 1";
        self.rows("SELECT * FROM sweeps ORDER BY number DESC", [], |row| {
            let counts =
                self.rows(count, [row.get::<_, i64>("number")?], |row| Ok((from_word(row, "status")?, row.get(1)?)))?;
            Ok(Summary { sweep: self.sweep(row)?, counts })
        })
    }

    /// The sweep with this id, or else the latest with this label; with neither, the latest of all.
    pub fn report(&self, id_or_label: Option<&str>) -> Result<Option<Report>> {
        // One snapshot, since the sweep may still be running.
        let _snapshot = self.connection.unchecked_transaction()?;
        let find =
            "SELECT number FROM sweeps WHERE ?1 IS NULL OR ?1 IN (id, label) ORDER BY id IS ?1 DESC, number DESC";
        let number: Option<i64> =
            self.connection.query_row(find, [id_or_label], |row| row.get(0)).optional().context(DAMAGED)?;
        let Some(number) = number else { return Ok(None) };
        let sweep = self
            .rows("SELECT * FROM sweeps WHERE number = ?", [number], |row| self.sweep(row))?
            .pop()
            .context(DAMAGED)?;
        let devices =
            self.rows("SELECT * FROM devices WHERE sweep = ? ORDER BY host, device_index, id", [number], device)?;
        let benches = self.rows("SELECT * FROM benches WHERE sweep = ? ORDER BY number", [number], bench)?;
        let mut names = HashSet::new();
        let cases = "SELECT * FROM cases LEFT JOIN results USING (sweep, number) WHERE sweep = ? ORDER BY number";
        let cases = self.rows(cases, [number], |row| case(row, &benches, &mut names))?;
        Ok(Some(Report { sweep, devices, cases }))
    }

    fn sweep(&self, row: &Row<'_>) -> Result<Sweep> {
        let id: String = row.get("id")?;
        let is_abandoned = || self.running_lock(&id).is_some_and(|path| !Claim::is_held(&path));
        let state = match from_word(row, "state")? {
            State::Running if is_abandoned() => State::Interrupted,
            state => state,
        };
        Ok(Sweep {
            name: row.get("name")?,
            label: row.get("label")?,
            started: Some(row.get::<_, String>("started")?.parse()?),
            elapsed_seconds: row.get("elapsed_seconds")?,
            id: Some(id),
            state,
        })
    }
}

fn device(row: &Row<'_>) -> Result<JoinedDevice> {
    let device = Device {
        index: row.get("device_index")?,
        runtime: from_word(row, "runtime")?,
        name: row.get("name")?,
        target: row.get("target")?,
        compute_units: row.get("compute_units")?,
        warp_size: row.get("warp_size")?,
        max_block_threads: row.get("max_block_threads")?,
        shared_memory_bytes: row.get("shared_memory_bytes")?,
        memory_bytes: row.get("memory_bytes")?,
        last_level_cache_bytes: row.get("last_level_cache_bytes")?,
        pci_address: row.get("pci_address")?,
        uuid: row.get("uuid")?,
        driver_version: row.get("driver_version")?,
        runtime_version: row.get("runtime_version")?,
    };
    Ok(JoinedDevice { id: row.get("id")?, host: row.get("host")?, device })
}

fn bench(row: &Row<'_>) -> Result<Bench> {
    let shape =
        |(shape, tags): (Json, Json)| Some(Arc::new(TaggedShape { shape: parse_row(shape)?, tags: parse_row(tags)? }));
    let variant = |(name, params, is_yardstick): (String, Json, bool)| {
        Some(Arc::new(Variant { name, params: parse_row(params)?, is_yardstick }))
    };
    Ok(Bench {
        name: Arc::new(BenchName {
            bench: row.get("name")?,
            group: row.get("group_name")?,
            kernel: row.get("kernel")?,
        }),
        shapes: from_json::<Vec<_>>(row, "shapes")?
            .into_iter()
            .map(shape)
            .collect::<Option<_>>()
            .context("a bad shape")?,
        variants: from_json::<Vec<_>>(row, "variants")?
            .into_iter()
            .map(variant)
            .collect::<Option<_>>()
            .context("a bad variant")?,
    })
}

/// `names` lets all cases share one copy of each model's and device's name.
fn case(row: &Row<'_>, benches: &[Bench], names: &mut HashSet<Arc<str>>) -> Result<Case> {
    let mut shared = |column| {
        let name = row.get_ref(column)?.as_str_or_null()?;
        anyhow::Ok(name.map(|name| {
            let known = names.get(name).cloned().unwrap_or_else(|| name.into());
            names.insert(known.clone());
            known
        }))
    };
    let bench = benches.get(row.get::<_, usize>("bench")?).context("a case has no bench")?;
    Ok(Case {
        contest: row.get("contest")?,
        name: bench.name.clone(),
        variant: bench.variants.get(row.get::<_, usize>("variant")?).context("a case has no variant")?.clone(),
        shape: bench.shapes.get(row.get::<_, usize>("shape")?).context("a case has no shape")?.clone(),
        model: shared("model")?,
        base: row.get("base")?,
        progress: match shared("device")? {
            None => Progress::Pending,
            device => Progress::Decided { device, verdict: Box::new(verdict(row)?) },
        },
    })
}

fn verdict(row: &Row<'_>) -> Result<Verdict> {
    let status: Status = from_word(row, "status")?;
    let outcome = match status.failure_kind() {
        Some(kind) => Outcome::Failed(kind.because(row.get::<_, String>("reason")?)),
        None if status == Status::Built => Outcome::Built,
        None => Outcome::Pass(Measurement {
            samples: from_json(row, "samples_us")?,
            launches_per_sample: row.get("launches_per_sample")?,
            method: from_word(row, "method")?,
            cache: from_word(row, "cache")?,
            noisy: row.get("noisy")?,
            check: match row.get("max_error")? {
                Some(max_error) => Check::Passed { max_error },
                None => Check::Unchecked { reason: row.get("reason")? },
            },
        }),
    };
    let (resources, fingerprint) = (from_json(row, "resources")?, row.get("fingerprint")?);
    let facts = Facts { flops: row.get("flops")?, bytes: row.get("bytes")?, resources, fingerprint };
    let speedup =
        from_json::<Option<_>>(row, "speedup")?.map(|[low, median, high]: [f64; 3]| Estimate { low, median, high });
    Ok(Verdict {
        result: CaseResult { outcome, facts },
        round: from_word(row, "round")?,
        best: row.get("best")?,
        share: row.get("share")?,
        speedup,
    })
}
