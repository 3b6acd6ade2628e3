//! A working manifest, of which each test changes only what it is about.

use serde_json::Value as Json;

use crate::support::{Ran, Sandbox};

pub const OUT: &str = r#"{ name = "out", type = "f32", role = "output", len = "N" }"#;
pub const X: &str = r#"{ name = "x", type = "f32", role = "input", len = "N" }"#;
pub const N: &str = r#"{ name = "n", type = "i32", value = "N" }"#;

/// A kernel of `out`, `x` and `n` that runs `body` for each index `i`. The body is its fourth line.
pub fn kernel(name: &str, body: &str) -> String {
    format!(
        "__global__ void {name}(float* out, const float* x, int n) {{
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  {body}
}}
"
    )
}

pub fn copy_kernel() -> String {
    kernel("copy", "out[i] = x[i];")
}

pub fn bytes_of(values: impl IntoIterator<Item = f32>) -> Vec<u8> {
    values.into_iter().flat_map(f32::to_le_bytes).collect()
}

#[track_caller]
pub fn only(mut cases: Vec<Json>) -> Json {
    assert_eq!(cases.len(), 1, "{cases:?}");
    cases.remove(0)
}

/// Keys with their values in TOML, and the files that lie beside it.
#[derive(Clone)]
pub struct Manifest {
    keys: Vec<(&'static str, String)>,
    files: Vec<(String, Vec<u8>)>,
}

impl Manifest {
    /// Expects the entry `copy` to copy 100 floats. Its reference is `cp`, which shares no code with the product.
    pub fn of(source: &str) -> Self {
        Self { keys: Vec::new(), files: Vec::new() }
            .set("name", "'copy'")
            .set("source", "'copy.hip'")
            .set("entry", "'copy'")
            .set("sizes", "['N']")
            .set("shapes", "{ N = 100 }")
            .set("grid", "['ceil_div(N, 64)']")
            .set("block", "[64]")
            .args(&[OUT, X, N])
            .set("reference", "{ command = ['cp', 'x.bin', 'out.bin'] }")
            .file("copy.hip", source)
    }

    pub fn with_body(body: &str) -> Self {
        Self::of(&kernel("copy", body))
    }

    pub fn copying() -> Self {
        Self::of(&copy_kernel())
    }

    pub fn set(self, key: &'static str, value: &str) -> Self {
        let mut changed = self.without(&[key]);
        changed.keys.push((key, value.into()));
        changed
    }

    pub fn without(mut self, keys: &[&str]) -> Self {
        self.keys.retain(|(key, _)| !keys.contains(key));
        self
    }

    pub fn args(self, args: &[&str]) -> Self {
        self.set("args", &format!("[{}]", args.join(", ")))
    }

    pub fn file(mut self, name: &str, content: impl AsRef<[u8]>) -> Self {
        self.files.push((name.into(), content.as_ref().into()));
        self
    }

    /// Makes these bytes the right answer for `out`.
    pub fn expecting(self, answer: impl AsRef<[u8]>) -> Self {
        self.file("answer.bin", answer).set("reference", "{ command = ['cp', 'answer.bin', 'out.bin'] }")
    }

    /// Writes `kernel.toml` and its files to `folder`.
    pub fn save(&self, sandbox: &Sandbox, folder: &str) {
        let text: String = self.keys.iter().map(|(key, value)| format!("{key} = {value}\n")).collect();
        sandbox.write(&format!("{folder}/kernel.toml"), text);
        self.files.iter().for_each(|(name, content)| sandbox.write(&format!("{folder}/{name}"), content));
    }

    pub fn sweep_in(&self, sandbox: &Sandbox) -> Ran {
        self.save(sandbox, ".");
        sandbox.sweep(&["kernel.toml"])
    }

    pub fn sweep(&self) -> Ran {
        self.sweep_in(&Sandbox::new())
    }

    /// The one case of a sweep that fails.
    #[track_caller]
    pub fn failure(&self) -> Json {
        only(self.sweep().exits(1).cases())
    }

    /// Asserts that the manifest is refused before anything runs, at one of its lines and with these phrases.
    #[track_caller]
    pub fn is_refused(&self, phrases: &[&str]) {
        self.sweep().exits(2).says(&["kernel.toml:"]).says(phrases);
    }
}
