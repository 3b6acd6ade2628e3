//! The built-in GEMM, multi-reduce and FFT.

mod amd_code;
mod fft;
mod gemm;
mod reduce;

use std::collections::HashMap;

use serde_json::Value as Json;

use crate::support::{Sandbox, csv_rows, read_in_repo};

/// The rows of a table in `tests/fixtures/workloads`, by column.
fn table(name: &str) -> Vec<HashMap<String, String>> {
    csv_rows(&read_in_repo(&format!("tests/fixtures/workloads/{name}")))
}

fn planned(args: &[&str]) -> Vec<Json> {
    Sandbox::new().run(&[&["plan", "--format", "json"], args].concat()).exits(0).cases()
}

/// Multiples of 1/64 in [-2, 2), which every float type holds exactly.
fn values(count: usize, seed: usize) -> Vec<f64> {
    (0..count).map(|index| ((index + seed) * (index + 7) * 2_654_435_761 % 65_521 % 256) as f64 / 64.0 - 2.0).collect()
}

fn write_as(sandbox: &Sandbox, name: &str, dtype: &str, values: &[f64]) {
    let bytes = values.iter().flat_map(|&value| match dtype {
        "fp16" => half::f16::from_f64(value).to_le_bytes().to_vec(),
        "bf16" => half::bf16::from_f64(value).to_le_bytes().to_vec(),
        _ => (value as f32).to_le_bytes().to_vec(),
    });
    sandbox.write(name, bytes.collect::<Vec<u8>>());
}

fn cpp_type(dtype: &str) -> &'static str {
    match dtype {
        "fp16" => "__half",
        "bf16" => "__hip_bfloat16",
        _ => "float",
    }
}

/// Asserts that no two variants were built to the same code.
fn assert_all_differ(sandbox: &Sandbox, arch: &str, variants: usize) {
    let cases = sandbox.run(&["build", "sweep.toml", "--arch", arch, "--format", "json"]).exits(0).cases();
    assert_eq!(cases.len(), variants);
    cases.iter().for_each(|case| assert!(case["status"] == "built" && case["same_as"].is_null(), "{case}"));
}
