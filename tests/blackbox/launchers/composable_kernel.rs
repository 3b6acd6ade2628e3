//! The suites over Composable Kernel's own headers.

use serde_json::{Value as Json, json};

use crate::support::rocm::{log, preloading_stand_in, with_rocm, with_rocm7};
use crate::support::{Sandbox, assert_ends, csv_rows, read, read_in_repo, repo, statuses, words};

/// Sweeps a built-in manifest with no reference and no yardstick, since kernels do nothing on the stand-in.
fn sweep_unchecked(sandbox: &Sandbox, folder: &str, flags: &str) -> Vec<Json> {
    let manifest = read_in_repo(&format!("kernels/builtin/{folder}/kernel.toml")).replace("yardstick = \"blas\"", "");
    let source = format!("source = \"{}/", repo(&format!("kernels/builtin/{folder}")));
    sandbox.write("k.toml", manifest.split("[reference]").next().unwrap().replace("source = \"", &source));
    sandbox.sweep_on("hip", &words(&format!("k.toml --device 0 --samples 3 {flags}"))).exits(0).cases()
}

fn launches_of(sandbox: &Sandbox, kernel: &str) -> Vec<Json> {
    log(sandbox)
        .into_iter()
        .filter(|event| event["kernel"].as_str().is_some_and(|name| name.contains(kernel)))
        .collect()
}

#[test]
fn a_gemm_instance_is_dispatched_captured_and_skipped_where_ck_declines() {
    let Some(sandbox) = with_rocm7().map(preloading_stand_in) else { return };
    let cases = sweep_unchecked(&sandbox, "ck-gemm", "--shape 256x384x1024 --shape 256x384x1000 --set split_k=1,2");
    assert_eq!(statuses(&cases), ["pass", "pass", "skipped", "skipped"]);
    // A split adds CK's own memset of C.
    let timings = [&cases[0], &cases[1]]
        .map(|case| json!([case["method"], case["median_us"].as_f64().unwrap().round(), case["shared_bytes"]]));
    assert_eq!(timings, [json!(["graph", 20.0, 32768]), json!(["graph", 40.0, 32768])]);
    let launches = launches_of(&sandbox, "kernel_gemm_xdl_cshuffle_v3");
    for parts in [1, 2] {
        let launch = launches.iter().find(|launch| launch["grid"] == json!([2 * 3 * 256, 1, parts])).unwrap();
        let sizes =
            [256u32, 384, 1024, 1024, 1024, 384, parts].map(|size| format!("{:08x}", size.swap_bytes())).concat();
        assert!(
            launch["args"].as_str().unwrap().contains(&sizes),
            "M, N, K, the three strides and the split: {launch}"
        );
    }
}

#[test]
fn a_reduce_instance_is_dispatched_and_captured() {
    let Some(sandbox) = with_rocm7().map(preloading_stand_in) else { return };
    let cases = sweep_unchecked(&sandbox, "ck-reduce", "--set dims=64x128x8,64x5x7 --set algorithm=multiblock");
    assert!(statuses(&cases) == ["pass", "skipped"] && cases[0]["method"] == "graph", "{cases:?}");
    assert_eq!(launches_of(&sandbox, "kernel_multiple_reduce_multiblock")[0]["grid"], json!([16 * 2 * 256, 1, 1]));
    assert!(read(&sandbox, "standin.log").contains("kernel_multiple_buffer_set_value"));
}

#[test]
fn without_cks_headers_every_case_is_skipped_with_the_reason() {
    let cases = Sandbox::new().sweep(&words("ck-reduce --limit 1")).cases();
    assert_ends(&cases[0], "skipped", &["needs ROCm's <ck/", "the hip runtime"]);
    let Some(sandbox) = with_rocm() else { return };
    let cases = sandbox.run(&words("build ck-gemm --limit 2 --arch gfx942 --format json")).cases();
    cases.iter().for_each(|case| assert_ends(case, "skipped", &["device_gemm_xdl_cshuffle_v3.hpp", "does not have"]));
}

#[test]
fn the_gemm_suite_has_an_instance_for_each_row_that_has_one_and_takes_aiters_shapes() {
    let sandbox = Sandbox::new();
    sandbox.write("untuned.csv", "M,N,K\n16,1280,8192\n");
    let cases = sandbox
        .run(&words("plan ck-gemm --shapes untuned.csv --set dtype=bf16 --arch gfx950 --format json"))
        .exits(0)
        .cases();
    for row in csv_rows(&read_in_repo("tests/fixtures/workloads/gemm-variants.csv")) {
        let planned = cases.iter().any(|case| case["variant"] == row["name"].as_str() && case["status"] == "planned");
        assert_eq!(planned, !row["name"].starts_with("rect_128x32"), "{row:?}");
    }
}
