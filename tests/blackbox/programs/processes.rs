//! Nothing that a program starts outlives it, and it learns nothing secret.

use rustix::process::{Pid, Signal, kill_process};

use super::{agent, assert_times, assert_untimed, listening, logged, sweep, with_program};
use crate::support::{Sandbox, processes_in, read, wait_until};

/// Starts descendants that a signal to its group would miss, and waits until they have logged their ids.
const ESCAPE: &str = r#"trap '' TERM
    export STAY='echo $$ >> "$LOG"; exec sleep 600'
    sh -c "$STAY" &
    setsid sh -c "$STAY" &
    (setsid sh -c 'setsid sh -c "$STAY" >/dev/null 2>&1 &' &)
    until [ $(wc -l < "$LOG") -ge 3 ]; do sleep 0.01; done"#;

fn escaping(then: &str) -> Sandbox {
    with_program(&format!("{ESCAPE}\n{then}"), "command = ['./run.sh']\nrepeats = 1\nwarmup = 0")
}

#[track_caller]
fn assert_all_gone(sandbox: &Sandbox) {
    assert_eq!(logged(sandbox).len(), 3);
    assert_eq!(processes_in(sandbox), [] as [std::path::PathBuf; 0]);
}

#[test]
fn a_time_out_kills_the_whole_tree() {
    let sandbox = escaping("echo 'Perf: 1 ms'; yes");
    assert_untimed(&sweep(&sandbox, "--device 0 --timeout 3").exits(1).cases()[0], "timeout", &["3 s"]);
    assert_all_gone(&sandbox);
}

#[test]
fn what_a_program_leaves_running_is_killed_and_holds_nothing_up() {
    let sandbox = escaping("echo 'Perf: 1 ms'; kill 0");
    assert_times(&sweep(&sandbox, "").exits(0).cases()[0], &[1000.0]);
    assert_all_gone(&sandbox);
}

#[test]
fn the_agents_death_kills_the_whole_tree() {
    for signal in [Signal::KILL, Signal::INT] {
        let sandbox = escaping("wait");
        let (sweep, agent) = (listening(&sandbox, ""), agent(&sandbox, "0"));
        wait_until("the descendants have started", || logged(&sandbox).len() == 3);
        agent.signal(signal);
        let coordinator = std::path::PathBuf::from(format!("/proc/{}", sweep.id()));
        wait_until("only the coordinator is left", || processes_in(&sandbox) == [coordinator.clone()]);
    }
}

#[test]
fn a_program_does_not_outlive_the_process_that_watches_it() {
    for (signal, reason) in [(Signal::KILL, "SIGKILL"), (Signal::TERM, "stopped from outside")] {
        // More than a pipe holds, which the watcher reads only once it has told the agent of the program.
        let script = "yes | head -c 2000000; echo $PPID >> $LOG; sleep 600";
        let sandbox = with_program(script, "command = ['./run.sh']");
        let sweep = sandbox.start("sweep sweep.toml --runtime cpu --device 0 --format json");
        wait_until("the program has started", || read(&sandbox, "log").ends_with('\n'));
        kill_process(Pid::from_raw(logged(&sandbox)[0].parse().unwrap()).unwrap(), signal).unwrap();
        assert_untimed(&sweep.end().exits(1).cases()[0], "failed", &[reason]);
        assert!(processes_in(&sandbox).is_empty());
    }
}

#[test]
fn a_program_has_the_agents_environment_but_nothing_of_its_access() {
    let script = "env >> $LOG; cat >> $LOG; ls -l /proc/self/fd >> $LOG; echo 'Perf: 1 ms'";
    let sandbox = with_program(script, "command = ['./run.sh']\nrepeats = 1").with("CPATH", "/site/include");
    let sweep = listening(&sandbox, "");
    let access: serde_json::Value = read(&sandbox, "state/agent.access").parse().unwrap();
    let _agent = agent(&sandbox, "0");
    sweep.end().exits(0);
    let seen = read(&sandbox, "log");
    assert!(seen.contains("CPATH=/site/include\n") && seen.contains("\nHIP_VISIBLE_DEVICES=\n"), "{seen}");
    for secret in [access["token"].as_str().unwrap(), "HIPSWEEP_", "socket:"] {
        assert!(!seen.contains(secret), "{secret} is in {seen}");
    }
}
