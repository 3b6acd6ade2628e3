//! Keeps one device's worker: starts it, holds its deadline, and replaces it when a kernel takes it down.

mod errands;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use hipsweep_kernels::device::{Device, Runtime};
use hipsweep_kernels::outcome::{Failure, FailureKind, Measurement};
use hipsweep_kernels::settings::{Mode, Settings};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::child::{Child, Role};
use crate::device_lock::{DeviceLock, Held};
use crate::node::Node;
use crate::worker::protocol::{Case, Event, Open, Opened, Request, Task};

const START_LIMIT: Duration = Duration::from_secs(120);

pub struct Supervisor {
    pub device: Device,
    node: Arc<Node>,
    /// Taken out while it works, so that abandoning a task kills it.
    worker: Option<Worker>,
    lock: Option<DeviceLock>,
    /// References that failed, so that one that hangs does so once and not for every variant.
    broken_problems: HashMap<blake3::Hash, Failure>,
    /// Those whose worker has died once, which may have been a kill from outside.
    suspect_problems: HashSet<blake3::Hash>,
}

struct Worker {
    child: Child,
    has_tools: bool,
}

#[derive(Clone, Copy)]
enum Step {
    Preparing(usize),
    Running(usize),
}

/// The measurements that end a task, or the one case that failed. Each comes with the index of its first case.
type Attempt = std::result::Result<(usize, Vec<Measurement>), (usize, Failure)>;

impl Worker {
    async fn open(node: &Node, open: &Open) -> Result<(Self, Opened)> {
        let child = Child::spawn(Role::Worker, &node.workspace).context("cannot start a worker")?;
        let (child, opened): (_, Result<Opened, String>) = exchange(child, open).await?;
        Ok((Self { child, has_tools: false }, opened.map_err(anyhow::Error::msg)?))
    }
}

/// One step of a worker's start.
async fn exchange<T: DeserializeOwned>(mut child: Child, message: &impl Serialize) -> Result<(Child, T)> {
    match tokio::time::timeout(START_LIMIT, child.exchange(message)).await {
        Ok(Ok(answer)) => Ok((child, answer)),
        Ok(Err(_)) => bail!("while starting, the worker {}", child.cause_of_death().await),
        Err(_) => bail!("the device did not start within {} s", START_LIMIT.as_secs()),
    }
}

impl Supervisor {
    pub async fn open(node: &Arc<Node>, open: Open) -> Result<(Self, Opened)> {
        let (worker, opened) = Worker::open(node, &open).await?;
        let is_gpu = opened.device.runtime != Runtime::Cpu;
        let lock = is_gpu.then(|| DeviceLock::open(&opened.device)).transpose();
        let lock = lock.with_context(|| format!("device {}", open.index))?;
        Ok((Self { worker: Some(worker), lock, ..Self::without_worker(node, opened.device.clone()) }, opened))
    }

    pub fn without_worker(node: &Arc<Node>, device: Device) -> Self {
        Self {
            device,
            node: node.clone(),
            worker: None,
            lock: None,
            broken_problems: HashMap::new(),
            suspect_problems: HashSet::new(),
        }
    }

    /// Whatever made a reference fail may have been mended by the time of the next sweep.
    pub fn forget_failures(&mut self) {
        self.broken_problems.clear();
        self.suspect_problems.clear();
    }

    /// Keeps other workers off the GPU for as long as the answer is kept.
    pub async fn reserve(&self, notify: &dyn Fn(String)) -> Result<Option<Held<'_>>> {
        Ok(match &self.lock {
            Some(lock) => Some(lock.acquire(|holder| notify(format!("waiting for its GPU, held by {holder}"))).await?),
            None => None,
        })
    }

    async fn ready_worker(&mut self) -> Result<Child> {
        let running = self.worker.take().and_then(|old| Some(Worker { child: old.child.if_running()?, ..old }));
        let worker = match running {
            Some(worker) => worker,
            None => {
                let open = Open { runtimes: vec![self.device.runtime], index: self.device.index };
                let (worker, Opened { device, .. }) = Worker::open(&self.node, &open).await?;
                if (&device.pci_address, &device.uuid) != (&self.device.pci_address, &self.device.uuid) {
                    bail!("its index now names another GPU, at {}", device.pci_address);
                }
                worker
            }
        };
        if worker.has_tools {
            return Ok(worker.child);
        }
        let tools = self.node.tools(&self.device).await.context("cannot build the kernels that check answers")?;
        let (child, loaded): (_, Result<(), Failure>) = exchange(worker.child, &tools).await?;
        loaded.map(|()| child).context("cannot start the device")
    }

    /// Times `cases` together. One that fails drops out, and the rest start again. An error means the device is lost.
    pub async fn run(
        &mut self,
        mode: Mode,
        settings: Settings,
        cases: Vec<Arc<Case>>,
        notify: &dyn Fn(String),
    ) -> Result<Vec<Result<Measurement, Failure>>> {
        let known = |case: &Arc<Case>| self.broken_problems.get(&case.problem_key()).cloned().map(Err);
        let mut outcomes: Vec<_> = cases.iter().map(known).collect();
        loop {
            let field: Vec<usize> = (0..cases.len()).filter(|&index| outcomes[index].is_none()).collect();
            if field.is_empty() {
                return Ok(outcomes.into_iter().flatten().collect());
            }
            let cases = field.iter().map(|&index| cases[index].clone()).collect();
            match self.attempt(&Task { mode, settings, pace: None, cases }, notify, &|_, _| ()).await? {
                Ok((first, measurements)) => {
                    field[first..].iter().zip(measurements).for_each(|(&index, m)| outcomes[index] = Some(Ok(m)))
                }
                Err((position, failure)) => outcomes[field[position]] = Some(Err(failure)),
            }
        }
    }

    /// Runs the first of the heats, and as many more as the worker has time for. An error means the device is lost.
    pub async fn run_heats(
        &mut self,
        mut task: Task,
        notify: &dyn Fn(String),
        on_heat: &dyn Fn(usize, Result<Measurement, Failure>),
    ) -> Result<()> {
        let known = |(index, case): (usize, &Arc<Case>)| Some((index, self.broken_problems.get(&case.problem_key())?));
        match task.cases.iter().enumerate().find_map(known) {
            Some((0, failure)) => on_heat(0, Err(failure.clone())),
            broken => {
                task.cases.truncate(broken.map_or(usize::MAX, |(index, _)| index));
                match self.attempt(&task, notify, &|index, heat| on_heat(index, Ok(heat))).await? {
                    Ok((index, last)) => last.into_iter().for_each(|heat| on_heat(index, Ok(heat))),
                    Err((index, failure)) => on_heat(index, Err(failure)),
                }
            }
        }
        Ok(())
    }

    async fn attempt(
        &mut self,
        task: &Task,
        notify: &dyn Fn(String),
        on_heat: &dyn Fn(usize, Measurement),
    ) -> Result<Attempt> {
        let mut child = self.ready_worker().await?;
        let held = self.reserve(notify).await?;
        let mut step = Step::Running(0);
        // The cases whose turn it is.
        let mut current = 0..if task.mode == Mode::Heats { 1 } else { task.cases.len() };
        // A worker that cannot take the task shows that by not answering.
        child.send(&Request::Time(task.clone())).await.ok();
        let (failure, survivor) = loop {
            // A reference is often a plain loop, far slower than what it checks.
            let limit = task.settings.timeout.map(|own| match step {
                Step::Running(_) => own,
                Step::Preparing(_) => own.saturating_mul(2).saturating_add(Duration::from_secs(60)),
            });
            let limit = limit.unwrap_or(Duration::MAX);
            match tokio::time::timeout(limit, child.receive()).await {
                Ok(Ok(Event::Preparing(index))) if current.contains(&index) => step = Step::Preparing(index),
                Ok(Ok(Event::Running(index))) if current.contains(&index) => step = Step::Running(index),
                Ok(Ok(Event::Heat(measurement))) if current.end < task.cases.len() => {
                    on_heat(current.start, measurement);
                    (step, current) = (Step::Running(current.end), current.end..current.end + 1);
                }
                Ok(Ok(Event::Passed(measurements))) if measurements.len() == current.len() => {
                    drop(held);
                    self.worker = Some(Worker { child, has_tools: true });
                    return Ok(Ok((current.start, measurements)));
                }
                Ok(Ok(Event::Failed(failure))) if failure.kind != FailureKind::Crashed => break (failure, Some(child)),
                // After a fault, every later call to the runtime fails too.
                Ok(Ok(Event::Failed(failure))) => {
                    end(&mut child).await?;
                    break (failure, None);
                }
                Ok(_) => {
                    end(&mut child).await?;
                    let death = FailureKind::Crashed.because(format!("the worker {}", child.cause_of_death().await));
                    break (step.blame(death), None);
                }
                Err(_) => {
                    let hang = FailureKind::Timeout.because(format!("still running after {} s", limit.as_secs_f64()));
                    end(&mut child).await?;
                    break (step.blame(hang), None);
                }
            }
        };
        drop(held);
        self.worker = survivor.map(|child| Worker { child, has_tools: true });
        Ok(Err(match step {
            Step::Preparing(index) if failure.kind != FailureKind::Skipped => {
                let key = task.cases[index].problem_key();
                let is_certain = failure.kind != FailureKind::Crashed || !self.suspect_problems.insert(key);
                // The variant never ran, so it is neither wrong nor crashed.
                let failure = FailureKind::Failed.because(failure.reason);
                self.broken_problems.extend(is_certain.then(|| (key, failure.clone())));
                (index, failure)
            }
            Step::Preparing(index) | Step::Running(index) => (index, failure),
        }))
    }
}

impl Step {
    fn blame(self, failure: Failure) -> Failure {
        if matches!(self, Self::Preparing(_)) { failure.within("the reference") } else { failure }
    }
}

/// Waits until the worker is gone, so that its kernel cannot run beside the next case's.
async fn end(child: &mut Child) -> Result<()> {
    child.kill().await.map(drop).ok_or_else(|| anyhow!("its worker is stuck in the driver, and cannot be killed"))
}
