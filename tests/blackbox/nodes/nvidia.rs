//! The `cuda` runtime and NVML, over a stand-in whose launches take exactly 500 µs of a clock of its own.

use std::path::PathBuf;
use std::sync::LazyLock;

use serde_json::{Value as Json, json};

use super::conditions;
use crate::support::rocm::installed;
use crate::support::{DOUBLING, Kernel, Ran, Sandbox, assert_ends, assert_has, stand_in, words};

/// The folder of both libraries.
static STAND_IN: LazyLock<PathBuf> = LazyLock::new(|| {
    let [driver, _] = ["libcuda.so.1", "libnvidia-ml.so.1"].map(|name| stand_in("cuda_standin", name, &[]));
    driver.with_file_name("")
});

/// With no reference, so that a kernel which does nothing is timed all the same.
pub fn with_stand_in() -> Option<Sandbox> {
    let nvrtc = installed("HIPSWEEP_TEST_NVRTC")?;
    let sandbox = Kernel { reference: "", keys: "flops = \"N\"\nbytes = \"N\"", ..DOUBLING }.in_sandbox();
    Some(
        sandbox.with("LD_LIBRARY_PATH", std::env::join_paths([&*STAND_IN, &nvrtc]).unwrap()).with("CUDA_HOME", "/none"),
    )
}

fn sweep(sandbox: &Sandbox, flags: &str) -> Ran {
    sandbox.sweep_on("cuda", &words(&format!("k.toml --cache warm {flags}")))
}

fn only_case(sandbox: &Sandbox, device: u32) -> Json {
    sweep(sandbox, &format!("--device {device}")).exits(0).cases().remove(0)
}

#[test]
fn each_gpu_has_its_own_readings_and_lacks_those_that_nvml_refuses() {
    let Some(sandbox) = with_stand_in() else { return };
    assert_eq!(conditions(&only_case(&sandbox, 0)), json!([1016, 2016, null, null, null, null]));
    let report = sweep(&sandbox, "--device 1").exits(0).json();
    assert_eq!(conditions(&report["cases"][0]), json!([1017, 2017, 64.0, 312.5, false, false]));
    assert_has(report["devices"][0]["compiler_version"].as_str().unwrap(), &["libnvrtc.so.13"]);
}

#[test]
fn a_gpu_that_is_always_throttled_gives_its_samples_flagged_and_an_idle_one_is_not_throttled() {
    for (reasons, throttled) in [("0x4", true), ("0x40", true), ("0x3", false)] {
        let Some(sandbox) = with_stand_in() else { return };
        let case = only_case(&sandbox.with("STANDIN_REASONS", reasons), 1);
        assert!(case["throttled"] == throttled && case["samples_us"] == json!([500.0; 9].to_vec()), "{case}");
    }
}

#[test]
fn a_second_process_is_a_stranger_unless_it_is_another_agents_worker() {
    let Some(sandbox) = with_stand_in() else { return };
    let sandbox = sandbox.with("STANDIN_PROCESSES", "2");
    assert_eq!(only_case(&sandbox, 1)["shared"], true);
    let mut idle = sandbox.start_agent("--runtime cuda");
    idle.wait_to_say("waiting");
    assert_eq!(only_case(&sandbox, 1)["shared"], false);
    drop(idle);
    assert_eq!(only_case(&sandbox, 1)["shared"], true);
}

#[test]
fn zero_negative_and_non_finite_intervals_never_become_a_time() {
    let Some(sandbox) = with_stand_in() else { return };
    let sandbox = sandbox.with("STANDIN_BAD_TIMES", "2");
    for case in sweep(&sandbox, "--device 0 --samples 40").exits(0).cases() {
        let samples = case["samples_us"].as_array().unwrap();
        assert!(samples.len() == 40 && samples.iter().all(|sample| sample == 500.0), "{case}");
        assert_eq!(case["gbps"], 100.0 / 500e3);
    }
    for case in sweep(&sandbox.with("STANDIN_BAD_TIMES", "4"), "--device 0").exits(1).cases() {
        assert_ends(&case, "failed", &["no usable time"]);
        assert!(case["tflops"].is_null() && case["best"] == false, "{case}");
    }
}

#[test]
fn the_first_case_does_not_run_on_a_cold_clock() {
    let Some(sandbox) = with_stand_in() else { return };
    // Each shape has one variant, whose only round is its first.
    let cases = sweep(&sandbox.with("STANDIN_SLOW_LAUNCHES", "60"), "--device 0 --set N=100,200,300").exits(0).cases();
    assert!(cases.len() == 3 && cases.iter().all(|case| case["median_us"] == 500.0), "{cases:?}");
}

#[test]
fn a_gpu_whose_kernels_do_nothing_has_no_ceilings_and_a_cpu_has_both() {
    let Some(sandbox) = with_stand_in() else { return };
    let ceilings = |runtime| {
        let report = sandbox.sweep_on(runtime, &words("k.toml --device 0 --samples 2")).exits(0).json();
        ["copy_gbps", "fp32_tflops"].map(|figure| report["devices"][0][figure].as_f64())
    };
    assert_eq!(ceilings("cuda"), [None, None]);
    // Wide enough for any one core under any load, and yet not for a slip of units.
    let [gbps, tflops] = ceilings("cpu").map(Option::unwrap);
    assert!((0.1..2000.0).contains(&gbps) && (5e-5..0.5).contains(&tflops), "{gbps} {tflops}");
}

#[test]
fn nvrtc_is_found_among_pips_packages_and_a_build_checks_the_arguments_sizes() {
    let Some(nvrtc) = installed("HIPSWEEP_TEST_NVRTC") else { return };
    let sandbox = Kernel { reference: "", ..DOUBLING }.in_sandbox();
    let packages = sandbox.path("venv/lib/python3.12/site-packages");
    std::fs::create_dir_all(&packages).unwrap();
    std::os::unix::fs::symlink(nvrtc.ancestors().nth(2).unwrap(), packages.join("nvidia")).unwrap();
    let python = sandbox.path("venv/bin/python");
    let sandbox = sandbox.with("HIPSWEEP_PYTHON", python).with("CUDA_HOME", "/none");
    let build = || sandbox.run(&words("build k.toml --arch sm_90 --limit 1 --format json"));
    build().exits(0);
    let head = "struct Three { char bytes[3]; };\nextern \"C\" __global__ void k";
    for (parameters, mismatch) in [
        ("float*, const float*, Three, int", "argument 3 of `k` is 3 bytes"),
        ("float*, bool, long long, int", "argument 2 of `k` is 1 bytes"),
        ("", "takes 0 arguments"),
    ] {
        sandbox.write("k.hip", format!("{head}({parameters}) {{}}"));

        assert_ends(&build().exits(1).cases()[0], "failed", &[mismatch]);
    }
}
