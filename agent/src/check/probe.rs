//! A child process that answers one question about a runtime, so that a crash or a hang costs only that answer.

use std::io;
use std::time::Duration;

use hipsweep_kernels::model::device::{Device, Runtime};
use hipsweep_proto::options::Devices;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::within;
use crate::os::child::{Child, ChildRole, Parent};
use crate::os::workspace::Workspace;
use crate::runtime::Unavailable;
use crate::runtime::gpu::inventory::{self, Component};

#[derive(Serialize, Deserialize)]
pub enum ProbeRequest {
    /// The answer is the paths of the library's files.
    Library(Runtime, Component),
    /// The answer is a `ProbedDevice` for each device.
    Devices(Runtime),
}

#[derive(Serialize, Deserialize)]
pub struct ProbedDevice {
    pub device: Result<Device, String>,
    pub is_default: bool,
}

pub enum ProbeError {
    /// The runtime reported that it is unavailable.
    Refused(Unavailable),
    /// The probe process could not start, crashed or hung.
    BrokeDown(String),
}

pub fn run() -> io::Result<()> {
    let parent = Parent::connect()?;
    match parent.receive()? {
        ProbeRequest::Library(runtime, part) => parent.send(&inventory::load(runtime, part)),
        ProbeRequest::Devices(runtime) => parent.send(&crate::runtime::driver(runtime).map(|driver| {
            let indices = (0..driver.device_count()).take(Devices::MAX);
            let defaults = driver.default_devices();
            let probe = |index| ProbedDevice {
                device: driver.describe(index).map_err(|why| why.reason),
                is_default: defaults.contains(&index),
            };
            indices.map(probe).collect::<Vec<_>>()
        })),
    }
}

pub async fn ask<T: DeserializeOwned>(
    workspace: &Workspace,
    question: ProbeRequest,
    limit: Duration,
) -> Result<T, ProbeError> {
    let child = Child::spawn(ChildRole::Probe, workspace);
    let mut child = child.map_err(|why| ProbeError::BrokeDown(format!("cannot start a process: {why}")))?;
    match within(limit, child.exchange::<Result<T, Unavailable>>(&question)).await.map_err(ProbeError::BrokeDown)? {
        Ok(answer) => answer.map_err(ProbeError::Refused),
        Err(_) => Err(ProbeError::BrokeDown(format!("the process that asked {}", child.cause_of_death().await))),
    }
}
