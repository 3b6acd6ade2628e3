//! A child process that answers one question about a runtime, so that a crash or a hang costs only that answer.

use std::io;
use std::time::Duration;

use hipsweep_kernels::model::device::{Device, Runtime};
use hipsweep_proto::options::Devices;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::within;
use crate::os::child::{Child, Parent, Role};
use crate::os::workspace::Workspace;
use crate::runtime::Unavailable;
use crate::runtime::gpu::inventory::{self, Part};

#[derive(Serialize, Deserialize)]
pub enum Question {
    /// Answered with its files.
    Library(Runtime, Part),
    /// Answered with a `Listed` for each.
    Devices(Runtime),
}

pub type Listed = Result<Device, String>;

pub enum Trouble {
    /// The runtime's own words.
    Refused(Unavailable),
    /// It crashed or hung.
    BrokeDown(String),
}

pub fn run() -> io::Result<()> {
    let parent = Parent::connect()?;
    match parent.receive()? {
        Question::Library(runtime, part) => parent.send(&inventory::load(runtime, part)),
        Question::Devices(runtime) => parent.send(&crate::runtime::driver(runtime).map(|driver| {
            let indices = (0..driver.device_count()).take(Devices::MAX);
            indices.map(|index| driver.describe(index).map_err(|why| why.reason)).collect::<Vec<Listed>>()
        })),
    }
}

pub async fn ask<T: DeserializeOwned>(
    workspace: &Workspace,
    question: Question,
    limit: Duration,
) -> Result<T, Trouble> {
    let child = Child::spawn(Role::Probe, workspace);
    let mut child = child.map_err(|why| Trouble::BrokeDown(format!("cannot start a process: {why}")))?;
    match within(limit, child.exchange::<Result<T, Unavailable>>(&question)).await.map_err(Trouble::BrokeDown)? {
        Ok(answer) => answer.map_err(Trouble::Refused),
        Err(_) => Err(Trouble::BrokeDown(format!("the process that asked {}", child.cause_of_death().await))),
    }
}
