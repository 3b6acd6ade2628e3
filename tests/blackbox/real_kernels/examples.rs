//! Every folder in `examples/`, run as its README says.

use std::path::Path;

use serde_json::json;

use super::toolchains::Toolchain;
use crate::support::{Sandbox, read_in_repo, repo, rocm};

/// Those that build on every runtime, with their numbers of cases.
const PORTABLE: [(&str, usize); 7] = [
    ("softmax", 6),
    ("two_pass", 4),
    ("split_k", 6),
    ("blur", 4),
    ("numpy_reference", 4),
    ("paged_gather", 6),
    ("two_versions", 6),
];

/// Two samples on a busy CPU may show a new version as slower, which is no failure of an example.
const IGNORE_SPEED: &str = "--fail-on=no-winner";

fn example(name: &str) -> String {
    let sweep = repo(&format!("examples/{name}/sweep.toml"));
    if Path::new(&sweep).exists() { sweep } else { repo(&format!("examples/{name}/kernel.toml")) }
}

#[track_caller]
fn passes(sandbox: &Sandbox, name: &str) -> Vec<serde_json::Value> {
    let cases = sandbox.sweep(&[&example(name), IGNORE_SPEED]).all_pass();
    assert!(PORTABLE.contains(&(name, cases.len())), "{name} has {} cases", cases.len());
    cases
}

fn builds_all(toolchain: Option<Toolchain>) {
    let Some(toolchain) = toolchain else { return };
    let examples = PORTABLE.map(|(name, _)| example(name));
    let cases = toolchain.build_as("json", &examples.each_ref().map(String::as_str)).exits(0).cases();
    assert_eq!(cases.len(), PORTABLE.iter().map(|(_, count)| count).sum::<usize>());
    cases.iter().for_each(|case| assert!(case["status"] == "built" && case["registers"].as_u64() > Some(0), "{case}"));
}

#[test]
fn softmax_passes_in_three_types() {
    let cases = passes(&Sandbox::new(), "softmax");
    assert_eq!(cases[0]["shape"], json!({ "dims": [2, 3, 7, 200], "dtype": "fp16" }));
}

#[test]
fn the_two_pass_normalisation_passes() {
    passes(&Sandbox::new(), "two_pass");
}

#[test]
fn split_k_passes_with_one_launch_and_with_two() {
    passes(&Sandbox::new(), "split_k");
}

#[test]
fn the_blur_agrees_with_its_plain_version() {
    passes(&Sandbox::new(), "blur");
}

#[test]
fn the_layer_norm_agrees_with_numpy() {
    let Some(python) = rocm::installed("HIPSWEEP_TEST_PYTHON") else { return };
    let path = format!("{}:{}", python.display(), std::env::var("PATH").unwrap());
    passes(&Sandbox::new().with("PATH", path), "numpy_reference");
}

#[test]
fn the_paged_gather_is_exact_in_every_fp8_type() {
    passes(&Sandbox::new(), "paged_gather").iter().for_each(|case| assert_eq!(case["max_error"], 0.0, "{case}"));
}

#[test]
fn each_new_histogram_is_paired_with_an_old_one() {
    let cases = passes(&Sandbox::new(), "two_versions");
    assert_eq!(cases.iter().filter(|case| case["base"] == "old" && case["speedup"].is_f64()).count(), 4);
}

#[test]
fn the_histograms_are_paired_with_no_sweep_file() {
    let [new, old] = ["new", "old"].map(|version| repo(&format!("examples/two_versions/{version}/kernel.toml")));
    let cases = Sandbox::new().sweep(&[&new, "--against", &old, IGNORE_SPEED]).all_pass();
    assert_eq!(cases.iter().filter(|case| case["base"] == "histogram-base").count(), 4);
}

#[test]
fn the_whole_file_runs_on_the_cpu() {
    assert_eq!(Sandbox::new().sweep(&[&example("whole_file")]).all_pass().len(), 2);
}

#[test]
fn hiprtc_builds_the_examples_for_gfx942() {
    builds_all(Toolchain::hiprtc());
}

#[test]
fn nvrtc_builds_the_examples_for_sm_90() {
    builds_all(Toolchain::nvrtc());
}

#[test]
fn the_readme_has_a_row_for_every_folder() {
    let readme = read_in_repo("examples/README.md");
    for entry in std::fs::read_dir(repo("examples")).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        assert!(entry.path().is_file() || readme.contains(&format!("| [`{name}`]({name}) |")), "{name} has no row");
    }
}
