//! AgentKernelArena's tasks of schema 2, and the helpers that the arena puts into a task.

use serde_json::json;

use super::arena::{TIMED, write_task};
use super::{assert_times, assert_untimed, logged, sandbox};
use crate::support::{Ran, Sandbox, column, edit, statuses, words};

const CONFIG: &str = "schema_version: 2
candidate:
  language: hip
  editable: [{path: kernel.txt, scope: file}]
evaluation:
  runner: [sh, my runner.sh]
";

/// The two test cases take the milliseconds that `kernel.txt` has.
const RUNNER: &str = r#"role=$1 action=$2 status=PASS
test $1 = validate-task && role=task action=$1
echo "$role $action $ARENA_EVAL_PHASE$ARENA_INHERITED" >> $LOG
read small large < kernel.txt
one() { echo '{"test_case_id": "n'$1'", "status": "'$status'", "shape": ['$1', 4], "dtype": "fp16", "params": {"causal": true},' \
  '"checks": ["correctness", "performance"], "execution_time_ms": '$2', "failure_kind": "numerical_mismatch"}'; }
cases="$(one 1 $small), $(one 2 $large)"
: HOOK
echo 'ARENA_EVAL_RESULT=noise' >&2
echo 'ARENA_EVAL_RESULT={"protocol": "arena-eval-v1", "role": "'$role'", "action": "'$action'", "status": "'$status'",' \
  '"cases": ['$cases'], "reason": "it differs", "failure_kind": "numerical_mismatch"}'
test $status = PASS
"#;

fn write(sandbox: &Sandbox, folder: &str, config: &str, hook: &str) {
    sandbox.write(&format!("{folder}/config.yaml"), format!("{CONFIG}{config}"));
    sandbox.write(&format!("{folder}/my runner.sh"), RUNNER.replace(": HOOK", hook));
    sandbox.write(&format!("{folder}/kernel.txt"), "2 8\n");
}

#[test]
fn the_committed_candidate_is_the_base_of_each_test_case() {
    let sandbox = sandbox().with("ARENA_INHERITED", "!");
    write(&sandbox, "tasks/t", "", "");
    sandbox.run(&words("plan tasks")).exits(0).says(&["in no git commit"]);
    let commit =
        "git init -q && git add tasks && git -c user.name=test -c user.email=test@example.org commit -qm first";
    Ran::from(sandbox.command("sh", &["-c", commit]).output().unwrap()).exits(0);
    sandbox.write("tasks/t/kernel.txt", "4 2\n");
    let cases = sandbox.sweep_on("cpu", &["tasks"]).exits(1).cases();
    assert_eq!(column(&cases, "bench"), ["t-base", "t", "t-base", "t"]);
    cases.iter().zip([2e3, 4e3, 8e3, 2e3]).for_each(|(case, time)| assert_times(case, &[time]));
    assert_eq!(cases[3]["shape"], json!({ "shape": [2, 4], "dtype": "fp16", "causal": true }));
    assert_eq!(Vec::from_iter(cases.iter().map(|case| case["best"] == true)), [true, false, false, true]);
    assert_eq!([&cases[1]["verdict"], &cases[3]["verdict"]], ["slower", "faster"]);
    assert!((cases[3]["speedup"].as_f64().unwrap() - 4.0).abs() < 1e-9 && cases[3]["speedup_low"].as_f64() < Some(3.9));
    let mut actions = logged(&sandbox);
    actions.sort();
    actions.dedup();
    let of = |role, phase| ["compile", "correctness", "performance"].map(|action| format!("{role} {action} {phase}"));
    let validation = ["task validate-task task_validation".to_owned()];
    assert_eq!(
        actions,
        [&of("baseline", "task_validation")[..], &of("candidate", "candidate_evaluation"), &validation].concat()
    );
}

#[test]
fn a_result_that_fails_or_breaks_the_protocol_gives_no_time() {
    let hooks = [
        ("compile", "status=FAIL", "compile_error", "exited with status 1"),
        ("correctness", "status=FAIL; cases=$(one 2 1)", "wrong", "it differs; failed cases: 1, the first `n2`"),
        ("correctness", "cases=$(one 1 1)", "failed", "left out or changed the task's case `n2`"),
        ("correctness", "exit 0", "failed", "0 lines of ARENA_EVAL_RESULT"),
        ("correctness", "status=FAIL; cases=$(one 2 1); status=PASS", "failed", "disagrees"),
        ("performance", "cases=\"$cases, $(one 3 1)\"", "failed", "`n3` is not one of the task's cases"),
        ("performance", "role=baseline", "failed", "`role`"),
        ("performance", "kill -SEGV $$", "crashed", "SIGSEGV"),
    ];
    let sandbox = sandbox();
    for (index, (action, hook, ..)) in hooks.iter().enumerate() {
        write(
            &sandbox,
            &format!("tasks/{index}"),
            "",
            &format!("if test \"$*\" = 'candidate {action}'; then {hook}; fi"),
        );
    }
    let cases = sandbox.sweep_on("cpu", &["tasks", "--device=0"]).exits(1).cases();
    for (index, (.., status, phrase)) in hooks.into_iter().enumerate() {
        assert_untimed(cases.iter().find(|case| case["bench"] == *index.to_string()).unwrap(), status, &[phrase]);
    }
}

#[test]
fn a_baseline_may_mismatch_only_where_the_task_says_so_and_then_does_not_win() {
    let sandbox = sandbox();
    let config = "  candidate:\n    performance: {commands: [[sh, -c, 'echo 9 9 > kernel.txt; sh my* candidate performance']]}\n";
    let hook = "if test \"$*\" = 'baseline correctness'; then status=FAIL; fi";
    write(&sandbox, "t", &format!("{config}baseline: {{correctness_policy: diagnostic}}"), hook);
    let cases = sandbox.sweep_on("cpu", &["t"]).cases();
    assert_eq!([&cases[0]["checked"], &cases[0]["best"], &cases[1]["best"]], [false, false, true]);
    assert_times(&cases[1], &[9e3]);
    edit(&sandbox, "t/config.yaml", "diagnostic", "required");
    assert_untimed(&sandbox.sweep_on("cpu", &["t"]).exits(1).cases()[0], "wrong", &["it differs"]);
}

#[test]
fn no_task_is_left_out_in_silence() {
    let sandbox = sandbox();
    write(&sandbox, "all/a/very/deep/tree/of/many/folders/0", "  measurement: {kind: serving}", "");
    write(
        &sandbox,
        "all/b",
        "workspace: {sources: [{kind: git, url: 'https://example.org/p.git', destination: p}]}",
        "",
    );
    for (folder, old, new) in
        [("all/c", "version: 2", "version: 3"), ("all/d", "language", "initial_state: unimplemented\n  language")]
    {
        write(&sandbox, folder, "", "");
        edit(&sandbox, &format!("{folder}/config.yaml"), old, new);
    }
    sandbox.write("all/e/config.yaml", "timeout: 5");
    let cases = sandbox.run(&words("plan all --format json")).exits(0).says(&["all/e/config.yaml: left out"]).cases();
    assert_eq!(statuses(&cases), ["skipped", "skipped", "skipped", "planned", "skipped"]);
    for (index, phrase) in [(0, "server"), (1, "as `p`"), (2, "`schema_version` is 3"), (4, "unimplemented")] {
        assert_untimed(&cases[index], "skipped", &[phrase]);
    }
    edit(&sandbox, "all/d/config.yaml", "[sh, my runner.sh]", "sh runner.sh");
    sandbox.run(&words("plan all")).exits(2).says(&["all/d/config.yaml:7", "a list of words"]);
}

#[test]
fn timing_helpers_come_from_the_users_checkout_or_the_task_is_skipped() {
    let (sandbox, stub) = (sandbox(), "raise RuntimeError('see setup_workspace()')\n");
    let wanted = [
        "grep -q real performance_utils_pytest.py",
        "test \"$(grep -v '^#' scripts/task_runner.py | xargs)\" = 'before def _measure_cuda_event_fallback real after'",
        "grep -q real scripts/_aka_benchmark.py",
    ];
    for (index, check) in wanted.iter().enumerate() {
        write_task(&sandbox, &format!("arena/tasks/{index}"), "", [check, "", TIMED]);
    }
    sandbox.write("arena/tasks/0/performance_utils_pytest.py", stub);
    sandbox.write("arena/tasks/0/test.py", "from performance_utils_pytest import do_bench");
    sandbox.write(
        "arena/tasks/1/scripts/task_runner.py",
        format!("before\n# >>> AKA-GENERATED: x >>>\n{stub}# <<< AKA-GENERATED <<<\nafter\n"),
    );
    sandbox.write("arena/tasks/2/scripts/evaluate.py", "import _aka_benchmark");
    let skipped = sandbox.run(&words("plan arena/tasks --format json")).exits(0).cases();
    skipped.iter().for_each(|case| assert_untimed(case, "skipped", &["timing helper src/tools/perf/"]));
    for name in ["performance_utils_pytest.py", "vllm_cuda_graph_block.py", "aka_benchmark.py"] {
        sandbox.write(&format!("arena/src/tools/perf/{name}"), "preamble\ndef _measure_cuda_event_fallback real\n");
    }
    assert_eq!(sandbox.sweep_on("cpu", &["arena/tasks"]).all_pass().len(), 3);
}
