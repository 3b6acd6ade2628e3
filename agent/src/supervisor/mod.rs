//! Keeps one device's worker: starts it, reserves its GPU, and replaces it when a kernel takes it down.

mod factory;
mod hazards;
mod requests;
mod timing;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use hipsweep_kernels::model::device::{Device, Runtime};
use hipsweep_kernels::model::outcome::Failure;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::os::child::Child;
use crate::os::device_lock::{DeviceLease, DeviceLock};
use crate::worker::protocol::{OpenDevice, OpenedDevice};
pub use factory::WorkerFactory;

const START_LIMIT: Duration = Duration::from_secs(120);

pub struct Supervisor {
    pub device: Device,
    factory: Arc<WorkerFactory>,
    /// The idle worker. It is taken out while it works, so that abandoning a task kills it.
    worker: Option<Worker>,
    lock: Option<DeviceLock>,
    /// The problems whose reference failed, so that one that hangs does so once and not for every variant.
    broken_problems: HashMap<blake3::Hash, Failure>,
    /// The problems whose reference has crashed a worker once, which may have been a kill from outside.
    suspect_problems: HashSet<blake3::Hash>,
    /// The keys of the launchers that did not survive being captured.
    uncapturable: HashSet<[u8; 32]>,
    /// Whether a worker must host Python. One that does runs every other kind of case too.
    needs_python: bool,
}

struct Worker {
    child: Child,
    has_tools: bool,
    hosts_python: bool,
}

impl Worker {
    async fn open(factory: &WorkerFactory, open: &OpenDevice, hosts_python: bool) -> Result<(Self, OpenedDevice)> {
        let child = factory.spawn(hosts_python).context("cannot start a worker")?;
        let (child, opened): (_, Result<OpenedDevice, String>) = exchange(child, open).await?;
        Ok((Self { child, has_tools: false, hosts_python }, opened.map_err(anyhow::Error::msg)?))
    }
}

/// Exchanges one start-up message with a worker, under `START_LIMIT`.
async fn exchange<T: DeserializeOwned>(mut child: Child, message: &impl Serialize) -> Result<(Child, T)> {
    match tokio::time::timeout(START_LIMIT, child.exchange(message)).await {
        Ok(Ok(answer)) => Ok((child, answer)),
        Ok(Err(_)) => bail!("while starting, the worker {}", child.cause_of_death().await),
        Err(_) => bail!("the device did not start within {} s", START_LIMIT.as_secs()),
    }
}

impl Supervisor {
    pub async fn open(factory: &Arc<WorkerFactory>, open: OpenDevice) -> Result<(Self, OpenedDevice)> {
        let (worker, opened) = Worker::open(factory, &open, false).await?;
        let is_gpu = opened.device.runtime != Runtime::Cpu;
        let lock = is_gpu.then(|| DeviceLock::open(&opened.device)).transpose();
        let lock = lock.with_context(|| format!("device {}", opened.device.index))?;
        Ok((Self { worker: Some(worker), lock, ..Self::without_worker(factory, opened.device.clone()) }, opened))
    }

    pub fn without_worker(factory: &Arc<WorkerFactory>, device: Device) -> Self {
        Self {
            device,
            factory: factory.clone(),
            worker: None,
            lock: None,
            broken_problems: HashMap::new(),
            suspect_problems: HashSet::new(),
            uncapturable: HashSet::new(),
            needs_python: false,
        }
    }

    /// Forgets failed references, since their cause may have been fixed by the next sweep.
    pub fn forget_failures(&mut self) {
        self.broken_problems.clear();
        self.suspect_problems.clear();
        self.uncapturable.clear();
        self.needs_python = false;
    }

    /// Ends the worker, so that the next case finds nothing that earlier ones left. An error means the device is lost.
    pub async fn discard_worker(&mut self) -> Result<()> {
        self.forget_failures();
        match self.worker.take() {
            Some(mut worker) => end(&mut worker.child).await,
            None => Ok(()),
        }
    }

    /// Returns a worker that holds the GPU's lock until it is passed to `keep`, or is dropped and has died.
    async fn lease_worker(&mut self, notify: &dyn Fn(String)) -> Result<Child> {
        let mut child = self.ready_worker().await?;
        child.lease = self.reserve(notify).await?;
        Ok(child)
    }

    fn keep(&mut self, mut child: Child) {
        child.lease = None;
        self.worker = Some(Worker { child, has_tools: true, hosts_python: self.needs_python });
    }

    async fn reserve(&self, notify: &dyn Fn(String)) -> Result<Option<DeviceLease>> {
        Ok(match &self.lock {
            Some(lock) => Some(lock.acquire(|holder| notify(format!("waiting for its GPU, held by {holder}"))).await?),
            None => None,
        })
    }

    async fn ready_worker(&mut self) -> Result<Child> {
        let running = self.worker.take().and_then(|old| Some(Worker { child: old.child.if_running()?, ..old }));
        let worker = match running {
            Some(worker) if worker.hosts_python || !self.needs_python => worker,
            unfit => {
                if let Some(mut worker) = unfit {
                    end(&mut worker.child).await?;
                }
                tracing::debug!(device = self.device.index, hosts_python = self.needs_python, "starting a worker");
                let open = OpenDevice::new(vec![self.device.runtime], Some(self.device.index));
                let (worker, OpenedDevice { device, .. }) =
                    Worker::open(&self.factory, &open, self.needs_python).await?;
                if (&device.pci_address, &device.uuid) != (&self.device.pci_address, &self.device.uuid) {
                    bail!("its index now names another GPU, at {}", device.pci_address);
                }
                worker
            }
        };
        self.needs_python = worker.hosts_python;
        if worker.has_tools {
            return Ok(worker.child);
        }
        let tools = self.factory.tools(&self.device).await.context("cannot build the kernels that check answers")?;
        let (child, loaded): (_, Result<(), Failure>) = exchange(worker.child, &tools).await?;
        loaded.map(|()| child).context("cannot start the device")
    }
}

/// Kills the worker and waits until it is gone, so that its kernel cannot run beside the next case's.
async fn end(child: &mut Child) -> Result<()> {
    child.kill().await.map(drop).ok_or_else(|| anyhow!("its worker is stuck in the driver, and cannot be killed"))
}
