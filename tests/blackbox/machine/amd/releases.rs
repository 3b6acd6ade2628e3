//! ROCm 7, and machines that have several releases.

use std::os::unix::fs::symlink;

use super::{checked_pointers, sweep_probe, with_probe};
use crate::support::rocm::{dispatches, installed, patch_for_rocm7, preloading_stand_in, rocm7, with_rocm7};
use crate::support::{DOUBLING, Kernel, Ran, Sandbox, assert_consistent, assert_has, column, read, words};

#[track_caller]
fn assert_timed_in_a_graph_on_rocm7(sandbox: &Sandbox, ran: Ran) {
    let report = ran.exits(0).json();
    let device = &report["devices"][0];
    assert!(device["runtime_version"].as_str().unwrap().starts_with("7.") && device["arch"] == "gfx950", "{device}");
    assert!((device["launch_gap_us"].as_f64().unwrap() - 3.0).abs() < 0.1, "{device}");
    assert_eq!(assert_consistent(&report)[0]["method"], "graph");
    assert!(dispatches(sandbox, "probe").iter().map(checked_pointers).count() > 3);
}

fn with_an_mi355() -> Option<Sandbox> {
    Some(with_probe(preloading_stand_in(with_rocm7()?)).with("STANDIN_ISA", "gfx950:sramecc+:xnack-"))
}

#[test]
fn rocm7_runs_a_sweep_and_the_launch_gap_is_shown() {
    let Some(sandbox) = with_an_mi355() else { return };
    assert_timed_in_a_graph_on_rocm7(&sandbox, sweep_probe(&sandbox, ""));
    assert_has(&sandbox.run(&words("devices --runtime hip")).exits(0).stdout, &["launch gap", " 3.0"]);
}

#[test]
fn the_build_that_links_rocm7_runs_a_sweep() {
    let Some((sandbox, tree)) = with_an_mi355().zip(rocm7()) else { return };
    let Some(linked) = installed("HIPSWEEP_TEST_COORDINATOR_LINKED_WITH_ROCM7") else { return };
    patch_for_rocm7(&tree, &linked, &sandbox.path("linked"));
    let mut sweep =
        sandbox.command(sandbox.path("linked"), &words("sweep k.toml --runtime hip --samples 3 --format json"));
    assert_timed_in_a_graph_on_rocm7(&sandbox, sweep.output().unwrap().into());
}

fn check(sandbox: &Sandbox) -> String {
    let ran: Ran = sandbox.agent("--check --check-timeout 600 --runtime hip --device 0").output().unwrap().into();
    words(&ran.stdout).join(" ")
}

#[test]
fn the_newest_release_is_taken_whole_unless_a_variable_names_another() {
    let Some((sandbox, older)) = with_rocm7().map(preloading_stand_in).zip(installed("HIPSWEEP_TEST_ROCM")) else {
        return;
    };
    let packages = sandbox.path("venv/lib/python3.12/site-packages");
    std::fs::create_dir_all(&packages).unwrap();
    symlink(rocm7().unwrap().join("usr"), packages.join("_rocm_sdk_core")).unwrap();
    let environment = sandbox.path("venv");
    let sandbox = sandbox.with("ROCM_PATH", "").with("VIRTUAL_ENV", environment).with("CONDA_PREFIX", &older);
    let found = check(&sandbox);
    assert_has(
        &found,
        &["ok ROCm 7.", "_rocm_sdk_core, the newest", "not used: 6.3", "libamdhip64.so.7", "libhiprtc.so.7"],
    );
    assert!(!found.contains("mixture"), "{found}");

    // That release has no hipcc, so the one on the path is another's.
    let found = check(&sandbox.with("HIP_PATH", older));
    assert_has(&found, &["ok ROCm 6.3", "named by HIP_PATH", "libamdhip64.so.6", "libhiprtc.so.6", "WARN mixture"]);
}

#[test]
fn two_builds_of_one_version_do_not_share_their_code() {
    let Some(rocm) = installed("HIPSWEEP_TEST_ROCM") else { return };
    let sandbox = Sandbox::new().with("LD_LIBRARY_PATH", rocm.join("lib")).with("ROCM_PATH", "nightly");
    DOUBLING.write(&sandbox);
    let mut library = std::fs::read(rocm.join("lib/libhiprtc.so.6")).unwrap();
    library.push(0);
    let mut cached_after = |last_byte| {
        *library.last_mut().unwrap() = last_byte;
        sandbox.write("nightly/lib/libhiprtc.so.6", &library);
        sandbox.run(&words("build k.toml --arch gfx942 --cache-dir builds")).exits(0);
        sandbox.path("builds").read_dir().unwrap().count()
    };
    let first = cached_after(1);
    assert_eq!([cached_after(1), cached_after(2)], [first, 2 * first]);
}

#[test]
fn hipcc_obeys_the_manifests_flags_in_every_release() {
    let debians = installed("HIPSWEEP_TEST_DEBIAN_HIP").map(|root| Sandbox::new().with("ROCM_PATH", root));
    for sandbox in debians.into_iter().chain(with_rocm7()) {
        for (flags, condition) in [
            ("", "__OPTIMIZE__ && __cplusplus == 201703"),
            ("'-O0', '-std=c++20'", "!__OPTIMIZE__ && __cplusplus > 201703"),
        ] {
            let preamble = &format!("#if !({condition})\n#error the flags were overridden\n#endif");
            Kernel { preamble, ..DOUBLING }.write(&sandbox);
            sandbox.write("k.toml", format!("compiler = 'hipcc'\nflags = [{flags}]\n{}", read(&sandbox, "k.toml")));
            sandbox.run(&words("build k.toml --arch gfx90a")).exits(0);
        }
    }
}

#[test]
fn an_integrated_gpu_is_left_out_beside_a_card_unless_it_is_named() {
    let Some(sandbox) = with_rocm7().map(preloading_stand_in) else { return };
    let sandbox = sandbox.with("STANDIN_ISA", "gfx1036,gfx1201").with("STANDIN_INTEGRATED", "0");
    let arches = |sandbox: &Sandbox, flags: &str| {
        let listed = sandbox.run(&words(&format!("devices --runtime hip --format json {flags}"))).exits(0).json();
        column(listed["devices"].as_array().unwrap(), "arch").join(" ")
    };
    assert_eq!([arches(&sandbox, ""), arches(&sandbox, "--device 0,1")], ["gfx1201", "gfx1036 gfx1201"]);
    assert_has(&check(&sandbox), &["integrated, so it is used only if --device names it"]);
    assert_eq!(arches(&sandbox.with("STANDIN_GPUS", "1"), ""), "gfx1036");
}
