//! AMD's real libraries, where they are installed, and the HSA stand-in that lets them start with no GPU.

use std::io::Write;
use std::path::PathBuf;
use std::sync::LazyLock;

use serde_json::Value as Json;

use super::{Sandbox, stand_in};

/// The folder that `variable` names. If it is unset, the test is skipped visibly, or fails where skips are forbidden.
pub fn installed(variable: &str) -> Option<PathBuf> {
    let folder = std::env::var_os(variable).map(PathBuf::from);
    if folder.is_none() {
        let message = format!("SKIPPED {}: {variable} is not set", std::thread::current().name().unwrap_or_default());
        assert!(std::env::var_os("HIPSWEEP_TEST_NO_SKIPS").is_none(), "{message}");
        // Unlike `eprintln!`, this is not captured by the test harness.
        std::io::stderr().write_all(format!("{message}\n").as_bytes()).unwrap();
    }
    folder
}

/// A sandbox that finds ROCm's hiprtc and libamdhip64.
pub fn with_rocm() -> Option<Sandbox> {
    let rocm = installed("HIPSWEEP_TEST_ROCM")?;
    Some(Sandbox::new().with("LD_LIBRARY_PATH", rocm.join("lib")).with("ROCM_PATH", rocm))
}

/// A sandbox in which the real HIP runtime sees two GPUs. Their dispatches are logged to `standin.log`.
pub fn with_stand_in() -> Option<Sandbox> {
    with_rocm().map(preloading_stand_in)
}

pub fn preloading_stand_in(sandbox: Sandbox) -> Sandbox {
    let log = sandbox.path("standin.log");
    sandbox.with("LD_PRELOAD", &*STAND_IN).with("STANDIN_LOG", log)
}

/// What the stand-in has logged.
pub fn log(sandbox: &Sandbox) -> Vec<Json> {
    let log = std::fs::read_to_string(sandbox.path("standin.log")).unwrap_or_default();
    log.lines().map(|line| line.parse().unwrap()).collect()
}

pub fn dispatches(sandbox: &Sandbox, kernel: &str) -> Vec<Json> {
    log(sandbox).into_iter().filter(|event| event["kernel"] == kernel).collect()
}

static STAND_IN: LazyLock<PathBuf> = LazyLock::new(|| {
    let headers = installed("HIPSWEEP_TEST_ROCM").unwrap().join("include");
    stand_in("hsa_standin", "libstandin.so", &["-isystem".as_ref(), headers.as_ref()])
});
