//! Dispatch tables. Most tests start from a JSON report, so that they can choose its times.

mod keep;
mod manual;
mod merge;
mod templates;

use serde_json::{Value as Json, json};

use crate::support::{Ran, Sandbox, with, words};

/// A checked finalist of the bench `gemm`. Its variant `k3` has the params `kernelId=3` and `kernelName=name3`.
fn timed(m: u32, id: u32, microseconds: f64) -> Json {
    json!({
        "bench": "gemm", "variant": format!("k{id}"), "params": { "kernelId": id, "kernelName": format!("name{id}") },
        "shape": { "M": m, "N": 64, "K": 32 }, "model": "MI300X", "device": "node/0", "status": "pass",
        "round": "final", "median_us": microseconds, "max_error": 0.0,
    })
}

fn winning(case: Json) -> Json {
    with(case, json!({ "best": true }))
}

/// A sandbox whose `r.json` has these cases.
fn reported(cases: &[Json]) -> Sandbox {
    let device = |id, name, arch, units| json!({ "id": id, "name": name, "arch": arch, "compute_units": units });
    let devices = [
        device("node/0", "AMD Instinct MI300X", "gfx942", 304),
        device("node/1", "AMD Instinct MI300X", "gfx942", 304),
        device("small/0", "AMD Instinct MI308X", "gfx942", 80),
    ];
    let sandbox = Sandbox::new();
    sandbox.write("r.json", json!({ "format": 1, "devices": devices, "cases": cases }).to_string());
    sandbox
}

fn ship(sandbox: &Sandbox, flags: &str) -> Ran {
    sandbox.run(&words(&format!("report r.json {flags}")))
}
