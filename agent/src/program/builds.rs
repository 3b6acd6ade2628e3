//! Runs each of a sweep's builds once on a node, however many devices and agents want it.

use std::collections::HashMap;
use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use hipsweep_kernels::manifest::Kernel;
use hipsweep_kernels::model::device::Device;
use hipsweep_kernels::model::outcome::{Failure, FailureKind, Transcript};
use hipsweep_kernels::program::{CommandLine, ProgramRun};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use tokio::sync::{Mutex, OnceCell};

use super::folder::{no_folder, unpack};
use super::process::RunContext;
use crate::os::blocking::off_thread;
use crate::os::child::KILLED_CHILD;
use crate::os::digest::digest;
use crate::os::throttle::{Killable, Permit, Throttle};
use crate::os::workspace::{DropInBackground, Workspace};

pub const BUILD_LIMIT: Duration = Duration::from_secs(3600);

#[derive(Clone, Serialize, Deserialize)]
pub struct BuildFailure {
    pub failure: Failure,
    pub transcript: Option<Box<Transcript>>,
    was_killed: bool,
}

impl Killable for BuildFailure {
    fn was_killed(&self) -> bool {
        self.was_killed
    }

    fn prefaced(self, preface: &str) -> Self {
        Self { failure: self.failure.within(preface), ..self }
    }
}

impl From<Failure> for BuildFailure {
    fn from(failure: Failure) -> Self {
        Self { failure, transcript: None, was_killed: false }
    }
}

/// The root of the files that a build has left.
type BuildOutcome = Result<PathBuf, BuildFailure>;

pub struct ProgramBuilds {
    root: PathBuf,
    pub throttle: Throttle,
    build_dirs: Mutex<HashMap<String, Weak<BuildDir>>>,
}

/// The folder of one sweep's builds on this node. It stays for as long as any agent holds a `BuildDir` for it.
pub struct BuildDir {
    folder: PathBuf,
    builds: Mutex<HashMap<blake3::Hash, Arc<OnceCell<BuildOutcome>>>>,
    _claim: DropInBackground<BuildDirLock>,
}

/// A shared lock on a build folder's `users` file.
struct BuildDirLock {
    users: File,
    root: PathBuf,
}

/// Removes the build folders that no agent claims, including a killed agent's. No claim can be made while the returned
/// lock is held.
fn remove_unclaimed(root: &Path) -> io::Result<File> {
    std::fs::create_dir_all(root)?;
    let root_lock = File::create(root.join("lock"))?;
    root_lock.lock()?;
    for build_dir in root.read_dir()?.flatten().map(|entry| entry.path()) {
        if File::create(build_dir.join("users")).is_ok_and(|users| users.try_lock().is_ok()) {
            // What cannot be removed is tried again next time.
            std::fs::remove_dir_all(build_dir).ok();
        }
    }
    Ok(root_lock)
}

impl Drop for BuildDirLock {
    fn drop(&mut self) {
        self.users.unlock().and_then(|()| remove_unclaimed(&self.root)).ok();
    }
}

impl BuildDir {
    fn claim(root: &Path, name: &str) -> io::Result<Self> {
        let root = std::path::absolute(root)?;
        let (_root_lock, folder) = (remove_unclaimed(&root)?, root.join(name));
        std::fs::create_dir_all(&folder)?;
        let users = File::options().read(true).append(true).create(true).open(folder.join("users"))?;
        users.lock_shared()?;
        Ok(Self { folder, builds: Mutex::default(), _claim: DropInBackground::to_drop(BuildDirLock { users, root }) })
    }
}

impl ProgramBuilds {
    pub fn new(cache_folder: &Path, processes: usize) -> Self {
        Self { root: cache_folder.join("programs"), throttle: Throttle::new(processes), build_dirs: Mutex::default() }
    }

    pub async fn build_dir(&self, sweep: &str, workspace: &Workspace) -> Result<Arc<BuildDir>, Failure> {
        let mut build_dirs = self.build_dirs.lock().await;
        build_dirs.retain(|_, build_dir| build_dir.strong_count() > 0);
        if let Some(build_dir) = build_dirs.get(sweep).and_then(Weak::upgrade) {
            return Ok(build_dir);
        }
        // Nodes may share a home folder. An agent that cannot write to its cache builds for itself alone.
        let name = digest(&(hipsweep_proto::host_name(), sweep)).to_hex()[..16].to_owned();
        let (shared, own) = (self.root.clone(), workspace.temporary().join("programs"));
        let build_dir = off_thread(move || BuildDir::claim(&shared, &name).or_else(|_| BuildDir::claim(&own, &name)));
        let build_dir = Arc::new(build_dir.await.map_err(no_folder)?);
        build_dirs.insert(sweep.into(), Arc::downgrade(&build_dir));
        Ok(build_dir)
    }

    /// Runs the build, or returns its earlier outcome. `key` must cover all of the build's inputs.
    pub async fn build(
        &self,
        build_dir: &BuildDir,
        key: blake3::Hash,
        request: ProgramBuildRequest<'_>,
    ) -> BuildOutcome {
        let cell = build_dir.builds.lock().await.entry(key).or_default().clone();
        let once = async || {
            let permit = self.throttle.permit().await;
            let built = request.build_once(build_dir.folder.join(key.to_string()), &self.throttle, permit).await;
            built.unwrap_or_else(|why| Err(no_folder(why).into()))
        };
        cell.get_or_init(once).await.clone()
    }
}

pub struct ProgramBuildRequest<'a> {
    pub workspace: &'a Workspace,
    pub device: &'a Device,
    pub kernel: &'a Arc<Kernel>,
    pub run: &'a ProgramRun,
}

impl ProgramBuildRequest<'_> {
    /// Builds, unless another agent has. Whoever builds locks the `record` file, and then writes the outcome to it.
    async fn build_once(self, record: PathBuf, throttle: &Throttle, permit: Permit<'_>) -> io::Result<BuildOutcome> {
        let path = record.clone();
        let lock = off_thread(move || File::options().append(true).create(true).open(path)).await?;
        while let Err(why) = lock.try_lock() {
            let TryLockError::WouldBlock = why else { return Err(why.into()) };
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        let path = record.clone();
        if let Ok(built) = postcard::from_bytes(&off_thread(move || std::fs::read(path)).await?) {
            return Ok(built);
        }
        let built = throttle.run(Some(permit), || self.attempt(record.with_file_name(""))).await;
        let bytes = postcard::to_stdvec(&built).map_err(io::Error::other)?;
        off_thread(move || std::fs::write(record, bytes).map(|()| drop(lock))).await?;
        Ok(built)
    }

    /// Each attempt has a new folder, since the processes of an abandoned one may not be dead yet.
    async fn attempt(&self, inside: PathBuf) -> BuildOutcome {
        let kernel = self.kernel.clone();
        let unpacked = off_thread(move || {
            let root = TempDir::with_prefix_in("build-", inside)?.keep();
            unpack(&root, &kernel).map(|folder| (root, folder))
        });
        let (root, folder) = unpacked.await.map_err(no_folder)?;
        let context = RunContext { workspace: self.workspace, device: self.device, folder: &folder, lease: None };
        run_steps(context, &self.run.build, BUILD_LIMIT).await.map(|()| root)
    }
}

/// Finds a compiler's first error, which says more than its last lines.
const ERROR: &str = r"(?i)\berror\b.{0,200}";

pub(super) async fn run_steps(
    context: RunContext<'_>,
    steps: &[CommandLine],
    limit: Duration,
) -> Result<(), BuildFailure> {
    for step in steps {
        let ran = context.run(step, &[ERROR, KILLED_CHILD], Some(limit)).await;
        if let Some(Failure { reason, .. }) = ran.failure {
            let first =
                ran.output.matches(ERROR).first().map(|found| found.line()).filter(|line| !reason.contains(line));
            let reason = match (first, reason.split_once('\n')) {
                (Some(first), Some((ending, last_lines))) => format!("{ending}\n{first}\n…\n{last_lines}"),
                _ => reason,
            };
            let failure = FailureKind::CompileError.because(format!("the build: {reason}"));
            let was_killed = ran.was_killed || !ran.output.matches(KILLED_CHILD).is_empty();
            return Err(BuildFailure { failure, was_killed, transcript: Some(ran.transcript) });
        }
    }
    Ok(())
}
