//! An agent on this machine, reached over loopback with a certificate and token that last for this one run.

use std::net::Ipv4Addr;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use hipsweep_proto::LOCAL_AGENT_ROLE;
use hipsweep_proto::options::{DeviceOptions, LocalAgent};
use hipsweep_proto::tls::Peer;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStdin, Command};

use super::listen::listen_privately;
use crate::service::Events;

/// Longer than the agent itself waits for its workers.
const STOP_LIMIT: Duration = Duration::from_secs(15);

pub struct Agent {
    process: Child,
    /// The agent stops when this closes, so it cannot outlive even a coordinator that is killed.
    lifeline: ChildStdin,
}

pub async fn start(devices: DeviceOptions, build_for: Option<String>, state: &Path) -> Result<(Agent, Events)> {
    let (access, events) = listen_privately((Ipv4Addr::LOCALHOST, 0).into(), Peer::Local, state).await?;
    let orders = serde_json::to_string(&LocalAgent { access, devices, state: state.into(), build_for })? + "\n";
    // In a group of its own, so that Ctrl-C reaches only the coordinator, which then stops it in good order.
    let mut process = Command::new("/proc/self/exe")
        .arg0(std::env::args_os().next().unwrap_or_default())
        .arg(LOCAL_AGENT_ROLE)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .process_group(0)
        .spawn()
        .context("cannot start an agent")?;
    let mut lifeline = process.stdin.take().context("the agent has no input")?;
    lifeline.write_all(orders.as_bytes()).await.context("cannot start an agent")?;
    Ok((Agent { process, lifeline }, events))
}

impl Agent {
    pub async fn exited(&mut self) {
        // It has printed its own reason.
        self.process.wait().await.ok();
    }

    pub async fn stop(self) {
        let Self { mut process, lifeline } = self;
        drop(lifeline);
        if tokio::time::timeout(STOP_LIMIT, process.wait()).await.is_err() {
            process.kill().await.ok();
        }
    }
}
