//! The arena freezes a copy of a task's first candidate as its baseline. Here that copy is the last commit's.

use std::path::Path;
use std::process::{Command, Stdio};

use hipsweep_kernels::input::blob::Blob;
use hipsweep_kernels::input::files::Bundle;
use hipsweep_kernels::model::terminal::print_stderr;

use super::config::Config;

fn git(folder: &Path, arguments: &[&str]) -> Option<Vec<u8>> {
    let mut git = Command::new("git");
    let output = git
        .args(["--no-optional-locks", "--literal-pathspecs"])
        .args(arguments)
        .current_dir(folder)
        .stdin(Stdio::null())
        .output()
        .ok()?;
    output.status.success().then_some(output.stdout)
}

fn committed(folder: &Path, editable: &[&str]) -> Option<Bundle> {
    git(folder, &["cat-file", "-e", "HEAD:./"])?;
    let changed = git(
        folder,
        &[&["diff", "--name-only", "-z", "--relative", "--no-renames", "--diff-filter=a", "HEAD", "--"], editable]
            .concat(),
    )?;
    let names = str::from_utf8(&changed).ok()?.split_terminator('\0');
    names
        .map(|name| Some((name.into(), Blob::new(git(folder, &["cat-file", "blob", &format!("HEAD:./{name}")])?))))
        .collect()
}

/// Returns the committed versions of the editable files that have changed.
pub fn frozen_files(config: &Config, folder: &Path) -> Bundle {
    let (baseline, candidate) = (&config.values["baseline"], &config.values["candidate"]);
    let editable = candidate["editable"].as_array().into_iter().flatten();
    let editable: Vec<_> = editable.filter_map(|entry| entry.as_str().or(entry["path"].as_str())).collect();
    if baseline["kind"] == "provided" || candidate["initial_state"] == "unimplemented" || editable.is_empty() {
        return Bundle::new();
    }
    committed(folder, &editable).unwrap_or_else(|| {
        print_stderr(&format!(
            "{}: the task is in no git commit, so its baseline is its candidate's own code",
            config.place
        ));
        Bundle::new()
    })
}
