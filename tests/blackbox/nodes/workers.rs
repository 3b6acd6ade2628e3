//! Workers and compilers that meet signals, and a worker that no signal ends.

use std::path::PathBuf;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Background, DOUBLING, Kernel, STALLING, Sandbox, contents, processes_in, read, wait_until};

fn sweep(sandbox: &Sandbox, flags: &str) -> Background {
    let line = format!("sweep k.toml --runtime cpu --samples 2 --format json {flags}");
    sandbox.start(&line)
}

/// As Slurm and systemd do, but sparing the coordinator and the agent, so that the sweep goes on.
fn terminate_the_agents_children(sandbox: &Sandbox) {
    sandbox.wait_for_a_stall();
    let is_spared = |process: &PathBuf| {
        let line = contents(process, "cmdline");
        line.split('\0').any(|word| word == "sweep" || word == hipsweep_proto::LOCAL_AGENT_ROLE)
    };
    let children: Vec<_> = processes_in(sandbox).into_iter().filter(|process| !is_spared(process)).collect();
    assert!(children.len() >= 2, "a worker and a compile process should be seen");
    for child in children {
        let id = child.file_name().unwrap().to_str().unwrap().parse().unwrap();
        // A `sleep` may have ended by itself.
        kill_process(Pid::from_raw(id).unwrap(), Signal::TERM).ok();
    }
    sandbox.write("go", "");
}

/// A script that stalls until there is a file `go` in the sandbox, and then runs `rest`.
fn stalling_script(sandbox: &Sandbox, rest: &str) -> String {
    let home = sandbox.path("").display().to_string();
    format!("touch {home}/stalled\nuntil [ -e {home}/go ]; do sleep 0.02; done\n{rest}\n")
}

#[test]
fn a_worker_outlives_sigterm() {
    let sandbox = STALLING.in_sandbox().with("STALL_FROM", "2");
    let running = sweep(&sandbox, "--device 0");
    terminate_the_agents_children(&sandbox);
    assert_eq!(running.end().all_pass().len(), 4);
}

#[test]
fn a_compiler_outlives_sigterm() {
    let sandbox = DOUBLING.in_sandbox();
    let script = stalling_script(&sandbox, "exec c++ \"$@\"");
    sandbox.write("cxx.sh", format!("[ \"$1\" = --version ] && exec c++ --version\n{script}"));
    let compiler = format!("sh {}", sandbox.path("cxx.sh").display());
    let sandbox = sandbox.with("CXX", compiler).with("HIPSWEEP_CACHE_DIR", "cache");
    let running = sweep(&sandbox, "--device 0");
    terminate_the_agents_children(&sandbox);
    running.end().all_pass();
}

/// Preloaded, it signals each worker and compile process before its `main`.
const EARLY_SIGTERM: &str = r#"#include <csignal>
#include <cstdio>
#include <cstring>
#include <unistd.h>
__attribute__((constructor)) static void strike(int count, char** words) {
  if (count < 2 || (strcmp(words[1], "--as-worker") && strcmp(words[1], "--as-compiler"))) return;
  fclose(fopen(words[1], "w"));
  kill(getpid(), SIGTERM);
}"#;

#[test]
fn workers_and_compilers_outlive_a_sigterm_that_comes_as_they_start() {
    let sandbox = DOUBLING.in_sandbox();
    sandbox.write("early.cpp", EARLY_SIGTERM);
    let mut compile = std::process::Command::new("c++");
    compile.args(["-shared", "-fPIC", "early.cpp", "-o", "early.so"]).current_dir(sandbox.path(""));
    assert!(compile.status().unwrap().success());
    let library = sandbox.path("early.so");
    let sandbox = sandbox.with("LD_PRELOAD", library);
    sweep(&sandbox, "--device 0").end().all_pass();
    assert!(sandbox.path("--as-worker").exists() && sandbox.path("--as-compiler").exists());
}

#[test]
fn a_reference_command_that_sigterm_ends_runs_again() {
    let copying = Kernel { body: "EACH out[i] = x[i];", reference: r#"command = ["sh", "copy.sh"]"#, ..DOUBLING };
    let sandbox = copying.in_sandbox();
    sandbox.write("copy.sh", stalling_script(&sandbox, "cp x.bin out.bin"));
    let running = sweep(&sandbox, "--device 0");
    terminate_the_agents_children(&sandbox);
    running.end().all_pass();
}

/// The first launch forks a tracer of its worker, and hangs. Until that lets go, nobody else can see the worker die.
const UNKILLABLE: Kernel = Kernel {
    preamble: "#include <fcntl.h>\n#include <sys/prctl.h>\n#include <sys/ptrace.h>\n#include <unistd.h>",
    body: r#"if (mode == 1 && open("stuck", O_CREAT | O_EXCL, 0600) >= 0) {
    const int worker = getpid();
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    if (fork() == 0) {
      setsid();
      ptrace(PTRACE_SEIZE, worker, 0, 0);
      for (int nap = 0; nap < 12000 && access("go", F_OK); ++nap) usleep(10000);
      _exit(0);
    }
    pause();
  }
  EACH out[i] = 2 * x[i];"#,
    modes: 3,
    shapes: "{ N = [100, 200, 300] }",
    ..DOUBLING
};

#[test]
fn a_worker_that_cannot_be_killed_loses_its_device_and_the_other_goes_on() {
    let sandbox = UNKILLABLE.in_sandbox();
    let mut running = sweep(&sandbox, "--device 0,1 --timeout 3");
    running.wait_to_say("cannot be killed");
    sandbox.write("go", "");
    let ran = running.end();
    let reasons: Vec<_> =
        ran.json()["devices"].as_array().unwrap().iter().map(|one| one["set_aside"].to_string()).collect();
    assert_eq!(reasons.iter().filter(|reason| reason.contains("cannot be killed")).count(), 1, "{reasons:?}");
    assert_eq!(ran.all_pass().len(), 9);
}

#[test]
fn what_a_dead_worker_had_started_does_not_stay_as_a_zombie() {
    let body = format!(
        r#"if (mode == 1) {{
    if (const int child = fork()) dprintf(creat("child", 0600), "%d", child), abort();
    for (int file = 0; file < 64; ++file) close(file);
    pause();
  }}
  {}"#,
        STALLING.body
    );
    let preamble = format!("{}\n#include <stdio.h>", STALLING.preamble);
    let sandbox = Kernel { body: &body, preamble: &preamble, ..STALLING }.in_sandbox().with("STALL_FROM", "2");
    let mut running = sweep(&sandbox, "--device 0 --timeout 200");
    wait_until("the next case stalls", || sandbox.path("stalled").exists());
    let child = PathBuf::from("/proc").join(read(&sandbox, "child"));
    wait_until("the child is reaped", || !child.exists());
    assert!(!running.has_ended());
}
