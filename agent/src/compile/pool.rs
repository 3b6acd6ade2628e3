//! Builds each thing once, in child processes, for all of an agent's devices.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};
use std::time::Duration;

use blake3::Hash;
use hipsweep_kernels::device::{Device, Runtime};
use hipsweep_kernels::job::{Build, Compiler};
use hipsweep_kernels::outcome::{Failure, FailureKind};
use serde::de::DeserializeOwned;
use tokio::sync::{OnceCell, Semaphore};

use super::cache::Cache;
use super::{Artifact, Order, Request, Toolchain};
use crate::child::{Child, Role, digest};
use crate::workspace::{Sources, Workspace};

const COMPILE_LIMIT: Duration = Duration::from_secs(600);

/// Past this, builds are forgotten and read from the cache again.
const REMEMBERED_BYTES: usize = 256 << 20;

/// Whatever decides a build's content, apart from the order itself and the headers.
const RECIPE: [&str; 7] = [
    env!("CARGO_PKG_VERSION"),
    include_str!("unit.rs"),
    include_str!("flags.rs"),
    include_str!("rtc.rs"),
    include_str!("host.rs"),
    include_str!("hipcc.rs"),
    include_str!("code_object.rs"),
];

type Shared<K, V> = Mutex<HashMap<K, Arc<OnceCell<V>>>>;

pub struct Pool {
    workspace: Arc<Workspace>,
    cache: Cache,
    recipe: Hash,
    permits: Semaphore,
    idle: Mutex<Vec<Child>>,
    identities: Shared<Toolchain, Result<String, String>>,
    builds: Shared<Hash, Result<Arc<Artifact>, Failure>>,
    remembered_bytes: AtomicUsize,
    cache_warning: Once,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Pool {
    pub fn new(workspace: Arc<Workspace>, cache_folder: std::path::PathBuf, processes: usize) -> Self {
        Self {
            recipe: digest(&(RECIPE, workspace.headers_digest())),
            workspace,
            cache: Cache::new(cache_folder),
            permits: Semaphore::new(processes),
            idle: Mutex::default(),
            identities: Mutex::default(),
            builds: Mutex::default(),
            remembered_bytes: AtomicUsize::new(0),
            cache_warning: Once::new(),
        }
    }

    /// The error says what to install.
    pub async fn identify(&self, runtime: Runtime, compiler: Compiler) -> Result<String, String> {
        let toolchain = Toolchain { runtime, compiler };
        let cell = lock(&self.identities).entry(toolchain).or_default().clone();
        cell.get_or_init(async || self.ask(Request::Identify(toolchain)).await).await.clone()
    }

    pub async fn build(&self, device: &Device, sources: &Sources, build: &Build) -> Result<Arc<Artifact>, Failure> {
        let compiler = self.identify(device.runtime, build.compiler).await;
        let compiler = compiler.map_err(|why| FailureKind::CompileError.because(why))?;
        let key = digest(&(self.recipe.as_bytes(), compiler, &device.target, build));
        let cell = lock(&self.builds).entry(key).or_default().clone();
        let built = cell.get_or_init(async || {
            let artifact = match self.cache.read(key) {
                Some(artifact) => artifact,
                None => self.compile(key, device, sources, build).await?,
            };
            if self.remembered_bytes.fetch_add(artifact.code.len(), Ordering::Relaxed) > REMEMBERED_BYTES {
                self.remembered_bytes.store(0, Ordering::Relaxed);
                lock(&self.builds).retain(|_, cell| !cell.initialized());
            }
            Ok(Arc::new(artifact))
        });
        built.await.clone()
    }

    async fn compile(&self, key: Hash, device: &Device, sources: &Sources, build: &Build) -> Result<Artifact, Failure> {
        let order = Order {
            runtime: device.runtime,
            target: device.target.clone(),
            build: build.clone(),
            sources: sources.clone(),
            headers: self.workspace.headers(),
        };
        let compiled = self.ask(Request::Compile(Box::new(order))).await;
        let artifact = compiled.map_err(|log| FailureKind::CompileError.because(log))?;
        tracing::debug!(source = build.source, defines = ?build.defines, "compiled");
        if let Err(why) = self.cache.write(key, &artifact) {
            self.cache_warning.call_once(|| tracing::warn!("builds cannot be cached: {why}"));
        }
        Ok(artifact)
    }

    async fn ask<T: DeserializeOwned>(&self, request: Request) -> Result<T, String> {
        let _permit = self.permits.acquire().await.map_err(|why| why.to_string())?;
        let idle = std::iter::from_fn(|| lock(&self.idle).pop()).find_map(Child::if_running);
        let mut child = match idle {
            Some(child) => child,
            None => {
                Child::spawn(Role::Compile, &self.workspace).map_err(|why| format!("cannot start a compiler: {why}"))?
            }
        };
        let exchange = async {
            child.send(&request).await?;
            child.receive().await
        };
        match tokio::time::timeout(COMPILE_LIMIT, exchange).await {
            Ok(Ok(answer)) => {
                lock(&self.idle).push(child);
                answer
            }
            Ok(Err(_)) => Err(format!("the compiler {}", child.cause_of_death().await)),
            Err(_) => Err(format!("the compiler was still running after {} s", COMPILE_LIMIT.as_secs())),
        }
    }
}
