//! Other tools' shape lists, configs and result files.

mod blas_logs;
mod ck_reduce;
mod coming_from;
mod instances;
mod results;
mod shape_columns;
mod shape_files;
mod verbatim;
mod weights;

use serde_json::Value as Json;

use crate::support::{Ran, Sandbox, read};

/// Plans one variant of `sweep` on a list with this content.
fn plan(sweep: &str, list: impl AsRef<[u8]>, args: &[&str]) -> Ran {
    let sandbox = Sandbox::new();
    sandbox.write("list.csv", list);
    let fixed = ["plan", sweep, "--shapes", "list.csv", "--limit", "1", "--arch", "gfx942", "--format", "json"];
    sandbox.run(&[&fixed, args].concat())
}

/// Those that are not the vendor's.
fn own_cases(ran: Ran) -> Vec<Json> {
    ran.exits(0).cases().into_iter().filter(|case| case["yardstick"] == false).collect()
}

/// Each shape's values, or the reason for skipping it.
fn shapes(ran: Ran) -> Vec<String> {
    let shown = |case: &Json| {
        let values = case["shape"].as_object().unwrap().values().map(|value| value.to_string().replace('"', ""));
        case["reason"].as_str().map_or_else(|| values.collect::<Vec<_>>().join(" "), String::from)
    };
    own_cases(ran).iter().map(shown).collect()
}

fn files(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let entries = std::fs::read_dir(sandbox.path(folder)).unwrap();
    let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}
