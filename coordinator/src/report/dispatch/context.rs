//! What a template is given. Users' templates read these names, so fields are only ever added.

use hipsweep_kernels::model::value::{Row, Value};
use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::{Value as Json, json};

use super::Choice;
use crate::record::Sweep;
use crate::record::rows::row;
use crate::report::words::significant;

pub fn row_of(choice: &Choice<'_>) -> Json {
    let Choice { case, device, vendor_us, loss, is_from_heats } = *choice;
    let (shape, params) = (case.shape.shape.canonical(), case.variant.params.canonical());
    let mut given = Row::default();
    [&case.shape.tags, &shape, &params]
        .into_iter()
        .flat_map(Row::iter)
        .for_each(|(key, value)| given.set(key, Value::clone(value)));
    let [median_us, vendor_us, tflops, gbps, loss] =
        [case.median_us(), vendor_us, case.tflops(), case.gbps(), loss].map(|figure| figure.map(significant));
    json!({
        "group": case.name.group, "bench": case.name.bench, "variant": case.variant.name,
        "shape": row(&shape), "params": row(&params), "tags": row(&case.shape.tags), "given": row(&given),
        "model": case.model, "device_name": device.map(|device| &device.name),
        "arch": device.map(|device| device.arch()), "compute_units": device.map(|device| device.compute_units),
        "weight": case.shape.weight(), "median_us": median_us, "vendor_us": vendor_us, "tflops": tflops, "gbps": gbps,
        "checked": case.is_checked(), "audited": case.audit().is_some(), "warnings": case.warnings(),
        "loss": loss, "from_heats": is_from_heats,
    })
}

/// Describes each key of the rows' `shape` or `params`, with the one type that holds all its values.
fn keys(rows: &[&Json], field: &str) -> Vec<Json> {
    let names = rows.iter().filter_map(|row| row[field].as_object()).flat_map(|values| values.keys()).unique();
    let described = names.map(|name| {
        let all = || rows.iter().map(|row| &row[field][name]);
        let are_all = |test: fn(&Json) -> bool| all().all(|value| value.is_null() || test(value));
        let kind = match () {
            () if are_all(Json::is_i64) => "int",
            () if are_all(Json::is_number) => "float",
            () if are_all(Json::is_boolean) => "bool",
            () if are_all(|value| value.is_i64() || value.is_array()) => "sizes",
            () => "text",
        };
        let length = all().filter_map(|value| Some(value.as_array()?.len())).max();
        json!({ "name": name, "type": kind, "length": length, "only_value": all().all_equal_value().ok() })
    });
    described.collect()
}

/// `columns` are those of the CSV file that is being merged into.
pub fn whole(sweep: &Sweep, rows: &[Json], columns: &[String]) -> Json {
    let mut by_group: IndexMap<&Json, Vec<&Json>> = IndexMap::new();
    rows.iter().for_each(|row| by_group.entry(&row["group"]).or_default().push(row));
    let groups = by_group.into_iter().map(|(name, rows)| {
        let mut variants = IndexMap::new();
        let numbered = rows.iter().map(|&row| {
            let known = variants.entry((&row["bench"], &row["variant"]));
            let mut numbered = row.clone();
            numbered["variant_index"] = known.index().into();
            known.or_insert_with(|| json!({ "bench": row["bench"], "name": row["variant"], "params": row["params"] }));
            numbered
        });
        json!({
            "name": name, "rows": numbered.collect_vec(), "variants": variants.into_values().collect_vec(),
            "shape_keys": keys(&rows, "shape"), "param_keys": keys(&rows, "params"),
        })
    });
    json!({
        "sweep": { "id": sweep.id, "name": sweep.name, "label": sweep.label },
        "rows": rows, "groups": groups.collect_vec(), "columns": columns,
    })
}
