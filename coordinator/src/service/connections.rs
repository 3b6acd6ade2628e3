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

use super::ServiceState;

/// The limit is generous, since a whole fleet may start its TLS handshakes at once.
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(30);

const ROTATION_POLL: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub(super) struct TlsRouter {
    pub acceptor: TlsAcceptor,
    pub router: Router,
}

pub struct ConnectionAcceptor {
    service: ServiceState,
    identity: Identity,
    /// The file that is watched for a rotated certificate and tokens.
    identity_file: Option<PathBuf>,
    /// Replacing the router closes every connection that the old one served, so that no stream outlives its token.
    tls_router: watch::Sender<TlsRouter>,
}

impl ConnectionAcceptor {
    pub async fn new(service: ServiceState, identity: Identity, identity_file: Option<PathBuf>) -> Result<Self> {
        Ok(Self {
            tls_router: watch::Sender::new(service.tls_router(&identity).await?),
            service,
            identity,
            identity_file,
        })
    }

    pub async fn accept(mut self, listener: TcpListener, peer: Peer) {
        if peer == Peer::Remote {
            // The usual soft limit of 1,024 open files is too low for the agents of a large fleet.
            let maximum = getrlimit(Resource::Nofile).maximum;
            setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).ok();
        }
        loop {
            let accepted = tokio::time::timeout(ROTATION_POLL, listener.accept()).await;
            // The check precedes each connection, since the peer may have read the new access file already.
            self.follow_rotation().await;
            match accepted {
                Ok(Ok((stream, _))) => {
                    drop(tokio::spawn(serve_until_replaced(stream, self.tls_router.subscribe(), peer)))
                }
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
        match self.service.tls_router(&new).await {
            Ok(tls_router) => {
                self.tls_router.send_replace(tls_router);
                tracing::info!("took up the new certificate and tokens, and closed every connection");
            }
            Err(why) => tracing::warn!("the new {IDENTITY} is not valid, so the old one stays in use: {why:#}"),
        }
        self.identity = new;
    }
}

async fn serve_until_replaced(stream: TcpStream, mut routers: watch::Receiver<TlsRouter>, peer: Peer) {
    let tls_router = routers.borrow_and_update().clone();
    tokio::select! {
        served = serve(stream, tls_router, peer) => served.unwrap_or_else(|why| tracing::debug!("a connection failed: {why}")),
        _ = routers.changed() => {}
    }
}

async fn serve(stream: TcpStream, tls_router: TlsRouter, peer: Peer) -> Result<(), axum::BoxError> {
    stream.set_nodelay(true)?;
    let stream = tokio::time::timeout(HANDSHAKE_LIMIT, tls_router.acceptor.accept(stream)).await??;
    let mut builder = Builder::new(TokioExecutor::new());
    builder.http1().timer(TokioTimer::new());
    let pings = (peer == Peer::Remote).then_some(PING_INTERVAL);
    builder.http2().timer(TokioTimer::new()).keep_alive_interval(pings).keep_alive_timeout(PING_TIMEOUT);
    let is_http2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
    let builder = if is_http2 { builder.http2_only() } else { builder.http1_only() };
    builder.serve_connection(TokioIo::new(stream), TowerToHyperService::new(tls_router.router)).await
}
