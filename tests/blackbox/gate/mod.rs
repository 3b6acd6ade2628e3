//! The regression gate.

mod baseline;
mod compare;
mod files;
mod served;

use serde_json::{Value as Json, json};

use crate::support::{Ran, Sandbox, with};

/// A passing case with the fields that the JSON report has always had, and ten samples within 1% of `time`.
fn case(variant: &str, time: f64) -> Json {
    let samples: Vec<f64> = [3, -8, 1, 9, -2, -5, 6, -1, 4, -7].map(|step| time * (1.0 + f64::from(step) / 1e3)).into();
    json!({
        "bench": "saxpy", "group": "saxpy", "kernel": "saxpy", "variant": variant, "params": {}, "shape": { "N": 1024 },
        "tags": {}, "model": "Model A", "device": "node/0", "status": "pass", "reason": null, "checked": true,
        "max_error": 0.0, "round": "heat", "median_us": time, "samples_us": samples, "best": false, "yardstick": false,
    })
}

fn report(cases: &[Json]) -> String {
    json!({ "format": 1, "sweep": { "id": "a1", "name": "saxpy", "state": "done" }, "devices": [], "cases": cases })
        .to_string()
}

fn saved(base: &[Json], new: &[Json]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("base.json", report(base));
    sandbox.write("new.json", report(new));
    sandbox
}

fn compare(base: &[Json], new: &[Json], flags: &[&str]) -> Ran {
    saved(base, new).run(&[&["compare", "base.json", "new.json", "--format", "json"], flags].concat())
}

fn verdicts(ran: &Ran) -> Vec<String> {
    ran.cases().iter().map(|case| case["verdict"].as_str().unwrap_or("none").to_owned()).collect()
}

#[track_caller]
fn assert_near(got: &Json, want: f64) {
    assert!((got.as_f64().unwrap() / want - 1.0).abs() < 1e-6, "{got} is not {want}");
}
