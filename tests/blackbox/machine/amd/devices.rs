//! Which GPU a worker gets, what is said of it, and who else may use it.

use std::collections::BTreeSet;

use rustix::process::Signal;

use super::{sweep_probe, with_probe};
use crate::support::rocm::{dispatches, log, with_stand_in};
use crate::support::{Background, Sandbox, assert_consistent, assert_has, column, read, wait_until, words};

fn gpus_used(sandbox: &Sandbox) -> Vec<u64> {
    let events = log(sandbox).into_iter().filter(|event| event["event"] == "dispatch");
    events.map(|event| event["gpu"].as_u64().unwrap()).collect::<BTreeSet<_>>().into_iter().collect()
}

#[test]
fn an_agent_registers_the_facts_of_each_gpu_and_runs_cases_on_both() {
    let Some(sandbox) = with_stand_in().map(with_probe) else { return };
    let sweep = Background::listening(&sandbox, "--wait-for 2 --set N=1000,2000,3000,4000");
    sandbox.start_agent("").end().exits(0);
    let report = sweep.end().exits(0).json();
    assert_consistent(&report);
    let devices = report["devices"].as_array().unwrap();
    assert_eq!(column(devices, "pci_address"), ["0000:10:00.0", "0000:11:00.0"]);
    assert_eq!(column(devices, "uuid"), ["GPU-57a9d19000000000", "GPU-57a9d19000000001"]);
    let facts = serde_json::json!({
        "runtime": "hip", "name": "Stand-in GPU", "arch": "gfx942", "target": "gfx942:sramecc+:xnack-",
        "compute_units": 8, "warp_size": 64, "shared_memory_bytes": 65536, "memory_bytes": 4u64 << 30,
    });
    for device in devices {
        facts.as_object().unwrap().iter().for_each(|(name, value)| assert_eq!(&device[name], value, "{name}"));
        assert!(device["runtime_version"].as_str().unwrap().starts_with("6.") && device["driver_version"].is_string());
    }
    assert_eq!(gpus_used(&sandbox), [0, 1]);
}

#[test]
fn under_stacked_masks_a_worker_gets_the_gpu_that_its_index_names() {
    for (masks, index, physical) in [
        ("", 1, 1),
        ("ROCR=3,1", 0, 3),
        ("HIP=2,0", 1, 0),
        ("CUDA=2", 0, 2),
        ("HIP=1 CUDA=2", 0, 1),
        ("ROCR=3,1,2 HIP=2,0", 0, 2),
        ("ROCR=3,1,2 CUDA=2,0", 1, 3),
    ] {
        let Some(mut sandbox) = with_stand_in().map(with_probe) else { return };
        for (layer, mask) in words(masks).iter().filter_map(|mask| mask.split_once('=')) {
            sandbox = sandbox.with(&format!("{layer}_VISIBLE_DEVICES"), mask);
        }
        let sandbox = sandbox.with("STANDIN_GPUS", "4");
        let report = sweep_probe(&sandbox, &format!("--device {index}")).exits(0).json();
        let addresses = column(report["devices"].as_array().unwrap(), "pci_address");
        assert_eq!(addresses, [format!("0000:1{physical}:00.0")], "{masks}");
        assert_eq!(gpus_used(&sandbox), [physical], "{masks}");
    }
}

#[test]
fn a_gpu_that_is_not_there_is_never_replaced_by_another_device() {
    let Some(sandbox) = with_stand_in().map(with_probe) else { return };
    for line in ["sweep k.toml --runtime hip --device 0,2", "sweep k.toml --device 2"] {
        assert_eq!(sandbox.run(&words(line)).exits(3).says(&["device 2"]).stdout, "");
    }
    sweep_probe(&sandbox.with("HIP_VISIBLE_DEVICES", "-1"), "").exits(3).says(&["HIP_VISIBLE_DEVICES"]);
}

#[test]
fn gpus_of_two_architectures_each_run_every_case_under_their_own_rules() {
    let Some(sandbox) = with_stand_in().map(with_probe) else { return };
    sandbox.write("k.toml", read(&sandbox, "k.toml") + "require = [\"BLOCK % device.warp_size == 0\"]");
    let sandbox = sandbox.with("STANDIN_ISA", "gfx942:sramecc+:xnack-,gfx1100");
    let cases = assert_consistent(&sweep_probe(&sandbox, "--set BLOCK=32,64").exits(0).json());
    assert_eq!(column(&cases, "status"), ["skipped", "pass", "pass", "pass"]);
    assert_has(cases[0]["model"].as_str().unwrap(), &["gfx942"]);
    assert_has(cases[3]["model"].as_str().unwrap(), &["gfx1100"]);
}

#[test]
fn a_sweep_waits_for_a_gpu_that_another_is_timing_on_and_names_the_holder() {
    let Some(sandbox) = with_stand_in().map(with_probe) else { return };
    let _listener = Background::listening(&sandbox, "--set ENTRY=doomed");
    let mut agent = sandbox.agent("--device 1");
    sandbox.write("standin.log", "");
    let holder = Background::start(agent.env("STANDIN_HANG", "doomed"));
    wait_until("the holder's kernel hangs", || read(&sandbox, "standin.log").contains("doomed"));

    // The lock goes with the physical GPU, whatever index a mask gives it.
    let mut sweep = sandbox.coordinator(&words("sweep k.toml --runtime hip --device 0 --samples 3 --format json"));
    let mut waiter = Background::start(sweep.env("ROCR_VISIBLE_DEVICES", "1"));
    waiter.wait_to_say(&format!("waiting for its GPU, held by process {}", holder.id()));
    assert_eq!(dispatches(&sandbox, "probe").len(), 0);
    let on_the_other_gpu = sweep_probe(&sandbox, "--device 0").exits(0);
    assert!(!on_the_other_gpu.stderr.contains("waiting") && !waiter.has_ended());

    holder.signal(Signal::KILL);
    assert_eq!(waiter.end().exits(0).cases()[0]["status"], "pass");
}
