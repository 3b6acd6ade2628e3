//! The CSV report: a row for each case, with the JSON report's fields as its columns.

use std::io::{self, Write};

use hipsweep_kernels::model::terminal::printable;
use hipsweep_kernels::model::value::Value;
use indexmap::IndexSet;
use serde_json::Value as Json;

use crate::record::{Case, Report};

/// The fixed columns. New ones are only ever added at the end. A column for each shape key, param and tag follows them.
const FIELDS: &str = "bench group kernel variant shape model device status reason checked unchecked_reason max_error \
                      round median_us low_us high_us samples launches_per_sample noisy method cache tflops gflops gbps \
                      best yardstick share same_as base speedup speedup_low speedup_high registers scalar_registers \
                      shared_bytes scratch_bytes spills clock_mhz memory_clock_mhz temperature_c power_w throttled \
                      shared second_opinion command tied verdict verdict_basis verdict_note baseline_us stopped_early \
                      library warnings audited audit_seed audit_launches agprs lds_bytes block_threads blocks resident_blocks \
    occupancy occupancy_limit grid_fill";

/// A spreadsheet would run text that starts like a formula, so such text gets a leading apostrophe.
/// A terminal would obey control characters, so those are spelled out.
pub fn text_cell(text: &str) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']);
    format!("{}{}", if is_formula { "'" } else { "" }, printable(text))
}

pub(super) fn value_cell(value: Option<&Value>) -> String {
    match value.map(Value::canonical) {
        None => String::new(),
        Some(Value::Word(word)) => text_cell(&word),
        Some(other) => other.to_string(),
    }
}

fn cell(value: &Json) -> String {
    match value {
        Json::Null => String::new(),
        Json::String(text) => text_cell(text),
        other => other.to_string(),
    }
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let [mut shape_keys, mut param_keys, mut tag_keys] = [(); 3].map(|()| IndexSet::<String>::new());
    for case in report.cases().chain(report.missing()) {
        let case = case?;
        let rows = [&case.shape.shape, &case.variant.params, &case.shape.tags];
        for (keys, row) in [&mut shape_keys, &mut param_keys, &mut tag_keys].into_iter().zip(rows) {
            keys.extend(row.keys().map(str::to_owned));
        }
    }
    let keyed = [("shape", &shape_keys), ("param", &param_keys), ("tag", &tag_keys)];

    let mut writer = csv::Writer::from_writer(out);
    let named = keyed.iter().flat_map(|(kind, keys)| keys.iter().map(move |key| text_cell(&format!("{kind}.{key}"))));
    writer.write_record(FIELDS.split(' ').map(str::to_owned).chain(named)).map_err(as_io)?;
    let mut write_row = |case: &Case, json: Json| {
        let fields = FIELDS.split(' ').map(|field| match field {
            "shape" => text_cell(&case.shape.shape.canonical().to_string()),
            "samples" => case.measurement().map(|timed| timed.samples.values().len().to_string()).unwrap_or_default(),
            "warnings" => text_cell(&case.warnings().join("; ")),
            _ => cell(&json[field]),
        });
        let rows = [&case.shape.shape, &case.variant.params, &case.shape.tags];
        let values = rows.iter().zip(keyed).flat_map(|(row, (_, keys))| keys.iter().map(|key| row.get(key)));
        writer.write_record(fields.chain(values.map(value_cell))).map_err(as_io)
    };
    for contest in report.contests() {
        super::with_twins(&contest?)
            .try_for_each(|(case, twin)| write_row(case, serde_json::json!(super::json::case(case, twin))))?;
    }
    report.missing().try_for_each(|case| case.and_then(|case| write_row(&case, super::json::missing(&case))))?;
    writer.flush()
}

/// Converts a CSV error and keeps its I/O kind, so that a closed pipe can still be recognized.
pub(super) fn as_io(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => io::Error::other(error),
    }
}
