//! The real rocBLAS and hipBLASLt, whose logs say how they were called.

use serde_json::Value as Json;

use crate::support::rocm::{preloading_stand_in, with_rocm7};
use crate::support::{Sandbox, assert_has, read, words};

/// With no reference, so that a library whose kernels do nothing is timed all the same.
const MANIFEST: &str = r#"
name = "product"
source = "k.hip"
entry = "product"
yardstick = "blas"
sizes = ["M", "N", "K"]
shapes = { M = 64, N = 96, K = 128, batch = 2, layout = "rcr" }
grid = [1]
block = [64]
args = [
    { name = "a", type = "fp16", role = "input", len = "batch * M * K" },
    { name = "b", type = "fp16", role = "input", len = "batch * K * N" },
    { name = "c", type = "fp16", role = "output", len = "batch * M * N" },
]
"#;

fn with_product_on(isa: &str) -> Option<Sandbox> {
    let sandbox = preloading_stand_in(with_rocm7()?).with("STANDIN_GPUS", "1").with("STANDIN_ISA", isa);
    sandbox.write("k.toml", MANIFEST);
    sandbox.write("k.hip", "extern \"C\" __global__ void product(short*, short*, short* c) { *c = 0; }");
    let [rocblas, hipblaslt] = ["rocblas.log", "hipblaslt.log"].map(|name| sandbox.path(name));
    let sandbox = sandbox.with("ROCBLAS_LAYER", "2").with("ROCBLAS_LOG_BENCH_PATH", rocblas);
    Some(sandbox.with("HIPBLASLT_LOG_MASK", "32").with("HIPBLASLT_LOG_FILE", hipblaslt))
}

fn yardstick(sandbox: &Sandbox, bench: &str, flags: &str) -> Json {
    sandbox.write("sweep.toml", format!("[[bench]]\nkernel = 'k.toml'\n{bench}"));
    let cases = sandbox.sweep_on("hip", &words(&format!("sweep.toml --samples 3 {flags}"))).cases();
    cases.into_iter().find(|case| case["yardstick"] == true).unwrap()
}

#[test]
fn hipblaslt_is_the_yardstick_unless_library_chooses_and_the_gate_tells_them_apart() {
    let Some(sandbox) = with_product_on("gfx90a:sramecc+:xnack-") else { return };
    let logged = |name| words(&read(&sandbox, name)).join(" ");
    let case = yardstick(&sandbox, "library = 'rocBLAS'", "--out old.json");
    assert!(case["status"] == "pass" && case["library"] == "rocblas", "{case}");
    let call = [
        "--transposeA T --transposeB N -m 96 -n 64 -k 128",
        "--lda 128 --stride_a 12288",
        "--ldc 96",
        "--batch_count 2",
    ];
    assert_has(&logged("rocblas.log"), &call);

    let case = yardstick(&sandbox, "", "--out new.json");
    assert!(case["status"] == "pass" && case["library"] == "hipblaslt", "{case}");
    let call = [
        "-m 96 -n 64 -k 128 --lda 128 --ldb 128 --ldc 96",
        "--stride_a 12288",
        "--transA T --transB N --batch_count 2",
        "--a_type f16_r",
        "--compute_type f32_r",
    ];
    assert_has(&logged("hipblaslt.log"), &call);
    assert_has(&sandbox.run(&["report"]).stdout, &["hipBLASLt"]);

    let compared = sandbox.run(&words("compare old.json new.json"));
    assert_has(&(compared.stdout + &compared.stderr), &["rocBLAS against hipBLASLt"]);
}

#[test]
fn where_hipblaslt_has_no_kernel_rocblas_is_the_yardstick() {
    let Some(sandbox) = with_product_on("gfx1030") else { return };
    let case = yardstick(&sandbox, "", "");
    assert!(case["status"] == "pass" && case["library"] == "rocblas", "{case}");
    let case = yardstick(&sandbox, "library = 'hipblaslt'", "");
    assert!(case["status"] == "skipped" && case["reason"].as_str().unwrap().contains("hipBLASLt"), "{case}");
}
