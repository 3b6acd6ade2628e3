//! AMD's real libraries, where they are installed, and the HSA stand-in that lets them start with no GPU.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, OnceLock};

use serde_json::Value as Json;

use super::{Sandbox, stand_in, words};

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

/// The folder into which ROCm 7 was unpacked. CI goes on without it when Debian's archive has none.
pub fn rocm7() -> Option<PathBuf> {
    std::env::var_os("HIPSWEEP_TEST_WITHOUT_ROCM7").is_none().then(|| installed("HIPSWEEP_TEST_ROCM7"))?
}

/// Copies a binary, and makes the copy load the C library that ROCm 7's libraries need.
pub fn patch_for_rocm7(tree: &Path, binary: &Path, copy: &Path) {
    let libraries = tree.join("usr/lib/x86_64-linux-gnu");
    let mut set_loader = Command::new("patchelf");
    set_loader
        .arg("--set-interpreter")
        .arg(libraries.join("ld-linux-x86-64.so.2"))
        .arg("--output")
        .args([copy, binary]);
    let mut set_path = Command::new("patchelf");
    set_path.args(["--force-rpath", "--set-rpath"]).args([&libraries, copy]);
    assert!(set_loader.status().unwrap().success() && set_path.status().unwrap().success());
}

/// A sandbox that finds all of ROCm 7.
pub fn with_rocm7() -> Option<Sandbox> {
    static BINARIES: OnceLock<PathBuf> = OnceLock::new();
    let (tree, sandbox) = (rocm7()?, Sandbox::new());
    let binaries = BINARIES.get_or_init(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("rocm7");
        std::fs::create_dir_all(&folder).unwrap();
        for name in ["coordinator", "agent"] {
            patch_for_rocm7(&tree, &sandbox.binaries.join(name), &folder.join(name));
        }
        folder
    });
    Some(
        Sandbox { binaries: binaries.clone(), ..sandbox }
            .with("ROCM_PATH", tree.join("usr"))
            .with("LD_LIBRARY_PATH", ""),
    )
}

/// The instructions of the one variant that `build` makes with these arguments under ROCm 7.
pub fn instructions(sandbox: &Sandbox, args: &str) -> Vec<String> {
    let out = tempfile::tempdir_in(sandbox.path("")).unwrap();
    sandbox.run(&words(&format!("build {args} --out {}/", out.path().display()))).exits(0);
    let files = out.path().read_dir().unwrap().map(|entry| entry.unwrap().path());
    let objects: Vec<_> = files.filter(|file| file.extension().unwrap() == "hsaco").collect();
    assert_eq!(objects.len(), 1, "{objects:?}");
    let listing =
        Command::new(rocm7().unwrap().join("usr/lib/llvm/bin/llvm-objdump")).arg("-d").arg(&objects[0]).output();
    let listing = String::from_utf8(listing.unwrap().stdout).unwrap();
    listing.lines().filter_map(|line| line.strip_prefix('\t')?.split(' ').next()).map(str::to_owned).collect()
}

/// A sandbox in which the real HIP runtime sees two GPUs. Their dispatches are logged to `standin.log`.
pub fn with_stand_in() -> Option<Sandbox> {
    with_rocm().map(preloading_stand_in)
}

pub fn preloading_stand_in(sandbox: Sandbox) -> Sandbox {
    let log = sandbox.path("standin.log");
    // ROCm 7 would make small copies with a kernel, and kernels do nothing here.
    sandbox.with("GPU_FORCE_BLIT_COPY_SIZE", "0").with("LD_PRELOAD", &*STAND_IN).with("STANDIN_LOG", log)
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
