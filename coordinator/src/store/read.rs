//! Reads sweeps back.

use std::sync::Arc;

use anyhow::{Context, Result};
use hipsweep_kernels::device::{Ceilings, Device};
use hipsweep_kernels::value::Variant;
use rusqlite::{OptionalExtension, Params, Row};
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::cases::StoredCases;
use super::{Claim, Store};
use crate::record::{BenchName, BenchSources, JoinedDevice, Provenance, Report, State, Status, Sweep, TaggedShape};
use crate::report::json::parse_row;

/// A sweep with how many of its cases have each status.
pub struct Summary {
    pub sweep: Sweep,
    pub counts: Vec<(Status, usize)>,
}

pub(super) struct Bench {
    pub name: Arc<BenchName>,
    pub shapes: Vec<Arc<TaggedShape>>,
    pub variants: Vec<Arc<Variant>>,
}

fn from_word<T: DeserializeOwned>(row: &Row<'_>, column: &str) -> Result<T> {
    Ok(serde_json::from_value(Json::String(row.get(column)?))?)
}

fn from_json<T: DeserializeOwned>(row: &Row<'_>, column: &str) -> Result<T> {
    Ok(serde_json::from_str(row.get_ref(column)?.as_str_or_null()?.unwrap_or("null"))?)
}

impl Store {
    pub(super) fn rows<T>(
        &self,
        query: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let rows = || self.connection.prepare_cached(query)?.query_and_then(params, read)?.collect::<Result<_>>();
        rows().with_context(|| self.cannot("read"))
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
    pub fn into_report(self, id_or_label: Option<&str>) -> Result<Option<Report>> {
        // One snapshot, since the sweep may still be running.
        self.connection.execute_batch("BEGIN")?;
        let find =
            "SELECT number FROM sweeps WHERE ?1 IS NULL OR ?1 IN (id, label) ORDER BY id IS ?1 DESC, number DESC";
        let number: Option<i64> = self
            .connection
            .query_row(find, [id_or_label], |row| row.get(0))
            .optional()
            .with_context(|| self.cannot("read"))?;
        let Some(number) = number else { return Ok(None) };
        let (sweep, origin, hipsweep_version) = self
            .rows("SELECT * FROM sweeps WHERE number = ?", [number], |row| {
                Ok((self.sweep(row)?, from_json::<Option<_>>(row, "origin")?, row.get("hipsweep_version")?))
            })?
            .pop()
            .with_context(|| self.cannot("read"))?;
        let devices =
            self.rows("SELECT * FROM devices WHERE sweep = ? ORDER BY host, device_index, id", [number], device)?;
        let benches = self.rows("SELECT * FROM benches WHERE sweep = ? ORDER BY number", [number], bench)?;
        let sources = self.rows("SELECT * FROM benches WHERE sweep = ? ORDER BY number", [number], sources)?;
        let provenance = Provenance { hipsweep_version, origin: origin.unwrap_or_default(), benches: sources };
        let report = Report::new(sweep, StoredCases { store: self, sweep: number, benches });
        Ok(Some(Report { devices, provenance: Some(provenance), ..report }))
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
        firmware_version: row.get("firmware_version")?,
        compiler_version: row.get("compiler_version")?,
    };
    let ceilings = Ceilings { copy_gbps: row.get("copy_gbps")?, fp32_tflops: row.get("fp32_tflops")? };
    Ok(JoinedDevice { id: row.get("id")?, host: row.get("host")?, device, ceilings, set_aside: row.get("set_aside")? })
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

fn sources(row: &Row<'_>) -> Result<BenchSources> {
    let (name, manifest, library) = (row.get("name")?, row.get("manifest")?, row.get("library")?);
    Ok(BenchSources { name, manifest, library, files: from_json(row, "files")? })
}
