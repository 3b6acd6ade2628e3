//! What the tests of one machine share.

mod background;
pub mod fake;
mod kernel;
mod report;

pub use background::{Background, processes_in, wait_until};
pub use kernel::{DOUBLING, Kernel, STALLING};
pub use report::{assert_consistent, column, statuses};

use crate::support::Sandbox;

pub fn read(sandbox: &Sandbox, name: &str) -> String {
    std::fs::read_to_string(sandbox.path(name)).unwrap()
}

/// Replaces text that must be in the file.
#[track_caller]
pub fn edit(sandbox: &Sandbox, name: &str, old: &str, new: &str) {
    let text = read(sandbox, name);
    assert!(text.contains(old), "`{old}` is not in:\n{text}");
    sandbox.write(name, text.replace(old, new));
}

pub fn files_in(sandbox: &Sandbox, folder: &str) -> Vec<std::path::PathBuf> {
    std::fs::read_dir(sandbox.path(folder)).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// A command line with no spaces inside its words.
pub fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

/// Hides every GPU, so that `auto` behaves alike on all machines.
pub fn without_gpus() -> Sandbox {
    Sandbox::new().with("ROCR_VISIBLE_DEVICES", "").with("HIP_VISIBLE_DEVICES", "").with("CUDA_VISIBLE_DEVICES", "")
}

pub fn language_manifests() -> Vec<String> {
    let files = std::fs::read_dir(crate::support::repo("tests/fixtures/language")).unwrap();
    let paths = files.map(|entry| entry.unwrap().path().display().to_string());
    paths.filter(|path| path.ends_with(".toml")).collect()
}
