//! Combines a stored sweep with its gate.

use anyhow::Result;

use crate::gate::{Gate, Suspect};
use crate::record::Report;
use crate::store::{Store, SweepKey};

/// Reads a sweep's report. If the sweep is gated, each case comes with the gate's judgement.
pub fn gated(store: Store, id_or_label: Option<&str>) -> Result<Report> {
    Ok(match store.into_ungated_report(id_or_label)? {
        (report, Some(gate)) => Gate::new(gate)?.judge(report)?,
        (report, None) => report,
    })
}

pub(super) fn suspects(store: &Store, key: &SweepKey) -> Result<Vec<Suspect>> {
    let (report, gate) = store.reader()?.into_ungated_report(Some(&key.id))?;
    Ok(gate.map(|gate| Gate::new(gate)?.suspects(&report)).transpose()?.unwrap_or_default())
}
