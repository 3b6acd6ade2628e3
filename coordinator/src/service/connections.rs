//! Accepts connections, and serves each over TLS as HTTP/2 or HTTP/1.1.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use axum::Router;
use hipsweep_proto::access::{IDENTITY, Identity};
use hipsweep_proto::tls::{PING_INTERVAL, PING_TIMEOUT, Peer, TlsAcceptor};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use super::Office;

/// A whole fleet may be shaking hands at once.
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(30);

const ROTATION_POLL: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub(super) struct Door {
    pub acceptor: TlsAcceptor,
    pub router: Router,
}

pub struct Doorkeeper {
    office: Office,
    identity: Identity,
    /// Where a rotation would show.
    identity_file: Option<PathBuf>,
    /// A new door closes every connection that came through the old one, so that no stream outlives its token.
    door: watch::Sender<Door>,
}

impl Doorkeeper {
    pub async fn new(office: Office, identity: Identity, identity_file: Option<PathBuf>) -> Result<Self> {
        Ok(Self { door: watch::Sender::new(office.door(&identity).await?), office, identity, identity_file })
    }

    pub async fn accept(mut self, listener: TcpListener, peer: Peer) {
        if peer == Peer::Remote {
            // The usual soft limit, 1,024, is fewer than the agents of a large fleet.
            let maximum = getrlimit(Resource::Nofile).maximum;
            setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).ok();
        }
        loop {
            let accepted = tokio::time::timeout(ROTATION_POLL, listener.accept()).await;
            // Before each connection, since its peer may have read the new access file already.
            self.follow_rotation().await;
            match accepted {
                Ok(Ok((stream, _))) => drop(tokio::spawn(serve_until_replaced(stream, self.door.subscribe(), peer))),
                Ok(Err(why)) => {
                    tracing::warn!("cannot accept a connection: {why}");
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
                Err(_) => {}
            }
        }
    }

    async fn follow_rotation(&mut self) {
        let stored = self.identity_file.as_deref().and_then(|path| Identity::read(path).ok());
        let Some(new) = stored.filter(|stored| *stored != self.identity) else { return };
        match self.office.door(&new).await {
            Ok(door) => {
                self.door.send_replace(door);
                tracing::info!("took up the new certificate and tokens, and closed every connection");
            }
            Err(why) => tracing::warn!("the new {IDENTITY} is not valid, so the old one stays in use: {why:#}"),
        }
        self.identity = new;
    }
}

async fn serve_until_replaced(stream: TcpStream, mut doors: watch::Receiver<Door>, peer: Peer) {
    let door = doors.borrow_and_update().clone();
    tokio::select! {
        served = serve(stream, door, peer) => served.unwrap_or_else(|why| tracing::debug!("a connection failed: {why}")),
        _ = doors.changed() => {}
    }
}

async fn serve(stream: TcpStream, door: Door, peer: Peer) -> Result<(), axum::BoxError> {
    stream.set_nodelay(true)?;
    let stream = tokio::time::timeout(HANDSHAKE_LIMIT, door.acceptor.accept(stream)).await??;
    let mut builder = Builder::new(TokioExecutor::new());
    builder.http1().timer(TokioTimer::new());
    let pings = (peer == Peer::Remote).then_some(PING_INTERVAL);
    builder.http2().timer(TokioTimer::new()).keep_alive_interval(pings).keep_alive_timeout(PING_TIMEOUT);
    let is_http2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
    let builder = if is_http2 { builder.http2_only() } else { builder.http1_only() };
    builder.serve_connection(TokioIo::new(stream), TowerToHyperService::new(door.router)).await
}
