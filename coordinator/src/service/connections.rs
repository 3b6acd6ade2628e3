//! Accepts connections, and serves each over TLS as HTTP/2 or HTTP/1.1.

use std::time::Duration;

use axum::Router;
use hipsweep_proto::tls::{PING_INTERVAL, PING_TIMEOUT, Peer, TlsAcceptor};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

#[derive(Clone)]
pub struct Door {
    pub(super) acceptor: TlsAcceptor,
    pub(super) router: Router,
}

/// A new door closes every connection that came through the old one, so that no stream outlives its token.
pub async fn accept(listener: TcpListener, doors: watch::Receiver<Door>, peer: Peer) {
    if peer == Peer::Remote {
        // The usual soft limit, 1,024, is fewer than the agents of a large fleet.
        let maximum = getrlimit(Resource::Nofile).maximum;
        setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).ok();
    }
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                let mut doors = doors.clone();
                let door = doors.borrow_and_update().clone();
                tokio::spawn(async move {
                    tokio::select! {
                        served = serve(stream, door, peer) => served.unwrap_or_else(|why| tracing::debug!("a connection failed: {why}")),
                        Ok(()) = doors.changed() => {}
                    }
                });
            }
            Err(why) => {
                tracing::warn!("cannot accept a connection: {why}");
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }
}

async fn serve(stream: TcpStream, door: Door, peer: Peer) -> Result<(), axum::BoxError> {
    stream.set_nodelay(true)?;
    let stream = tokio::time::timeout(PING_TIMEOUT, door.acceptor.accept(stream)).await??;
    let mut builder = Builder::new(TokioExecutor::new());
    builder.http1().timer(TokioTimer::new());
    let pings = (peer == Peer::Remote).then_some(PING_INTERVAL);
    builder.http2().timer(TokioTimer::new()).keep_alive_interval(pings).keep_alive_timeout(PING_TIMEOUT);
    let is_http2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
    let builder = if is_http2 { builder.http2_only() } else { builder.http1_only() };
    builder.serve_connection(TokioIo::new(stream), TowerToHyperService::new(door.router)).await
}
