//! Shipped files, which pass in and out in pieces since one may be 256 MiB.

use std::io::BufReader;

use anyhow::{Context, Result};
use hipsweep_kernels::input::blob::Blob;
use rusqlite::{MAIN_DB, Transaction, params};

use super::Store;

pub(super) fn insert(open: &Transaction<'_>, blob: &Blob) -> rusqlite::Result<()> {
    if open.prepare_cached("SELECT 1 FROM blobs WHERE hash = ?")?.exists([&blob.hash])? {
        return Ok(());
    }
    let row =
        open.prepare_cached("INSERT INTO blobs VALUES (?, zeroblob(?))")?.insert(params![blob.hash, blob.size])?;
    let stored = open.blob_open(MAIN_DB, "blobs", "content", row, false)?;
    blob.write_to(stored).map_err(|why| rusqlite::Error::ToSqlConversionFailure(why.into()))
}

impl Store {
    pub(super) fn blob(&self, hash: &str) -> Result<Blob> {
        let found = self.rows("SELECT rowid FROM blobs WHERE hash = ?", [hash], |row| {
            let stored = self.connection.blob_open(MAIN_DB, "blobs", "content", row.get(0)?, true)?;
            let folder = self.folder.clone().unwrap_or_else(std::env::temp_dir);
            Ok(Blob::copy_of(BufReader::with_capacity(1 << 18, stored), &folder)?)
        });
        found?.pop().filter(|blob| blob.hash == hash).context("a stored file is missing or damaged")
    }
}
