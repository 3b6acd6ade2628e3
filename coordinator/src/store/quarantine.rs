//! The devices that have been set aside, and the results that go with them.

use std::collections::HashMap;

use anyhow::Result;
use rusqlite::params;

use super::{Key, Store};

impl Store {
    pub fn set_aside(&mut self, instance: &str, index: u32, reason: &str) -> Result<()> {
        self.change(|open| open.execute("INSERT INTO set_aside VALUES (?, ?, ?)", (instance, index, reason)).map(drop))
    }

    pub fn devices_set_aside(&self) -> Result<HashMap<(String, u32), String>> {
        let rows = self.rows("SELECT * FROM set_aside", [], |row| Ok(((row.get(0)?, row.get(1)?), row.get(2)?)))?;
        Ok(rows.into_iter().collect())
    }

    /// Forgets a bad device's failures, unless the cases have failed elsewhere too, and the finals that lacked them.
    pub fn forget_failures(&mut self, key: &Key, device: &str) -> Result<()> {
        self.change(|open| {
            let failures = "SELECT number FROM results WHERE sweep = ?1 AND device = ?2
                AND status NOT IN ('pass', 'built', 'skipped') AND coalesce(second_opinion LIKE 'passed on %', true)";
            let rivals = format!(
                "SELECT number FROM cases WHERE sweep = ?1
                 AND contest IN (SELECT contest FROM cases WHERE sweep = ?1 AND number IN ({failures}))"
            );
            [
                format!("DELETE FROM racers WHERE sweep = ?1 AND number IN ({rivals})"),
                format!("UPDATE results SET best = 0, round = 'semifinal' WHERE sweep = ?1 AND round = 'final' AND number IN ({rivals})"),
                format!("DELETE FROM results WHERE sweep = ?1 AND number IN ({failures})"),
            ]
            .iter()
            .try_for_each(|query| open.execute(query, params![key.number, device]).map(drop))
        })
    }
}
