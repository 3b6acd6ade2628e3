//! How the real HIP runtimes time each kind of launcher. On the stand-in, every dispatch takes 20 µs.

use super::{LIBRARY, Library};
use crate::support::rocm::{preloading_stand_in, with_rocm7};
use crate::support::{column, words};

fn assert_timed(preamble: &str, body: &str, methods: &[&str]) -> Vec<serde_json::Value> {
    let Some(sandbox) = with_rocm7().map(preloading_stand_in) else { return Vec::new() };
    Library { preamble, body, modes: methods.len() as u32, is_checked: false, ..LIBRARY }.write(&sandbox);
    let cases = sandbox.sweep_on("hip", &words("k.toml --device 0 --samples 3")).exits(0).cases();
    assert_eq!(column(&cases, "method"), methods);
    cases.iter().for_each(|case| assert!(case["median_us"].as_f64() >= Some(39.9), "both kernels are timed: {case}"));
    cases
}

#[test]
fn work_on_a_default_stream_is_captured_and_a_launcher_that_waits_or_allocates_is_timed_with_waits() {
    let preamble = "#define CHECK(CALL) if ((CALL) != hipSuccess) abort()
        __global__ void unused(float* out) { __shared__ float big[4096]; big[threadIdx.x] = *out; __syncthreads(); *out = big[7]; }";
    let body = "void* memory; float host = 0;
        DOUBLE(stream);
        if (mode == 3) CHECK(hipStreamSynchronize(stream));
        if (mode == 4 && hipMalloc(&memory, 4096) == hipSuccess) CHECK(hipFree(memory));
        if (mode == 5) CHECK(hipMemcpyAsync(out, &host, 4, hipMemcpyHostToDevice, stream));
        if (mode == 6) CHECK(hipDeviceSynchronize());
        if (mode == 99) unused<<<1, 64>>>(out);
        DOUBLE(mode == 1 ? nullptr : mode == 2 ? hipStreamPerThread : stream);";
    let methods = [["graph"; 3].as_slice(), &["synchronized"; 4], &["graph"]].concat();
    for case in assert_timed(preamble, body, &methods) {
        assert!(
            case["shared_bytes"] == 0 && case["registers"].as_u64() > Some(0),
            "only what was launched counts: {case}"
        );
    }
}

#[test]
fn work_that_is_left_on_a_stream_of_its_own_is_waited_for() {
    let body = "static hipStream_t own; if (!own) (void)hipStreamCreateWithFlags(&own, hipStreamNonBlocking);
        DOUBLE(own); DOUBLE(own);";
    assert_timed("", body, &["synchronized"]);
}
