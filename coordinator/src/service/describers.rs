//! Passes a client's Python file to a node that can import it.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};

use hipsweep_kernels::model::device::Device;
use hipsweep_proto::v1;
use hipsweep_proto::v1::coordinator_message::Message;
use itertools::Itertools;
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};
use tonic::Status;

use crate::engine::Registration;
use crate::plan::Placement;
use crate::schedule::AgentId;

/// A fleet's nodes are mostly alike, so a package that this many lack is taken to be on none.
const MOST_NODES: usize = 8;

type WeakSender = mpsc::WeakUnboundedSender<Result<v1::CoordinatorMessage, Status>>;

struct Describer {
    sender: WeakSender,
    devices: Vec<Device>,
    waiting: HashMap<u64, oneshot::Sender<v1::Description>>,
}

#[derive(Default)]
pub struct Describers {
    agents: Mutex<BTreeMap<AgentId, Describer>>,
    next_request: AtomicU64,
}

impl Describers {
    pub fn on_joined(&self, agent: AgentId, registration: &Registration, sender: WeakSender) {
        if registration.capabilities.describes {
            let describer = Describer { sender, devices: registration.devices.clone(), waiting: HashMap::new() };
            self.agents.lock().insert(agent, describer);
        }
    }

    pub fn on_left(&self, agent: AgentId) {
        self.agents.lock().remove(&agent);
    }

    pub fn on_described(&self, agent: AgentId, v1::Described { id, description }: v1::Described) {
        let waiting = self.agents.lock().get_mut(&agent).and_then(|describer| describer.waiting.remove(&id));
        // The client may have gone.
        waiting.and_then(|client| client.send(description?).ok());
    }

    /// Asks one node after another, until one has the file's packages.
    pub async fn describe(&self, v1::DescribeRequest { file, on }: v1::DescribeRequest) -> Option<v1::Description> {
        let placement = Placement { on, ..Placement::default() };
        let candidate = |(agent, describer): (&AgentId, &Describer)| {
            Some((*agent, describer.devices.iter().find(|device| placement.allows(&device.model()))?.index))
        };
        let (candidates, mut last) =
            (self.agents.lock().iter().filter_map(candidate).take(MOST_NODES).collect_vec(), None);
        for (agent, device) in candidates {
            last = self.ask(agent, device, file.clone()).await.or(last);
            if last.as_ref().is_some_and(|answer| !answer.lacks_a_package) {
                break;
            }
        }
        last
    }

    async fn ask(&self, agent: AgentId, device: u32, file: Option<v1::PythonFile>) -> Option<v1::Description> {
        let (id, (client, answer)) = (self.next_request.fetch_add(1, Ordering::Relaxed), oneshot::channel());
        {
            let mut agents = self.agents.lock();
            let describer = agents.get_mut(&agent)?;
            describer.sender.upgrade()?.send(Ok(Message::Describe(v1::Describe { id, device, file }).into())).ok()?;
            describer.waiting.insert(id, client);
        }
        answer.await.ok()
    }
}
