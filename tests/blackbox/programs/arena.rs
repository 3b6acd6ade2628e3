//! AgentKernelArena tasks: their stages, and where they run.

use serde_json::json;

use super::{assert_times, assert_untimed, logged, sandbox};
use crate::support::{Sandbox, column, statuses, words};

const CONFIG: &str = "source_file_path:
- kernel.hip
compile_command:
- sh scripts/runner.sh compile
correctness_command:
- sh scripts/runner.sh
  correctness
performance_command:
- 'sh scripts/runner.sh performance && : {{ no template }}'
task_result_template: null
prompt:
  instructions: null
";

pub const TIMED: &str = r#"echo '{"execution_time_ms": 0.5}' > build/performance_report.json"#;

pub fn write_task(sandbox: &Sandbox, folder: &str, config: &str, [compile, correctness, performance]: [&str; 3]) {
    let stages = format!("compile) {compile};;\ncorrectness) {correctness};;\nperformance) {performance};;");
    sandbox.write(&format!("{folder}/config.yaml"), format!("{CONFIG}{config}"));
    sandbox.write(&format!("{folder}/scripts/runner.sh"), format!("mkdir -p build\ncase $1 in\n{stages}\nesac"));
}

#[test]
fn tasks_are_spread_over_the_devices_and_each_stage_runs_once_in_the_tasks_own_folder() {
    let sandbox = sandbox();
    for time in 1..=4 {
        let report = format!(r#"{{\"test_cases\": [{{\"execution_time_ms\": {time}, \"params\": {{\"B\": 8}}}}]}}"#);
        let compile =
            format!(r#"echo "echo '{report}' > $PWD/build/performance_report.json" > app; echo {time}c >> $LOG"#);
        let (correctness, performance) =
            (format!("ls app && echo {time}k >> $LOG"), format!("sh app; echo {time}p >> $LOG"));
        write_task(&sandbox, &format!("tasks/hip2hip/t{time}"), "", [&compile, &correctness, &performance]);
    }
    sandbox.write("tasks/agent/config.yaml", "timeout: 5");
    let cases = sandbox.sweep_on("cpu", &["tasks"]).all_pass();
    assert_eq!(column(&cases, "bench"), ["hip2hip/t1", "hip2hip/t2", "hip2hip/t3", "hip2hip/t4"]);
    cases.iter().zip(1..).for_each(|(case, time)| assert_times(case, &[f64::from(time) * 1e3]));
    assert!(cases.iter().all(|case| case["shape"] == json!({ "B": 8 }) && case["best"] == true));
    assert!(cases.iter().any(|case| case["device"] != cases[0]["device"]));
    let mut stages = logged(&sandbox);
    stages.sort_by_key(|line| line.as_bytes()[0]);
    assert_eq!(stages.concat(), "1c1k1p2c2k2p3c3k3p4c4k4p");
    assert!(!sandbox.path("tasks/hip2hip/t1/build").exists());
}

#[test]
fn an_empty_pass_is_no_check_and_a_negated_one_is_wrong() {
    let sandbox = sandbox();
    let lines = ["no tests ran", "0 passed, 12 skipped", "correctness_passed=False", ""];
    for (number, line) in lines.iter().enumerate() {
        write_task(&sandbox, &format!("tasks/t{number}"), "", ["", &format!("echo {line}"), TIMED]);
    }
    let cases = sandbox.sweep_on("cpu", &["tasks"]).exits(1).cases();
    assert_eq!(statuses(&cases), ["pass", "pass", "wrong", "pass"]);
    assert_eq!([0, 1, 3].map(|task| cases[task]["checked"] == true), [false, false, true]);
}

#[test]
fn each_stage_can_fail_a_task() {
    let failed_report = r#"echo '{"status": "fail", "error": "shape 2 differs"}' > build/correctness_report.json"#;
    let tasks: [([&str; 3], &str, &str); 13] = [
        (["echo 'error: no hipcc'; exit 1", "", TIMED], "compile_error", "no hipcc"),
        (["", "echo mismatch; exit 1", TIMED], "wrong", "mismatch"),
        (["", "echo 'it failed'", TIMED], "wrong", "it failed"),
        (["", "echo 'shape 1: PASS'; echo 'shape 2: FAIL'", TIMED], "wrong", "shape 2: FAIL"),
        (["", "echo 'forward pass: FAIL'", TIMED], "wrong", "forward pass"),
        (["", "echo '3 PASSED, 2 FAILED'", TIMED], "wrong", "2 FAILED"),
        (["", "echo 'PASSED: 0 FAILED: 2'", TIMED], "wrong", "FAILED: 2"),
        (["", "", "echo 'Test case 0: 1.5 ms'; echo 'Test case 1: FAILED'"], "failed", "Test case 1"),
        (["", failed_report, TIMED], "wrong", "shape 2 differs"),
        (["", "no-such-python", TIMED], "failed", "status 127"),
        (["", "", &format!("{TIMED}; exit 4")], "failed", "status 4"),
        (
            ["", "", "echo '{\"test_cases\": [' > perf_report.json; echo 'Performance: 1 ms'"],
            "failed",
            "not valid JSON",
        ),
        ([TIMED, TIMED, "echo '{\"test_cases\": []}' > perf_report.json"], "failed", "no time"),
    ];
    let sandbox = sandbox();
    for (index, (stages, ..)) in tasks.iter().enumerate() {
        write_task(&sandbox, &format!("all/{index:02}"), "", *stages);
        sandbox.write(&format!("all/{index:02}/performance_report.json"), r#"{"execution_time_ms": 9}"#);
    }
    let cases = sandbox.sweep_on("cpu", &["all", "--device=0"]).exits(1).cases();
    assert_eq!(cases.len(), tasks.len());
    cases.iter().zip(tasks).for_each(|(case, (_, status, phrase))| assert_untimed(case, status, &[phrase]));
}

#[test]
fn a_task_is_checked_only_if_its_correctness_command_checked_something() {
    let sandbox = sandbox();
    write_task(&sandbox, "a/task", "", ["", "echo '5 PASSED, 0 FAILED, 1 skipped'", TIMED]);
    sandbox.write("a/task/build/correctness_report.json", r#"{"status": "fail"}"#);
    write_task(&sandbox, "b/task", "", ["", "echo 'SKIP: needs gfx950'", TIMED]);
    sandbox.write(
        "c/config.yaml",
        "\u{feff}performance_command: 'echo Performance: PASS Performance: 9GB/s Performance: 0.5 ms'\r\n",
    );
    let cases = sandbox.sweep_on("cpu", &["a/task", "b/task/config.yaml", "c/", "./c"]).exits(0).cases();
    assert_eq!(column(&cases, "bench"), ["a/task", "b/task", "c"]);
    cases.iter().for_each(|case| assert_times(case, &[500.0]));
    assert_eq!(Vec::from_iter(cases.iter().map(|case| case["checked"] == true)), [true, false, false]);
}

#[test]
fn a_tasks_own_time_out_is_kept() {
    let sandbox = sandbox();
    write_task(&sandbox, "task", "performance_timeout: 0.5", ["", "", "sleep 600"]);
    assert_untimed(
        &sandbox.sweep_on("cpu", &["task", "--device=0"]).exits(1).cases()[0],
        "timeout",
        &["performance", "0.5 s"],
    );
}

#[test]
fn plan_and_build_skip_what_the_config_rules_out_and_time_nothing() {
    let sandbox = sandbox();
    let configs = [
        "",
        "platform_support:\n  required_arch: gfx942\n  status: active",
        "supported_archs: [gfx950]",
        "platform_support:\n  status: skip\n  skip_reason: no fp4",
        "repo_url: https://example.org/prim.git",
    ];
    for (index, config) in configs.iter().enumerate() {
        write_task(&sandbox, &format!("all/{index}"), config, ["echo compile >> $LOG", "echo ran >> $LOG", ""]);
    }
    let cases = sandbox.run(&words("plan all --arch gfx942 --format json")).exits(0).cases();
    assert_eq!(statuses(&cases)[..2], ["planned"; 2]);
    for (case, phrase) in cases[2..].iter().zip(["gfx950, not gfx942", "no fp4", "as `prim`"]) {
        assert_untimed(case, "skipped", &[phrase]);
    }
    let cases = sandbox.run(&words("build all --arch cpu --format json")).exits(0).cases();
    assert_eq!(statuses(&cases), ["built", "skipped", "skipped", "skipped", "skipped"]);
    assert_eq!(logged(&sandbox), ["compile"]);
}
