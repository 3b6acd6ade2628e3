//! Reads one case's results across the sweeps that included it.

use anyhow::Result;

use super::cases::StoredCases;
use super::rows::BENCHES;
use super::{Store, SweepKey};
use crate::plan::OneCase;
use crate::record::{Case, Sweep};

const SWEEPS: &str = "SELECT number, id FROM sweeps WHERE number IN (SELECT sweep FROM benches WHERE name = ?)
                      ORDER BY number DESC LIMIT 200";

impl Store {
    /// Reads the case on every model from the latest sweeps of its bench, the newest first.
    pub fn history(self, wanted: &OneCase) -> Result<Vec<(Sweep, Case)>> {
        let (mut stored, mut found) =
            (StoredCases { store: self, sweep: 0, benches: Vec::new(), lanes: Default::default() }, Vec::new());
        for key in stored.store.rows(SWEEPS, [&wanted.bench], SweepKey::of)? {
            match stored.runs_in(&key, wanted) {
                Ok(runs) => found.extend(runs),
                Err(why) => tracing::warn!("a case's history leaves out sweep {}: {why:#}", key.id),
            }
        }
        Ok(found)
    }
}

impl StoredCases {
    fn runs_in(&mut self, key: &SweepKey, wanted: &OneCase) -> Result<Vec<(Sweep, Case)>> {
        (self.sweep, self.benches) =
            (key.number, self.store.rows(BENCHES, [key.number], |row| self.store.stored_bench(row))?);
        let (sweep, mut runs) = (self.store.summary(key)?.sweep, Vec::new());
        for (index, bench) in self.benches.iter().enumerate() {
            let Some((variant, shape)) = wanted.find(&bench.name, &bench.variants, &bench.shapes) else { continue };
            let cases = self.of_entry(index, variant, shape)?.into_iter();
            runs.extend(cases.filter(|case| wanted.has_shape(&case.shape.shape)).map(|case| (sweep.clone(), case)));
        }
        Ok(runs)
    }
}
