//! External programs and AgentKernelArena tasks. Small shell scripts stand in for users' benchmarks.

pub mod arena;
mod arena_reports;
mod arena_schema_2;
mod bad_input;
mod builds;
mod gpus;
mod output;
mod processes;
mod repeats;
mod rocfft;

use serde_json::Value as Json;

use crate::support::{Background, Ran, Sandbox, read, words};

/// Its scripts can append to the file `$LOG`.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    let log = sandbox.path("log");
    sandbox.write("log", "");
    sandbox.with("LOG", log)
}

/// With `script` as `run.sh`, and a `sweep.toml` of one bench that has these keys.
fn with_program(script: &str, keys: &str) -> Sandbox {
    let sandbox = sandbox();
    sandbox.write("run.sh", format!("#!/bin/sh\n{script}\n"));
    sandbox.write("sweep.toml", format!("[[bench]]\n{keys}\n"));
    sandbox
}

fn sweep(sandbox: &Sandbox, flags: &str) -> Ran {
    sandbox.sweep_on("cpu", &words(&format!("sweep.toml {flags}")))
}

fn listening(sandbox: &Sandbox, flags: &str) -> Background {
    sandbox.listen(&format!("sweep sweep.toml --format json {flags}"))
}

fn agent(sandbox: &Sandbox, device: &str) -> Background {
    sandbox.start_agent(&format!("--runtime cpu --device {device}"))
}

fn logged(sandbox: &Sandbox) -> Vec<String> {
    read(sandbox, "log").lines().map(str::to_owned).collect()
}

/// Asserts a pass with these samples, in microseconds.
#[track_caller]
fn assert_times(case: &Json, expected: &[f64]) {
    let samples: Vec<f64> = serde_json::from_value(case["samples_us"].clone()).unwrap();
    let agree = samples.len() == expected.len()
        && samples.iter().zip(expected).all(|(got, want)| (got / want - 1.0).abs() < 1e-12);
    assert!(case["status"] == "pass" && agree, "expected {expected:?} in {case}");
}

/// Asserts a status and its reason, and that no time comes with them.
#[track_caller]
fn assert_untimed(case: &Json, status: &str, phrases: &[&str]) {
    crate::support::assert_ends(case, status, phrases);
    assert!(case["median_us"].is_null() && case["best"] == false, "{case}");
}
