//! The requests to a worker other than timing cases.

use std::time::Duration;

use anyhow::Result;
use hipsweep_kernels::model::device::{Ceilings, Runtime};
use hipsweep_kernels::model::outcome::{Conditions, Failure};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Supervisor, end};
use crate::os::child::Child;
use crate::os::device_lock::DeviceLease;
use crate::worker::protocol::WorkerRequest;

/// The time limit of a request that runs no user code.
const ANSWER_LIMIT: Duration = Duration::from_secs(20);

/// Sends a request, and returns the answer, or `None` if the worker dies or hangs.
async fn ask<T: DeserializeOwned>(child: &mut Child, message: &impl Serialize) -> Option<T> {
    tokio::time::timeout(ANSWER_LIMIT, child.exchange(message)).await.ok()?.ok()
}

impl Supervisor {
    /// Measures the device's ceilings, which a fault or a hang leaves empty. An error means that the device is lost.
    pub async fn ceilings(&mut self, notify: &dyn Fn(String)) -> Result<Ceilings> {
        // A supervisor with no worker only compiles.
        if self.worker.is_none() {
            return Ok(Ceilings::default());
        }
        let mut child = self.lease_worker(notify).await?;
        let Some(Ok::<_, Failure>(ceilings)) = ask(&mut child, &WorkerRequest::Ceilings).await else {
            end(&mut child).await?;
            notify("it faulted or hung while its bandwidth and arithmetic rate were measured".into());
            return Ok(Ceilings::default());
        };
        self.keep(child);
        Ok(ceilings)
    }

    /// Has a worker import PyTorch, which takes seconds, before any case needs it. An error means the device is lost.
    pub async fn start_python(&mut self) -> Result<()> {
        if self.worker.as_ref().is_some_and(|worker| !worker.hosts_python) {
            self.needs_python = true;
            let mut child = self.ready_worker().await?;
            if ask::<()>(&mut child, &WorkerRequest::PreloadTriton).await.is_some() {
                self.keep(child);
            }
        }
        Ok(())
    }

    /// Runs a program under the device's lock, and gives the conditions in which it ran.
    pub async fn watch<T, F: Future<Output = T>>(
        &mut self,
        notify: &dyn Fn(String),
        program: impl FnOnce(Option<DeviceLease>) -> F,
    ) -> Result<(T, Conditions)> {
        if self.device.runtime == Runtime::Cpu {
            return Ok((program(None).await, Conditions::default()));
        }
        let mut child = self.lease_worker(notify).await?;
        let is_watching = ask::<()>(&mut child, &WorkerRequest::Watch).await.is_some();
        let outcome = program(child.lease.clone()).await;
        let conditions = if is_watching { ask(&mut child, &()).await } else { None };
        if conditions.is_some() {
            self.keep(child);
        }
        Ok((outcome, conditions.unwrap_or_default()))
    }
}
