//! Builds each thing once for all of an agent's devices: from memory, the cache, another node or a compiler.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Once};

use blake3::Hash;
use hipsweep_kernels::job::{Artifact, Build, Compiler};
use hipsweep_kernels::model::device::{Device, Runtime};
use hipsweep_kernels::model::outcome::{Failure, FailureKind};
use hipsweep_proto::tls::SignedAgentsClient;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::cache::{BuildCache, SealedBuild};
use super::exchange::{Exchange, ExchangeDecision};
use super::processes::Processes;
use super::{BuildOrder, CompileRequest, Toolchain};
use super::{CompilerFailure, key::BuildKeys};
use crate::os::workspace::{Sources, Workspace};

/// Past this many bytes, the builds in memory are dropped, and read from the cache again when needed.
const REMEMBERED_BYTES: usize = 256 << 20;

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
}

impl CompilePool {
    pub fn new(workspace: Arc<Workspace>, cache_folder: std::path::PathBuf, processes: usize) -> Self {
        Self {
            keys: BuildKeys::new(&workspace),
            processes: Processes::new(workspace.clone(), processes),
            workspace,
            cache: BuildCache::new(cache_folder),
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
        self.builds.lock().retain(|_, cell| !matches!(cell.get(), Some(Err(_))));
        self.identities.lock().clear();
        self.processes.retire();
    }

    /// Returns the compiler's identity. The error says what to install.
    pub async fn identify(&self, runtime: Runtime, compiler: Compiler) -> Result<String, CompilerFailure> {
        let toolchain = Toolchain { runtime, compiler };
        let cell = self.identities.lock().entry(toolchain).or_default().clone();
        cell.get_or_init(async || self.processes.ask(&CompileRequest::Identify(toolchain), None).await).await.clone()
    }

    pub async fn build(&self, device: &Device, sources: &Sources, build: &Build) -> Result<Arc<Artifact>, Failure> {
        let compiler = self.identify(device.runtime, build.compiler).await;
        let compiler = compiler.map_err(|why| FailureKind::CompileError.because(why.to_string()))?;
        let key = self.keys.of(&compiler, device, build);
        let cell = self.builds.lock().entry(key).or_default().clone();
        let built = cell.get_or_init(async || {
            let artifact = match async { self.cache.read(key).await?.open(key).await }.await {
                Some(artifact) => Arc::new(artifact),
                None => self.obtain(key, device, sources, build).await?,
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
            let mut permit = Some(self.processes.throttle.permit().await);
            drop(in_line);
            let Some(mut query) = self.exchange.start_query(key) else { break (permit, None) };
            match query.decision(|| permit = None).await {
                ExchangeDecision::AskAgain => continue,
                ExchangeDecision::Compile => {}
                ExchangeDecision::Built(sealed) => match sealed.clone().open(key).await {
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
        let compiled = self.processes.ask(&CompileRequest::Compile(Box::new(order)), permit).await.map(Arc::new);
        let sealed = async { SealedBuild::new(key, compiled.clone().ok()?).await }.await;
        self.exchange.publish(key, sealed.as_deref());
        if let Some(sealed) = sealed {
            tracing::debug!(source = build.source, defines = ?build.defines, "compiled");
            self.keep(key, sealed).await;
        }
        compiled.map_err(|why| FailureKind::CompileError.because(why.to_string()))
    }

    async fn keep(&self, key: Hash, sealed: Arc<SealedBuild>) {
        if let Err(why) = self.cache.write(key, sealed).await {
            self.cache_warning.call_once(|| tracing::warn!("builds cannot be cached: {why}"));
        }
    }
}
