//! A coordinator that is killed, runs out of disk, or finds its database unusable.

use std::time::{Duration, Instant};

use rusqlite::Connection;
use rustix::process::Signal;

use super::*;

#[test]
fn serve_carries_on_with_its_queue_after_each_sigkill_and_nothing_runs_twice() {
    let sandbox = LOGGING.in_sandbox();
    let mut coordinator = serve(&sandbox, "");
    let _agents = ["--device 0", "--device 1"].map(|flags| agent(&sandbox, flags, &[("NAP_MS", "150")]));
    wait_for_devices(&sandbox, 2);
    let mut follower = sandbox.start("sweep k.toml --samples 2 --format json");
    follower.wait_to_say("following");
    let second = detach(&sandbox, "--set N=101,102,103,104,105,106,107,108,109,110,111,112");
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..4 {
        let begun = runs(&sandbox).len();
        wait_until("more cases have begun", || runs(&sandbox).len() > begun.min(50));
        std::thread::sleep(Duration::from_millis(random.u64(..200)));
        drop(coordinator);
        std::thread::sleep(Duration::from_millis(random.u64(..400)));
        coordinator = serve(&sandbox, "");
    }
    assert_all_passed(&follower.end().exits(0).json(), 40);
    assert_all_passed(&finished(&sandbox, &second), 12);
    assert_eq!(reruns(&sandbox), 0);
}

#[test]
fn a_restarted_serve_waits_for_a_slow_agent_that_holds_its_work() {
    let sandbox = LOGGING.in_sandbox();
    let (first, slow) = (serve(&sandbox, ""), agent(&sandbox, "--device 0", &[("STALL_FROM", "10")]));
    let id = detach(&sandbox, "");
    wait_until("a kernel stalls", || sandbox.path("stalled").exists() && status(&sandbox, &id)["counts"]["pass"] == 9);
    slow.signal(Signal::STOP);
    drop(first);

    let restarted = Instant::now();
    let (_second, _idle) = (serve(&sandbox, ""), agent(&sandbox, "--device 1", &[]));
    wait_for_devices(&sandbox, 1);
    // Longer than it waits when no device is missing.
    std::thread::sleep(Duration::from_secs(2));
    let waits_for = status(&sandbox, &id)["waits_for"].clone();
    slow.signal(Signal::CONT);
    wait_for_devices(&sandbox, 2);
    // It may give up after this long, which a busy machine can take to get here.
    let was_in_time = restarted.elapsed() < Duration::from_secs(10);
    sandbox.write("go", "");
    assert_all_passed(&finished(&sandbox, &id), 40);
    if was_in_time {
        assert_eq!((waits_for.as_str(), reruns(&sandbox)), (Some("agents to come back"), 0));
    }
}

#[test]
fn resume_finishes_a_killed_sweep_with_the_results_that_its_agent_held() {
    let sandbox = LOGGING.in_sandbox();
    let sweep = Background::listening(&sandbox, "--label it");
    let agent = agent(&sandbox, "--device 0", &[("STALL_FROM", "10")]);
    wait_until("a kernel stalls", || sandbox.path("stalled").exists() && status(&sandbox, "it")["counts"]["pass"] == 9);
    // The desk answers this only once it has sent the work that follows those results.
    wait_for_devices(&sandbox, 1);
    drop(sweep);
    sandbox.write("go", "");
    std::fs::remove_file(sandbox.path("k.hip")).unwrap();
    wait_until("the agent works on alone", || runs(&sandbox).len() > 10);
    assert_eq!(status(&sandbox, "it")["state"], "interrupted");

    assert_all_passed(&sandbox.run(&words("resume it --listen 127.0.0.1:0 --format json")).exits(0).json(), 40);
    agent.end().exits(0);
    assert_eq!(reruns(&sandbox), 0);
}

#[test]
fn resume_finishes_a_local_sweep_and_keeps_its_pairs() {
    let sandbox = Kernel { modes: 3, shapes: "{ N = [1, 2, 3, 4] }", ..LOGGING }.in_sandbox().with("STALL_FROM", "3");
    let line = "sweep k.toml --against k.toml --runtime cpu --device 0 --samples 2 --fail-on no-winner";
    let sweep = sandbox.start(line);
    sandbox.wait_for_a_stall();
    sweep.signal(Signal::KILL);
    sweep.end();
    sandbox.write("go", "");
    for _ in 0..2 {
        let report = sandbox.run(&words("resume --runtime cpu --format json --fail-on no-winner")).exits(0).json();
        assert_all_passed(&report, 24);
        let new = report["cases"].as_array().unwrap().iter().filter(|case| case["bench"] == "k");
        assert!(
            new.into_iter().all(|case| case["base"] == "k-base" && case["samples_us"].as_array().unwrap().len() == 2)
        );
    }
}

#[test]
fn a_full_disk_stops_the_coordinator_clearly_and_loses_nothing() {
    let sandbox = Kernel { shapes: "{ N = { from = 1, to = 150, step = 1 } }", ..LOGGING }.in_sandbox();
    // The database's log outgrows this limit on a file's size, which fails a write as a full disk does.
    let limited = "trap '' XFSZ; ulimit -f 800; exec \"$0\" serve --listen 127.0.0.1:0";
    let mut cramped =
        Background::start(&mut sandbox.command("sh", &["-c", limited, env!("CARGO_BIN_EXE_coordinator")]));
    cramped.wait_to_say("listening on");
    let id = detach(&sandbox, "");
    let _agent = agent(&sandbox, "--device 0", &[]);
    cramped.end().exits(3).says(&["cannot write to the database", "hipsweep.db", "disk full"]);
    let stored =
        sandbox.run(&words("report --format json")).cases().iter().filter(|case| case["status"] == "pass").count();
    assert!((1..150).contains(&stored) && status(&sandbox, &id)["counts"]["pass"] == stored);

    let _roomy = serve(&sandbox, "");
    assert_all_passed(&finished(&sandbox, &id), 150);
    assert_eq!(reruns(&sandbox), 0);
}

#[test]
fn serve_refuses_a_damaged_or_newer_database_and_leaves_it_as_it_is() {
    let sandbox = DOUBLING.in_sandbox();
    sandbox.sweep(&["k.toml"]).all_pass();
    let path = sandbox.path("state/hipsweep.db");
    let mut damaged = std::fs::read(&path).unwrap();
    damaged[4096..].fill(0x55);
    Connection::open(&path).unwrap().pragma_update(None, "user_version", 999).unwrap();
    for (content, phrase) in [(std::fs::read(&path).unwrap(), "newer hipsweep"), (damaged, "malformed")] {
        std::fs::write(&path, &content).unwrap();
        sandbox.run(&words("serve --listen 127.0.0.1:0")).exits(3).says(&["hipsweep.db", phrase]);
        assert!(std::fs::read(&path).unwrap() == content);
    }
}
