//! The folders that programs are built and run in. Their I/O is kept off the agent's one thread.

use std::fs::OpenOptions;
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use hipsweep_kernels::manifest::Kernel;
use hipsweep_kernels::model::outcome::Failure;
use hipsweep_kernels::program::CommandLine;
use hipsweep_kernels::program::package::MANIFEST;
use tempfile::TempDir;

use super::process::RunContext;
use crate::os::blocking::off_thread;
use crate::os::workspace::{DropInBackground, Sources};

pub fn no_folder(why: impl std::fmt::Display) -> Failure {
    Failure::to_start(format!("the agent cannot make a folder for it: {why}"))
}

/// A case's private working folder, which is removed when this is dropped.
pub struct WorkFolder {
    /// The folder that corresponds to the sweep file's folder.
    pub path: PathBuf,
    _root: DropInBackground<TempDir>,
}

impl WorkFolder {
    pub async fn with_files(inside: PathBuf, kernel: Arc<Kernel>) -> Result<Self, Failure> {
        let unpacking = off_thread(move || {
            let root = TempDir::with_prefix_in("run-", inside)?;
            Ok(Self { path: unpack(root.path(), &kernel)?, _root: DropInBackground::to_drop(root) })
        });
        unpacking.await.map_err(no_folder)
    }

    /// Copies the files of `kernel`, as a build has left them in `built.folder`.
    pub async fn copy_of(built: RunContext<'_>, kernel: &Kernel) -> Result<Self, Failure> {
        let inside = built.workspace.temporary();
        let root = off_thread(|| TempDir::with_prefix_in("run-", inside)).await.map_err(no_folder)?;
        let line = CommandLine::of(["cp", "-a", ".", &root.path().to_string_lossy()]);
        let copy = Self {
            path: Sources::at(root.path().into(), &kernel.files).locate(""),
            _root: DropInBackground::to_drop(root),
        };
        built.run(&line, &[], None).await.failure.map_or(Ok(copy), |why| Err(no_folder(why)))
    }
}

/// Writes a program's files under `root`, and returns the folder that corresponds to its sweep file's.
pub fn unpack(root: &Path, kernel: &Kernel) -> io::Result<PathBuf> {
    let package = &kernel.external().ok_or(io::ErrorKind::InvalidInput)?.package;
    let (sources, now) = (Sources::at(root.into(), &kernel.files), SystemTime::now());
    std::fs::create_dir_all(sources.locate(""))?;
    package.folders.iter().try_for_each(|folder| std::fs::create_dir_all(sources.locate(folder)))?;
    for (key, blob) in kernel.files.iter().filter(|(key, _)| *key != MANIFEST) {
        let (path, is_executable) = (sources.locate(key), package.executables.contains(key));
        std::fs::create_dir_all(path.parent().unwrap_or(root))?;
        let mode = if is_executable { 0o755 } else { 0o644 };
        let file = OpenOptions::new().write(true).create(true).truncate(true).mode(mode).open(path)?;
        blob.write_to(&file)?;
        let mut start = Vec::new();
        blob.reader().take(8).read_to_end(&mut start)?;
        // Shipped build products are dated before their sources, or `make` would reuse them for every variant.
        let is_product = is_executable || [&b"\x7fELF"[..], b"!<arch>"].iter().any(|magic| start.starts_with(magic));
        file.set_modified(now - Duration::from_secs(if is_product { 120 } else { 60 }))?;
    }
    Ok(sources.locate(""))
}
