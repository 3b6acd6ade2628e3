//! Submitting, following and managing sweeps.

use rustix::process::Signal;

use super::*;
use crate::support::{assert_has, column, processes_in, read};

#[test]
fn a_client_that_shares_no_folder_with_the_cluster_runs_a_sweep_and_reads_it_back() {
    let (site, client) = (Sandbox::new(), Kernel { modes: 3, ..DOUBLING }.in_sandbox());
    let _up = (serve(&site, ""), agent(&site, "--device 0,1", &[]));
    client.write("client.access", read(&site, "state/client.access"));
    let run = |line: &str| client.run(&words(&format!("{line} --access client.access"))).exits(0);

    let swept =
        run("sweep k.toml --samples 2 --label first --format json --out copy.json").says(&["3 cases on", "3/3 cases"]);
    assert_all_passed(&swept.json(), 3);
    assert_eq!(swept.stdout, read(&client, "copy.json"));
    assert_eq!(run("report first --format json").stdout, swept.stdout);
    assert_eq!(run("report --format csv").stdout.lines().count(), 4);
    assert_has(&run("list").stdout, &["first", "done", "3 pass"]);
    assert_has(&run("status first").stdout, &["done"]);
    assert_has(&run("devices").stdout, &["/0", "/1", "idle"]);
    assert!(!client.path("state/hipsweep.db").exists());
    client
        .run(&words("report second --access client.access"))
        .exits(2)
        .says(&["no sweep has the id or label `second`"]);

    client.write("state/client.access", read(&site, "state/client.access"));
    assert_has(&client.run(&["list"]).exits(0).stdout, &["first"]);
}

#[test]
fn a_served_sweep_has_the_exit_status_of_a_local_one() {
    let sandbox = Kernel { modes: 2, body: "EACH out[i] = (2 + mode) * x[i];", ..DOUBLING }.in_sandbox();
    let _up = (serve(&sandbox, ""), agent(&sandbox, "--device 5", &[]));
    assert_has(&sandbox.run(&words("sweep k.toml --samples 2")).exits(1).stdout, &["wrong (1 case)"]);
    let served = sandbox.run(&words("sweep k.toml --samples 2 --fail-on no-winner --format json")).exits(0).json();
    assert_eq!(served["devices"][0]["index"], 5);
    assert_eq!(sandbox.sweep(&words("k.toml --device 3")).exits(1).json()["devices"][0]["index"], 3);
}

#[test]
fn a_short_sweep_ends_while_a_long_one_that_came_first_goes_on() {
    let sandbox = LOGGING.in_sandbox();
    let _up = (serve(&sandbox, ""), agent(&sandbox, "--device 0", &[("NAP_MS", "400")]));
    let long = detach(&sandbox, "");
    wait_until("the long sweep runs", || !runs(&sandbox).is_empty());
    sandbox.run(&words("sweep k.toml --samples 2 --shape 100 --shape 101 --format json")).all_pass();
    assert!(status(&sandbox, &long)["state"] == "running" && runs(&sandbox).len() < 36);
}

#[test]
fn a_short_sweep_does_not_wait_for_all_the_builds_that_a_long_one_has_asked_for() {
    let sandbox = Kernel { modes: 400, keys: "flags = [\"-DV={{ MODE }}\"]", ..DOUBLING }.in_sandbox();
    let _up = (serve(&sandbox, ""), agent(&sandbox, "--device 0 --jobs 1 --cache-dir empty", &[]));
    let long = detach(&sandbox, "");
    let passed = || status(&sandbox, &long)["counts"]["pass"].as_u64();
    wait_until("the long sweep runs", || passed().is_some());
    sandbox.run(&words("sweep k.toml --samples 2 --set MODE=999 --format json")).all_pass();
    assert!(passed() < Some(24));
}

#[test]
fn a_sweep_says_what_it_waits_for_and_starts_when_that_comes() {
    let sandbox = DOUBLING.in_sandbox();
    let _serve = serve(&sandbox, "");
    let mut follower = sandbox.start("sweep k.toml --samples 2 --format json");
    follower.wait_to_say("waiting for a device: none is connected");
    let choosy = detach(&sandbox, "--on MI300X");
    let _agent = agent(&sandbox, "--device 0", &[]);
    follower.end().all_pass();

    assert_eq!(status(&sandbox, &choosy)["state"], "queued");
    assert_has(&sandbox.run(&["status"]).stdout, &[&choosy, "a device of the model `MI300X` (connected: CPU: "]);
    let report = sandbox.run(&["report", &choosy, "--format", "json"]).exits(0);
    assert_eq!(column(&report.cases(), "status"), ["pending"]);
}

#[test]
fn cancelling_stops_a_running_kernel_and_resuming_runs_only_the_rest() {
    let sandbox = LOGGING.in_sandbox();
    let _up = (serve(&sandbox, ""), agent(&sandbox, "--device 0", &[("STALL_FROM", "30")]));
    let follower = sandbox.start("sweep k.toml --samples 2 --label it --format json");
    wait_until("the first cases are stored", || {
        sandbox.path("stalled").exists() && status(&sandbox, "it")["counts"]["pass"] == 29
    });
    sandbox.run(&words("cancel it")).exits(0);
    assert_eq!(follower.end().exits(3).says(&["cancelled", "resume"]).json()["sweep"]["state"], "cancelled");
    sandbox.run(&words("sweep k.toml --samples 2 --shape 0 --format json")).exits(0);

    sandbox.write("go", "");
    assert_all_passed(&sandbox.run(&words("resume it --format json")).exits(0).json(), 40);
    assert_eq!(reruns(&sandbox), 1);
    assert_has(&sandbox.run(&words("cancel it")).exits(0).stdout, &["done already"]);
}

#[test]
fn ctrl_c_cancels_a_sweep_that_is_followed_and_a_killed_client_does_not() {
    let sandbox = DOUBLING.in_sandbox();
    let _serve = serve(&sandbox, "");
    for (label, signal, state) in [("stopped", Signal::INT, "cancelled"), ("orphan", Signal::KILL, "queued")] {
        let mut follower = Background::start(&mut sandbox.coordinator(&["sweep", "k.toml", "--label", label]));
        follower.wait_to_say("waiting for");
        follower.signal(signal);
        follower.end();
        assert_eq!(status(&sandbox, label)["state"], state);
    }
}

#[test]
fn another_process_can_cancel_a_local_sweep_but_cannot_resume_it_while_it_runs() {
    let sandbox = LOGGING.in_sandbox().with("STALL_FROM", "3");
    let sweep = sandbox.start("sweep k.toml --runtime cpu --label it");
    sandbox.wait_for_a_stall();
    sandbox.run(&words("resume it --runtime cpu")).exits(3).says(&[&format!("process {}", sweep.id())]);
    sandbox.run(&words("cancel it")).exits(0);
    assert_has(&sweep.end().exits(3).stdout, &[", cancelled"]);
    assert!(processes_in(&sandbox).is_empty());
}

#[test]
fn flags_that_need_a_serve_say_so_and_one_that_is_down_is_named() {
    let sandbox = DOUBLING.in_sandbox();
    sandbox.run(&words("sweep k.toml --detach")).exits(2).says(&["--detach needs a `serve`"]);
    sandbox.run(&words("sweep k.toml --access nowhere")).exits(2).says(&["nowhere"]);
    sandbox.run(&words("sweep k.toml --access any --device 0")).exits(2);
    let mut first = serve(&sandbox, "");
    sandbox.run(&words("serve --listen 127.0.0.1:0")).exits(3).says(&[&format!("process {}", first.id())]);
    first.signal(Signal::TERM);
    first.wait_to_say("the queue is kept");
    first.end().exits(0);
    sandbox
        .run(&words("list --access state/client.access"))
        .exits(3)
        .says(&["cannot reach the coordinator at 127.0.0.1:"]);

    let mut one_off = Background::listening(&sandbox, "");
    one_off.wait_to_say("waiting for a device");
    sandbox.run(&words("sweep k.toml --access state/client.access")).exits(3).says(&["only `coordinator serve`"]);
    assert_has(&sandbox.run(&words("status --access state/client.access")).exits(0).stdout, &["queued"]);
}

#[test]
fn a_sweep_keeps_its_spec_sources_commit_and_versions() {
    let sandbox = DOUBLING.in_sandbox();
    let git = |line: &str| sandbox.command("git", &words(line)).output().unwrap().stdout;
    for line in ["init", "add k.toml k.hip", "-c user.name=test -c user.email=test@example.com commit -m first"] {
        git(line);
    }
    let before = sandbox.sweep(&["k.toml"]).json();
    assert_eq!(before["provenance"]["git_commit"], String::from_utf8(git("rev-parse HEAD")).unwrap().trim());
    assert_eq!(before["provenance"]["spec"]["k.toml"], read(&sandbox, "k.toml"));
    assert!(before["devices"][0]["compiler_version"].is_string() && before["provenance"]["arguments"][0] == "sweep");

    sandbox.write("k.hip", read(&sandbox, "k.hip") + "// edited\n");
    let [before, after] = [before, sandbox.sweep(&["k.toml"]).json()].map(|report| report["provenance"].clone());
    assert!(before["git_dirty"] == false && after["git_dirty"] == true);
    let hash = |provenance: &Json, file: &str| provenance["benches"][0]["files"][file].as_str().unwrap().to_owned();
    assert!(hash(&before, "k.toml") == hash(&after, "k.toml") && hash(&before, "k.hip") != hash(&after, "k.hip"));
}
