//! Files in a sandbox, and in the repository.

use super::{Ran, Sandbox, repo};

pub fn read(sandbox: &Sandbox, name: &str) -> String {
    std::fs::read_to_string(sandbox.path(name)).unwrap_or_else(|why| panic!("{name}: {why}"))
}

pub fn read_in_repo(path: &str) -> String {
    std::fs::read_to_string(repo(path)).unwrap()
}

/// Runs the first block of commands on a page of the manual, with `flags` added to each sweep.
pub fn follow_page(sandbox: &Sandbox, page: &str, flags: &str) -> Ran {
    let page = read_in_repo(page);
    let commands = page.split("```sh\n").nth(1).unwrap().split("```").next().unwrap();
    let commands = commands
        .replace("examples/", &repo("examples/"))
        .replace("coordinator sweep", &format!("coordinator sweep {flags}"));
    let script = format!("set -e; coordinator() {{ \"$0\" \"$@\"; }}\n{commands}");
    sandbox.command("sh", &["-c", &script, env!("CARGO_BIN_EXE_coordinator")]).output().unwrap().into()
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

pub fn language_manifests() -> Vec<String> {
    let files = std::fs::read_dir(repo("tests/fixtures/language")).unwrap();
    let paths = files.map(|entry| entry.unwrap().path().display().to_string());
    paths.filter(|path| path.ends_with(".toml")).collect()
}
