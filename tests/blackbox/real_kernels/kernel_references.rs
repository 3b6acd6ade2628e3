//! References that are kernels.

use super::manifest::{Manifest, N, OUT, X, copy_kernel, kernel};
use crate::support::{Sandbox, assert_ends, assert_has};

fn reference(keys: &str) -> String {
    format!("{{ grid = 2, block = 64, {keys} }}")
}

/// Each FACTOR gives another answer, so what passes shows which one the reference was built with.
fn scaling(reference_keys: &str) -> Manifest {
    let manifest = Manifest::with_body("out[i] = FACTOR * x[i];").set("params", "{ FACTOR = [2, 3, 4] }");
    manifest.set("reference", &reference(reference_keys))
}

fn passing(manifest: &Manifest, args: &[&str]) -> Vec<String> {
    let sandbox = Sandbox::new();
    manifest.save(&sandbox, ".");
    let cases = sandbox.sweep(&[&["kernel.toml"], args].concat()).exits(1).cases();
    let passed = cases.iter().filter(|case| case["status"] == "pass");
    passed.map(|case| case["variant"].as_str().unwrap().to_owned()).collect()
}

fn judged_by(body: &str) -> Manifest {
    let manifest = Manifest::copying().file("plain.hip", kernel("plain", body));
    manifest.set("reference", &reference("source = 'plain.hip', entry = 'plain'"))
}

#[test]
fn a_reference_is_built_with_its_own_params() {
    assert_eq!(passing(&scaling("entry = 'copy', params = { FACTOR = 3 }"), &[]), ["FACTOR=3"]);
}

#[test]
fn without_params_the_first_variant_judges_all_even_if_it_is_filtered_out() {
    let manifest = scaling("entry = 'copy'");
    assert_eq!(passing(&manifest, &[]), ["FACTOR=2"]);
    assert!(passing(&manifest, &["--only", "FACTOR=4"]).is_empty());
}

#[test]
fn a_first_variant_that_does_not_compile_does_not_take_the_reference_with_it() {
    let source = format!("static_assert(TILE > 1);\n{}{}", copy_kernel(), kernel("plain", "out[i] = x[i];"));
    let manifest = Manifest::of(&source).set("params", "{ TILE = [1, 2] }");
    assert_eq!(passing(&manifest.set("reference", &reference("entry = 'plain'")), &[]), ["TILE=2"]);
}

#[test]
fn a_reference_in_another_source_may_have_the_same_entry_name() {
    let manifest =
        scaling("source = 'plain.hip', entry = 'copy'").file("plain.hip", kernel("copy", "out[i] = 4 * x[i];"));
    assert_eq!(passing(&manifest, &[]), ["FACTOR=4"]);
}

#[test]
fn a_reference_takes_the_kernels_flags_unless_it_has_its_own() {
    let manifest = |keys| {
        let manifest = Manifest::with_body("out[i] = GAIN * x[i];").set("flags", "['-DGAIN=2']");
        manifest.set("reference", &reference(keys))
    };
    manifest("entry = 'copy'").sweep().all_pass();
    assert_eq!(manifest("entry = 'copy', flags = ['-DGAIN=3']").failure()["status"], "wrong");
}

#[test]
fn a_misspelt_param_of_the_reference_is_refused() {
    scaling("entry = 'copy', params = { FACTRO = 3 }").is_refused(&["FACTRO", "did you mean `FACTOR`"]);
}

#[test]
fn params_that_would_give_the_reference_other_data_are_refused() {
    let x = "{ name = 'x', type = 'f32', role = 'input', len = 'N * FACTOR' }";
    scaling("entry = 'copy', params = { FACTOR = 9 }").args(&[OUT, x, N]).is_refused(&["size or data of a buffer"]);
}

#[test]
fn a_reference_that_does_not_compile_is_blamed_with_its_own_line() {
    assert_ends(&judged_by("out[i] = misspelt;").failure(), "compile_error", &["the reference", "plain.hip:4:"]);
}

#[test]
fn a_reference_that_leaves_elements_unwritten_judges_nothing() {
    let case = judged_by("if (i >= 3) out[i] = x[i];").failure();
    assert_ends(&case, "failed", &["the reference", "left 3 of the 100 elements of `out` unwritten"]);
}

#[test]
fn a_reference_that_overruns_or_crashes_is_blamed_and_not_the_kernel() {
    let overrun = judged_by("out[i] = x[i]; out[n] = 0;").failure();
    assert_has(overrun["reason"].as_str().unwrap(), &["the reference", "out of bounds"]);
    let crash = judged_by("*(volatile float*)8 = 1;").failure();
    assert_ends(&crash, "failed", &["the reference", "SIGSEGV"]);
}

#[test]
fn a_reference_with_no_output_to_compare_is_refused() {
    let scratch = "{ name = 'out', type = 'f32', role = 'scratch', len = 'N' }";
    judged_by("").args(&[scratch, X, N]).is_refused(&["no argument is an output"]);
}
