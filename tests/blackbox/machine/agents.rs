//! A listening sweep, and real agents that join it.

use std::collections::HashSet;
use std::os::unix::fs::PermissionsExt;

use hipsweep_proto::access::Identity;
use rustix::process::Signal;
use serde_json::{Value as Json, json};

use crate::support::{
    Background, DOUBLING, Kernel, STALLING, Sandbox, assert_consistent, assert_has, column, files_in, processes_in,
    read, wait_until, without_gpus, words,
};

/// Writes `changed.access`, which differs from the published file in one field.
fn change_access(sandbox: &Sandbox, field: &str, value: Json) {
    let mut access: Json = read(sandbox, "state/agent.access").parse().unwrap();
    access[field] = value;
    sandbox.write("changed.access", access.to_string());
}

/// Shows that the sweep is unharmed, and that nobody else has joined it.
#[track_caller]
fn finish_with_a_good_agent(sandbox: &Sandbox, sweep: Background) {
    sandbox.start_agent("--runtime cpu --device 9").end().exits(0);
    let ran = sweep.end();
    assert_eq!(ran.json()["devices"].as_array().unwrap().len(), 1);
    ran.all_pass();
}

#[test]
fn a_sweep_waits_for_its_devices_and_is_shared_among_them_all() {
    // One variant a shape, since a final would hide which device ran a heat.
    let sandbox = Kernel { shapes: "{ N = { from = 1, to = 60, step = 1 } }", ..DOUBLING }.in_sandbox();
    let mut sweep = Background::listening(&sandbox, "--wait-for 3");
    let first = sandbox.start_agent("--runtime cpu --device 0,1");
    sweep.wait_to_say("/1 joined");
    let second = sandbox.start_agent("--runtime cpu --device 7");
    let ran = sweep.end().says(&["60 cases on 3 devices"]);
    first.end().exits(0);
    second.end().exits(0);

    let (report, host) = (ran.json(), hipsweep_proto::host_name());
    let devices = report["devices"].as_array().unwrap();
    assert_eq!(column(devices, "id"), [0, 1, 7].map(|index| format!("{host}/{index}")));
    for device in devices {
        assert!(device["host"] == host && device["runtime"] == "cpu" && device["arch"] == "cpu", "{device}");
        assert!(device["memory_bytes"].as_u64() > Some(1 << 20) && device["runtime_version"].is_string(), "{device}");
    }
    assert_consistent(&report);
    assert_eq!(column(&ran.all_pass(), "device").into_iter().collect::<HashSet<_>>().len(), 3);
    assert_eq!((processes_in(&sandbox), files_in(&sandbox, "tmp")), (vec![], vec![]));
}

#[test]
fn an_agent_that_shares_no_folder_with_the_coordinator_gets_every_file() {
    let sandbox =
        Kernel { preamble: "#include \"sub/two.h\"", body: "EACH out[i] = two * x[i];", ..DOUBLING }.in_sandbox();
    sandbox.write("sub/two.h", "const float two = 2;\n");
    let sweep = Background::listening(&sandbox, "");
    std::fs::remove_dir_all(sandbox.path("sub")).unwrap();

    let (node, access) = (Sandbox::new(), read(&sandbox, "state/agent.access").parse::<Json>().unwrap());
    change_access(&sandbox, "address", json!("not an address"));
    node.write("copied.access", read(&sandbox, "changed.access"));
    let flags = format!("--runtime cpu --access copied.access --coordinator {}", access["address"].as_str().unwrap());
    node.start_agent(&flags).end().exits(0);
    sweep.end().all_pass();
}

#[test]
fn an_agent_that_starts_first_waits_for_the_coordinator() {
    let sandbox = DOUBLING.in_sandbox();
    let mut early = sandbox.start_agent("--runtime cpu --device 0");
    early.wait_to_say("agent.access yet");
    Background::listening(&sandbox, "").end().all_pass();
    early.end().exits(0);
}

#[test]
fn two_agents_with_the_same_index_are_told_apart() {
    let sandbox = Kernel { modes: 4, ..DOUBLING }.in_sandbox();
    let sweep = Background::listening(&sandbox, "--wait-for 2");
    let _agents = [(); 2].map(|()| sandbox.start_agent("--runtime cpu --device 0"));
    let report = sweep.end().exits(0).json();
    assert_eq!(column(report["devices"].as_array().unwrap(), "id").into_iter().collect::<HashSet<_>>().len(), 2);
    assert_consistent(&report);
}

#[test]
fn the_work_of_an_agent_that_is_killed_or_stopped_goes_to_the_next_and_no_case_is_blamed() {
    for signal in [Signal::KILL, Signal::TERM] {
        let sandbox = STALLING.in_sandbox();
        let mut sweep = Background::listening(&sandbox, "");
        let doomed = Background::start(sandbox.agent("--runtime cpu --device 0 --drain 0.2").env("STALL_FROM", "2"));
        sandbox.wait_for_a_stall();
        doomed.signal(signal);
        sweep.wait_to_say("/0 has left");

        sandbox.start_agent("--runtime cpu --device 1").end().exits(0);
        let ran = sweep.end();
        assert_consistent(&ran.json());
        assert_eq!(ran.all_pass().len(), 4);
        wait_until("the dead agent's worker is gone", || processes_in(&sandbox).is_empty());
    }
}

#[test]
fn access_files_are_private_and_versioned_and_no_token_is_printed() {
    let sandbox = DOUBLING.in_sandbox().with("HIPSWEEP_LOG", "trace");
    let sweep = Background::listening(&sandbox, "");
    let mode = |name: &str| sandbox.path(name).metadata().unwrap().permissions().mode() & 0o777;
    let files = ["state/agent.access", "state/client.access"];
    assert_eq!((files.map(mode), mode("state/identity.json"), mode("state")), ([0o600; 2], 0o600, 0o700));
    let [for_agents, for_clients] = files.map(|name| read(&sandbox, name).parse::<Json>().unwrap());
    assert!(for_agents["format"] == 1 && for_clients["format"] == 1 && for_agents["token"] != for_clients["token"]);
    assert!(!for_agents.to_string().contains("PRIVATE KEY"));

    let printed = sandbox.start_agent("--runtime cpu").end().exits(0).stderr + &sweep.end().exits(0).stderr;
    assert!(!printed.contains(for_agents["token"].as_str().unwrap()));
}

#[test]
fn a_second_listener_exits_3_and_names_the_first() {
    let sandbox = DOUBLING.in_sandbox();
    let first = Background::listening(&sandbox, "");
    sandbox.run(&words("sweep k.toml --listen 127.0.0.1:0")).exits(3).says(&[&format!("process {}", first.id())]);
    // A local sweep may run meanwhile, and must leave the access files alone.
    sandbox.sweep(&["k.toml"]).all_pass();
    finish_with_a_good_agent(&sandbox, first);
}

#[test]
fn a_wrong_token_and_the_clients_token_are_refused() {
    let sandbox = DOUBLING.in_sandbox();
    let sweep = Background::listening(&sandbox, "");
    change_access(&sandbox, "token", json!("0".repeat(64)));
    for file in ["changed.access", "state/client.access"] {
        sandbox.start_agent(&format!("--runtime cpu --access {file}")).end().exits(3).says(&["refused", "token"]);
    }
    finish_with_a_good_agent(&sandbox, sweep);
}

#[test]
fn an_agent_does_not_join_a_coordinator_with_another_certificate() {
    let sandbox = DOUBLING.in_sandbox();
    let sweep = Background::listening(&sandbox, "");
    change_access(&sandbox, "certificate", json!(Identity::generate().unwrap().certificate));
    sandbox
        .start_agent("--runtime cpu --access changed.access")
        .wait_to_say(": its certificate is not the one in the access file;");
    finish_with_a_good_agent(&sandbox, sweep);
}

#[test]
fn an_access_file_that_is_newer_or_damaged_is_bad_input() {
    let sandbox = Sandbox::new();
    for (content, phrase) in [(r#"{ "format": 2 }"#, "upgrade"), (r#"{ "format": 1, "token": "secr"#, "damaged")] {
        sandbox.write("odd.access", content);
        let ran = sandbox.start_agent("--runtime cpu --access odd.access").end().exits(2).says(&["odd.access", phrase]);
        assert!(!ran.stderr.contains("secr"));
    }
}

#[test]
fn an_agent_on_auto_with_no_gpu_stops_with_each_runtimes_reason() {
    without_gpus().start_agent("--device 0").end().exits(3).says(&["no GPU was found", "hip: ", "cuda: "]);
}

#[test]
fn an_idle_agent_exits_0_and_the_sweep_no_longer_counts_it() {
    let sandbox = DOUBLING.in_sandbox();
    let mut sweep = Background::listening(&sandbox, "--wait-for 2");
    sandbox.start_agent("--runtime cpu --device 5 --idle-exit 5").end().exits(0);
    sweep.wait_to_say("/5 has left");
    sandbox.start_agent("--runtime cpu --device 0,1").end().exits(0);
    assert_has(&sweep.end().exits(0).stderr, &["1 case on 2 devices"]);
}

#[test]
fn an_agent_inside_a_long_case_is_not_idle() {
    let sandbox = STALLING.in_sandbox().with("STALL_FROM", "1");
    let sweep = Background::listening(&sandbox, "");
    let busy = sandbox.start_agent("--runtime cpu --device 0 --idle-exit 5");
    sandbox.wait_for_a_stall();
    std::thread::sleep(std::time::Duration::from_secs(6));
    sandbox.write("go", "");
    sweep.end().all_pass();
    busy.end().exits(0);
}
