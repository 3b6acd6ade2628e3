//! The JSON that the page is drawn from, as `web/types.d.ts` describes. It is not a public format.

use std::io::{self, Write};

use clap::ValueEnum;
use itertools::Itertools;
use serde_json::{Value as Json, json};

use super::cases::{DistinctValues, without_nulls};
use crate::record::{JoinedDevice, Report};
use crate::report::digest::Digest;
use crate::report::plot::Screen;
use crate::report::{Format, full_name, json, plot, rerun};

/// Embedded plots are limited because each takes some kilobytes, and a sweep can have thousands of groups.
const MAX_PLOTS: usize = 300;

/// The fields that differ between devices of one kind. The other fields describe all such devices.
const OWN_FIELDS: [&str; 9] =
    ["id", "host", "index", "pci_address", "uuid", "copy_gbps", "fp32_tflops", "launch_gap_us", "set_aside"];

fn device(joined: &JoinedDevice) -> Json {
    let (mut whole, mut facts) = (json::device(joined), without_nulls(json::device(joined)));
    facts.as_object_mut().into_iter().for_each(|fields| fields.retain(|name, _| !OWN_FIELDS.contains(&name.as_str())));
    whole["facts"] = facts;
    whole
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let (mut pool, mut separator) = (DistinctValues::default(), "");
    write!(out, "{{\"contests\":[")?;
    let digest = Digest::of(report, |contest, panel| {
        let packed = pool.contest(report, contest, panel).to_string();
        writeln!(out, "{}{packed}", std::mem::replace(&mut separator, ","))
    })?;
    write!(out, "],\n\"pool\":[{}]", pool.0.iter().format(",\n"))?;

    let [for_a_monitor, for_a_phone] =
        [Screen::Monitor, Screen::Phone].map(|screen| plot::all(report, &digest, screen));
    let (mut plots, mut notices) = (for_a_monitor.zip(for_a_phone), digest.notices(report));
    let drawn: Vec<Json> =
        plots.by_ref().take(MAX_PLOTS).map(|(plot, narrow)| embedded(&plot, &narrow)).try_collect()?;
    notices.extend(plots.next().map(|_| format!("Only the first {MAX_PLOTS} plots are here; --format svg has all.")));
    let panels = digest.panels.values().map(|panel| {
        let overall = panel.overall();
        let overall =
            overall.map(|best| json!({ "variant": best.variant, "summary": best.summary, "marks": best.marks }));
        json!({ "group": panel.group, "model": panel.model, "target": panel.target, "overall": overall })
    });
    let missing = report.missing().map_ok(|case| format!("{} {}", full_name(&case), case.shape.shape.canonical()));
    let missing: Vec<String> = missing.try_collect()?;
    let baseline = report.baseline.as_ref().map(|baseline| {
        json!({
            "name": baseline.name,
            "threshold": baseline.threshold_percent,
            "mean": baseline.geometric_mean,
            "notes": baseline.notes,
            "missing": missing,
        })
    });
    let rest = [
        ("sweep", json!(report.sweep)),
        ("summary", json!(digest.summary(report))),
        ("notices", json!(notices)),
        ("devices", report.devices.iter().map(device).collect()),
        ("provenance", json!(report.provenance)),
        ("baseline", json!(baseline)),
        ("command", json!(rerun::original(report))),
        ("rerun", json!(rerun::start(report))),
        ("panels", panels.collect()),
        (
            "formats",
            Format::value_variants()
                .iter()
                .filter(|format| format.suits(&digest))
                .map(|format| format.name())
                .collect(),
        ),
        ("plots", Json::Array(drawn)),
    ];
    rest.iter().try_for_each(|(name, value)| write!(out, ",\n\"{name}\":{value}"))?;
    write!(out, "}}")
}

fn embedded(plot: &plot::Plot<'_>, narrow: &plot::Plot<'_>) -> io::Result<Json> {
    let drawing = |plot: &plot::Plot<'_>| plot.svg().map(|(svg, spots)| json!({ "svg": svg, "spots": spots }));
    Ok(json!({
        "panel": plot.panel, "kind": plot.kind, "wide": plot.is_wide, "name": plot.file_stem(), "caption": plot.caption(),
        "full": drawing(plot)?, "narrow": drawing(narrow)?,
    }))
}
