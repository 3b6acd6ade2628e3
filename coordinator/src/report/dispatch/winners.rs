//! A CSV of each shape and model's best params, with its time and the vendor library's.

use std::io::{self, Write};

use hipsweep_kernels::model::value::Row;
use indexmap::IndexSet;
use itertools::{Itertools, chain};

use super::{Choice, DispatchTable};
use crate::report::csv::{as_io, text_cell, value_cell};
use crate::report::words::significant;

const BEFORE: [&str; 2] = ["group", "model"];
const BETWEEN: [&str; 2] = ["bench", "variant"];
const AFTER: [&str; 6] = ["median_us", "vendor_us", "share", "tflops", "gbps", "checked"];
/// These columns came later, so each gives way to a key of its name, and takes the prefix.
const LATER: [(&str, &str); 5] =
    [("device", "arch"), ("device", "compute_units"), ("tag", "weight"), ("keep", "loss"), ("keep", "from_heats")];

pub fn write(table: &DispatchTable<'_>, out: &mut dyn Write) -> io::Result<()> {
    let ([mut shape_keys, mut param_keys], mut is_weighted) = ([(); 2].map(|()| IndexSet::<String>::new()), false);
    table.for_each(|Choice { case, .. }, _| {
        shape_keys.extend(case.shape.shape.keys().map(str::to_owned));
        param_keys.extend(case.variant.params.keys().map(str::to_owned));
        is_weighted |= case.shape.weight().is_some();
        io::Result::Ok(())
    })?;
    let device = table.report.is_each_device.then_some("device");
    // A key's column has the bare name, so that the file is also a shape list, unless another column has that name.
    let named = |kind: &str, keys: &IndexSet<String>, others: &IndexSet<String>| {
        let is_taken =
            |key: &String| others.contains(key) || chain!(BEFORE, BETWEEN, AFTER, device).contains(&key.as_str());
        keys.iter()
            .map(|key| text_cell(&if is_taken(key) { format!("{kind}.{key}") } else { key.clone() }))
            .collect_vec()
    };
    let (shape_names, param_names) =
        (named("shape", &shape_keys, &param_keys), named("param", &param_keys, &shape_keys));
    let is_used = [true, true, is_weighted, table.kept.is_some(), table.kept.is_some()];
    let used = |cells: [String; LATER.len()]| {
        cells.into_iter().zip(is_used).filter(|(_, is_used)| *is_used).map(|(cell, _)| cell)
    };
    let later = LATER.map(|(kind, name)| {
        if shape_keys.contains(name) || param_keys.contains(name) { format!("{kind}.{name}") } else { name.into() }
    });
    let [before, between] = [BEFORE, BETWEEN].map(|names| names.map(String::from));
    let mut writer = csv::Writer::from_writer(out);
    let titles = chain!(
        before,
        shape_names,
        between,
        param_names,
        AFTER.map(String::from),
        used(later),
        device.map(String::from)
    );
    writer.write_record(titles).map_err(as_io)?;

    let values = |row: &Row, keys: &IndexSet<String>| keys.iter().map(|key| value_cell(row.get(key))).collect_vec();
    let number = |figure: Option<f64>| figure.map(|figure| significant(figure).to_string()).unwrap_or_default();
    table.for_each(|Choice { case, device: ran_on, vendor_us, loss, is_from_heats }, _| {
        let cells = chain!(
            [&case.name.group, case.model.as_deref().unwrap_or_default()].map(text_cell),
            values(&case.shape.shape, &shape_keys),
            [&case.name.bench, &case.variant.name].map(|name| text_cell(name)),
            values(&case.variant.params, &param_keys),
            [case.median_us(), vendor_us, case.share(), case.tflops(), case.gbps()].map(number),
            [case.is_checked().to_string()],
            used([
                ran_on.map(|device| text_cell(device.arch())).unwrap_or_default(),
                ran_on.map(|device| device.compute_units.to_string()).unwrap_or_default(),
                case.shape.weight().map(|weight| weight.to_string()).unwrap_or_default(),
                number(loss),
                is_from_heats.to_string(),
            ]),
            device.map(|_| text_cell(case.device().unwrap_or_default())),
        );
        writer.write_record(cells).map_err(as_io)
    })?;
    writer.flush()
}
