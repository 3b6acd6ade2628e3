//! Sweeps that are cut short, and sweeps that overlap.

use std::process::Command;

use rustix::process::Signal;

use crate::support::{
    Background, DOUBLING, STALLING, Sandbox, assert_ends, assert_has, edit, files_in, processes_in, statuses,
    wait_until, words,
};

fn sweep(sandbox: &Sandbox) -> Command {
    sandbox.coordinator(&words("sweep k.toml --runtime cpu --device 0 --samples 2 --format json --label stalled"))
}

fn stored(sandbox: &Sandbox) -> serde_json::Value {
    sandbox.run(&words("report stalled --format json")).exits(0).json()
}

/// A sweep that has stored two passes and is inside its third case.
fn stalled_sweep() -> (Sandbox, Background) {
    let sandbox = STALLING.in_sandbox();
    let running = Background::start(sweep(&sandbox).env("STALL_FROM", "2"));
    sandbox.wait_for_a_stall();
    wait_until("two results are stored", || stored(&sandbox)["cases"][1]["status"] == "pass");
    assert!(processes_in(&sandbox).len() >= 3, "a coordinator, an agent and a worker should be seen");
    (sandbox, running)
}

#[test]
fn ctrl_c_or_a_termination_keeps_what_finished_and_leaves_nothing_behind() {
    for signal in [Signal::INT, Signal::TERM] {
        let (sandbox, running) = stalled_sweep();
        running.signal(signal);
        let ran = running.end().exits(3);
        assert_eq!((processes_in(&sandbox), files_in(&sandbox, "tmp")), (vec![], vec![]));
        assert_eq!(ran.json()["sweep"]["state"], "interrupted");
        assert_eq!(statuses(&ran.cases()), ["pass", "pass", "pending", "pending"]);
        assert!(ran.cases().iter().all(|case| case["best"] == false), "heats alone named a winner");
        assert_eq!(stored(&sandbox), ran.json());
        assert_has(&sandbox.run(&["report"]).stdout, &["no winner", "interrupted"]);
    }
}

#[test]
fn a_killed_coordinator_keeps_what_finished_and_leaves_nothing_behind() {
    let (sandbox, running) = stalled_sweep();
    running.signal(Signal::KILL);
    wait_until("every process is gone", || processes_in(&sandbox).is_empty());
    assert_eq!(files_in(&sandbox, "tmp"), Vec::<std::path::PathBuf>::new());
    let report = stored(&sandbox);
    assert_eq!(report["sweep"]["state"], "interrupted");
    assert_eq!(statuses(report["cases"].as_array().unwrap()), ["pass", "pass", "pending", "pending"]);
}

#[test]
fn ctrl_c_stops_a_compiler_that_is_running() {
    let sandbox = DOUBLING.in_sandbox();
    let script = sandbox.path("slow.sh");
    sandbox.write("slow.sh", "[ \"$1\" = --version ] && exit\ntouch \"$0.started\"\nsleep 300\n");
    let mut running = Background::start(sweep(&sandbox).env("CXX", format!("sh {}", script.display())));
    running.wait_to_say("1 case on");
    wait_until("the compiler starts", || sandbox.path("slow.sh.started").exists());
    running.signal(Signal::INT);
    assert_eq!(statuses(&running.end().exits(3).cases()), ["pending"]);
    assert_eq!((processes_in(&sandbox), files_in(&sandbox, "tmp")), (vec![], vec![]));
}

#[test]
fn ctrl_c_while_waiting_for_agents_frees_the_state_folder() {
    let sandbox = DOUBLING.in_sandbox();
    for _ in 0..2 {
        let waiting = Background::listening(&sandbox, "");
        waiting.signal(Signal::INT);
        waiting.end().exits(3).says(&["did not start"]);
    }
}

#[test]
fn a_second_sweep_runs_beside_the_first_and_neither_sees_the_others_files() {
    let (sandbox, first) = stalled_sweep();
    edit(&sandbox, "k.hip", "EACH out[i] = 2 * x[i];", "EACH out[i] = (2 + mode) * x[i];");
    assert_eq!(statuses(&sandbox.sweep(&["k.toml"]).cases()), ["pass", "wrong", "wrong", "wrong"]);
    assert_eq!(stored(&sandbox)["sweep"]["state"], "running");
    sandbox.write("go", "");
    assert_eq!(first.end().all_pass().len(), 4);
}

#[test]
fn sweeps_that_start_at_once_in_a_new_state_folder_are_all_stored() {
    let sandbox = DOUBLING.in_sandbox();
    for running in [(); 4].map(|()| Background::start(&mut sweep(&sandbox))) {
        running.end().all_pass();
    }
    assert_eq!(sandbox.run(&words("list --format json")).json()["sweeps"].as_array().unwrap().len(), 4);
}

#[test]
fn a_case_that_hangs_is_stopped_and_the_device_goes_on() {
    let sandbox = STALLING.in_sandbox().with("STALL_FROM", "3");
    let cases = sandbox.sweep(&words("k.toml --device 0 --set MODE=0,3,1 --timeout 4")).exits(1).cases();
    assert_eq!(statuses(&cases), ["pass", "timeout", "pass"]);
    assert_ends(&cases[1], "timeout", &["4 s"]);
    assert_eq!(processes_in(&sandbox), Vec::<std::path::PathBuf>::new());
}

#[test]
fn a_sweep_under_nohup_outlives_its_terminal() {
    let sandbox = STALLING.in_sandbox().with("STALL_FROM", "2");
    let mut nohup = sandbox.command("nohup", &[env!("CARGO_BIN_EXE_coordinator")]);
    let running = Background::start(nohup.args(sweep(&sandbox).get_args()));
    sandbox.wait_for_a_stall();
    running.signal(Signal::HUP);
    sandbox.write("go", "");
    assert_eq!(running.end().all_pass().len(), 4);
}

#[test]
fn a_local_sweep_goes_on_after_ctrl_z_and_fg() {
    let (sandbox, running) = stalled_sweep();
    running.signal(Signal::STOP);
    // Longer than a remote peer may stay silent.
    std::thread::sleep(std::time::Duration::from_secs(12));
    running.signal(Signal::CONT);
    sandbox.write("go", "");
    assert_eq!(running.end().all_pass().len(), 4);
}
