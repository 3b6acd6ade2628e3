//! Turns the database's rows into records.

use std::sync::Arc;

use anyhow::Result;
use hipsweep_kernels::model::device::{Ceilings, Device};
use hipsweep_kernels::model::value::{self, Variant};
use rusqlite::Row;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::columns::WordColumn;
use crate::record::rows::parse_row;
use crate::record::{BenchName, BenchSources, JoinedDevice, Origin, TaggedShape};

pub(super) struct StoredBench {
    pub name: Arc<BenchName>,
    pub shapes: Vec<Arc<TaggedShape>>,
    pub variants: Vec<Arc<Variant>>,
}

pub(super) const BENCHES: &str = "SELECT * FROM benches WHERE sweep = ? ORDER BY number";

pub(super) fn from_word<T: DeserializeOwned>(row: &Row<'_>, column: &str) -> Result<T> {
    Ok(row.get::<_, WordColumn<T>>(column)?.0)
}

pub(super) fn from_json<T: DeserializeOwned>(row: &Row<'_>, column: &str) -> Result<T> {
    Ok(serde_json::from_str(row.get_ref(column)?.as_str_or_null()?.unwrap_or("null"))?)
}

pub(super) fn origin(row: &Row<'_>) -> Result<Origin> {
    from_json::<Option<_>>(row, "origin").map(Option::unwrap_or_default)
}

pub(super) fn device(row: &Row<'_>) -> Result<JoinedDevice> {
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
    let ceilings = Ceilings {
        copy_gbps: row.get("copy_gbps")?,
        fp32_tflops: row.get("fp32_tflops")?,
        launch_gap_us: row.get("launch_gap_us")?,
    };
    Ok(JoinedDevice { id: row.get("id")?, host: row.get("host")?, device, ceilings, quarantine: row.get("set_aside")? })
}

/// A shape, tags or params, converted as it is parsed so that a million shapes are never in memory as JSON.
#[derive(Deserialize)]
#[serde(try_from = "Json")]
pub(super) struct StoredRow(pub value::Row);

impl TryFrom<Json> for StoredRow {
    type Error = &'static str;

    fn try_from(json: Json) -> Result<Self, Self::Error> {
        let mut row = parse_row(json).ok_or("a bad shape or variant")?;
        row.0.shrink_to_fit();
        Ok(Self(row))
    }
}

impl super::Store {
    /// Reads a row of `benches`, with the variants that a search has chosen for it.
    pub(super) fn stored_bench(&self, row: &Row<'_>) -> Result<StoredBench> {
        let mut stored = bench(row)?;
        self.add_chosen_variants(row.get("sweep")?, row.get("number")?, &mut stored.variants).map(|()| stored)
    }
}

fn bench(row: &Row<'_>) -> Result<StoredBench> {
    let name = BenchName { bench: row.get("name")?, group: row.get("group_name")?, kernel: row.get("kernel")? };
    let shapes = from_json::<Vec<(StoredRow, StoredRow)>>(row, "shapes")?.into_iter();
    let variants = from_json::<Vec<(String, StoredRow, bool)>>(row, "variants")?.into_iter();
    Ok(StoredBench {
        name: Arc::new(name),
        shapes: shapes.map(|(shape, tags)| Arc::new(TaggedShape { shape: shape.0, tags: tags.0 })).collect(),
        variants: variants
            .map(|(name, params, is_yardstick)| Arc::new(Variant { name, params: params.0, is_yardstick }))
            .collect(),
    })
}

pub(super) fn sources(row: &Row<'_>) -> Result<BenchSources> {
    let (name, manifest, library) = (row.get("name")?, row.get("manifest")?, row.get("library")?);
    Ok(BenchSources { name, manifest, library, files: from_json(row, "files")? })
}
