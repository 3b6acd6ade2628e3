//! A table for a dispatcher: each shape and model's best params, with its time and the vendor library's.

use std::io::{self, Write};

use hipsweep_kernels::model::value::Row;
use indexmap::IndexSet;
use itertools::{Itertools, chain};

use super::csv::{as_io, text_cell, value_cell};
use crate::record::{Case, Report};

const BEFORE: [&str; 2] = ["group", "model"];
const BETWEEN: [&str; 2] = ["bench", "variant"];
const AFTER: [&str; 6] = ["median_us", "vendor_us", "share", "tflops", "gbps", "checked"];

/// Each winner, with its yardstick's time in the same round and on the same device.
fn winners(report: &Report) -> impl Iterator<Item = io::Result<(Case, Option<f64>)>> {
    report.contests().filter_map_ok(|contest| {
        let best = contest.iter().find(|case| case.is_best())?;
        let round = |case: &Case| case.latest().map(|latest| latest.round);
        let beside = contest.iter().filter(|case| case.device() == best.device() && round(case) == round(best));
        let vendor = beside.filter(|case| case.variant.is_yardstick).find_map(Case::estimate);
        Some((best.clone(), vendor.map(|time| time.median)))
    })
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let [mut shape_keys, mut param_keys] = [(); 2].map(|()| IndexSet::<String>::new());
    for winner in winners(report) {
        let (case, _) = winner?;
        shape_keys.extend(case.shape.shape.keys().map(str::to_owned));
        param_keys.extend(case.variant.params.keys().map(str::to_owned));
    }
    // A key's column has the bare name, so that the file is also a shape list, unless another column has that name.
    let named = |kind: &str, keys: &IndexSet<String>, others: &IndexSet<String>| {
        let is_taken = |key: &String| {
            others.contains(key)
                || chain!(BEFORE, BETWEEN, AFTER, report.is_each_device.then_some("device")).contains(&key.as_str())
        };
        keys.iter()
            .map(|key| text_cell(&if is_taken(key) { format!("{kind}.{key}") } else { key.clone() }))
            .collect_vec()
    };
    let (shape_names, param_names) =
        (named("shape", &shape_keys, &param_keys), named("param", &param_keys, &shape_keys));
    let [before, between] = [BEFORE, BETWEEN].map(|names| names.map(String::from));
    let mut writer = csv::Writer::from_writer(out);
    let after = chain!(AFTER, report.is_each_device.then_some("device")).map(String::from);
    writer.write_record(chain!(before, shape_names, between, param_names, after)).map_err(as_io)?;

    let values = |row: &Row, keys: &IndexSet<String>| keys.iter().map(|key| value_cell(row.get(key))).collect_vec();
    for winner in winners(report) {
        let (case, vendor) = winner?;
        let figures = [case.estimate().map(|time| time.median), vendor, case.share(), case.tflops(), case.gbps()];
        let cells = chain!(
            [&case.name.group, case.model.as_deref().unwrap_or_default()].map(text_cell),
            values(&case.shape.shape, &shape_keys),
            [&case.name.bench, &case.variant.name].map(|name| text_cell(name)),
            values(&case.variant.params, &param_keys),
            figures.map(|figure| figure.map(|figure| figure.to_string()).unwrap_or_default()),
            [case.is_checked().to_string()],
            report.is_each_device.then(|| text_cell(case.device().unwrap_or_default())),
        );
        writer.write_record(cells).map_err(as_io)?;
    }
    writer.flush()
}
