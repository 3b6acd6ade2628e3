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
use hipsweep_kernels::program::arena::ArenaTask;
use hipsweep_kernels::program::package::MANIFEST;
use hipsweep_kernels::program::{Invocation, ProgramRun};
use itertools::Itertools;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

pub use builds::ProgramBuilds;

use crate::os::digest::digest;
use crate::os::workspace::Workspace;
use crate::sampling::incumbent::Incumbent;
use crate::supervisor::Supervisor;
use builds::{BUILD_LIMIT, BuildDir, BuildFailure, ProgramBuildRequest, run_steps};
use folder::WorkFolder;
use process::RunContext;

/// A bench that is a program or a task.
pub struct ProgramBench {
    kernel: Arc<Kernel>,
    workspace: Arc<Workspace>,
    /// A hash of the files but not the command, so that benches which build the same thing share the build.
    files: [u8; 32],
    build_dir: OnceCell<Arc<BuildDir>>,
    /// The latest reusable run on each device, by device index.
    shared_runs: Mutex<HashMap<u32, timing::SharedRun>>,
}

pub enum ReadyProgram {
    Program(timing::ProgramCase),
    Task { task: ArenaTask, folder: WorkFolder, workspace: Arc<Workspace> },
}

impl ProgramBench {
    pub fn new(workspace: Arc<Workspace>, kernel: Arc<Kernel>) -> Arc<Self> {
        let hashes = kernel.files.iter().filter(|(path, _)| *path != MANIFEST).map(|(path, blob)| (path, &blob.hash));
        let files = digest(&(hashes.collect_vec(), kernel.external().map(|external| &external.package))).into();
        Arc::new(Self { kernel, workspace, files, build_dir: OnceCell::new(), shared_runs: Mutex::default() })
    }

    /// Builds a case, without holding its device's lock.
    pub async fn prepare(
        self: &Arc<Self>,
        builds: &ProgramBuilds,
        device: &Device,
        invocation: &Invocation,
        facts: &mut Facts,
    ) -> Result<ReadyProgram, Failure> {
        let ready = match invocation {
            Invocation::Program(run) => self.build(builds, device, run, facts).await,
            Invocation::Task(task) => self.compile(builds, device, task).await,
        };
        ready.map_err(|BuildFailure { failure, transcript, .. }| {
            facts.transcript = transcript;
            failure
        })
    }

    async fn build(
        self: &Arc<Self>,
        builds: &ProgramBuilds,
        device: &Device,
        run: &ProgramRun,
        facts: &mut Facts,
    ) -> Result<ReadyProgram, BuildFailure> {
        let key = digest(&(self.files, &run.build, &run.build_values, device.arch()));
        facts.fingerprint = Some(digest(&(key.as_bytes(), &run.command, run.series)).to_hex()[..16].into());
        let mut built = None;
        if let Some(external) = self.kernel.external().filter(|_| !run.build.is_empty()) {
            let build_dir =
                self.build_dir.get_or_try_init(|| builds.build_dir(&external.package.sweep, &self.workspace)).await?;
            let request = ProgramBuildRequest { workspace: &self.workspace, device, kernel: &self.kernel, run };
            built = Some(builds.build(build_dir, key, request).await?);
        }
        Ok(ReadyProgram::Program(timing::ProgramCase { program: self.clone(), run: run.clone(), built }))
    }

    /// A task's compile command may write its folder's path into what it makes, so all its stages share one folder.
    async fn compile(
        &self,
        builds: &ProgramBuilds,
        device: &Device,
        task: &ArenaTask,
    ) -> Result<ReadyProgram, BuildFailure> {
        let (steps, limit) = (&task.compile.lines().collect_vec(), task.compile.timeout.unwrap_or(BUILD_LIMIT));
        let attempt = || async {
            let folder = WorkFolder::with_files(self.workspace.temporary(), self.kernel.clone()).await?;
            let context = RunContext { workspace: &self.workspace, device, folder: &folder.path, lease: None };
            run_steps(context, steps, limit).await.map(|()| folder)
        };
        let folder = builds.throttle.run(None, attempt).await?;
        Ok(ReadyProgram::Task { task: task.clone(), folder, workspace: self.workspace.clone() })
    }
}

impl ReadyProgram {
    /// Runs the case once, with this process's own streams, and says whether every command succeeded.
    pub async fn run_in_foreground(self, device: &Device, tell: &dyn Fn(String)) -> Result<bool> {
        let (folder, lines) = match self {
            Self::Program(case) => (case.folder(device).await?, vec![case.run.line(None)]),
            Self::Task { task, folder, .. } => {
                (folder, task.correctness.lines().chain(task.performance.lines()).collect())
            }
        };
        for line in lines {
            tell(format!("running {}", process::shell_quoted(&line)));
            let masks = masks::only(device, |name| std::env::var(name).ok());
            if !keeper::command(&line, &folder.path)?.envs(masks).status().await?.success() {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Returns an outcome for each case, and adds its tags and transcript to its facts. An error means that the device is
/// lost.
pub async fn run(
    supervisor: &mut Supervisor,
    mode: Mode,
    settings: Settings,
    incumbent: Incumbent,
    cases: Vec<(&ReadyProgram, &mut Facts)>,
    notify: &dyn Fn(String),
) -> Result<Vec<Result<Measurement, Failure>>> {
    let (mut programs, mut outcomes) = (Vec::new(), Vec::new());
    for (case, facts) in cases {
        outcomes.push(match case {
            ReadyProgram::Program(case) => {
                programs.push((case, facts));
                None
            }
            ReadyProgram::Task { task, folder, workspace } => {
                let context =
                    RunContext { workspace, device: &supervisor.device.clone(), folder: &folder.path, lease: None };
                Some(task::run(supervisor, context, task, settings, facts, notify).await?)
            }
        });
    }
    let mut timed = timing::run(supervisor, mode, settings, incumbent, programs, notify).await?.into_iter();
    Ok(outcomes.into_iter().filter_map(|outcome| outcome.or_else(|| timed.next())).collect())
}
