//! Deleting, pruning, backing up and draining while `serve` is up.

use rustix::process::Signal;

use super::*;
use crate::support::{assert_has, files_in, read};

const QUICK: &str = "[[bench]]\nname = \"p\"\nfiles = [\"data\"]\ncommand = [\"sh\", \"-c\", \"cmp data $ORIGINAL && echo Perf: 5 us/launch PASS\"]\nrepeats = 1\nwarmup = 0";

fn stored_bytes(sandbox: &Sandbox) -> u64 {
    files_in(sandbox, "state").iter().map(|file| file.metadata().map_or(0, |found| found.len())).sum()
}

#[test]
fn a_large_file_arrives_whole_and_its_space_comes_back_when_its_last_sweep_is_deleted() {
    const SIZE: u64 = 9 << 20;
    let sandbox = Sandbox::new();
    sandbox.write("data", (0..SIZE).map(|index| (index % 251) as u8).collect::<Vec<_>>());
    sandbox.write("p.toml", QUICK);
    let original = sandbox.path("data").display().to_string();
    let _up = (serve(&sandbox, ""), agent(&sandbox, "--device 0", &[("ORIGINAL", &original)]));
    for label in ["first", "second"] {
        sandbox.run(&words(&format!("sweep p.toml --format json --label {label}"))).all_pass();
    }
    wait_until("the log is cut", || stored_bytes(&sandbox) < SIZE + (1 << 20));

    sandbox.run(&words("delete first nowhere")).exits(2).says(&["no sweep has the id or label `nowhere`"]);
    let id = sandbox.run(&words("report first --format json")).json()["sweep"]["id"].as_str().unwrap().to_owned();
    assert_eq!(sandbox.run(&words("delete first")).exits(0).stdout, format!("sweep {id} is deleted\n"));
    sandbox.run(&words("report first")).exits(2);
    sandbox
        .command("sh", &["-c", &format!("ORIGINAL={original} {} replay second", env!("CARGO_BIN_EXE_coordinator"))])
        .output()
        .map(crate::support::Ran::from)
        .unwrap()
        .exits(0);
    sandbox.run(&words("delete second")).exits(0);
    assert!(stored_bytes(&sandbox) < 1 << 20, "{}", stored_bytes(&sandbox));
    sandbox.run(&words("sweep p.toml --format json")).all_pass();
}

#[test]
fn a_running_sweep_and_its_baseline_are_kept_and_a_backup_of_it_finishes_elsewhere() {
    let sandbox = Kernel { shapes: "{ N = [1, 2, 3, 4] }", ..LOGGING }.in_sandbox();
    let _up = (serve(&sandbox, ""), agent(&sandbox, "--device 0", &[("STALL_FROM", "3")]));
    let old = sandbox.run(&words("sweep k.toml --samples 2 --shape 1 --label old --format json")).exits(0).stdout;
    let running = detach(&sandbox, "--baseline old --threshold 1000000");
    sandbox.wait_for_a_stall();
    sandbox.run(&["delete", &running]).exits(2).says(&["has not ended; cancel it first"]);
    sandbox.run(&words("delete old")).exits(2).says(&["is the baseline of sweep", &running]);
    assert_has(&sandbox.run(&words("prune --older-than 0s")).exits(0).stdout, &["0 sweeps deleted, and 2 spared"]);

    sandbox.run(&words("backup state/hipsweep.db")).exits(2).says(&["the database itself"]);
    sandbox.run(&words("backup copy.db")).exits(0);
    let elsewhere = Sandbox::new();
    elsewhere.write("state/hipsweep.db", std::fs::read(sandbox.path("copy.db")).unwrap());
    let _restored = (serve(&elsewhere, ""), agent(&elsewhere, "--device 0", &[]));
    assert_eq!(elsewhere.run(&words("report old --format json")).exits(0).stdout, old);
    assert_all_passed(&finished(&elsewhere, &running), 4);

    sandbox.run(&["cancel", &running]).exits(0);
    sandbox.run(&["delete", "old", &running]).exits(0);
    assert_has(&sandbox.run(&["list"]).exits(0).stdout, &["no sweep has been run"]);
}

#[test]
fn a_drained_device_gets_no_work_through_any_restart_until_it_is_restored() {
    let sandbox = Kernel { shapes: "{ N = [1, 2, 3, 4] }", ..LOGGING }.in_sandbox();
    let up = (serve(&sandbox, ""), agent(&sandbox, "--device 0,1", &[]));
    wait_for_devices(&sandbox, 2);
    let [first, second] = [0, 1].map(|index| devices(&sandbox)[index]["id"].as_str().unwrap().to_owned());
    sandbox.run(&words("devices --drain nowhere/0")).exits(2).says(&["is not connected"]);
    assert_has(&sandbox.run(&["devices", "--drain", &first]).exits(0).stdout, &["drained"]);

    drop(up);
    let _up = (serve(&sandbox, ""), agent(&sandbox, "--device 0,1", &[]));
    let cases = sandbox.run(&words("sweep k.toml --samples 2 --format json")).all_pass();
    assert!(cases.iter().all(|case| case["device"] == *second), "{cases:?}");

    let host = first.split('/').next().unwrap();
    sandbox.run(&["devices", "--drain", host]).exits(0);
    let waiting = detach(&sandbox, "");
    wait_until("it waits for a device", || {
        status(&sandbox, &waiting)["waits_for"].as_str().is_some_and(|what| what.contains("device"))
    });
    sandbox.run(&["devices", "--restore", &first]).exits(0);
    let report = finished(&sandbox, &waiting);
    assert!(assert_consistent(&report).iter().all(|case| case["device"] == *first), "{report}");
    sandbox.run(&["devices", "--restore", &first]).exits(2).says(&["not drained"]);
}

#[test]
fn a_device_that_is_drained_in_mid_sweep_finishes_what_it_holds_and_goes_on_once_restored() {
    let sandbox = LOGGING.in_sandbox();
    let _up = (serve(&sandbox, ""), agent(&sandbox, "--device 0", &[("STALL_FROM", "1")]));
    let id = detach(&sandbox, "");
    sandbox.wait_for_a_stall();
    let device = devices(&sandbox)[0]["id"].as_str().unwrap().to_owned();
    assert_has(&sandbox.run(&["devices", "--drain", &device]).exits(0).stdout, &["draining"]);
    sandbox.write("go", "");
    wait_until("it is idle", || devices(&sandbox)[0]["state"] == "drained");
    assert!(status(&sandbox, &id)["counts"]["pending"].as_u64() > Some(0));
    sandbox.run(&["devices", "--restore", &device]).exits(0);
    assert_all_passed(&finished(&sandbox, &id), 40);
    assert_eq!(reruns(&sandbox), 0, "{}", read(&sandbox, "runs"));
}

#[test]
fn the_next_agent_removes_a_killed_agents_folder_and_no_other() {
    let sandbox = Sandbox::new();
    sandbox.write("tmp/hipsweep-mine/notes", "kept");
    let (_serve, _alive) = (serve(&sandbox, ""), agent(&sandbox, "--device 0", &[]));
    wait_for_devices(&sandbox, 1);
    let others = files_in(&sandbox, "tmp");
    let killed = agent(&sandbox, "--device 1", &[]);
    wait_for_devices(&sandbox, 2);
    killed.signal(Signal::KILL);
    killed.end();
    let left = files_in(&sandbox, "tmp").into_iter().find(|folder| !others.contains(folder)).unwrap();
    let _next = agent(&sandbox, "--device 2", &[]);
    wait_until("the folder is gone", || !left.exists());
    assert!(others.len() == 2 && others.iter().all(|folder| folder.exists()));
}
