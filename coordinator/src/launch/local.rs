//! An agent on this machine, reached over loopback with a certificate and token that last for this one run.

use std::net::Ipv4Addr;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hipsweep_proto::LOCAL_AGENT_ROLE;
use hipsweep_proto::options::{DeviceOptions, LocalAgent};
use hipsweep_proto::tls::Peer;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStdin, Command};

use super::listen::listen_privately;
use crate::service::Events;

/// How long the agent gets to stop, which is longer than the agent itself waits for its workers.
const STOP_LIMIT: Duration = Duration::from_secs(15);

/// The most deaths in a row with no new result. It takes three to fail a case, and more if several share the blame.
const MAX_DEATHS_WITHOUT_PROGRESS: u32 = 10;

pub struct AgentProcess {
    config: String,
    process: Child,
    /// The agent stops when this pipe closes, so it cannot outlive even a coordinator that is killed.
    lifeline: ChildStdin,
    /// The number of results at the agent's last death. `deaths_without_progress` counts the deaths at that number.
    results: u64,
    deaths_without_progress: u32,
}

pub async fn start(devices: DeviceOptions, build_for: Option<String>, state: &Path) -> Result<(AgentProcess, Events)> {
    let (access, events) = listen_privately((Ipv4Addr::LOCALHOST, 0).into(), Peer::Local, state).await?;
    let config = serde_json::to_string(&LocalAgent { access, devices, state: state.into(), build_for })? + "\n";
    let (process, lifeline) = spawn(&config).await?;
    Ok((AgentProcess { config, process, lifeline, results: 0, deaths_without_progress: 0 }, events))
}

async fn spawn(config: &str) -> Result<(Child, ChildStdin)> {
    // The agent gets its own process group, so that Ctrl-C reaches only the coordinator, which then stops it cleanly.
    let mut process = Command::new("/proc/self/exe")
        .arg0(std::env::args_os().next().unwrap_or_default())
        .arg(LOCAL_AGENT_ROLE)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .process_group(0)
        .spawn()
        .context("cannot start an agent")?;
    let mut lifeline = process.stdin.take().context("the agent has no input")?;
    lifeline.write_all(config.as_bytes()).await.context("cannot start an agent")?;
    Ok((process, lifeline))
}

impl AgentProcess {
    pub async fn exited(&mut self) {
        self.process.wait().await.ok();
    }

    /// Returns the signal that killed the agent, or `None` if it exited by itself. In that case it has printed its
    /// reason, and another agent would end the same way.
    pub fn fatal_signal(&mut self) -> Option<i32> {
        self.process.try_wait().ok()??.signal()
    }

    /// Starts another agent in place of one that was killed. `results` is the number of results recorded so far.
    pub async fn restart(&mut self, results: u64) -> Result<()> {
        self.deaths_without_progress = if results > self.results { 1 } else { self.deaths_without_progress + 1 };
        self.results = results;
        ensure!(
            self.deaths_without_progress < MAX_DEATHS_WITHOUT_PROGRESS,
            "the agent on this machine was killed {MAX_DEATHS_WITHOUT_PROGRESS} times with no result in between"
        );
        (self.process, self.lifeline) = spawn(&self.config).await?;
        Ok(())
    }

    pub async fn stop(self) {
        let Self { mut process, lifeline, .. } = self;
        drop(lifeline);
        if tokio::time::timeout(STOP_LIMIT, process.wait()).await.is_err() {
            process.kill().await.ok();
        }
    }
}
