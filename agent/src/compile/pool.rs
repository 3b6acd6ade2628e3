//! Builds each thing once for all of an agent's devices: from memory, the cache, another node or a compiler.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Once};

use blake3::Hash;
use futures_util::future::join_all;
use hipsweep_kernels::input::python::{ImportedFile, PythonImport};
use hipsweep_kernels::job::{Artifact, Build, Compiler};
use hipsweep_kernels::model::device::{Device, Runtime};
use hipsweep_kernels::model::outcome::{Failure, FailureKind};
use hipsweep_proto::tls::SignedAgentsClient;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::cache::{BuildCache, SealedBuild};
use super::exchange::{Exchange, ExchangeDecision};
use super::node_files::NodeFiles;
use super::processes::{Processes, SPARE_INTERPRETERS};
use super::{BuildOrder, CompileRequest, Toolchain};
use super::{CompilerFailure, key::BuildKeys};
use crate::os::workspace::{Sources, Workspace};
use crate::runtime::usage;

/// Past this many bytes, the builds in memory are dropped, and read from the cache again when needed.
const REMEMBERED_BYTES: usize = 256 << 20;

/// What a whole file is taken to need until one of its variants has been built. Composable Kernel's need nearly this.
const FIRST_GUESS_BYTES: u64 = 2 << 30;

type OnceMap<K, V> = Mutex<HashMap<K, Arc<OnceCell<V>>>>;

pub struct CompilePool {
    workspace: Arc<Workspace>,
    cache: BuildCache,
    exchange: Exchange,
    keys: BuildKeys,
    processes: Processes,
    identities: OnceMap<Toolchain, Result<String, CompilerFailure>>,
    builds: OnceMap<Hash, Result<Arc<Artifact>, Failure>>,
    remembered_bytes: AtomicUsize,
    cache_warning: Once,
    node_files: NodeFiles,
    /// The memory that was free as the agent started.
    memory_bytes: u64,
    /// The most memory that each source's builds have needed, by its digest.
    peak_bytes: Mutex<HashMap<String, u64>>,
}

impl CompilePool {
    pub fn new(
        workspace: Arc<Workspace>,
        cache_folder: std::path::PathBuf,
        cache_limit: Option<u64>,
        processes: usize,
    ) -> Self {
        Self {
            keys: BuildKeys::new(&workspace),
            processes: Processes::new(workspace.clone(), processes),
            workspace,
            cache: BuildCache::new(cache_folder, cache_limit),
            node_files: NodeFiles::default(),
            memory_bytes: usage::available_bytes(),
            peak_bytes: Mutex::default(),
            exchange: Exchange::default(),
            identities: Mutex::default(),
            builds: Mutex::default(),
            remembered_bytes: AtomicUsize::new(0),
            cache_warning: Once::new(),
        }
    }

    /// From now on, builds are shared with other nodes whenever there is a connection.
    pub fn join_fleet(&self) {
        self.exchange.enable();
    }

    /// Shares builds over this connection until it is dropped.
    pub async fn share(&self, client: SignedAgentsClient) -> Infallible {
        if let Err(status) = self.exchange.serve_stream(client, &self.cache).await {
            tracing::debug!("builds are not shared on this connection: {status}");
        }
        std::future::pending().await
    }

    /// Forgets failed builds and compiler identities when a sweep ends, since by the next a full disk may have been
    /// cleared or the compiler replaced. Compile processes are retired too, since each keeps the compiler it first
    /// found.
    pub fn refresh(&self) {
        let may_change =
            |built: &Result<Arc<Artifact>, _>| !built.as_ref().is_ok_and(|built| built.node_files.is_empty());
        self.builds.lock().retain(|_, cell| !cell.get().is_some_and(may_change));
        self.node_files.forget();
        self.peak_bytes.lock().clear();
        self.identities.lock().clear();
        self.processes.retire();
    }

    pub fn end_processes(&self) {
        self.processes.retire();
        self.processes.retire_interpreters();
    }

    /// Has up to `count` processes import PyTorch and Triton. A build reports whatever goes wrong with that.
    pub async fn start_interpreters(&self, count: usize) {
        let start = |_| self.processes.ask::<()>(&CompileRequest::StartInterpreter, None);
        join_all((0..count.min(SPARE_INTERPRETERS)).map(start)).await;
    }

    pub async fn import(&self, runtime: Runtime, file: PythonImport) -> Result<ImportedFile, CompilerFailure> {
        // Packages may have been upgraded since the last sweep.
        self.identify(runtime, Compiler::Triton).await?;
        self.processes.ask(&CompileRequest::Import(file), None).await
    }

    pub fn has_idle_compiler(&self) -> bool {
        self.processes.throttle.has_room()
    }

    /// Returns the compiler's identity. The error says what to install.
    pub async fn identify(&self, runtime: Runtime, compiler: Compiler) -> Result<String, CompilerFailure> {
        let toolchain = Toolchain { runtime, compiler };
        let cell = self.identities.lock().entry(toolchain).or_default().clone();
        let identity =
            cell.get_or_init(async || self.processes.ask(&CompileRequest::Identify(toolchain), None).await).await;
        if let (Compiler::Triton, Ok(packages)) = (compiler, identity) {
            self.processes.note_packages(packages);
        }
        identity.clone()
    }

    pub async fn build(&self, device: &Device, sources: &Sources, build: &Build) -> Result<Arc<Artifact>, Failure> {
        let compiler = self.identify(device.runtime, build.compiler).await;
        let compiler = compiler.map_err(|why| FailureKind::CompileError.because(why.to_string()))?;
        let key = self.keys.of(&compiler, device, build);
        let cell = self.builds.lock().entry(key).or_default().clone();
        let built = cell.get_or_init(async || {
            let artifact = match async { self.cache.read(key).await?.open(key).await }.await {
                Some(artifact) if self.node_files.are_as_in(&artifact).await => Arc::new(artifact),
                _ => self.obtain(key, device, sources, build).await?,
            };
            if self.remembered_bytes.fetch_add(artifact.code.len(), Ordering::Relaxed) > REMEMBERED_BYTES {
                self.remembered_bytes.store(0, Ordering::Relaxed);
                self.builds.lock().retain(|_, cell| !cell.initialized());
            }
            Ok(artifact)
        });
        built.await.clone().inspect(|_| self.exchange.offer(key))
    }

    /// Gets a build from another node, or else compiles it.
    async fn obtain(
        &self,
        key: Hash,
        device: &Device,
        sources: &Sources,
        build: &Build,
    ) -> Result<Arc<Artifact>, Failure> {
        self.exchange.first_connection().await;
        let (permit, _claim) = loop {
            // A node claims only what it can start at once, which spreads a sweep's builds over the fleet.
            let in_line = sources.next_to_compile.lock().await;
            let mut permit = Some(self.processes.throttle.permit_for_share(self.memory_share(device, build)).await);
            drop(in_line);
            let Some(mut query) = self.exchange.start_query(key) else { break (permit, None) };
            match query.decision(|| permit = None).await {
                ExchangeDecision::AskAgain => continue,
                ExchangeDecision::Compile => {}
                ExchangeDecision::Built(sealed) => match sealed.clone().open(key).await {
                    Some(artifact) if !self.node_files.are_as_in(&artifact).await => {
                        tracing::debug!(source = build.source, "another node built it with other headers")
                    }
                    Some(artifact) if artifact.entries.len() == build.entries.len() => {
                        tracing::debug!(source = build.source, defines = ?build.defines, "received");
                        self.keep(key, sealed).await;
                        return Ok(Arc::new(artifact));
                    }
                    _ => tracing::warn!(source = build.source, "another node's build arrived damaged"),
                },
            }
            break (permit, Some(query));
        };
        let order = BuildOrder {
            runtime: device.runtime,
            target: device.target.clone(),
            build: build.clone(),
            sources: sources.clone(),
            headers: self.workspace.headers(),
        };
        let compiled = self.processes.ask(&CompileRequest::Compile(Box::new(order)), permit).await.map(
            |(artifact, peak): (Artifact, Option<u64>)| {
                if let Some(peak) = peak {
                    self.peak_bytes
                        .lock()
                        .entry(build.digest.clone())
                        .and_modify(|most| *most = peak.max(*most))
                        .or_insert(peak);
                }
                Arc::new(artifact)
            },
        );
        let sealed = async { SealedBuild::new(key, compiled.clone().ok()?).await }.await;
        self.exchange.publish(key, sealed.as_deref());
        if let Some(sealed) = sealed {
            tracing::debug!(source = build.source, defines = ?build.defines, "compiled");
            self.keep(key, sealed).await;
        }
        compiled.map_err(|why| FailureKind::CompileError.because(why.to_string()))
    }

    /// The share of the machine's memory to set aside for a build, with a margin for variants that need more.
    fn memory_share(&self, device: &Device, build: &Build) -> f64 {
        let is_heavy = matches!(build.compiler, Compiler::Hipcc | Compiler::Library) && device.runtime != Runtime::Cpu;
        let known = self.peak_bytes.lock().get(&build.digest).map(|peak| peak + peak / 4);
        known.unwrap_or(if is_heavy { FIRST_GUESS_BYTES } else { 0 }) as f64 / self.memory_bytes.max(1) as f64
    }

    async fn keep(&self, key: Hash, sealed: Arc<SealedBuild>) {
        if let Err(why) = self.cache.write(key, sealed).await {
            self.cache_warning.call_once(|| tracing::warn!("builds cannot be cached: {why}"));
        }
    }
}
