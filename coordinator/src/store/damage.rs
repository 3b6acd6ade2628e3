//! Finds damage that SQLite does not, such as a row that has turned to zeros.
//!
//! Each trial has a checksum of its own. A sweep that has ended has a seal, which is a checksum of all its other rows.

use anyhow::{Context, Result, ensure};
use rusqlite::functions::FunctionFlags;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, params};

use super::{Store, SweepKey};

/// What a seal covers. A migration that changes what any of these gives must seal the sweeps again.
const SEALED_ROWS: [&str; 10] = [
    "SELECT id, name, elapsed_seconds, hipsweep_version, timeout_seconds, samples, cache, gated, origin, placement, lanes, counts,
        stops_early, ties_any_round, audit, audit_seed, search FROM sweeps WHERE number = ?",
    "SELECT * FROM benches WHERE sweep = ? ORDER BY number",
    "SELECT * FROM devices WHERE sweep = ? ORDER BY id",
    "SELECT * FROM cases WHERE sweep = ? ORDER BY number",
    "SELECT * FROM results WHERE sweep = ? ORDER BY number",
    "SELECT rules, baseline, is_unfinished FROM gates WHERE sweep = ?",
    "SELECT * FROM formers WHERE sweep = ? ORDER BY number",
    "SELECT * FROM reruns WHERE sweep = ? ORDER BY rowid",
    "SELECT * FROM searches WHERE sweep = ?",
    "SELECT * FROM chosen_variants WHERE sweep = ? ORDER BY bench, number",
];

fn add(sum: &mut crc32fast::Hasher, value: ValueRef<'_>) {
    let (kind, number, bytes): (u8, _, &[u8]) = match value {
        ValueRef::Null => return sum.update(&[0]),
        ValueRef::Integer(number) => (1, number.cast_unsigned(), &[]),
        // SQLite does not keep the sign of a zero.
        ValueRef::Real(number) => (2, (number + 0.0).to_bits(), &[]),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => (3, bytes.len() as u64, bytes),
    };
    [&[kind][..], &number.to_le_bytes(), bytes].into_iter().for_each(|part| sum.update(part));
}

/// Gives the connection's queries the function `checksum`.
pub(super) fn define_checksum(connection: &Connection) -> rusqlite::Result<()> {
    connection.create_scalar_function("checksum", -1, FunctionFlags::SQLITE_UTF8, |arguments| {
        let mut sum = crc32fast::Hasher::new();
        (0..arguments.len()).for_each(|index| add(&mut sum, arguments.get_raw(index)));
        Ok(sum.finalize())
    })
}

fn seal_of(connection: &Connection, sweep: i64) -> rusqlite::Result<u32> {
    let mut sum = crc32fast::Hasher::new();
    for query in SEALED_ROWS {
        let mut query = connection.prepare_cached(query)?;
        let (columns, mut rows) = (query.column_count(), query.query([sweep])?);
        while let Some(row) = rows.next()? {
            (0..columns).try_for_each(|column| row.get_ref(column).map(|value| add(&mut sum, value)))?;
        }
    }
    Ok(sum.finalize())
}

/// Seals this sweep or all of them, if they have ended and have no seal. Whatever changes a sweep removes its seal.
pub(super) fn seal(connection: &Connection, sweep: Option<i64>) -> rusqlite::Result<()> {
    let mut unsealed = connection.prepare(
        "SELECT number FROM sweeps WHERE number BETWEEN coalesce(?1, 0) AND coalesce(?1, 1e18)
            AND seal IS NULL AND state NOT IN ('queued', 'running')",
    )?;
    let unsealed: Vec<i64> = unsealed.query_map([sweep], |row| row.get(0))?.collect::<Result<_, _>>()?;
    unsealed.into_iter().try_for_each(|sweep| {
        let seal = seal_of(connection, sweep)?;
        connection.execute("UPDATE sweeps SET seal = ? WHERE number = ?", params![seal, sweep]).map(drop)
    })
}

impl Store {
    pub fn seal(&mut self, key: &SweepKey) -> Result<()> {
        self.require_whole(key)?;
        self.change(|open| seal(open, Some(key.number)))
    }

    /// Fails if the sweep's rows are not those that were stored.
    pub(super) fn require_whole(&self, key: &SweepKey) -> Result<()> {
        // The rows and what they are held to must come from one snapshot.
        let _snapshot = self.connection.is_autocommit().then(|| self.connection.unchecked_transaction()).transpose()?;
        let is_whole = || match self.sweep_row(key, |row| Ok(row.get::<_, Option<u32>>("seal")?))? {
            Some(seal) => Ok(seal == seal_of(&self.connection, key.number)?),
            None => self.has_its_passes(key),
        };
        let damaged = || format!("sweep {} is damaged in {}; other sweeps may be whole", key.id, self.path().display());
        ensure!(is_whole().with_context(damaged)?, damaged());
        Ok(())
    }

    /// A sweep with no seal may still change. Its counts can then lag behind its results, but never lead them.
    fn has_its_passes(&self, key: &SweepKey) -> Result<bool> {
        let enough =
            "SELECT coalesce(counts ->> 'pass', 0) <= (SELECT count(*) FROM cases JOIN results USING (sweep, number)
            WHERE sweep = ?1) FROM sweeps WHERE number = ?1";
        Ok(self.rows(enough, [key.number], |row| Ok(row.get::<_, bool>(0)?))? == [true])
    }

    /// A finished sweep is read with no snapshot, so it may be deleted meanwhile.
    pub(super) fn require_still_stored(&self, sweep: i64) -> Result<()> {
        let is_stored = self.has_row("SELECT 1 FROM sweeps WHERE number = ?", [sweep])?;
        ensure!(is_stored, "the sweep was deleted while it was being read");
        Ok(())
    }
}
