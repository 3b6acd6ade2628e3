//! Where a sweep's agents come from.

mod listen;
mod local;

use std::collections::HashMap;
use std::net::SocketAddr;
use std::path::Path;

use anyhow::Result;
use hipsweep_kernels::files::Blob;
use hipsweep_proto::options::DeviceOptions;

use crate::service::Events;
use crate::store::Claim;

pub enum Source {
    /// One agent on this machine. With `build_for`, it compiles for that architecture and opens no device.
    Local { devices: DeviceOptions, build_for: Option<String> },
    /// Whichever agents dial in.
    Listen { address: SocketAddr, wait_for: usize },
}

pub enum Launched {
    Local(Box<local::Agent>),
    Listening { _publishing: Claim },
}

impl Source {
    /// How many devices must have joined before the sweep starts.
    pub fn quorum(&self) -> usize {
        match self {
            // Its devices all join at once.
            Self::Local { .. } => 1,
            Self::Listen { wait_for, .. } => *wait_for,
        }
    }

    pub async fn launch(&self, state: &Path, blobs: HashMap<String, Blob>) -> Result<(Launched, Events)> {
        match self {
            Self::Local { devices, build_for } => {
                let (agent, events) = local::start(devices.clone(), build_for.clone(), state, blobs).await?;
                Ok((Launched::Local(Box::new(agent)), events))
            }
            Self::Listen { address, wait_for } => {
                let (claim, events) = listen::start(*address, *wait_for, state, blobs).await?;
                Ok((Launched::Listening { _publishing: claim }, events))
            }
        }
    }
}

impl Launched {
    /// Returns only if no agent can come any more.
    pub async fn exhausted(&mut self) {
        match self {
            Self::Local(agent) => agent.exited().await,
            Self::Listening { .. } => std::future::pending().await,
        }
    }

    pub async fn stop(self) {
        if let Self::Local(agent) = self {
            agent.stop().await;
        }
    }
}
