//! Builds and runs external programs and AgentKernelArena tasks.

mod builds;
mod folder;
pub mod keeper;
mod masks;
mod process;
mod runner;
mod sampler;
mod task;
mod timing;

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use hipsweep_kernels::manifest::Kernel;
use hipsweep_kernels::model::device::Device;
use hipsweep_kernels::model::outcome::{Facts, Failure, Measurement};
use hipsweep_kernels::model::settings::{Mode, Settings};
use hipsweep_kernels::program::arena::Task;
use hipsweep_kernels::program::package::MANIFEST;
use hipsweep_kernels::program::{Invocation, Timed};
use itertools::Itertools;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

pub use builds::Builds;

use crate::os::child::digest;
use crate::os::workspace::Workspace;
use crate::sampling::incumbent::Pace;
use crate::supervisor::Supervisor;
use builds::{BUILD_LIMIT, Broken, Order, Shed, run_steps};
use folder::WorkFolder;
use process::Site;

/// A bench that is a program or a task.
pub struct Program {
    kernel: Arc<Kernel>,
    workspace: Arc<Workspace>,
    /// Covers its files and not its command, so that benches which build the same thing share the build.
    files: [u8; 32],
    shed: OnceCell<Arc<Shed>>,
    /// By device.
    spares: Mutex<HashMap<u32, timing::Spare>>,
}

pub enum Ready {
    Program(timing::Case),
    Task { task: Task, folder: WorkFolder, workspace: Arc<Workspace> },
}

impl Program {
    pub fn new(workspace: Arc<Workspace>, kernel: Arc<Kernel>) -> Arc<Self> {
        let hashes = kernel.files.iter().filter(|(path, _)| *path != MANIFEST).map(|(path, blob)| (path, &blob.hash));
        let files = digest(&(hashes.collect_vec(), kernel.external().map(|external| &external.package))).into();
        Arc::new(Self { kernel, workspace, files, shed: OnceCell::new(), spares: Mutex::default() })
    }

    /// Builds a case, away from its device's lock.
    pub async fn prepare(
        self: &Arc<Self>,
        builds: &Builds,
        device: &Device,
        invocation: &Invocation,
        facts: &mut Facts,
    ) -> Result<Ready, Failure> {
        let ready = match invocation {
            Invocation::Program(timed) => self.build(builds, device, timed, facts).await,
            Invocation::Task(task) => self.compile(builds, device, task).await,
        };
        ready.map_err(|Broken { failure, transcript, .. }| {
            facts.transcript = transcript;
            failure
        })
    }

    async fn build(
        self: &Arc<Self>,
        builds: &Builds,
        device: &Device,
        timed: &Timed,
        facts: &mut Facts,
    ) -> Result<Ready, Broken> {
        let key = digest(&(self.files, &timed.build, &timed.build_values, device.arch()));
        facts.fingerprint = Some(digest(&(key.as_bytes(), &timed.command, timed.series)).to_hex()[..16].into());
        let mut built = None;
        if let Some(external) = self.kernel.external().filter(|_| !timed.build.is_empty()) {
            let shed = self.shed.get_or_try_init(|| builds.shed(&external.package.sweep, &self.workspace)).await?;
            let order = Order { workspace: &self.workspace, device, kernel: &self.kernel, timed };
            built = Some(builds.build(shed, key, order).await?);
        }
        Ok(Ready::Program(timing::Case { program: self.clone(), timed: timed.clone(), built }))
    }

    /// A task's compile command may write its folder's path into what it makes, so all its stages share one.
    async fn compile(&self, builds: &Builds, device: &Device, task: &Task) -> Result<Ready, Broken> {
        let (steps, limit) = (&task::lines(&task.compile).collect_vec(), task.compile.timeout.unwrap_or(BUILD_LIMIT));
        let attempt = || async {
            let folder = WorkFolder::with_files(self.workspace.temporary(), self.kernel.clone()).await?;
            let site = Site { workspace: &self.workspace, device, folder: &folder.path, lease: None };
            run_steps(site, steps, limit).await.map(|()| folder)
        };
        let folder = builds.throttle.run(None, attempt).await?;
        Ok(Ready::Task { task: task.clone(), folder, workspace: self.workspace.clone() })
    }
}

/// An outcome for each case, whose facts gain what its runs said. An error means that the device is lost.
pub async fn run(
    supervisor: &mut Supervisor,
    mode: Mode,
    settings: Settings,
    pace: Pace,
    cases: Vec<(&Ready, &mut Facts)>,
    notify: &dyn Fn(String),
) -> Result<Vec<Result<Measurement, Failure>>> {
    let (mut programs, mut outcomes) = (Vec::new(), Vec::new());
    for (case, facts) in cases {
        outcomes.push(match case {
            Ready::Program(case) => {
                programs.push((case, facts));
                None
            }
            Ready::Task { task, folder, workspace } => {
                let site = Site { workspace, device: &supervisor.device.clone(), folder: &folder.path, lease: None };
                Some(task::run(supervisor, site, task, settings, facts, notify).await?)
            }
        });
    }
    let mut timed = timing::run(supervisor, mode, settings, pace, programs, notify).await?.into_iter();
    Ok(outcomes.into_iter().filter_map(|outcome| outcome.or_else(|| timed.next())).collect())
}
