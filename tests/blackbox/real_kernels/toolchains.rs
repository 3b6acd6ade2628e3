//! The compilers that are installed, each ready for `coordinator build`.

use serde_json::Value as Json;

use super::manifest::{Manifest, only};
use crate::support::{Ran, Sandbox, rocm};

pub struct Toolchain {
    pub sandbox: Sandbox,
    pub arch: &'static str,
}

impl Toolchain {
    pub fn hiprtc() -> Option<Self> {
        Some(Self { sandbox: rocm::with_rocm()?, arch: "gfx942" })
    }

    /// The variable names the folder that holds libnvrtc.
    pub fn nvrtc() -> Option<Self> {
        let folder = rocm::installed("HIPSWEEP_TEST_NVRTC")?;
        Some(Self { sandbox: Sandbox::new().with("LD_LIBRARY_PATH", folder), arch: "sm_90" })
    }

    /// Debian's, which knows no newer architecture.
    pub fn hipcc() -> Option<Self> {
        Some(Self { sandbox: Sandbox::new().with("ROCM_PATH", debian_hip()?), arch: "gfx90a" })
    }

    /// Those that build a manifest with no `compiler`: one for each runtime.
    pub fn defaults() -> impl Iterator<Item = Self> {
        [Some(Self { sandbox: Sandbox::new(), arch: "cpu" }), Self::hiprtc(), Self::nvrtc()].into_iter().flatten()
    }

    pub fn build_as(&self, format: &str, args: &[&str]) -> Ran {
        self.sandbox.run(&[&["build", "--arch", self.arch, "--format", format], args].concat())
    }

    pub fn build(&self, manifest: &Manifest) -> Ran {
        manifest.save(&self.sandbox, ".");
        self.build_as("json", &["kernel.toml"])
    }

    /// The one case of a build that fails.
    #[track_caller]
    pub fn failure(&self, manifest: &Manifest) -> Json {
        only(self.build(manifest).exits(1).cases())
    }
}

pub fn debian_hip() -> Option<std::path::PathBuf> {
    rocm::installed("HIPSWEEP_TEST_DEBIAN_HIP")
}
