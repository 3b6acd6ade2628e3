//! Agents in a Slurm allocation, reached with a certificate and token that last for this one run.

mod allocation;
mod status;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::str::FromStr;

use anyhow::Result;
use hipsweep_proto::options::{DeviceOptions, LocalAgent};
use hipsweep_proto::tls::Peer;

pub use allocation::SlurmAllocation;

use super::listen::listen_privately;
use crate::service::Events;

/// The user's arguments for `srun`, split as a shell would split them.
#[derive(Clone)]
pub struct Arguments(Vec<String>);

impl FromStr for Arguments {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let words = shlex::split(text).ok_or("a quote is not closed")?;
        // `srun` would run a first word that is not an option as a program.
        if words.first().is_some_and(|word| !word.starts_with('-')) {
            return Err("expected options of srun, such as \"--nodes 4 --gpus-per-node 8\"");
        }
        Ok(Self(words))
    }
}

pub struct SlurmRequest {
    pub arguments: Arguments,
    pub devices: DeviceOptions,
    pub address: Option<SocketAddr>,
    pub advertised: Option<String>,
}

impl SlurmRequest {
    pub async fn start(&self, state: &Path) -> Result<(SlurmAllocation, Events)> {
        let address = self.address.unwrap_or((Ipv4Addr::UNSPECIFIED, 0).into());
        let (mut access, events) = listen_privately(address, Peer::Remote, state).await?;
        access.address = self.advertised.clone().unwrap_or(access.address);
        let config = LocalAgent { access, devices: self.devices.clone(), state: state.into(), build_for: None };
        Ok((SlurmAllocation::start(&self.arguments.0, &config).await?, events))
    }
}
