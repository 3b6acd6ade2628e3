//! Where a sweep's agents come from.

mod listen;
mod local;
pub mod slurm;

use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow};
use hipsweep_kernels::model::terminal::print_stderr;
use hipsweep_proto::access::AGENT_ACCESS;
use hipsweep_proto::options::DeviceOptions;

pub use listen::{ACCESS_LOCK, Listener, SERVE_LOCK, route_to};

use crate::service::Events;

pub enum AgentSource {
    /// One agent on this machine. With `build_for`, it compiles for that architecture and opens no device.
    Local {
        devices: DeviceOptions,
        build_for: Option<String>,
    },
    /// Any agents that connect to this address.
    Listen {
        address: SocketAddr,
        advertised: Option<String>,
    },
    Slurm(slurm::SlurmRequest),
}

pub enum Launched {
    Local(Box<local::AgentProcess>),
    Listening(#[expect(dead_code, reason = "it holds locks")] listen::Listening),
    Slurm(Box<slurm::SlurmAllocation>),
}

impl AgentSource {
    /// A local agent's devices all join at once, and no other device can join.
    pub fn is_local(&self) -> bool {
        matches!(self, Self::Local { .. })
    }

    pub async fn launch(&self, state: &Path) -> Result<(Launched, Events)> {
        match self {
            Self::Local { devices, build_for } => {
                let (agent, events) = local::start(devices.clone(), build_for.clone(), state).await?;
                Ok((Launched::Local(Box::new(agent)), events))
            }
            Self::Listen { address, advertised } => {
                let (listening, events) =
                    Listener::claim(*address, advertised.clone(), state)?.start(state, false).await?;
                let (address, access) = (&listening.address, state.join(AGENT_ACCESS));
                print_stderr(&format!(
                    "listening on {address}; start agents with: agent --access {}",
                    access.display()
                ));
                Ok((Launched::Listening(listening), events))
            }
            Self::Slurm(request) => {
                let (allocation, events) = request.start(state).await?;
                Ok((Launched::Slurm(Box::new(allocation)), events))
            }
        }
    }
}

impl Launched {
    pub fn is_local(&self) -> bool {
        matches!(self, Self::Local(_))
    }

    /// Returns what the sweep's start waits for, with `joined` devices connected. Adds user messages to `notices`.
    pub fn waits_for(&self, joined: usize, notices: &mut Vec<String>) -> Result<Option<String>> {
        let Self::Slurm(allocation) = self else { return Ok(None) };
        let mut job_status = allocation.job_status();
        let waits_for = job_status.waits_for(joined);
        notices.append(&mut job_status.notices);
        waits_for
    }

    /// How long a sweep waits for a device that it lacks. An allocation has no others, but its agents can reconnect.
    pub fn patience(&self) -> Duration {
        match self {
            Self::Local(_) => Duration::ZERO,
            Self::Slurm(_) => Duration::from_secs(60),
            Self::Listening(_) => Duration::MAX,
        }
    }

    /// Returns only once no agent is left and none can arrive by itself. The error gives the reason.
    pub async fn exhausted(&mut self) -> anyhow::Error {
        match self {
            Self::Local(agent) => {
                agent.exited().await;
                match agent.fatal_signal() {
                    Some(signal) => anyhow!("the agent on this machine died of signal {signal}"),
                    None => anyhow!("this machine cannot run it, for the reason above"),
                }
            }
            Self::Listening(_) => std::future::pending().await,
            Self::Slurm(allocation) => allocation.exhausted().await,
        }
    }

    pub async fn stop(self) {
        match self {
            Self::Local(agent) => agent.stop().await,
            Self::Slurm(allocation) => allocation.stop().await,
            Self::Listening(_) => {}
        }
    }
}
