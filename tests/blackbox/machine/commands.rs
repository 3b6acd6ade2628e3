//! The commands beside `sweep`, the flags that choose cases, and exit statuses.

use serde_json::{Value as Json, json};

use crate::support::{DOUBLING, Kernel, Sandbox, assert_ends, assert_has, column, repo, statuses, without_gpus, words};

#[track_caller]
fn plan(line: &str) -> Vec<Json> {
    Sandbox::new().run(&words(&format!("plan --format json {line}"))).exits(0).cases()
}

#[test]
fn a_plan_applies_device_rules_only_when_it_is_given_an_architecture() {
    let (sandbox, saxpy) = (Sandbox::new(), repo("examples/saxpy/kernel.toml"));
    let planning = |more| {
        let flags = format!("--format json --shape 1000 --set BLOCK=32,64 --set PER_THREAD=1 {more}");
        sandbox.run(&[vec!["plan", &saxpy], words(&flags)].concat()).exits(0)
    };
    assert_eq!(statuses(&planning("").says(&["--arch"]).cases()), ["planned", "planned"]);
    assert_eq!(statuses(&planning("--arch gfx1100").cases()), ["planned", "planned"]);
    let report = planning("--arch gfx942").json();
    assert_ends(&report["cases"][0], "skipped", &["BLOCK % device.warp_size == 0", "32", "64"]);
    let planned = &report["cases"][1];
    assert!(planned["status"] == "planned" && planned["reason"].is_null() && planned["median_us"].is_null());
    assert_eq!(report["devices"], json!([]));
    assert!(!sandbox.path("state").exists(), "a plan stored something");
}

#[test]
fn shapes_are_replaced_in_order_or_by_name_and_repeats_run_once() {
    let cases = plan("silu --limit 1 --shape 3x5 --shape H=7,B=2 --shape H=5,B=3");
    let shapes: Vec<_> = cases.iter().map(|case| &case["shape"]).collect();
    assert_eq!(shapes, [&json!({ "B": 3, "H": 5 }), &json!({ "B": 2, "H": 7 })]);
}

#[test]
fn set_replaces_a_param_or_a_shape_key_and_leaves_the_others() {
    let cases = plan("silu --set BLOCK=96 --set VEC=2 --set B=9");
    assert_eq!(cases.len(), 5 * 3);
    assert!(cases.iter().all(|case| case["shape"]["B"] == 9));
    assert_eq!(column(&cases[..3], "variant"), [1, 2, 4].map(|unroll| format!("BLOCK=96,VEC=2,UNROLL={unroll}")));
}

#[test]
fn only_picks_variants_by_name_before_limit_counts_them() {
    let cases = plan("silu --shape 4x4 --only *VEC=8,UNROLL=4 --limit 2");
    assert_eq!(column(&cases, "variant"), ["BLOCK=64,VEC=8,UNROLL=4", "BLOCK=128,VEC=8,UNROLL=4"]);
}

#[test]
fn limit_keeps_the_first_variants_on_every_shape() {
    assert_eq!(
        column(&plan("silu --limit 2"), "variant"),
        words("BLOCK=64,VEC=1,UNROLL=1 BLOCK=64,VEC=1,UNROLL=2").repeat(5)
    );
}

#[test]
fn filtering_out_the_first_variant_does_not_change_the_right_answer() {
    // With no params of its own, the reference takes the first variant's.
    let reference = "entry = \"k\"\ngrid = [1]\nblock = [1]";
    let kernel = Kernel { body: "EACH out[i] = (2 + mode) * x[i];", modes: 2, reference, ..DOUBLING };
    assert_eq!(statuses(&kernel.sweep(&["--only", "MODE=1"]).cases()), ["wrong"]);
}

#[test]
fn samples_and_cache_are_obeyed_and_recorded() {
    let sandbox = Kernel { modes: 3, ..DOUBLING }.in_sandbox();
    for (samples, cache) in [(1, "cold"), (70, "warm")] {
        for case in sandbox.sweep_on("cpu", &["k.toml", "--samples", &samples.to_string(), "--cache", cache]).all_pass()
        {
            assert!(case["samples_us"].as_array().unwrap().len() == samples && case["cache"] == cache, "{case}");
        }
        assert_has(&sandbox.run(&["report"]).stdout, &[&format!("{cache} cache")]);
    }
}

#[test]
fn a_timeout_of_zero_means_none() {
    assert_eq!(DOUBLING.sweep(&["--timeout", "0"]).all_pass().len(), 1);
}

#[test]
fn fail_on_chooses_between_any_failure_and_a_shape_with_no_winner() {
    let kernel = Kernel { body: "EACH out[i] = (2 + mode) * x[i];", modes: 2, ..DOUBLING };
    kernel.sweep(&[]).exits(1);
    kernel.sweep(&words("--fail-on no-winner")).exits(0);
    kernel.sweep(&words("--fail-on no-winner --set MODE=1")).exits(1);
}

#[test]
fn a_sweep_in_which_no_case_ran_exits_1() {
    let cases = Kernel { keys: "require = [\"N > 1000\"]", ..DOUBLING }.sweep(&[]).exits(1).cases();
    assert_ends(&cases[0], "skipped", &["N > 1000", "100"]);
}

#[test]
fn a_gpu_runtime_that_is_asked_for_is_never_replaced_by_the_cpu() {
    for runtime in ["hip", "cuda"] {
        assert_eq!(without_gpus().sweep_on(runtime, &["quick"]).exits(3).says(&[runtime]).stdout, "");
    }
}

#[test]
fn build_compiles_without_running_or_storing_anything() {
    let kernel = Kernel { body: "__shared__ volatile float tile[300]; tile[n] = 1; __builtin_trap();", ..DOUBLING };
    let sandbox = kernel.in_sandbox();
    let case = &sandbox.run(&words("build k.toml --arch cpu --format json")).exits(0).cases()[0];
    assert!(case["status"] == "built" && case["median_us"].is_null() && case["shared_bytes"] == 1200, "{case}");
    assert_has(&sandbox.run(&words("build k.toml --runtime cpu")).exits(0).stdout, &["LDS", "1200", "built"]);
    assert_has(&sandbox.run(&["list"]).exits(0).stdout, &["no sweep has been run"]);
}

#[test]
fn a_stored_sweep_is_found_by_id_by_label_or_as_the_latest() {
    let sandbox = Kernel { modes: 3, ..DOUBLING }.in_sandbox();
    sandbox.run(&["report"]).exits(2).says(&["no sweep has been run"]);
    let sweeps = ["--label nightly", "--label nightly --limit 2", "--limit 1"];
    let sweeps = sweeps.map(|more| sandbox.sweep(&words(&format!("k.toml {more}"))).exits(0).json());
    let report = |name: &str| sandbox.run(&words(&format!("report --format json {name}"))).exits(0).json();
    assert_eq!(report(sweeps[0]["sweep"]["id"].as_str().unwrap()), sweeps[0]);
    assert_eq!(report("nightly"), sweeps[1]);
    assert_eq!(report(""), sweeps[2]);
    sandbox.run(&["report", "weekly"]).exits(2).says(&["weekly", "coordinator list"]);

    let table = sandbox.run(&["list"]).exits(0).stdout;
    let listed = sandbox.run(&words("list --format json")).exits(0).json();
    for sweep in &sweeps {
        let (id, count) = (sweep["sweep"]["id"].as_str().unwrap(), sweep["cases"].as_array().unwrap().len());
        assert_has(table.lines().find(|line| words(line)[0] == id).unwrap(), &["done", &format!("{count} pass")]);
        let entry = listed["sweeps"].as_array().unwrap().iter().find(|entry| entry["id"] == id).unwrap();
        assert_eq!((&entry["label"], &entry["counts"]), (&sweep["sweep"]["label"], &json!({ "pass": count })));
    }
}

#[test]
fn a_printed_suite_is_a_sweep_file_with_the_same_cases() {
    let sandbox = Sandbox::new();
    let listing = sandbox.run(&["suites"]).exits(0).stdout;
    assert_has(&listing, &["quick", "silu"]);
    for row in listing.lines().skip(1).map(words) {
        sandbox.write("copy.toml", sandbox.run(&["suites", row[0]]).exits(0).stdout);
        let cases = sandbox.run(&words("plan copy.toml --format json")).exits(0).cases();
        assert_eq!(cases.len().to_string(), row[1]);
        assert_eq!(cases, plan(row[0]));
    }
}
