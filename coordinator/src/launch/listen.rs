//! Listens for agents and clients, and publishes the access files with which they connect.

use std::net::SocketAddr;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use hipsweep_proto::access::{Access, IDENTITY, Identity};
use hipsweep_proto::host_name;
use hipsweep_proto::tls::Peer;
use tokio::net::{TcpListener, TcpSocket};

use crate::service::{ConnectionAcceptor, Events, ServiceState};
use crate::store::{FileLock, create_folder};

/// The process that has published the access files holds `ACCESS_LOCK`. `serve` also holds `SERVE_LOCK`.
pub const ACCESS_LOCK: &str = "access.lock";
pub const SERVE_LOCK: &str = "serve.lock";

/// The backlog is large, since a whole fleet dials at once after a restart.
const BACKLOG: u32 = 4096;

pub struct Listener {
    address: SocketAddr,
    /// The address to write into the access files, in place of this host's name.
    advertised: Option<String>,
    _publishing: FileLock,
}

pub struct Listening {
    /// The address that the access files give.
    pub address: String,
    _claims: (Listener, Option<FileLock>),
}

/// Returns the address at which other machines reach a socket that is bound here.
pub fn route_to(bound: SocketAddr) -> String {
    if bound.ip().is_unspecified() { format!("{}:{}", host_name(), bound.port()) } else { bound.to_string() }
}

fn bind(address: SocketAddr) -> Result<TcpListener> {
    let listen = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address).and_then(|()| socket.listen(BACKLOG))
    };
    listen().with_context(|| format!("cannot listen on {address}"))
}

/// Listens for agents that this process starts. Their certificate and token are made for this run, and never saved.
pub async fn listen_privately(address: SocketAddr, peer: Peer, state: &Path) -> Result<(Access, Events)> {
    let (identity, listener) = (Identity::generate()?, bind(address)?);
    let access = identity.access(&listener.local_addr()?.to_string(), &identity.agent_token);
    let (service, events) = ServiceState::open(state.into(), false);
    tokio::spawn(ConnectionAcceptor::new(service, identity, None).await?.accept(listener, peer));
    Ok((access, events))
}

impl Listener {
    pub fn claim(address: SocketAddr, advertised: Option<String>, state: &Path) -> Result<Self> {
        create_folder(state)?;
        let claim = FileLock::alone(&state.join(ACCESS_LOCK))?.map_err(|holder| {
            let state = state.display();
            anyhow!("{holder} is already listening for the agents of {state}; wait for it, or give another --state")
        })?;
        Ok(Self { address, advertised, _publishing: claim })
    }

    pub async fn start(self, state: &Path, takes_sweeps: bool) -> Result<(Listening, Events)> {
        let identity = Identity::load_or_create(&state.join(IDENTITY))?;
        let listener = bind(self.address)?;
        let address = self.advertised.clone().unwrap_or(route_to(listener.local_addr()?));
        let (service, events) = ServiceState::open(state.into(), takes_sweeps);
        let acceptor = ConnectionAcceptor::new(service, identity.clone(), Some(state.join(IDENTITY))).await?;
        identity.publish(&address, state)?;
        let serving = takes_sweeps.then(|| FileLock::wait_for(&state.join(SERVE_LOCK))).transpose()?;
        tokio::spawn(acceptor.accept(listener, Peer::Remote));
        Ok((Listening { address, _claims: (self, serving) }, events))
    }
}
