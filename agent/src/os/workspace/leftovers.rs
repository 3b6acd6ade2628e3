//! Removes the workspaces of agents that were killed before they could.

use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// The host is in the name, since a lock may not reach the other hosts that share a folder.
fn lock_name() -> String {
    format!("in-use-on-{}", hipsweep_kernels::input::files::safe_name(&hipsweep_proto::host_name()))
}

/// Marks a workspace as in use for as long as the file is open. Where nothing can be locked, it gets no mark.
pub fn mark_in_use(workspace: &Path) -> io::Result<Option<File>> {
    // The mark takes its name only once it is locked, or another agent could take it for a dead one's.
    let mark = tempfile::NamedTempFile::new_in(workspace)?;
    if mark.as_file().try_lock().is_err() {
        return Ok(None);
    }
    Ok(Some(mark.persist(workspace.join(lock_name()))?))
}

/// Removes this user's workspaces in `folder` whose marks nobody holds.
pub fn remove_all(folder: &Path, prefix: &str) {
    let (user, lock_name) = (rustix::process::geteuid().as_raw(), lock_name());
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_a_workspace = entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes())
            && entry.metadata().is_ok_and(|found| found.is_dir() && found.uid() == user);
        let is_dead = || {
            File::options().write(true).open(entry.path().join(&lock_name)).is_ok_and(|mark| mark.try_lock().is_ok())
        };
        if is_a_workspace && is_dead() {
            // What cannot be removed must not keep this agent from starting.
            std::fs::remove_dir_all(entry.path()).ok();
        }
    }
}
