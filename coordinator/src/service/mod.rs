//! The gRPC service for agents. It checks what they send, and passes it on as events.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use hipsweep_kernels::device::Device;
use hipsweep_kernels::files::Blob;
use hipsweep_proto::access::Identity;
use hipsweep_proto::messages::Report;
use hipsweep_proto::options::Devices;
use hipsweep_proto::tls::{self, Bearer, Peer};
use hipsweep_proto::v1::agent_message::Message as Said;
use hipsweep_proto::v1::agents_server::{Agents, AgentsServer};
use hipsweep_proto::{MAX_MESSAGE_BYTES, PROTOCOL, v1};
use itertools::Itertools;
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio_stream::Stream;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Response, Status, Streaming};

const CHUNK_BYTES: usize = 1 << 20;
const REGISTER_LIMIT: Duration = Duration::from_secs(30);

/// Agents are made to wait once this many events are queued.
const QUEUED_EVENTS: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AgentId(u64);

/// The way to an agent. Dropping it ends the agent's stream.
pub struct Line(mpsc::UnboundedSender<Result<v1::CoordinatorMessage, Status>>);

impl Line {
    pub fn send(&self, message: v1::coordinator_message::Message) {
        // If the agent has gone, its `Left` is on the way.
        self.0.send(Ok(message.into())).ok();
    }
}

pub enum Event {
    Joined { host: String, devices: Vec<Device>, line: Line },
    Pulled { device: u32 },
    Reported(Report),
    Notice { device: u32, text: String },
    DeviceLost { device: u32, reason: String },
    Left,
}

pub type Events = mpsc::Receiver<(AgentId, Event)>;

struct Service {
    events: mpsc::Sender<(AgentId, Event)>,
    blobs: HashMap<String, Blob>,
    next_agent: AtomicU64,
}

/// Serves in the background for as long as the runtime lasts.
pub fn serve(listener: TcpListener, identity: &Identity, peer: Peer, blobs: HashMap<String, Blob>) -> Result<Events> {
    let (events, received) = mpsc::channel(QUEUED_EVENTS);
    let bearer = Bearer::new(&identity.agent_token).context("the stored token is not valid")?;
    let service = AgentsServer::new(Service { events, blobs, next_agent: AtomicU64::new(0) });
    let service =
        InterceptedService::new(service.max_decoding_message_size(MAX_MESSAGE_BYTES), move |request: Request<()>| {
            bearer.verify(request.metadata()).map(|()| request)
        });
    let router = tls::server(identity, peer).context("the stored certificate is not valid")?.add_service(service);
    tokio::spawn(router.serve_with_incoming(TcpIncoming::from(listener).with_nodelay(Some(true))));
    Ok(received)
}

fn invalid(why: impl ToString) -> Status {
    Status::invalid_argument(why.to_string())
}

async fn registration(incoming: &mut Streaming<v1::AgentMessage>) -> Result<(String, Vec<Device>), Status> {
    let first =
        tokio::time::timeout(REGISTER_LIMIT, incoming.message()).await.map_err(|_| invalid("no Register came"))??;
    let Some(Said::Register(v1::Register { protocol, host, devices })) = first.and_then(|first| first.message) else {
        return Err(invalid("the first message must be Register"));
    };
    if protocol != PROTOCOL {
        let older = if protocol < PROTOCOL { "agent" } else { "coordinator" };
        let versions = format!("the agent speaks protocol {protocol} and the coordinator {PROTOCOL}");
        return Err(Status::failed_precondition(format!("{versions}; upgrade the {older}")));
    }
    let devices: Vec<Device> = devices.into_iter().map(Device::try_from).try_collect().map_err(invalid)?;
    if devices.len() > Devices::MAX || !devices.iter().map(|device| device.index).all_unique() {
        return Err(invalid(format!("an agent has at most {} devices, each with its own index", Devices::MAX)));
    }
    Ok((host, devices))
}

/// Nothing for a kind of message that this release does not know.
fn event(message: v1::AgentMessage) -> Result<Option<Event>, Status> {
    let event = message.message.map(|said| match said {
        Said::Register(_) => Err(invalid("an agent registers once")),
        Said::Pull(v1::Pull { device }) => Ok(Event::Pulled { device }),
        Said::Report(report) => report.try_into().map(Event::Reported).map_err(invalid),
        Said::Notice(v1::Notice { device, text }) => Ok(Event::Notice { device, text }),
        Said::DeviceLost(v1::DeviceLost { device, reason }) => Ok(Event::DeviceLost { device, reason }),
    });
    event.transpose()
}

type Replies<T> = Pin<Box<dyn Stream<Item = Result<T, Status>> + Send>>;

#[tonic::async_trait]
impl Agents for Service {
    type WorkStream = Replies<v1::CoordinatorMessage>;
    type ReadBlobStream = Replies<v1::BlobChunk>;

    async fn work(&self, request: Request<Streaming<v1::AgentMessage>>) -> Result<Response<Self::WorkStream>, Status> {
        let mut incoming = request.into_inner();
        let (host, devices) = registration(&mut incoming).await?;
        let (agent, events) = (AgentId(self.next_agent.fetch_add(1, Ordering::Relaxed)), self.events.clone());
        let (line, outgoing) = mpsc::unbounded_channel();
        let complaints = line.downgrade();
        tokio::spawn(async move {
            events.send((agent, Event::Joined { host, devices, line: Line(line) })).await?;
            while let Ok(Some(message)) = incoming.message().await {
                match event(message) {
                    Ok(None) => {}
                    Ok(Some(event)) => events.send((agent, event)).await?,
                    Err(status) => {
                        tracing::warn!("dropped an agent: {}", status.message());
                        complaints.upgrade().map(|line| line.send(Err(status)));
                        break;
                    }
                }
            }
            events.send((agent, Event::Left)).await
        });
        Ok(Response::new(Box::pin(UnboundedReceiverStream::new(outgoing))))
    }

    async fn read_blob(&self, request: Request<v1::ReadBlobRequest>) -> Result<Response<Self::ReadBlobStream>, Status> {
        let blob = self.blobs.get(&request.get_ref().hash).ok_or_else(|| Status::not_found("no file has that hash"))?;
        let bytes = blob.bytes.clone();
        let chunks = (0..bytes.len())
            .step_by(CHUNK_BYTES)
            .map(move |start| Ok(v1::BlobChunk { data: bytes[start..bytes.len().min(start + CHUNK_BYTES)].to_vec() }));
        Ok(Response::new(Box::pin(tokio_stream::iter(chunks))))
    }
}
