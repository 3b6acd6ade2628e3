//! What all of an agent's devices share, and how they are found.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use futures_util::future::try_join_all;
use hipsweep_kernels::job::Compiler;
use hipsweep_kernels::model::arch;
use hipsweep_kernels::model::device::Runtime;
use hipsweep_proto::options::{DeviceOptions, Devices};
use itertools::Itertools;

use crate::compile::{CompilePool, Export};
use crate::os::workspace::Workspace;
use crate::program::ProgramBuilds;
use crate::supervisor::{Supervisor, WorkerFactory};
use crate::worker::protocol::OpenDevice;

pub struct NodeResources {
    pub workspace: Arc<Workspace>,
    pub pool: Arc<CompilePool>,
    pub workers: Arc<WorkerFactory>,
    pub export: Option<Arc<Export>>,
    pub builds: ProgramBuilds,
    pub compile_processes: usize,
    pub expects_python: bool,
}

impl NodeResources {
    pub fn new(options: &DeviceOptions, state: &Path) -> Result<Arc<Self>> {
        let compile_processes = options.jobs.or(std::thread::available_parallelism().ok()).map_or(1, usize::from);
        let cache_folder = options.cache_folder(state);
        let in_temp = || format!("cannot make a work folder in {}", std::env::temp_dir().display());
        let workspace = Arc::new(Workspace::create(options.interpreter.python.clone()).with_context(in_temp)?);

        let builds = ProgramBuilds::new(&cache_folder, compile_processes);
        let pool = Arc::new(CompilePool::new(workspace.clone(), cache_folder, options.cache_limit, compile_processes));
        let workers = Arc::new(WorkerFactory::new(workspace.clone(), pool.clone()).with_context(in_temp)?);
        let export = options.export.clone().map(|folder| Arc::new(Export::new(folder, workspace.headers())));
        Ok(Arc::new(Self {
            workspace,
            pool,
            export,
            builds,
            compile_processes,
            workers,
            expects_python: options.expects_python,
        }))
    }

    pub fn has_idle_compiler(&self) -> bool {
        self.pool.has_idle_compiler() && self.builds.throttle.has_room()
    }

    /// Forgets failed builds, since their cause may have been fixed by the next sweep.
    pub fn on_sweep_ended(&self) {
        self.pool.refresh();
        self.builds.throttle.forget_kills();
    }

    /// Opens the devices of the first of `runtimes` that has any. Also says why the earlier ones were passed over.
    pub async fn discover(
        self: &Arc<Self>,
        runtimes: Vec<Runtime>,
        wanted: &Devices,
    ) -> Result<(Vec<Supervisor>, Vec<String>)> {
        let index = wanted.listed().and_then(|indices| indices.first().copied());
        let (first, opened) = Supervisor::open(&self.workers, OpenDevice::new(runtimes, index)).await?;
        let runtime = first.device.runtime;
        // No case can run without the tools, so they compile first. Any error is reported when they are needed.
        let (node, device) = (self.clone(), first.device.clone());
        tokio::spawn(async move {
            if node.workers.tools(&device).await.is_ok() && node.expects_python && runtime != Runtime::Cpu {
                node.pool.start_interpreters(node.compile_processes).await;
            }
        });
        let indices = wanted.listed().map_or(opened.default_devices, <[u32]>::to_vec);
        let others = indices
            .into_iter()
            .skip(1)
            .map(|index| Supervisor::open(&self.workers, OpenDevice::new(vec![runtime], Some(index))));
        let (others, compiler) = tokio::try_join!(try_join_all(others), self.require_compiler(runtime))?;
        let mut all: Vec<_> = std::iter::once(first).chain(others.into_iter().map(|(other, _)| other)).collect();
        all.iter_mut().for_each(|supervisor| supervisor.device.compiler_version.clone_from(&compiler));
        // NVIDIA's driver reports all that the table of architectures would add.
        let targets = all.iter().map(|supervisor| &supervisor.device).filter(|device| device.runtime == Runtime::Hip);
        targets.filter_map(arch::notice_if_unknown).unique().for_each(|notice| tracing::warn!("{notice}"));
        Ok((all, opened.passed_over))
    }

    /// Returns the compiler's version. A missing compiler stops the agent once, instead of failing every case.
    pub async fn require_compiler(&self, runtime: Runtime) -> Result<String> {
        let identity = self.pool.identify(runtime, Compiler::Default).await?;
        Ok(identity.lines().next().unwrap_or_default().into())
    }
}
