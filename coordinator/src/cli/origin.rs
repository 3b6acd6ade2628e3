//! Gathers what only the submitting machine knows of a sweep.

use std::path::Path;
use std::process::{Command, Stdio};

use hipsweep_kernels::input::builtin;
use hipsweep_kernels::input::document::text;
use hipsweep_kernels::input::files::{Folder, MAX_SPEC_BYTES};

use crate::record::Origin;
use crate::spec::PythonTarget;

pub fn gather(targets: &[String]) -> Origin {
    let builtin = |target: &str| builtin::suite_path(target).or_else(|| builtin::kernel_path(target));
    let spec = targets.iter().filter_map(|target| {
        let target = PythonTarget::parse(target).map_or(target.as_str(), |file| file.path);
        let bytes = match builtin(target) {
            Some(path) => Folder::Builtin("".into()).read(path, MAX_SPEC_BYTES),
            // A pipe can be read only once, and the planner needs that read.
            None if !Path::new(target).is_file() => return None,
            None => Folder::Disk("".into()).read(target, MAX_SPEC_BYTES),
        };
        Some((target.into(), text(&bytes.ok()?).into_owned()))
    });
    let on_disk = targets.iter().find(|target| builtin(target).is_none()).map(Path::new);
    let folder = on_disk.and_then(|path| if path.is_dir() { Some(path) } else { path.parent() });
    let (git_commit, git_dirty) = commit_of(&Path::new(".").join(folder.unwrap_or(Path::new("")))).unzip();
    Origin {
        arguments: std::env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned()).collect(),
        targets: targets.into(),
        folder: std::env::current_dir().ok().map(|folder| folder.display().to_string()),
        user: Some(hipsweep_proto::user_name()),
        host: Some(hipsweep_proto::host_name()),
        spec: spec.collect(),
        git_commit,
        git_dirty,
    }
}

/// The git commit that `folder` is at, and whether any tracked file differs from it.
fn commit_of(folder: &Path) -> Option<(String, bool)> {
    let mut git = Command::new("git");
    git.args([
        "--no-optional-locks",
        "status",
        "--porcelain=v2",
        "--branch",
        "--untracked-files=no",
        "--no-ahead-behind",
    ]);
    let status = git.current_dir(folder).stdin(Stdio::null()).output().ok()?.stdout;
    let status = String::from_utf8_lossy(&status);
    let commit =
        status.lines().find_map(|line| line.strip_prefix("# branch.oid ")).filter(|oid| *oid != "(initial)")?;
    Some((commit.into(), status.lines().any(|line| !line.starts_with('#'))))
}
