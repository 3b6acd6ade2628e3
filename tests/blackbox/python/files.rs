//! How a Python file is read, and what travels with it.

use std::os::unix::fs::PermissionsExt;

use super::{DOUBLE, with_numpy};
use crate::cluster::{agent, serve};
use crate::support::{DOUBLING, Sandbox, assert_consistent, assert_ends, column, read, statuses, words};

#[test]
fn the_starter_passes() {
    let Some(sandbox) = with_numpy() else { return };
    sandbox.run(&words("init --python here")).exits(0);
    let ran = sandbox.sweep(&["here/bench.py"]);
    assert_consistent(&ran.json());
    assert_eq!(ran.all_pass().len(), 6);
    sandbox.sweep(&["here/bench.py", "--state", "new"]).all_pass();
    assert_eq!(sandbox.path("new").metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn a_mistake_is_refused_with_its_place_and_its_cause() {
    let Some(sandbox) = with_numpy() else { return };
    let mistakes = [
        (DOUBLE.replace("shapes=", "shaps="), "k.py", &["k.py:2", "`shaps`", "`shapes`"][..]),
        (DOUBLE.replace("params=", "flops='M', params="), "k.py", &["k.py:2", "`M`"]),
        (DOUBLE.replace("numpy,", "nunpy,"), "k.py", &["No module named 'nunpy'", "--python"]),
        (DOUBLE.replace("BY):", "BY)"), "k.py", &["SyntaxError", "line 3"]),
        (
            DOUBLE.replace("[2, 3]", "[lambda: 2, lambda: 3]"),
            "k.py",
            &["two values of `BY` are both spelled `<lambda>`"],
        ),
        (DOUBLE.repeat(2), "k.py", &["two benches are named `double`"]),
        (DOUBLE.into(), "k.py:triple", &["no bench named `triple`, only double"]),
        (DOUBLE.into(), "other.py", &["cannot read other.py"]),
        (DOUBLE.into(), "k.py --python ./none", &["cannot run `./none`"]),
        ("import os\nos._exit(0)".into(), "k.py", &["ended before it had imported it"]),
        ("x = 1".into(), "k.py", &["it has no bench"]),
    ];
    for (source, target, phrases) in mistakes {
        sandbox.write("k.py", source);
        sandbox.run(&words(&format!("plan {target}"))).exits(2).says(phrases);
    }
}

#[test]
fn a_file_from_windows_that_prints_and_starts_its_own_sweep_is_planned_as_any_other() {
    let Some(sandbox) = with_numpy() else { return };
    sandbox.write("my k.py", format!("\u{feff}{DOUBLE}print('hello')\nhipsweep.sweep(double)\n").replace('\n', "\r\n"));
    let cases = sandbox.run(&["plan", "my k.py", "--format", "json", "--shape", "5"]).exits(0).cases();
    assert!(column(&cases, "variant") == ["BY=2", "BY=3"] && cases[0]["shape"]["N"] == 5);
}

fn with_helper(sandbox: &Sandbox, folder: &str, factor: u32) {
    let source = DOUBLE.replace("    return BY * x", "    from parts.helper import scaled\n    return scaled(x)");
    sandbox.write(&format!("{folder}/k.py"), source.replace(", params={'BY': [2, 3]}", "").replace(", BY", ""));
    sandbox.write(&format!("{folder}/parts/helper.py"), "from .factor import FACTOR\nscaled = lambda x: FACTOR * x");
    sandbox.write(&format!("{folder}/parts/factor.py"), format!("FACTOR = {factor}"));
}

#[test]
fn two_versions_of_one_module_stay_apart_in_one_worker() {
    let Some(sandbox) = with_numpy() else { return };
    with_helper(&sandbox, "old", 2);
    with_helper(&sandbox, "new", 3);
    let cases = sandbox.sweep(&words("new/k.py --against old/k.py --device 0")).exits(1).cases();
    let status = |bench| &super::of_bench(&cases, bench)["status"];
    assert!(status("double") == "wrong" && status("double-base") == "pass", "{cases:?}");
}

#[test]
fn a_function_competes_with_a_hip_kernel_and_is_searched_and_gated() {
    let Some(sandbox) = with_numpy() else { return };
    DOUBLING.write(&sandbox);
    sandbox.write("k.py", DOUBLE);
    let benches = ["k.toml", "k.py:double"]
        .map(|kernel| format!("[[bench]]\nkernel = '{kernel}'\ngroup = 'g'\nshapes = {{ N = 64 }}\n"));
    sandbox.write("s.toml", benches.concat());
    let cases = assert_consistent(&sandbox.sweep(&words("s.toml --label before")).json());
    assert_eq!(cases.iter().filter(|case| case["round"] == "final" && case["status"] == "pass").count(), 2);
    let searched = sandbox.sweep(&words("k.py --set BY=1,2,3,4,5 --budget 5")).cases();
    assert_eq!(searched.iter().find(|case| case["best"] == true).unwrap()["params"]["BY"], 2);
    sandbox.write("k.py", DOUBLE.replace("BY * x", "BY * x + 1"));
    let gated = sandbox.sweep(&words("s.toml --baseline before --fail-on regression")).exits(1).cases();
    assert_eq!(super::of_bench(&gated, "double")["verdict"], "newly_failing");
}

#[test]
fn modules_travel_to_a_lasting_worker_and_a_node_without_python_leaves_the_work_to_others() {
    let Some(sandbox) = with_numpy() else { return };
    let _serve = serve(&sandbox, "");
    let _lacking = agent(&sandbox, "--device 0", &[("HIPSWEEP_PYTHON", "/none/python")]);
    let sweep = |flags: &str| sandbox.run(&words(&format!("sweep k/k.py --samples 2 --format json {flags}")));
    with_helper(&sandbox, "k", 2);
    assert_ends(&sweep("").exits(1).cases()[0], "failed", &["cannot run `/none/python`"]);
    let _able = agent(&sandbox, "--device 1", &[]);
    assert_eq!(sweep("--wait-for 2 --shape 8 --shape 9 --shape 10").all_pass().len(), 3);
    with_helper(&sandbox, "k", 3);
    let cases = sweep("--shape 8 --shape 9").exits(1).cases();
    assert_eq!(statuses(&cases), ["wrong"; 2], "{cases:?}");
}

#[test]
fn a_manifests_reference_may_be_a_function_that_returns_or_writes_the_outputs() {
    let Some(sandbox) = with_numpy() else { return };
    DOUBLING.write(&sandbox);
    let manifest = read(&sandbox, "k.toml");
    let functions = "def returns(x, N): return 2.0 * x.reshape(N, 1).astype(float)\ndef writes(x, out): out[:] = x + x
def differs(**all): return 3 * all['x']\ndef short(x): return x[1:]\ndef idle(): pass";
    sandbox.write("r.py", functions);
    let sweep = |name: &str| {
        let kernel = manifest.split("[reference]").next().unwrap();
        sandbox.write("k.toml", format!("{kernel}[reference]\nfunction = 'r.py:{name}'"));
        sandbox.sweep(&["k.toml", "--device", "0"])
    };
    assert_eq!(["returns", "writes"].map(|name| sweep(name).all_pass()[0]["audited"] == true), [true; 2]);
    assert_ends(&sweep("differs").cases()[0], "wrong", &["`out`"]);
    assert_ends(&sweep("short").cases()[0], "failed", &["the reference", "elements for `out`"]);
    assert_ends(&sweep("idle").cases()[0], "failed", &["unwritten"]);
    assert_ends(&sweep("absent").cases()[0], "failed", &["r.py has no function `absent`"]);
    sweep("").exits(2).says(&["reference.py:NAME"]);
}
