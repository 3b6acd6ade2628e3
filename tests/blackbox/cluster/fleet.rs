//! Fleets of mixed models and uneven devices.

use hipsweep_proto::v1::agent_message::Message as AgentPayload;
use hipsweep_proto::{PROTOCOL, v1};

use super::*;
use crate::support::fake::{FakeAgent, timed};
use crate::support::{assert_has, column};

#[tokio::test(flavor = "multi_thread")]
async fn on_chooses_models_and_each_has_its_own_cases() {
    let sandbox = Kernel { modes: 2, ..DOUBLING }.in_sandbox();
    let _serve = serve(&sandbox, "");
    for model in ["MI210", "MI300X", "MI325X"] {
        let agent = FakeAgent::register(&sandbox, PROTOCOL, model, model).await.unwrap();
        tokio::spawn(agent.finish(|case| timed(&[1.0 + case as f64])));
    }
    wait_for_devices(&sandbox, 3);
    for (flags, expected) in [
        ("", vec!["MI210", "MI300X", "MI325X"]),
        ("--on mi3", vec!["MI300X", "MI325X"]),
        ("--on mi210 --on 325", vec!["MI210", "MI325X"]),
    ] {
        let cases = assert_consistent(&finished(&sandbox, &detach(&sandbox, flags)));
        let winners: Vec<_> = cases.iter().filter(|case| case["best"] == true).cloned().collect();
        let mut hosts: Vec<_> = column(&winners, "device").into_iter().map(|id| id.trim_end_matches("/0")).collect();
        hosts.sort_unstable();
        assert_eq!((cases.len(), hosts), (2 * expected.len(), expected));
    }
}

#[test]
fn each_device_runs_every_case_and_has_its_own_winner() {
    let sandbox = Kernel { modes: 2, ..DOUBLING }.in_sandbox();
    let ran = sandbox.sweep(&words("k.toml --device 0,1,2 --each-device"));
    let table = sandbox.run(&["report"]).stdout;
    let cases = ran.all_pass();
    for (index, own) in cases.chunks(2).enumerate() {
        assert!(column(own, "device").iter().all(|id| id.ends_with(&format!("/{index}"))), "{own:?}");
        assert_eq!(own.iter().filter(|case| case["best"] == true).count(), 1);
    }
    assert_eq!((cases.len(), table.matches("winner").count()), (6, 3));
}

#[test]
fn a_local_sweep_for_another_model_stops_and_names_those_that_there_are() {
    DOUBLING.sweep(&words("--on MI300X")).exits(3).says(&["`MI300X`", "connected: CPU: "]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_device_that_is_slower_than_its_siblings_is_flagged_and_another_model_is_not() {
    let sandbox = Sandbox::new();
    let _serve = serve(&sandbox, "");
    let mut agents = Vec::new();
    for (host, model, copy, arithmetic) in
        [("a", "New", 4000.0, 80.0), ("b", "New", 3900.0, 78.0), ("c", "New", 2925.0, 79.0), ("d", "Old", 1000.0, 20.0)]
    {
        let agent = FakeAgent::register(&sandbox, PROTOCOL, host, model).await.unwrap();
        let ceilings = Some(v1::Ceilings { copy_gbps: Some(copy), fp32_tflops: Some(arithmetic), launch_gap_us: None });
        agent.say(AgentPayload::Measured(v1::Measured { device: 0, ceilings }));
        agents.push(agent);
    }
    wait_until("all are measured", || {
        devices(&sandbox).iter().filter(|device| device["copy_gbps"].is_number()).count() == 4
    });
    let flagged: Vec<_> = devices(&sandbox).into_iter().filter(|device| !device["slow"].is_null()).collect();
    assert_eq!(column(&flagged, "id"), ["c/0"]);
    assert_has(&sandbox.run(&["devices"]).stdout, &["2925", "copies 25% slower than its siblings"]);
}

#[test]
fn with_no_coordinator_up_devices_measures_this_machines() {
    let listed = Sandbox::new().run(&words("devices --runtime cpu --device 4 --format json")).exits(0).json();
    let device = &listed["devices"][0];
    assert!(
        device["index"] == 4 && device["copy_gbps"].as_f64() > Some(0.0) && device["fp32_tflops"].as_f64() > Some(0.0),
        "{device}"
    );
}
