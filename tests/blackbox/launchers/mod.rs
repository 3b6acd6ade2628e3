//! Host functions in users' whole files, and the keys that real libraries' kernels need.

mod builds;
mod calls;
mod composable_kernel;
mod data;
mod streams;

use serde_json::Value as Json;

use crate::support::Sandbox;

/// A file whose function `run` is given `mode`. Mode 0, with `DOUBLE` alone, is right.
#[derive(Clone, Copy)]
struct Library<'a> {
    preamble: &'a str,
    result: &'a str,
    body: &'a str,
    modes: u32,
    /// More keys for the manifest.
    keys: &'a str,
    is_checked: bool,
}

const LIBRARY: Library =
    Library { preamble: "", result: "void", body: "DOUBLE(stream);", modes: 1, keys: "", is_checked: true };

impl Library<'_> {
    fn write(&self, sandbox: &Sandbox) {
        let Self { preamble, result, body, modes, keys, is_checked } = *self;
        sandbox.write(
            "k.hip",
            format!(
                "#include <hip/hip_runtime.h>\n{preamble}
                extern \"C\" __global__ void twice(float* out, const float* x) {{ out[threadIdx.x] = 2 * x[threadIdx.x]; }}
                #define DOUBLE(STREAM) twice<<<1, 64, 0, STREAM>>>(out, x)
                {result} run(float* out, const float* x, int mode, hipStream_t stream) {{ {body} }}"
            ),
        );
        sandbox.write(
            "reference.hip",
            "__global__ void twice(float* out, const float* x) { out[threadIdx.x] = 2 * x[threadIdx.x]; }",
        );
        let reference =
            "[reference]\nsource = 'reference.hip'\nentry = 'twice'\nargs = ['out', 'x']\ngrid = [1]\nblock = [64]";
        let modes: Vec<u32> = (0..modes).collect();
        sandbox.write(
            "k.toml",
            format!(
                "name = 'k'\nsource = 'k.hip'\nlauncher = 'run'\nparams = {{ MODE = {modes:?} }}\ndefines = {{}}\n{keys}
                args = [
                    {{ name = 'out', type = 'f32', role = 'output', len = 64 }},
                    {{ name = 'x', type = 'f32', role = 'input', len = 64 }},
                    {{ name = 'mode', type = 'i32', value = 'MODE' }},
                    {{ name = 'stream', role = 'stream' }},
                ]\n{}",
                if is_checked { reference } else { "" }
            ),
        );
    }

    /// Sweeps on one device of the `cpu` runtime, so that each mode meets whatever those before it left behind.
    fn cases(&self) -> Vec<Json> {
        let sandbox = Sandbox::new();
        self.write(&sandbox);
        sandbox.sweep(&["k.toml", "--device", "0", "--timeout", "5"]).cases()
    }
}
