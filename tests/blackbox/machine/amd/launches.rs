//! What the HIP runtime dispatches for a case, and what becomes of cases that it cannot run.

use std::collections::HashSet;

use serde_json::Value as Json;

use super::{checked_pointers, runs_a_vendors_library, sweep_probe, with_probe};
use crate::support::rocm::{dispatches, log, with_stand_in};
use crate::support::{Sandbox, assert_consistent, assert_ends, processes_in, repo, statuses};

/// A winner's last launches show whether it is quicker on data that it has seen.
const LONE_LAUNCHES: usize = 4;
const FENCE_SCOPES: u64 = 0x1e00;

/// The case, and the pointers of each launch after the first, which is not timed.
fn replay(sandbox: &Sandbox, flags: &str) -> (Json, Vec<[u64; 2]>) {
    let case =
        assert_consistent(&sweep_probe(sandbox, &format!("--device 0 --audit none {flags}")).exits(0).json()).remove(0);
    let pointers: Vec<_> = dispatches(sandbox, "probe").iter().map(checked_pointers).skip(1).collect();
    assert!(pointers.len() >= 3 * batch_of(&case) && case["checked"] == false, "{case}");
    (case, pointers)
}

fn batch_of(case: &Json) -> usize {
    case["launches_per_sample"].as_u64().unwrap() as usize
}

#[test]
fn a_cold_graph_gives_each_launch_of_a_sample_its_own_buffers() {
    let Some(sandbox) = with_stand_in().map(with_probe) else { return };
    let (case, pointers) = replay(&sandbox, "");
    assert!(case["method"] == "graph" && case["cache"] == "cold" && batch_of(&case) > 1, "{case}");
    assert!((case["median_us"].as_f64().unwrap() - 20.0).abs() < 0.01, "not the time of one dispatch: {case}");
    let last_sample = &pointers[..pointers.len() - LONE_LAUNCHES].rchunks(batch_of(&case)).next().unwrap();
    assert_eq!(last_sample.as_flattened().iter().collect::<HashSet<_>>().len(), 2 * batch_of(&case));

    let allocations: Vec<_> = log(&sandbox).into_iter().filter(|event| event["event"] == "allocate").collect();
    let holds = |allocation: &Json, pointer: u64| {
        let [start, bytes] = ["address", "bytes"].map(|field| allocation[field].as_u64().unwrap());
        start <= pointer && pointer + 4000 <= start + bytes
    };
    for &pointer in last_sample.as_flattened() {
        assert!(pointer % 256 == 0 && allocations.iter().any(|allocation| holds(allocation, pointer)), "{pointer:x}");
    }
    // HIP reports only the L2, and gfx942 has 256 MiB of cache behind that.
    assert!(allocations.iter().any(|allocation| allocation["bytes"].as_u64() >= Some(3 * (256 << 20))));
}

#[test]
fn a_warm_graph_replays_on_one_set_of_buffers() {
    let Some(sandbox) = with_stand_in().map(with_probe) else { return };
    let (case, pointers) = replay(&sandbox, "--cache warm");
    assert!(case["method"] == "graph" && case["cache"] == "warm", "{case}");
    assert_eq!(pointers.iter().collect::<HashSet<_>>().len(), 1);
    assert_eq!(dispatches(&sandbox, "hipsweep_gate").len(), LONE_LAUNCHES);
}

#[test]
fn the_events_between_samples_do_not_flush_the_caches() {
    let Some(sandbox) = with_stand_in().map(with_probe) else { return };
    replay(&sandbox, "--cache warm");
    let log = log(&sandbox);
    let after_launches = log.windows(2).filter(|pair| pair[0]["kernel"] == "probe" && pair[1]["event"] == "barrier");
    let headers: Vec<u64> = after_launches.map(|pair| pair[1]["header"].as_u64().unwrap()).collect();
    assert!(headers.len() >= 3 && headers.iter().all(|header| header & FENCE_SCOPES == 0), "{headers:x?}");
}

#[test]
fn the_gated_method_queues_each_sample_behind_a_gate() {
    let Some(sandbox) = with_stand_in().map(with_probe) else { return };
    assert_eq!(replay(&sandbox, "--method gated").0["method"], "gated");
    assert!(dispatches(&sandbox, "hipsweep_gate").len() >= 3);
}

#[test]
fn the_gpu_is_warmed_up_before_the_first_case() {
    let Some(sandbox) = with_stand_in().map(with_probe) else { return };
    replay(&sandbox, "--cache warm");
    let before = log(&sandbox).into_iter().take_while(|event| event["kernel"] != "probe");
    assert!(before.filter(|event| event["event"] == "dispatch").count() >= 64);
}

#[test]
fn no_checked_case_passes_where_kernels_do_nothing() {
    let Some(sandbox) = with_stand_in() else { return };
    let ran = sandbox.sweep_on("hip", &["quick", &repo("examples/saxpy/kernel.toml"), "--limit", "1"]);
    for case in assert_consistent(&ran.exits(1).json()) {
        if !(runs_a_vendors_library(&case) && case["status"] == "skipped") {
            assert_ends(&case, "failed", &["the check did not run"]);
        }
    }
}

#[test]
fn a_fault_that_aborts_the_runtime_costs_only_its_own_case() {
    let Some(sandbox) = with_stand_in().map(with_probe) else { return };
    let sandbox = sandbox.with("STANDIN_FAULT", "doomed");
    let cases =
        assert_consistent(&sweep_probe(&sandbox, "--device 1 --set ENTRY=probe,doomed,bounded").exits(1).json());
    assert_eq!(statuses(&cases), ["pass", "crashed", "pass"]);
    assert_ends(&cases[1], "crashed", &["SIGABRT", "memory"]);
    let (faulted, next) = (dispatches(&sandbox, "doomed"), dispatches(&sandbox, "bounded"));
    assert!(faulted.len() == 1 && faulted[0]["pid"] != next[0]["pid"] && next[0]["gpu"] == 1, "{faulted:?}");
}

#[test]
fn a_kernel_that_hangs_the_gpu_costs_only_its_own_case() {
    let Some(sandbox) = with_stand_in().map(with_probe) else { return };
    let sandbox = sandbox.with("STANDIN_HANG", "doomed");
    let cases = sweep_probe(&sandbox, "--device 0 --set ENTRY=probe,doomed,bounded --timeout 5").exits(1).cases();
    assert_eq!(statuses(&cases), ["pass", "timeout", "pass"]);
    assert_eq!(processes_in(&sandbox).len(), 0);
}

#[test]
fn a_shape_larger_than_the_gpu_is_skipped_and_the_rest_run() {
    let Some(sandbox) = with_stand_in().map(with_probe) else { return };
    let cases = sweep_probe(&sandbox, "--device 0 --set N=1000,1000000000,2000").exits(0).cases();
    assert_eq!(statuses(&cases), ["pass", "skipped", "pass"]);
    assert_ends(&cases[1], "skipped", &["needs 160000", "are free"]);
}

#[test]
fn a_block_over_the_launch_bounds_is_skipped_and_not_taken_for_a_fault() {
    let Some(sandbox) = with_stand_in().map(with_probe) else { return };
    let cases = sweep_probe(&sandbox, "--device 0 --set ENTRY=bounded --set BLOCK=65,64").exits(0).cases();
    assert_eq!(statuses(&cases), ["skipped", "pass"]);
    assert_ends(&cases[0], "skipped", &["130 threads", "128", "__launch_bounds__"]);
}

#[test]
fn static_and_dynamic_lds_together_must_fit() {
    let Some(sandbox) = with_stand_in().map(with_probe) else { return };
    let cases = sweep_probe(&sandbox, "--device 0 --set ENTRY=tiled --set DYNAMIC=16385,16384").exits(0).cases();
    assert_eq!(statuses(&cases), ["skipped", "pass"]);
    assert_ends(&cases[0], "skipped", &["49152 static", "16385 dynamic", "65536"]);
    let sizes: HashSet<_> = dispatches(&sandbox, "tiled").iter().map(|dispatch| dispatch["lds"].as_u64()).collect();
    assert_eq!(sizes, HashSet::from([Some(65536)]));
}
