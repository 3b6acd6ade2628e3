//! The forms in which a task gives its times.

use serde_json::{Value as Json, json};

use super::arena::write_task;
use super::{assert_times, assert_untimed, sandbox};

/// The cases of a task whose performance command copies `text` to `path`.
fn reported<const N: usize>(config: &str, path: &str, text: &str, status: i32) -> [Json; N] {
    let sandbox = sandbox();
    write_task(&sandbox, "task", config, ["", "", &format!("mkdir -p perf; cat text >> {path}")]);
    sandbox.write("task/text", text);
    let cases = sandbox.sweep_on("cpu", &["task", "--device=0"]).exits(status).cases();
    assert_eq!(sandbox.run(&["report", "--format", "json"]).cases(), cases);
    cases.try_into().unwrap()
}

const USUAL: &str = "build/performance_report.json";

#[test]
fn a_test_case_that_is_marked_as_failed_has_no_time_and_the_others_keep_theirs() {
    let report = r#"[
        {"test_case_id": "perf1", "execution_time_ms": 0.25, "benchmark_method": "cuda_graph", "params": {"n": 1}},
        {"test_case_id": "perf2", "execution_time_ms": -1.0, "params": {"n": 1}},
        {"execution_time_ms": NaN, "shape": [4, 8]},
        {"test_case_id": "NaN", "wall_time_ms": 3},
        {"test_case_id": "NaN", "gpu_time_ms": "2e-3", "execution_time_ms": 5},
        {"op_name": "add", "params": {"dtype": "float16"}, "timing_ms": {"mean": 1.5, "median": 1.4, "min": 1}},
        {"params": {}, "error": "out of memory", "time_ms": 1}
    ]"#;
    let [good, marked, nan, host, device, pytest, error] = reported("", USUAL, report, 1);
    assert_times(&good, &[250.0]);
    assert_eq!(good["shape"], json!({ "n": 1, "test_case": "perf1" }));
    assert_eq!(good["tags"], json!({ "test_case_id": "perf1", "benchmark_method": "cuda_graph" }));
    assert_untimed(&marked, "failed", &["-1.0 ms"]);
    assert_untimed(&nan, "failed", &["NaN"]);
    assert_eq!(nan["shape"], json!({ "shape": [4, 8] }));
    assert_untimed(&host, "failed", &["`wall_time_ms`"]);
    assert_times(&device, &[2.0]);
    assert_times(&pytest, &[1500.0]);
    assert_untimed(&error, "failed", &["out of memory"]);
}

#[test]
fn a_report_may_be_one_test_case() {
    let report = r#"{"execution_time_ms": 0.0625, "shape": {"batch_size": 1, "head_dim": 128}}"#;
    let [case] = reported("", "performance_report.json", report, 0);
    assert_times(&case, &[62.5]);
    assert_eq!(case["shape"], json!({ "batch_size": 1, "head_dim": 128 }));
    let [first, second] =
        reported("", "build/perf_report.json", r#"{"up_ms": 1, "total_time_ms": 9, "down_ms": 2}"#, 0);
    assert_times(&first, &[1000.0]);
    assert!(second["median_us"] == 2000.0 && second["shape"] == json!({ "test_case": "down" }), "{second}");
    let [rate] = reported("", "perf/benchmark_results.json", r#"[{"bytes_per_second_gs": 500}]"#, 0);
    assert_times(&rate, &[2.0]);
    assert_eq!(rate["tags"]["time_per"], "MB");
}

#[test]
fn the_kernels_time_is_taken_from_a_report_that_compares_two() {
    let report = |second: bool| {
        let case = |index, correct| json!({ "case_idx": index, "correct": correct, "ori_time": 9, "opt_time": 3, "execution_time_ms": 4 });
        json!({ "status": "fail", "message": "a mismatch", "opt_time": 7, "test_cases": [case(0, true), case(1, second)] }).to_string()
    };
    let [right, wrong] = reported("task_type: torch2hip", USUAL, &report(false), 1);
    assert_times(&right, &[3000.0]);
    assert_untimed(&wrong, "wrong", &["marks it as failed"]);
    assert_times(&reported::<2>("task_type: hip2hip", USUAL, &report(false), 1)[0], &[4000.0]);
    reported::<2>("", USUAL, &report(true), 1).iter().for_each(|case| assert_untimed(case, "failed", &["a mismatch"]));
}

#[test]
fn with_no_report_the_output_is_read() {
    let [numbered, shaped] =
        reported("", "/dev/stdout", "Test case 3: 1.5e-1 ms\nShape [64, 128]: 2 ms\nPerformance: 9 ms", 0);
    assert_times(&numbered, &[150.0]);
    assert!(shaped["median_us"] == 2000.0 && shaped["shape"] == json!({ "shape": [64, 128] }), "{shaped}");
    let [first, comma] = reported("", "/dev/stdout", "Performance: 0.5 ms (small)\nPerformance: 1,5 ms (large)", 1);
    assert!(first["median_us"] == 500.0 && first["tags"]["test_case_id"] == "small", "{first}");
    assert_untimed(&comma, "failed", &["ambiguous"]);
    let [geak] = reported("", "/dev/stdout", "warm-up 80 ms\nGEAK_RESULT_LATENCY_MS=0.146\n", 0);
    assert_times(&geak, &[146.0]);
    assert_untimed(
        &reported::<1>("", "/dev/stdout", "setup 80 ms, run 3 ms\n1 passed in 2.5s", 1)[0],
        "failed",
        &["no time"],
    );
}
