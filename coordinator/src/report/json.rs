//! The JSON report. Fields are only ever added.

use std::io::{self, Write};

use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::savings::Savings;
use crate::record::json::{CaseJson, DeviceJson, FORMAT};
use crate::record::rows::row;
use crate::record::{Baseline, BenchName, Case, Changes, JoinedDevice, Judgement, Report, word};

pub fn device(joined: &JoinedDevice) -> Json {
    json!(DeviceJson::from(joined))
}

pub(super) fn case(case: &Case, twin: Option<&Case>) -> CaseJson {
    CaseJson::of(case, twin.map(|twin| super::name_from(case, twin)))
}

fn baseline(baseline: &Baseline, changes: &Changes) -> Json {
    let counts = Judgement::ALL.map(|judgement| (word(judgement), changes.count(judgement)));
    json!({
        "name": baseline.name,
        "threshold_percent": baseline.threshold_percent,
        "passed": changes.is_clean(),
        "paired": changes.paired,
        "geometric_mean": baseline.geometric_mean,
        "counts": Json::from_iter(counts.into_iter().chain([("missing".into(), baseline.missing.count())])),
        "notes": baseline.notes,
    })
}

/// A case of the baseline that the sweep lacks.
pub(super) fn missing(case: &Case) -> Json {
    let (BenchName { bench, group, kernel }, variant) = (&*case.name, &case.variant.name);
    let (shape, tags) = (row(&case.shape.shape.canonical()), row(&case.shape.tags));
    json!({
        "bench": bench, "group": group, "kernel": kernel, "variant": variant, "shape": shape, "tags": tags,
        "model": case.model, "device": case.only_on, "verdict": "missing",
    })
}

/// Writes one case a line, as each is made, so that a large report is never in memory.
pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    fn list(out: &mut dyn Write, name: &str, items: impl Iterator<Item = impl Serialize>) -> io::Result<()> {
        write!(out, ",\n  \"{name}\": [")?;
        for (index, item) in items.enumerate() {
            write!(out, "{}\n    {}", if index == 0 { "" } else { "," }, serde_json::to_string(&item)?)?;
        }
        write!(out, "\n  ]")
    }
    write!(out, "{{\n  \"format\": {FORMAT},\n  \"sweep\": {}", json!(report.sweep))?;
    write!(out, ",\n  \"provenance\": {}", json!(report.provenance))?;
    list(out, "devices", report.devices.iter().map(device))?;
    let mut savings = Savings::default();
    report.contests().process_results(|contests| {
        let cases = contests
            .inspect(|contest| savings.add(contest))
            .flat_map(|contest| super::with_twins(&contest).map(|(one, twin)| case(one, twin)).collect_vec());
        list(out, "cases", cases)
    })??;
    if let saved @ [_, ..] = &savings.json()[..] {
        list(out, "savings", saved.iter())?;
    }
    let changes = report.tally()?.changes;
    write!(out, ",\n  \"baseline\": {}", json!(report.baseline.as_ref().map(|known| baseline(known, &changes))))?;
    report.missing().process_results(|cases| list(out, "missing", cases.map(|case| missing(&case))))??;
    writeln!(out, "\n}}")
}
