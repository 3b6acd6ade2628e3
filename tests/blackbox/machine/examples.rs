//! The examples, the quick suite and the language fixtures, unchanged.

use serde_json::json;

use crate::support::{
    Sandbox, assert_consistent, assert_ends, column, language_manifests, repo, statuses, without_gpus,
};

#[test]
fn saxpy_passes_on_every_shape_with_rates_that_follow_from_its_time() {
    let ran = Sandbox::new().sweep(&[&repo("examples/saxpy/kernel.toml")]);
    assert_consistent(&ran.json());
    let cases = ran.all_pass();
    assert_eq!(cases.len(), 12);
    assert_eq!(cases[3]["variant"], "BLOCK=256,PER_THREAD=4");
    assert_eq!(cases[3]["params"], json!({ "BLOCK": 256, "PER_THREAD": 4 }));
    for case in cases {
        let elements_a_second = case["shape"]["N"].as_f64().unwrap() / case["median_us"].as_f64().unwrap() * 1e6;
        for (field, per_element) in [("gbps", 12e-9), ("tflops", 2e-12)] {
            assert!((case[field].as_f64().unwrap() / (per_element * elements_a_second) - 1.0).abs() < 1e-9, "{case}");
        }
    }
}

#[test]
fn the_saxpy_sweep_file_skips_the_four_cases_that_break_the_rule() {
    let report = Sandbox::new().sweep(&[&repo("examples/saxpy/sweep.toml")]).exits(0).json();
    assert_eq!(report["sweep"]["name"], "saxpy-scaling");
    let cases = assert_consistent(&report);
    assert_eq!(statuses(&cases), ["pass", "pass", "pass", "pass", "skipped"].repeat(4));
    assert_ends(&cases[4], "skipped", &["BLOCK % device.warp_size == 0", "48"]);
}

#[test]
fn each_fault_of_the_example_costs_one_case_and_is_named() {
    let ran = Sandbox::new().sweep(&[&repo("examples/faults/kernel.toml"), "--timeout", "3", "--device", "0"]);
    let cases = assert_consistent(&ran.exits(1).json());
    let expected: [(&str, &[&str]); 10] = [
        ("pass", &[]),
        ("compile_error", &["faults.hip:3", "this variant does not compile"]),
        ("wrong", &["1000 of them never written"]),
        ("wrong", &["1 of 1000", "out[999]"]),
        ("wrong", &["out[7] = NaN"]),
        ("wrong", &["out of bounds", "out[1000]"]),
        ("crashed", &["illegal memory access"]),
        ("timeout", &["3 s"]),
        ("wrong", &["right on its first launch"]),
        ("pass", &[]),
    ];
    assert_eq!(cases.len(), expected.len());
    cases.iter().zip(expected).for_each(|(case, (status, phrases))| assert_ends(case, status, phrases));
}

#[test]
fn with_no_gpu_the_quick_suite_runs_on_two_cpu_devices_and_says_so() {
    let ran = without_gpus().run(&["sweep", "quick", "--format", "json"]).says(&["no GPU was found", "CPU"]);
    assert!(!ran.stderr.contains(['\x1b', '\r']), "a pipe got a progress bar: {:?}", ran.stderr);
    let report = ran.json();
    assert_consistent(&report);
    assert_eq!(column(report["devices"].as_array().unwrap(), "runtime"), ["cpu", "cpu"]);
    for case in ran.exits(0).cases().iter().filter(|case| case["yardstick"] == false) {
        assert!(case["status"] == "pass" && case["checked"] == true, "{case}");
        assert!(case["model"].as_str().unwrap().starts_with("CPU"), "{case}");
        assert!(case["method"] == "host" && case["cache"] == "warm", "{case}");
        assert!(case["samples_us"].as_array().unwrap().len() >= 3, "{case}");
    }
}

#[test]
fn every_language_fixture_passes_on_the_cpu() {
    let manifests = language_manifests();
    let cases = Sandbox::new().sweep(&manifests.iter().map(String::as_str).collect::<Vec<_>>()).all_pass();
    let mut benches = column(&cases, "bench");
    benches.dedup();
    assert_eq!(benches.len(), manifests.len());
}
