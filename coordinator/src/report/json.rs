//! The JSON report. Fields are only ever added.

use std::fmt::Display;
use std::io::{self, Write};

use itertools::Itertools;
use serde_json::{Value as Json, json};

use crate::record::json::FORMAT;
use crate::record::rows::row;
use crate::record::{Baseline, Basis, BenchName, Case, Changes, JoinedDevice, Judgement, Report, word};

pub fn device(JoinedDevice { id, host, device, ceilings, set_aside }: &JoinedDevice) -> Json {
    let known = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    json!({
        "id": id,
        "host": host,
        "index": device.index,
        "runtime": device.runtime,
        "model": device.model(),
        "arch": device.arch(),
        "name": device.name,
        "target": device.target,
        "compute_units": device.compute_units,
        "warp_size": device.warp_size,
        "shared_memory_bytes": device.shared_memory_bytes,
        "memory_bytes": device.memory_bytes,
        "pci_address": known(&device.pci_address),
        "uuid": known(&device.uuid),
        "driver_version": known(&device.driver_version),
        "runtime_version": known(&device.runtime_version),
        "firmware_version": known(&device.firmware_version),
        "compiler_version": known(&device.compiler_version),
        "copy_gbps": ceilings.copy_gbps,
        "fp32_tflops": ceilings.fp32_tflops,
        "set_aside": set_aside,
    })
}

pub(super) fn case(case: &Case, twin: Option<&Case>) -> Json {
    let (timed, estimate, change) = (case.measurement(), case.estimate(), case.change.as_deref());
    let pairing = case.pairing().filter(|_| change.is_none_or(|change| change.basis == Basis::Base));
    let speedup = change.map_or(pairing.map(|(_, speedup)| speedup), |change| change.speedup);
    let resources = case.verdict().map(|verdict| verdict.result.facts.resources).unwrap_or_default();
    let conditions = timed.map(|timed| timed.conditions).unwrap_or_default();
    let transcript = case.verdict().and_then(|verdict| verdict.result.facts.transcript.as_ref());
    json!({
        "bench": case.name.bench,
        "group": case.name.group,
        "kernel": case.name.kernel,
        "variant": case.variant.name,
        "params": row(&case.variant.params.canonical()),
        "shape": row(&case.shape.shape.canonical()),
        "tags": row(&case.shape.tags),
        "model": case.model,
        "device": case.device(),
        "status": case.status(),
        "reason": case.failure().map(|failure| &failure.reason),
        "checked": case.is_checked(),
        "unchecked_reason": case.unchecked_reason(),
        "max_error": case.max_error(),
        "round": case.device().and(case.verdict()).map(|verdict| verdict.round),
        "median_us": estimate.map(|estimate| estimate.median),
        "low_us": estimate.map(|estimate| estimate.low),
        "high_us": estimate.map(|estimate| estimate.high),
        "samples_us": timed.map_or(&[][..], |timed| timed.samples.values()),
        "launches_per_sample": timed.map(|timed| timed.launches_per_sample),
        "noisy": timed.is_some_and(|timed| timed.noisy),
        "stopped_early": timed.is_some_and(|timed| timed.stopped_early),
        "method": timed.map(|timed| timed.method),
        "cache": timed.and_then(|timed| timed.known_cache()),
        "tflops": case.tflops(),
        "gflops": case.tflops().map(|tflops| tflops * 1e3).filter(|gflops| gflops.is_finite()),
        "gbps": case.gbps(),
        "best": case.is_best(),
        "tied": case.is_tied,
        "yardstick": case.variant.is_yardstick,
        "share": case.share(),
        "same_as": twin.map(|twin| super::name_from(case, twin)),
        "base": pairing.map(|(base, _)| &base.bench),
        "speedup": speedup.map(|speedup| speedup.median),
        "speedup_low": speedup.map(|speedup| speedup.low),
        "speedup_high": speedup.map(|speedup| speedup.high),
        "verdict": change.map(|change| change.judgement),
        "verdict_basis": change.map(|change| change.basis),
        "verdict_note": change.and_then(|change| change.note.as_ref()),
        "baseline_us": change.and_then(|change| change.baseline_us),
        "registers": resources.registers,
        "scalar_registers": resources.scalar_registers,
        "shared_bytes": resources.shared_bytes,
        "scratch_bytes": resources.scratch_bytes,
        "spills": resources.spills,
        "clock_mhz": conditions.clock_mhz,
        "memory_clock_mhz": conditions.memory_clock_mhz,
        "temperature_c": conditions.temperature_c,
        "power_w": conditions.power_w,
        "throttled": conditions.throttled,
        "shared": conditions.shared,
        "second_opinion": case.verdict().and_then(|verdict| verdict.second_opinion.as_ref()),
        "command": transcript.map(|transcript| &transcript.command),
        "output": transcript.map(|transcript| &transcript.output),
    })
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

/// One case a line, written as it is made, so that a large report is never in memory.
pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    fn list(out: &mut dyn Write, name: &str, items: impl Iterator<Item = impl Display>) -> io::Result<()> {
        write!(out, ",\n  \"{name}\": [")?;
        for (index, item) in items.enumerate() {
            write!(out, "{}\n    {item}", if index == 0 { "" } else { "," })?;
        }
        write!(out, "\n  ]")
    }
    write!(out, "{{\n  \"format\": {FORMAT},\n  \"sweep\": {}", json!(report.sweep))?;
    write!(out, ",\n  \"provenance\": {}", json!(report.provenance))?;
    list(out, "devices", report.devices.iter().map(device))?;
    report.contests().process_results(|contests| {
        let cases = contests.flat_map(|contest| {
            super::with_twins(&contest).map(|(one, twin)| case(one, twin).to_string()).collect_vec()
        });
        list(out, "cases", cases)
    })??;
    let changes = report.tally()?.changes;
    write!(out, ",\n  \"baseline\": {}", json!(report.baseline.as_ref().map(|known| baseline(known, &changes))))?;
    report.missing().process_results(|cases| list(out, "missing", cases.map(|case| missing(&case))))??;
    writeln!(out, "\n}}")
}
