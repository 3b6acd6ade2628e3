//! Programs beside AMD's real runtime, on the stand-in.

use super::{assert_times, logged};
use crate::support::rocm::with_stand_in;
use crate::support::{Sandbox, wait_until, words};

fn with_gpus(script: &str) -> Option<Sandbox> {
    let sandbox = with_stand_in()?;
    sandbox.write("run.sh", format!("#!/bin/sh\n{script}\necho 'Perf: 1 us'"));
    sandbox.write("sweep.toml", "[[bench]]\ncommand = ['./run.sh']\nrepeats = 1\nwarmup = 0");
    sandbox.write("log", "");
    let log = sandbox.path("log");
    Some(sandbox.with("LOG", log).with("STANDIN_GPUS", "4"))
}

#[test]
fn under_stacked_masks_a_program_sees_its_own_gpu_alone() {
    for (masks, index, physical) in [("", 1, 1), ("HIP=2,3 CUDA=0", 1, 3), ("ROCR=3,1,2 CUDA=2,0", 0, 2)] {
        // An agent names the GPUs that HIP shows it, and then gives up waiting for a coordinator.
        let script = format!("'{}' --runtime hip --state . --idle-exit 0 >> $LOG 2>&1", env!("CARGO_BIN_EXE_agent"));
        let script = format!("HIPSWEEP_LOCK_DIR=locks {script}");
        let Some(mut sandbox) = with_gpus(&script) else { return };
        for (layer, mask) in words(masks).iter().filter_map(|mask| mask.split_once('=')) {
            sandbox = sandbox.with(&format!("{layer}_VISIBLE_DEVICES"), mask);
        }
        let report = sandbox.sweep_on("hip", &["sweep.toml", &format!("--device={index}")]).exits(0).json();
        let address = format!("0000:1{physical}:00.0");
        assert_eq!(report["devices"][0]["pci_address"], address);
        let seen: Vec<_> = logged(&sandbox).into_iter().filter(|line| line.contains("Stand-in GPU")).collect();
        assert!(seen.len() == 1 && seen[0].contains("device 0") && seen[0].contains(&address), "{masks}: {seen:?}");
    }
}

#[test]
fn a_program_runs_under_its_gpus_lock() {
    let Some(sandbox) = with_gpus("echo >> $LOG; until [ -e $LOG.go ]; do sleep 0.02; done") else { return };
    let start = || sandbox.start("sweep sweep.toml --runtime hip --device 2 --format json");
    let holder = start();
    wait_until("the first program runs", || logged(&sandbox).len() == 1);
    let mut waiter = start();
    waiter.wait_to_say("waiting for its GPU");
    assert_eq!(logged(&sandbox).len(), 1);
    sandbox.write("log.go", "");
    [holder, waiter].into_iter().for_each(|sweep| assert_times(&sweep.end().exits(0).cases()[0], &[1.0]));
}
