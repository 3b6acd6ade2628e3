//! Listens for agents, and publishes the access files with which they join.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use hipsweep_kernels::files::Blob;
use hipsweep_kernels::terminal::complain;
use hipsweep_proto::access::{AGENT_ACCESS, CLIENT_ACCESS, Identity};
use hipsweep_proto::host_name;
use hipsweep_proto::tls::Peer;
use tokio::net::TcpListener;

use crate::service::{self, Events};
use crate::store::Claim;

pub async fn start(
    address: SocketAddr,
    wait_for: usize,
    state: &Path,
    blobs: HashMap<String, Blob>,
) -> Result<(Claim, Events)> {
    let signature = format!("process {} on {}", std::process::id(), host_name());
    let claim = Claim::alone(&state.join("access.lock"), &signature)?.map_err(|holder| {
        anyhow!(
            "{holder} is already listening for the agents of {}; wait for it, or give another --state",
            state.display()
        )
    })?;
    let identity = Identity::load_or_create(&state.join("identity.json"))?;
    let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    let bound = listener.local_addr()?;
    let published =
        if bound.ip().is_unspecified() { format!("{}:{}", host_name(), bound.port()) } else { bound.to_string() };
    let events = service::serve(listener, &identity, Peer::Remote, blobs)?;
    identity.access(&published, &identity.client_token).write(&state.join(CLIENT_ACCESS))?;
    let agent_access = state.join(AGENT_ACCESS);
    identity.access(&published, &identity.agent_token).write(&agent_access)?;
    let devices = crate::report::counted(wait_for, "device");
    complain(&format!(
        "listening on {published} for {devices}; start them with: agent --access {}",
        agent_access.display()
    ));
    Ok((claim, events))
}
