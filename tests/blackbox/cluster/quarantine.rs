//! Which failures cost a device its place, and which are the kernel's own.

use super::*;
use crate::support::{assert_ends, assert_has, column};

/// Mode 7 is wrong everywhere, and every mode but the reference's is wrong where `$BROKEN` is set.
const FRAGILE: Kernel = Kernel {
    preamble: "#include <stdlib.h>",
    body: "EACH out[i] = (mode == 7 || (mode && getenv(\"BROKEN\")) ? 3 : 2) * x[i];",
    modes: 16,
    ..DOUBLING
};

const SWEEP: &str = "sweep k.toml --samples 2 --wait-for 2 --format json";

/// Device 1, on which barriers do nothing in the self-test's kernel, and `FRAGILE` fails.
fn broken_agent(sandbox: &Sandbox) -> Background {
    let script = "grep -qs mirror.hip unit.cpp && sed -i '1a #define __syncthreads()' unit.cpp\nexec c++ \"$@\"\n";
    sandbox.write("no_barriers", script);
    let compiler = format!("sh {}", sandbox.path("no_barriers").display());
    agent(sandbox, "--device 1", &[("BROKEN", "1"), ("CXX", &compiler)])
}

#[test]
fn a_device_that_fails_the_self_test_is_quarantined_until_its_agent_is_restarted() {
    let sandbox = FRAGILE.in_sandbox();
    let (first, _sound) = (serve(&sandbox, ""), agent(&sandbox, "--device 0", &[]));
    let broken = broken_agent(&sandbox);
    let ran = sandbox.run(&words(SWEEP)).exits(1).says(&["/1 is quarantined"]);
    let mut cases = assert_consistent(&ran.json());
    assert_eq!(cases.remove(7)["status"], "wrong");
    assert_eq!(column(&cases, "status"), ["pass"; 15]);
    let reasons = ran.json()["devices"]
        .as_array()
        .unwrap()
        .iter()
        .map(|device| device["set_aside"].to_string())
        .collect::<String>();
    assert_has(&reasons, &["fails what others pass", "self-test"]);
    assert_has(&sandbox.run(&["report"]).stdout, &["/1 was quarantined"]);

    drop(first);
    let _second = serve(&sandbox, "");
    wait_for_devices(&sandbox, 2);
    assert_eq!(column(&devices(&sandbox), "state"), ["idle", "set_aside"]);
    assert_eq!(finished(&sandbox, &detach(&sandbox, ""))["devices"].as_array().unwrap().len(), 1);

    drop(broken);
    wait_for_devices(&sandbox, 1);
    let _mended = agent(&sandbox, "--device 1", &[]);
    let cases = sandbox.run(&words(SWEEP)).exits(1).cases();
    assert_has(cases[7]["second_opinion"].as_str().unwrap(), &["failed on", "too"]);
}

#[test]
fn a_restored_device_takes_work_again_even_after_a_restart() {
    let sandbox = FRAGILE.in_sandbox();
    let (first, _agents) = (serve(&sandbox, ""), [agent(&sandbox, "--device 0", &[]), broken_agent(&sandbox)]);
    sandbox.run(&words(SWEEP)).says(&["/1 is quarantined"]);
    let names = devices(&sandbox);
    let restore = |name: &str| sandbox.run(&["devices", "--restore", name]);
    restore("elsewhere/9").exits(2).says(&["elsewhere/9 is not connected"]);
    restore(column(&names, "id")[0]).exits(2).says(&["is not in quarantine"]);
    restore(column(&names, "id")[1]).exits(0);

    drop(first);
    let _second = serve(&sandbox, "");
    wait_for_devices(&sandbox, 2);
    assert_eq!(sandbox.run(&words(&format!("{SWEEP} --limit 1 --each-device"))).all_pass().len(), 2);
    assert_eq!(column(&devices(&sandbox), "state"), ["idle"; 2]);
}

#[test]
fn a_kernel_that_fails_on_one_sound_device_keeps_its_failures_and_costs_no_device() {
    let sandbox = FRAGILE.in_sandbox();
    let _serve = serve(&sandbox, "");
    let _agents = [agent(&sandbox, "--device 0", &[]), agent(&sandbox, "--device 1", &[("BROKEN", "1")])];
    let mut cases = assert_consistent(&sandbox.run(&words(SWEEP)).exits(1).json());
    cases.remove(7);
    cases.retain(|case| case["status"] != "pass");
    assert!(!cases.is_empty());
    cases.iter().for_each(|case| assert_has(case["second_opinion"].as_str().unwrap(), &["self-test"]));
    assert_eq!(column(&devices(&sandbox), "state"), ["idle"; 2]);
}

/// A worker that has run the large shape passes the small one, which crashes in any fresh worker.
#[test]
fn a_kernel_that_depends_on_what_another_left_behind_is_crashed_and_no_device_is_blamed() {
    let body = "if (mode && n >= 64) setenv(\"LEFT\", \"1\", 1);\n  if (mode && !getenv(\"LEFT\")) __builtin_trap();\n  EACH out[i] = 2 * x[i];";
    let sandbox = Kernel { body, modes: 2, shapes: "{ N = [256, 32] }", ..FRAGILE }.in_sandbox();
    let ran = sandbox.sweep(&words("k.toml --set MODE=1 --device 0,1")).exits(1);
    let cases = assert_consistent(&ran.json());
    assert_eq!(cases[0]["status"], "pass");
    assert_ends(&cases[1], "crashed", &[]);
    assert!(ran.json()["devices"].as_array().unwrap().iter().all(|device| device["set_aside"].is_null()));
}
