//! `agent --check` over the stand-ins, whose kernels do nothing, and over drivers that are broken.

use std::fs::File;
use std::path::PathBuf;
use std::process::Command;

use rustix::process::Signal;

use super::{PATIENT_CHECK, assert_found, run};
use crate::support::rocm::with_stand_in;
use crate::support::{Sandbox, assert_has, processes_in, read, wait_until};

/// With three MI300s, of which the last is given to a virtual machine, and an AMD bridge.
fn with_sysfs(sandbox: Sandbox) -> Sandbox {
    for (bus, class, driver) in [(10, 12, "amdgpu"), (11, 12, "amdgpu"), (12, 12, "vfio-pci"), (13, 6, "pcieport")] {
        let card = format!("sys/bus/pci/devices/0000:{bus}:00.0");
        for (file, value) in [("vendor", "0x1002"), ("device", "0x74a1"), ("class", &format!("0x{class:02}0000"))] {
            sandbox.write(&format!("{card}/{file}"), format!("{value}\n"));
        }
        std::os::unix::fs::symlink(format!("../../drivers/{driver}"), sandbox.path(&format!("{card}/driver"))).unwrap();
    }
    sandbox.write("sys/module/amdgpu/version", "6.10.5\n");
    for (node, version) in [0, 90402, 90010].iter().enumerate() {
        let properties = format!("simd_count 4\ngfx_target_version {version}\n");
        sandbox.write(&format!("sys/class/kfd/kfd/topology/nodes/{node}/properties"), properties);
    }
    sandbox.with("HIPSWEEP_SYSFS", "sys")
}

/// Its libamdhip64 runs `statement` as it loads.
fn with_hip_that_does(statement: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let source =
        format!("#include <cstdlib>\n#include <unistd.h>\nstatic int loaded = [] {{ {statement}; return 0; }}();");
    sandbox.write("rocm/lib/hip.cpp", source);
    let mut compile = Command::new("c++");
    compile.args(["-shared", "-fPIC", "hip.cpp", "-o", "libamdhip64.so.7"]).current_dir(sandbox.path("rocm/lib"));
    assert!(compile.status().unwrap().success());
    let rocm = sandbox.path("rocm");
    sandbox.with("ROCM_PATH", rocm)
}

#[test]
fn it_lists_an_amd_node_and_fails_a_gpu_whose_kernels_do_nothing() {
    let Some(sandbox) = with_stand_in().map(with_sysfs) else { return };
    let check = run(&sandbox.with("ROCR_VISIBLE_DEVICES", "1,7"), PATIENT_CHECK).exits(3);
    assert_found(
        &check,
        &[
            "ok cards 1002:74a1 at 0000:10:00.0 0000:11:00.0 WARN cards 1002:74a1 at 0000:12:00.0: its driver is vfio-pci",
            "ok driver amdgpu 6.10.5 kfd's GPUs gfx942 gfx90a",
            "/lib/libamdhip64.so.6.",
            "/lib/libhiprtc.so.6.",
            "WARN mask ROCR_VISIBLE_DEVICES=1,7 lists 2, and leaves 1",
            "hidden 0000:10:00.0 0000:12:00.0, under ROCR_VISIBLE_DEVICES",
            "ok device 0 Stand-in GPU, gfx942:sramecc+:xnack-, at 0000:11:00.0",
            "ok compile for gfx942:sramecc+:xnack-",
            "FAIL right kernel the check did not run",
            "Not usable",
        ],
    );
    assert_eq!(check.stdout.matches("FAIL ").count(), 2, "the self-test and the verdict:\n{}", check.stdout);
}

#[test]
fn it_names_a_mask_that_hides_every_gpu_and_a_device_that_is_not_there() {
    let Some(sandbox) = with_stand_in() else { return };
    let check = run(&sandbox, "agent --check --runtime hip --device 2").exits(3);
    assert_found(&check, &["ok device 1 Stand-in GPU", "FAIL start hip: there is no device 2"]);
    let check = run(&sandbox.with("CUDA_VISIBLE_DEVICES", "-1"), "agent --check --runtime hip").exits(3);
    assert_found(&check, &["FAIL mask CUDA_VISIBLE_DEVICES=-1 hides every GPU fix: unset CUDA_VISIBLE_DEVICES"]);
}

#[test]
fn it_waits_for_a_gpus_lock_and_leaves_no_process_behind() {
    let Some(sandbox) = with_stand_in() else { return };
    run(&sandbox, "coordinator devices --runtime hip --device 0").exits(0);
    let [lock, queue] = ["lock", "queue"].map(|ending| {
        let files = std::fs::read_dir(sandbox.path("locks")).unwrap().map(|entry| entry.unwrap().path());
        File::open(files.into_iter().find(|file| file.extension().unwrap() == ending).unwrap()).unwrap()
    });
    lock.lock().unwrap();
    sandbox.write("standin.log", "");
    let waiting = || {
        let mut check = sandbox.start_agent("--check --check-timeout 600 --runtime hip --device 0");
        let is_in_line = || queue.try_lock_shared().map(|()| queue.unlock().unwrap()).is_err();
        wait_until("it is in line for the GPU", || check.has_ended() || is_in_line());
        assert!(!check.has_ended() && !read(&sandbox, "standin.log").contains("mirror"));
        check
    };

    let check = waiting();
    check.signal(Signal::INT);
    check.end().exits(3).says(&["interrupted"]);
    assert_eq!(processes_in(&sandbox), Vec::<PathBuf>::new());

    let check = waiting();
    lock.unlock().unwrap();
    assert_found(&check.end().exits(3), &["FAIL right kernel the check did not run"]);
    assert_has(&read(&sandbox, "standin.log"), &["mirror"]);
    assert_eq!(processes_in(&sandbox), Vec::<PathBuf>::new());
}

#[test]
fn it_lists_nvidias_libraries_and_devices() {
    let Some(sandbox) = crate::nodes::nvidia::with_stand_in() else { return };
    assert_found(
        &run(&sandbox, "agent --check --runtime cuda --device 2").exits(3),
        &["/libcuda.so.1", "/libnvrtc.so.13", "/libnvidia-ml.so.1", "ok device 1 Stand-in GPU, sm_90, at 0000:11:00.0"],
    );
}

#[test]
fn a_driver_that_aborts_or_hangs_costs_only_its_own_findings() {
    let check = run(&with_hip_that_does("abort()"), "agent --check --runtime hip").exits(3);
    assert_found(&check, &["FAIL HIP does not load: the process that asked died of SIGABRT", "Coordinator"]);
    let sandbox = with_hip_that_does("for (;;) pause()");
    let check = run(&sandbox, "agent --check --runtime hip --check-timeout 0.5").exits(3);
    assert_found(&check, &["FAIL devices no answer within 0.5 s", "Coordinator"]);
    wait_until("its processes are gone", || processes_in(&sandbox).is_empty());
}
