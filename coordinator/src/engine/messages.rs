//! What reaches the engine from the services, and its way back to an agent.

use hipsweep_kernels::input::files::Blob;
use hipsweep_kernels::model::device::{Ceilings, Device};
use hipsweep_proto::messages::Report;
use hipsweep_proto::v1;
use tokio::sync::{mpsc, oneshot};
use tonic::Status;

use super::Census;
use crate::schedule::{AgentId, Capabilities, Parting};

pub enum Event {
    Agent(AgentId, FromAgent),
    BlobWanted(String, oneshot::Sender<Option<Blob>>),
    CensusWanted(oneshot::Sender<Census>),
    /// The database's queue is read every so often in any case.
    QueueChanged,
    /// The answer says why the device with this id cannot be taken out of quarantine.
    RestoreWanted(String, oneshot::Sender<anyhow::Result<()>>),
}

/// Sends messages to one agent. Dropping the sender ends the agent's stream.
pub struct Line(pub mpsc::UnboundedSender<Result<v1::CoordinatorMessage, Status>>);

impl Line {
    pub fn send(&self, message: v1::coordinator_message::Message) {
        // If the agent has gone, its `Left` is on the way.
        self.0.send(Ok(message.into())).ok();
    }
}

pub struct Registration {
    pub host: String,
    pub devices: Vec<Device>,
    /// Names the agent's process, across all its connections.
    pub instance: String,
    pub held: Vec<v1::Held>,
    pub capabilities: Capabilities,
}

pub enum FromAgent {
    Joined(Registration, Line),
    /// The number is the device's index within its agent.
    Device(u32, FromDevice),
    Reported(Report),
    Leaving,
    Left(Parting),
}

pub enum FromDevice {
    Pulled,
    Notice(String),
    Measured(Ceilings),
    Lost { reason: String, running_assignment: Option<u64> },
}
