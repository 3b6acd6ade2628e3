//! Checks that prove nothing, and times that cannot be true.

use serde_json::Value as Json;

use crate::support::{DOUBLING, Kernel, Sandbox, statuses};

#[test]
fn a_check_that_a_constant_would_pass_is_no_check() {
    let checked = |args: &str, body: &str| {
        Kernel { args, body, ..DOUBLING }.sweep(&[]).exits(0).cases()[0]["checked"].as_bool().unwrap()
    };
    assert!(!checked(DOUBLING.args, "EACH out[i] = 1 + 1e-7f * x[i];"));
    assert!(!checked(DOUBLING.args, "EACH out[i] = logf(-x[i]);"));
    // One element is one constant too, but not the same one on other inputs.
    assert!(checked(&DOUBLING.args.replacen("len = \"N\"", "len = 1", 1), "*out = x[0];"));
}

fn programs(script: &str, keys: &str) -> Vec<Json> {
    let sandbox = Sandbox::new();
    sandbox.write("bench.sh", format!("case $1 in {script} esac"));
    let modes: Vec<usize> = (0..script.matches(";;").count()).collect();
    let command = "command = ['sh', 'bench.sh', '{{ MODE }}']";
    sandbox.write("s.toml", format!("[[bench]]\nname = 'p'\n{command}\nparams = {{ MODE = {modes:?} }}\n{keys}"));
    sandbox.sweep(&["s.toml"]).cases()
}

#[test]
fn an_unchecked_case_never_beats_a_checked_one() {
    let cases = programs("0) echo Perf: 0.25 ms; echo PASS;; 1) echo Perf: 0.002 ms;; 2) echo Perf: 0.002 ms;;", "");
    assert!(cases[0]["best"] == true && cases[1]["tied"] == false && cases[1]["checked"] == false, "{cases:?}");
}

#[test]
fn a_rate_far_above_the_devices_gets_a_warning() {
    for work in ["bytes = '2 ** 32'", "flops = '2 ** 32'"] {
        let cases = programs("0) echo Perf: 250 ms; echo PASS;; 1) echo Perf: 0.004 ms; echo PASS;;", work);
        assert!(cases[0]["warnings"][0].is_null(), "{cases:?}");
        assert!(cases[1]["warnings"][0].as_str().unwrap().contains("probably not timed"), "{cases:?}");
    }
}

#[test]
fn a_negated_pass_is_no_pass() {
    let lines = ["8 of 8 PASSED", "0 of 8 PASSED", "check: NOT PASSED", "PASS: false"];
    let script: String =
        lines.iter().enumerate().map(|(mode, line)| format!("{mode}) echo Perf: 1 ms; echo {line};;")).collect();
    let cases = programs(&script, "");
    assert!(statuses(&cases) == ["pass", "failed", "failed", "failed"] && cases[0]["checked"] == true, "{cases:?}");
}
