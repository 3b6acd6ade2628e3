//! AMD's real compiler and runtime, with no GPU. On the stand-in, kernels are dispatched but do nothing.

mod compiling;
mod devices;
mod headers;
mod launches;
mod older_hip;
mod releases;
mod telemetry;
mod yardsticks;

use serde_json::Value as Json;

use crate::support::{Ran, Sandbox, words};

/// With no reference, so that a kernel which does nothing is timed all the same.
const MANIFEST: &str = r#"
name = "probe"
source = "k.hip"
entry = "{{ ENTRY }}"
sizes = ["N"]
shapes = { N = 1000 }
params = { ENTRY = "probe", BLOCK = 64, DYNAMIC = 128 }
defines = {}
grid = ["ceil_div(N, BLOCK)", 3]
block = ["BLOCK", 2]
shared_bytes = "DYNAMIC"
args = [
  { name = "out", type = "f32", role = "output", len = "N" },
  { name = "small", type = "i8", value = -2 },
  { name = "brain", type = "bf16", value = 1.5 },
  { name = "single", type = "f32", value = 2.5 },
  { name = "wide", type = "i64", value = "N + 4294967296" },
  { name = "x", type = "f32", role = "input", len = "N" },
]
"#;

const SOURCE: &str = r#"
#define ARGUMENTS float* out, signed char small, unsigned short brain, float single, long long wide, const float* x
extern "C" __global__ void probe(ARGUMENTS) { out[wide] = small + brain + single + *x; }
extern "C" __global__ void doomed(ARGUMENTS) { *out = 0; }
extern "C" __global__ void __launch_bounds__(128) bounded(ARGUMENTS) { *out = 0; }
extern "C" __global__ void tiled(ARGUMENTS) {
  __shared__ float tile[12288];
  tile[threadIdx.x] = *x;
  __syncthreads();
  *out = tile[wide];
}
"#;

/// Such a case has no code of ours, and is skipped where the library is not installed.
fn runs_a_vendors_library(case: &Json) -> bool {
    case["yardstick"] == true || case["kernel"] == "fft"
}

fn with_probe(sandbox: Sandbox) -> Sandbox {
    sandbox.write("k.toml", MANIFEST);
    sandbox.write("k.hip", SOURCE);
    sandbox
}

/// Starts the stand-in's log afresh.
fn sweep_probe(sandbox: &Sandbox, flags: &str) -> Ran {
    sandbox.write("standin.log", "");
    sandbox.sweep_on("hip", &words(&format!("k.toml --samples 3 {flags}")))
}

/// The probe's two pointers, once its geometry and its other arguments are seen to be the manifest's.
#[track_caller]
fn checked_pointers(dispatch: &Json) -> [u64; 2] {
    assert_eq!(dispatch["grid"], serde_json::json!([16 * 64, 3 * 2, 1]), "in work-items");
    assert_eq!(dispatch["block"], serde_json::json!([64, 2, 1]));
    assert_eq!(dispatch["lds"], 128);
    let field = |offset: usize, bytes: usize| {
        let hex = &dispatch["args"].as_str().unwrap()[2 * offset..][..2 * bytes];
        u64::from_str_radix(hex, 16).unwrap().swap_bytes() >> (64 - 8 * bytes)
    };
    let scalars = [field(8, 1), field(10, 2), field(12, 4), field(16, 8)];
    assert_eq!(scalars, [0xfe, 0x3fc0, 2.5f32.to_bits().into(), (1 << 32) + 1000]);
    [field(0, 8), field(24, 8)]
}
