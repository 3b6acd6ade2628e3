//! Code stays loaded from case to case, unless it has a variable that could remember the last.

use crate::support::{DOUBLING, Kernel, Sandbox, read, rocm, words};

/// The preamble and the body of each kernel, and whether it must be loaded for each case.
const KERNELS: [(&str, &str, bool); 6] = [
    ("constexpr int kHalf = 2;", "*out = *x / kHalf;", false),
    ("__device__ int launches;\n__device__ int* const volatile place = &launches;", "*out = ++*place;", true),
    ("", "__shared__ float tile[8];\n  tile[mode] = *x;\n  __syncthreads();\n  *out = tile[n];", false),
    ("__device__ int launches;", "*out = ++launches;", true),
    ("__device__ float seen[2] = {1, 2};", "*out = seen[mode] += *x;", true),
    ("", "static char launches;\n  *out = ++launches;", true),
];

/// One case, and then three, which differ only in an argument.
fn assert_loads(sandbox: &Sandbox, runtime: &str, log: &str) {
    for (preamble, body, has_variables) in KERNELS {
        Kernel { preamble, body, reference: "", ..DOUBLING }.write(sandbox);
        let [one, three] = ["--shape 1", "--shape 1 --shape 2 --shape 3"].map(|shapes| {
            sandbox.write(log, "");
            sandbox.sweep_on(runtime, &words(&format!("k.toml --device 0 --samples 2 --cache warm {shapes}"))).exits(0);
            read(sandbox, log).lines().filter(|line| line.contains("load\"") || *line == "load").count()
        });
        assert!(one >= 2 && three - one == if has_variables { 2 } else { 0 }, "{body}: {one} and {three} loads");
    }
}

#[test]
fn on_hip() {
    let Some(sandbox) = rocm::with_stand_in() else { return };
    assert_loads(&sandbox, "hip", "standin.log");
}

#[test]
fn on_cuda() {
    let Some(sandbox) = crate::nodes::nvidia::with_stand_in() else { return };
    assert_loads(&sandbox.with("STANDIN_LOADS", "loads"), "cuda", "loads");
}
