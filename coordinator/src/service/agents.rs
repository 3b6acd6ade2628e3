//! The gRPC service for agents. It checks what they send, and passes it on as events.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use hipsweep_kernels::model::device::Device;
use hipsweep_proto::options::Devices;
use hipsweep_proto::v1::agent_message::Message as AgentPayload;
use hipsweep_proto::v1::agents_server::Agents;
use hipsweep_proto::{require_protocol, v1};
use itertools::Itertools;
use prost::Message;
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Request, Response, Status, Streaming};

use super::streaming::reply_with;
use super::{Replies, ServiceState, invalid};
use crate::engine::{AgentSender, EngineEvent, FromAgent, FromDevice, Registration};
use crate::plan::Dialect;
use crate::schedule::{AgentId, Capabilities, Departure};

const REGISTER_LIMIT: Duration = Duration::from_secs(30);

/// The limit on a host's name, a device's description and a notice, each of which is stored with every sweep.
const MAX_TEXT_BYTES: usize = 4096;

/// No real assignment has this many cases.
const MAX_HELD_CASES: usize = 64;

static NEXT_AGENT: AtomicU64 = AtomicU64::new(0);

async fn registration(incoming: &mut Streaming<v1::AgentMessage>) -> Result<Registration, Status> {
    let first =
        tokio::time::timeout(REGISTER_LIMIT, incoming.message()).await.map_err(|_| invalid("no Register came"))??;
    let Some(AgentPayload::Register(v1::Register { protocol, host, devices, instance, held, capabilities })) =
        first.and_then(|first| first.message)
    else {
        return Err(invalid("the first message must be Register"));
    };
    require_protocol("agent", protocol)?;
    if devices.len() > Devices::MAX || !devices.iter().map(|device| device.index).all_unique() {
        return Err(invalid(format!("an agent has at most {} devices, each with its own index", Devices::MAX)));
    }
    let mut sizes = devices.iter().map(Message::encoded_len).chain([host.len(), instance.len()]);
    if sizes.any(|size| size > MAX_TEXT_BYTES) || held.iter().any(|held| held.cases.len() > MAX_HELD_CASES) {
        return Err(invalid("a part of Register is too long"));
    }
    let devices = devices.into_iter().map(Device::try_from).try_collect().map_err(invalid)?;
    let instance = if instance.is_empty() { format!("{:032x}", fastrand::u128(..)) } else { instance };
    let has = |capability: v1::Capability| capabilities.contains(&capability.into());
    let dialects = [
        (v1::Capability::TaskProtocol, Dialect::TaskProtocol),
        (v1::Capability::Python, Dialect::Python),
        (v1::Capability::Audits, Dialect::Audits),
        (v1::Capability::Launchers, Dialect::Launchers),
        (v1::Capability::BlasNames, Dialect::BlasNames),
    ];
    let dialect =
        dialects.into_iter().find_map(|(capability, dialect)| has(capability).then_some(dialect)).unwrap_or_default();
    let capabilities =
        Capabilities { triage: has(v1::Capability::Triage), describes: has(v1::Capability::Describe), dialect };
    Ok(Registration { host, devices, instance, held, capabilities })
}

/// Validates and converts a message. Returns `None` for one that is not for the engine, or is of an unknown kind.
fn checked(message: v1::AgentMessage, on_described: impl FnOnce(v1::Described)) -> Result<Option<FromAgent>, Status> {
    let short = |text: String| text[..text.floor_char_boundary(MAX_TEXT_BYTES)].to_owned();
    let Some(message) = message.message else { return Ok(None) };
    Ok(Some(match message {
        AgentPayload::Register(_) => return Err(invalid("an agent registers once")),
        AgentPayload::Report(report) => FromAgent::Reported(report.try_into().map_err(invalid)?),
        AgentPayload::Leaving(_) => FromAgent::Leaving,
        AgentPayload::Described(described) => {
            on_described(described);
            return Ok(None);
        }
        AgentPayload::Pull(v1::Pull { device }) => FromAgent::Device(device, FromDevice::Pulled),
        AgentPayload::Notice(v1::Notice { device, text }) => FromAgent::Device(device, FromDevice::Notice(short(text))),
        AgentPayload::DeviceLost(v1::DeviceLost { device, reason, running }) => {
            FromAgent::Device(device, FromDevice::Lost { reason: short(reason), running_assignment: running })
        }
        AgentPayload::Measured(v1::Measured { device, ceilings }) => {
            FromAgent::Device(device, FromDevice::Measured(ceilings.unwrap_or_default().into()))
        }
    }))
}

#[tonic::async_trait]
impl Agents for ServiceState {
    type WorkStream = Replies<v1::CoordinatorMessage>;
    type ReadBlobStream = Replies<v1::BlobChunk>;
    type ShareBuildsStream = Replies<v1::BuildNote>;

    async fn work(&self, request: Request<Streaming<v1::AgentMessage>>) -> Result<Response<Self::WorkStream>, Status> {
        let mut incoming = request.into_inner();
        let registration = registration(&mut incoming).await?;
        let (agent, events) = (AgentId(NEXT_AGENT.fetch_add(1, Ordering::Relaxed)), self.events.clone());
        let (sender, outgoing) = mpsc::unbounded_channel();
        let (complaints, describers) = (sender.downgrade(), self.describers.clone());
        describers.on_joined(agent, &registration, sender.downgrade());
        tokio::spawn(async move {
            let tell = async |message| events.send(EngineEvent::Agent(agent, message)).await.ok();
            tell(FromAgent::Joined(registration, AgentSender(sender))).await?;
            let departure = loop {
                let Ok(Some(message)) = incoming.message().await else { break Departure::Sudden };
                match checked(message, |described| describers.on_described(agent, described)) {
                    Ok(None) => {}
                    Ok(Some(message)) => tell(message).await?,
                    Err(status) => {
                        tracing::warn!("dropped an agent: {}", status.message());
                        complaints.upgrade().and_then(|sender| sender.send(Err(status)).ok());
                        break Departure::Orderly;
                    }
                }
            };
            describers.on_left(agent);
            tell(FromAgent::Left(departure)).await
        });
        Ok(Response::new(Box::pin(UnboundedReceiverStream::new(outgoing))))
    }

    async fn read_blob(&self, request: Request<v1::ReadBlobRequest>) -> Result<Response<Self::ReadBlobStream>, Status> {
        let blob = self.ask(|answer| EngineEvent::BlobWanted(request.into_inner().hash, answer)).await?;
        Ok(reply_with(blob.ok_or_else(|| Status::not_found("no running sweep has a file with that hash"))?.reader()))
    }

    async fn share_builds(
        &self,
        request: Request<Streaming<v1::BuildNote>>,
    ) -> Result<Response<Self::ShareBuildsStream>, Status> {
        Ok(Response::new(self.builds.clone().serve_stream(request.into_inner())))
    }
}
