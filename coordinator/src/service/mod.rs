//! What the coordinator serves on its one port: gRPC for agents and clients, and HTTPS.

mod agents;
mod builds;
mod connections;
mod dashboard;
mod describers;
mod metrics;
mod streaming;
mod sweeps;

use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;
use hipsweep_proto::access::{AGENT_ACCESS, CLIENT_ACCESS, Identity};
use hipsweep_proto::tls::{self, AUTHORIZATION, Bearer, PROTOCOL_HEADER};
use hipsweep_proto::v1::agents_server::AgentsServer;
use hipsweep_proto::v1::sweeps_server::SweepsServer;
use hipsweep_proto::{MAX_MESSAGE_BYTES, require_protocol, v1};
use tokio::sync::{mpsc, oneshot};
use tokio_stream::Stream;
use tonic::service::interceptor::InterceptedService;
use tonic::service::{Interceptor, Routes};
use tonic::{Request, Status};

pub use connections::ConnectionAcceptor;
pub use streaming::chunks_of;

use crate::engine::EngineEvent;
use connections::TlsRouter;

/// Agents are made to wait once this many events are queued.
const QUEUED_EVENTS: usize = 4096;

const CHUNK_BYTES: usize = 1 << 20;

pub type Events = mpsc::Receiver<EngineEvent>;

type Replies<T> = Pin<Box<dyn Stream<Item = Result<T, Status>> + Send>>;

/// Gives request handlers access to the engine and the database.
#[derive(Clone)]
pub struct ServiceState {
    events: mpsc::Sender<EngineEvent>,
    state: PathBuf,
    takes_sweeps: bool,
    builds: Arc<builds::BuildExchange>,
    describers: Arc<describers::Describers>,
}

impl ServiceState {
    pub fn open(state: PathBuf, takes_sweeps: bool) -> (Self, Events) {
        let (events, received) = mpsc::channel(QUEUED_EVENTS);
        let builds = Arc::new(builds::BuildExchange::new(state.clone()));
        (Self { builds, describers: Arc::default(), events, state, takes_sweeps }, received)
    }

    async fn ask<T>(&self, question: impl FnOnce(oneshot::Sender<T>) -> EngineEvent) -> Result<T, Status> {
        let (asker, answer) = oneshot::channel();
        self.events.send(question(asker)).await.ok();
        answer.await.map_err(|_| Status::unavailable("the coordinator is stopping"))
    }

    /// Builds the router for everything that is served under one certificate and one set of tokens.
    async fn tls_router(&self, identity: &Identity) -> Result<TlsRouter> {
        let bearer = |token: &str| Bearer::new(token).context("a stored token is not valid");
        let (agent, client) = (bearer(&identity.agent_token)?, bearer(&identity.client_token)?);
        let agents = AgentsServer::new(self.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES);
        let sweeps = SweepsServer::new(self.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES);
        let (reporter, health) = tonic_health::server::health_reporter();
        reporter.set_serving::<AgentsServer<Self>>().await;
        reporter.set_serving::<SweepsServer<Self>>().await;
        let reflection = || {
            tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(v1::DESCRIPTORS)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
        };
        let either = TokenGuard { peer: "client", file: "access files", tokens: vec![agent.clone(), client.clone()] };
        let grpc = Routes::new(health)
            .add_service(InterceptedService::new(
                agents,
                TokenGuard { peer: "agent", file: AGENT_ACCESS, tokens: vec![agent] },
            ))
            .add_service(InterceptedService::new(
                sweeps,
                TokenGuard { peer: "client", file: CLIENT_ACCESS, tokens: vec![client.clone()] },
            ))
            .add_service(InterceptedService::new(reflection().build_v1()?, either.clone()))
            .add_service(InterceptedService::new(reflection().build_v1alpha()?, either));
        let metrics = metrics::route(self.clone(), [client.clone(), bearer(&identity.metrics_token())?]);
        let https = Router::new().route("/healthz", get("ok\n")).route("/metrics", metrics);
        let router = grpc
            .into_axum_router()
            .merge(https)
            .merge(dashboard::routes(self.clone(), &identity.client_token, client))
            .fallback(StatusCode::NOT_FOUND);
        Ok(TlsRouter { acceptor: tls::acceptor(identity).map_err(|why| anyhow!(why))?, router })
    }
}

#[derive(Clone)]
struct TokenGuard {
    peer: &'static str,
    file: &'static str,
    tokens: Vec<Bearer>,
}

impl Interceptor for TokenGuard {
    fn call(&mut self, request: Request<()>) -> Result<Request<()>, Status> {
        let given = request.metadata().get(AUTHORIZATION).map_or(&[][..], |given| given.as_bytes());
        if !self.tokens.iter().any(|token| token.is_in(given)) {
            return Err(Status::unauthenticated(format!(
                "the token is not the one in this coordinator's {}",
                self.file
            )));
        }
        let protocol = request.metadata().get(PROTOCOL_HEADER).and_then(|given| given.to_str().ok()?.parse().ok());
        protocol.map_or(Ok(()), |protocol| require_protocol(self.peer, protocol)).map(|()| request)
    }
}

fn invalid(why: impl ToString) -> Status {
    Status::invalid_argument(why.to_string())
}
