//! A sweep on this machine whose own agent is killed.

use hipsweep_proto::LOCAL_AGENT_ROLE;

use crate::support::{
    DOUBLING, Kernel, Sandbox, assert_consistent, assert_ends, processes_in, statuses, wait_until, words,
};

/// Modes 2 and 3 send `$SIGNAL` to the agent, which made their worker's socket. It may no longer be the parent.
const KILLING: Kernel = Kernel {
    preamble: "#include <signal.h>\n#include <stdlib.h>\n#include <sys/socket.h>\n#include <unistd.h>",
    body: r#"ucred agent;
  socklen_t size = sizeof agent;
  if ((mode == 2 || mode == 3) && getsockopt(0, SOL_SOCKET, SO_PEERCRED, &agent, &size) == 0) {
    kill(agent.pid, atoi(getenv("SIGNAL")));
    pause();
  }
  EACH out[i] = 2 * x[i];"#,
    modes: 6,
    ..DOUBLING
};

#[test]
fn cases_that_kill_the_agent_fail_after_three_tries_and_the_others_pass() {
    let sandbox = KILLING.in_sandbox().with("SIGNAL", "9");
    let ran = sandbox.sweep(&words("k.toml --device 0,1")).exits(1).says(&["died of signal 9, and is started again"]);
    let cases = assert_consistent(&ran.json());
    assert_eq!(statuses(&cases), ["pass", "pass", "crashed", "crashed", "pass", "pass"]);
    assert_ends(&cases[2], "crashed", &["3 agents died"]);
    assert_eq!(ran.json()["devices"].as_array().unwrap().len(), 2);
    wait_until("the dead agents' workers are gone", || processes_in(&sandbox).is_empty());
}

#[test]
fn an_agent_that_is_asked_to_stop_is_not_started_again() {
    let ran = KILLING.in_sandbox().with("SIGNAL", "15").sweep(&words("k.toml --device 0")).exits(3);
    assert!(!ran.says(&["was not finished"]).stderr.contains("started again"));
}

/// Its compiler answers as `first` says. Otherwise it waits for the file `go`, and kills the agent.
fn with_killing_compiler(first: &str) -> Sandbox {
    let sandbox = DOUBLING.in_sandbox();
    let wait = format!("until [ -e {} ]; do sleep 0.02; done", sandbox.path("go").display());
    // If the agent is dead already, another process has adopted the compile process.
    let kill = format!("grep -qae {LOCAL_AGENT_ROLE} /proc/$agent/cmdline && kill -KILL $agent");
    sandbox.write("cxx.sh", format!("{first}\n{wait}\nread _ _ _ agent _ < /proc/$PPID/stat\n{kill}\nsleep 120\n"));
    let compiler = format!("sh {}", sandbox.path("cxx.sh").display());
    sandbox.with("CXX", compiler).with("HIPSWEEP_CACHE_DIR", "cache")
}

#[test]
fn an_agent_that_keeps_dying_before_any_case_runs_ends_the_sweep_and_fails_no_case() {
    let sandbox = with_killing_compiler(r#"[ "$1" = --version ] && exit"#);
    let mut running = sandbox.start("sweep k.toml --runtime cpu --device 0 --format json");
    running.wait_to_say("1 case on");
    sandbox.write("go", "");
    let ran = running.end().exits(3).says(&["killed 10 times with no result in between", "coordinator resume"]);
    assert_eq!(statuses(&ran.cases()), ["pending"]);
}

#[test]
fn an_agent_that_dies_before_it_has_joined_is_not_started_again() {
    let sandbox = with_killing_compiler("");
    sandbox.write("go", "");
    assert!(!sandbox.sweep(&["k.toml"]).exits(3).says(&["did not start"]).stderr.contains("started again"));
}

#[test]
fn an_agent_that_has_lost_all_its_devices_is_not_started_again() {
    let sandbox = with_killing_compiler(r#"[ "$1" = --version ] && exit; exit 1"#);
    let ran = sandbox.sweep(&["k.toml"]).exits(3).says(&["cannot build the kernels that check answers"]);
    assert!(!ran.stderr.contains("started again"));
}
