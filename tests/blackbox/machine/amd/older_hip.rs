//! Debian's HIP 5.2, loaded at run time or linked in by the `rocm` feature.

use super::{checked_pointers, sweep_probe, with_probe};
use crate::support::rocm::{dispatches, installed, preloading_stand_in};
use crate::support::{Ran, Sandbox, assert_consistent, column, words};

fn with_debians_hip() -> Option<Sandbox> {
    installed("HIPSWEEP_TEST_ROCM")?;
    // Naming it keeps a newer ROCm in the environment from being chosen first.
    let sandbox = Sandbox::new().with("ROCM_PATH", installed("HIPSWEEP_TEST_DEBIAN_HIP")?).with("LD_LIBRARY_PATH", "");
    Some(with_probe(preloading_stand_in(sandbox).with("STANDIN_ISA", "gfx90a:sramecc+:xnack-")))
}

/// This release says that it has captured a graph, but leaves it empty. Replaying that would time nothing.
#[track_caller]
fn assert_timed_behind_a_gate(sandbox: &Sandbox, ran: Ran) {
    let report = ran.exits(0).json();
    let devices = report["devices"].as_array().unwrap();
    assert_eq!(column(devices, "arch"), ["gfx90a"; 2]);
    assert_eq!(column(devices, "pci_address"), ["0000:10:00.0", "0000:11:00.0"]);
    assert!(column(devices, "runtime_version")[0].starts_with("5.2."), "{devices:?}");
    let case = &assert_consistent(&report)[0];
    assert_eq!(case["method"], "gated");
    let launches: Vec<_> = dispatches(sandbox, "probe").iter().map(checked_pointers).collect();
    assert!(launches.len() as u64 > 3 * case["launches_per_sample"].as_u64().unwrap());
}

#[test]
fn where_capture_silently_fails_the_method_is_gated() {
    let Some(sandbox) = with_debians_hip() else { return };
    assert_timed_behind_a_gate(&sandbox, sweep_probe(&sandbox, ""));
}

#[test]
fn the_build_that_links_hip_runs_a_sweep() {
    let Some(linked) = installed("HIPSWEEP_TEST_LINKED_COORDINATOR") else { return };
    let Some(sandbox) = with_debians_hip() else { return };
    let mut sweep = sandbox.command(linked, &words("sweep k.toml --runtime hip --samples 3 --format json"));
    assert_timed_behind_a_gate(&sandbox, sweep.output().unwrap().into());
}
