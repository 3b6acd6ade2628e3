//! A one-thread kernel whose variants differ only in an argument, so that a whole test costs one build.

use super::{Ran, Sandbox};

/// A test kernel. Variant `MODE=0` gives the right answer: the reference is the same code, with `mode` 0.
#[derive(Clone, Copy)]
pub struct Kernel<'a> {
    /// The C parameters that come before `long long n, int mode`.
    pub parameters: &'a str,
    /// The manifest's entries for those parameters.
    pub args: &'a str,
    /// Source that comes before the function.
    pub preamble: &'a str,
    /// The function's body, in which `EACH` loops `i` from 0 to `n`.
    pub body: &'a str,
    pub modes: u32,
    pub shapes: &'a str,
    /// More keys for the manifest.
    pub keys: &'a str,
    /// The body of `[reference]`. If it is empty, there is no reference.
    pub reference: &'a str,
}

pub const DOUBLING: Kernel = Kernel {
    parameters: "float* out, float* x",
    args: r#"{ name = "out", type = "f32", role = "output", len = "N" },
  { name = "x", type = "f32", role = "input", len = "N", uniform = [1.0, 2.0] }"#,
    preamble: "",
    body: "EACH out[i] = 2 * x[i];",
    modes: 1,
    shapes: "{ N = 100 }",
    keys: "",
    reference: "entry = \"k\"\ngrid = [1]\nblock = [1]\nparams = { MODE = 0 }",
};

/// A kernel for the `cpu` runtime. Modes from `$STALL_FROM` on make the file `stalled`, and wait for the file `go`.
pub const STALLING: Kernel = Kernel {
    preamble: "#include <fcntl.h>\n#include <stdlib.h>\n#include <unistd.h>",
    body: r#"const char* from = getenv("STALL_FROM");
  if (from && mode >= atoi(from) && access("go", F_OK)) {
    close(creat("stalled", 0600));
    for (int nap = 0; nap < 30000 && access("go", F_OK); ++nap) usleep(10000);
  }
  EACH out[i] = 2 * x[i];"#,
    modes: 4,
    ..DOUBLING
};

impl Kernel<'_> {
    /// Writes `k.toml` and `k.hip`.
    pub fn write(&self, sandbox: &Sandbox) {
        let Self { parameters, args, preamble, body, modes, shapes, keys, reference } = *self;
        let source = format!(
            r#"{preamble}
#define EACH for (long long i = 0; i < n; ++i)
extern "C" __global__ void k({parameters}, long long n, int mode) {{
  {body}
}}
"#
        );
        let modes: Vec<u32> = (0..modes).collect();
        let heading = if reference.is_empty() { "" } else { "[reference]" };
        let manifest = format!(
            r#"name = "k"
source = "k.hip"
entry = "k"
sizes = ["N"]
shapes = {shapes}
params = {{ MODE = {modes:?} }}
defines = {{}}
grid = [1]
block = [1]
args = [
  {args},
  {{ name = "n", type = "i64", value = "N" }},
  {{ name = "mode", type = "i32", value = "MODE" }},
]
{keys}
{heading}
{reference}
"#
        );
        sandbox.write("k.hip", source);
        sandbox.write("k.toml", manifest);
    }

    pub fn in_sandbox(&self) -> Sandbox {
        let sandbox = Sandbox::new();
        self.write(&sandbox);
        sandbox
    }

    /// Sweeps the kernel on one device, so that each variant meets whatever the one before it left behind.
    pub fn sweep(&self, args: &[&str]) -> Ran {
        self.in_sandbox().sweep(&[&["k.toml", "--device", "0"], args].concat())
    }

    /// Like `sweep`, for a test of who wins. Of two samples, one that is disturbed would decide the median.
    pub fn race(&self, args: &[&str]) -> Ran {
        self.in_sandbox().sweep_on("cpu", &[&["k.toml", "--device", "0"], args].concat())
    }
}
