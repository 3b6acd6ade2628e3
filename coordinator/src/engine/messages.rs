//! The events that the services send to the engine, and the sender with which it replies to an agent.

use hipsweep_kernels::input::blob::Blob;
use hipsweep_kernels::model::device::{Ceilings, Device};
use hipsweep_proto::messages::ResultsReport;
use hipsweep_proto::v1;
use tokio::sync::{mpsc, oneshot};
use tonic::Status;

use super::FleetSnapshot;
use crate::schedule::{AgentId, Capabilities, Departure};

pub enum EngineEvent {
    Agent(AgentId, FromAgent),
    BlobWanted(String, oneshot::Sender<Option<Blob>>),
    SnapshotWanted(oneshot::Sender<FleetSnapshot>),
    /// Has the queue in the database read now. It is also polled, so this event only saves time.
    QueueChanged,
    /// These name a device by its id, or all of a host's. The reply is an error if there is nothing to do it to.
    DrainWanted(String, oneshot::Sender<anyhow::Result<()>>),
    RestoreWanted(String, oneshot::Sender<anyhow::Result<()>>),
}

/// Sends messages to one agent. Dropping the sender ends the agent's stream.
pub struct AgentSender(pub mpsc::UnboundedSender<Result<v1::CoordinatorMessage, Status>>);

impl AgentSender {
    pub fn send(&self, message: v1::coordinator_message::Message) {
        // If the agent has gone, its `Left` event is on the way.
        self.0.send(Ok(message.into())).ok();
    }
}

pub struct Registration {
    pub host: String,
    pub devices: Vec<Device>,
    /// Identifies the agent's process across all its connections.
    pub instance: String,
    pub held: Vec<v1::Held>,
    pub capabilities: Capabilities,
}

pub enum FromAgent {
    Joined(Registration, AgentSender),
    /// The number is the device's index within its agent.
    Device(u32, FromDevice),
    Reported(ResultsReport),
    Leaving,
    Left(Departure),
}

pub enum FromDevice {
    Pulled,
    Notice(String),
    Measured(Ceilings),
    Lost { reason: String, running_assignment: Option<u64> },
}
