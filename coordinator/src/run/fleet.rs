//! The agents that are connected, and every device that has joined.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use hipsweep_kernels::device::Device;
use hipsweep_kernels::settings::Settings;
use hipsweep_proto::messages::{Assignment, Entrant};
use hipsweep_proto::v1;
use hipsweep_proto::v1::coordinator_message::Message;

use crate::plan::{Plan, Shipment};
use crate::record::JoinedDevice;
use crate::schedule::{Assigned, DeviceId};
use crate::service::{AgentId, Event, Events, Line};

pub struct Seat {
    pub joined: JoinedDevice,
    /// Nothing once the device has left.
    pub agent: Option<AgentId>,
    /// Made before the sweep started.
    pub early_pulls: usize,
}

struct Agent {
    line: Line,
    devices: Vec<DeviceId>,
    benches_sent: HashSet<usize>,
}

#[derive(Default)]
pub struct Fleet {
    seats: Vec<Seat>,
    agents: HashMap<AgentId, Agent>,
}

impl Fleet {
    pub fn present(&self) -> impl Iterator<Item = (DeviceId, &Seat)> {
        self.seats
            .iter()
            .enumerate()
            .filter(|(_, seat)| seat.agent.is_some())
            .map(|(index, seat)| (DeviceId(index), seat))
    }

    pub fn seat(&mut self, device: DeviceId) -> &mut Seat {
        &mut self.seats[device.0]
    }

    pub fn find(&self, agent: AgentId, index: u32) -> Option<DeviceId> {
        let is_it = |device: &DeviceId| {
            self.seats[device.0].agent.is_some() && self.seats[device.0].joined.device.index == index
        };
        self.agents.get(&agent)?.devices.iter().copied().find(is_it)
    }

    pub fn join(&mut self, agent: AgentId, host: String, devices: Vec<Device>, line: Line) -> Vec<DeviceId> {
        let devices: Vec<_> = devices.into_iter().map(|device| self.add_seat(agent, host.clone(), device)).collect();
        self.agents.insert(agent, Agent { line, devices: devices.clone(), benches_sent: HashSet::new() });
        devices
    }

    /// A device that comes back has its old id. Under different masks, two GPUs of one host can both be number 0.
    fn add_seat(&mut self, agent: AgentId, host: String, device: Device) -> DeviceId {
        let plain = format!("{host}/{}", device.index);
        let is_taken = |id: &String| {
            self.seats
                .iter()
                .any(|seat| seat.joined.id == *id && (seat.agent.is_some() || seat.joined.device != device))
        };
        let mut ids = std::iter::once(plain.clone()).chain((2..).map(|number| format!("{plain}#{number}")));
        let id = ids.find(|id| !is_taken(id)).unwrap_or_default();
        self.seats.push(Seat {
            joined: JoinedDevice { id, host, device, ceilings: Default::default(), set_aside: None },
            agent: Some(agent),
            early_pulls: 0,
        });
        DeviceId(self.seats.len() - 1)
    }

    /// Gives the devices that it still had.
    pub fn leave(&mut self, agent: AgentId) -> Vec<DeviceId> {
        let devices = self.agents.remove(&agent).into_iter().flat_map(|agent| agent.devices);
        devices.filter(|device| self.seats[device.0].agent.is_some()).collect()
    }

    pub fn send(&mut self, plan: &Plan, settings: Settings, Assigned { id, attempt, device, mode, cases }: Assigned) {
        let seat = &self.seats[device.0];
        let Some(agent) = seat.agent.and_then(|agent| self.agents.get_mut(&agent)) else { return };
        let entrants = cases.into_iter().map(|case| {
            let entry = plan.entries[case % plan.entries.len()];
            let (bench, shape, variant) = plan.parts(entry);
            if agent.benches_sent.insert(entry.bench) {
                agent.line.send(Message::Bench(describe(entry.bench, &bench.shipment)));
            }
            Entrant {
                case: case as u64,
                bench: entry.bench as u64,
                shape: shape.shape.clone(),
                variant: (**variant).clone(),
            }
        });
        let assignment =
            Assignment { id, attempt, device: seat.joined.device.index, mode, settings, entrants: entrants.collect() };
        agent.line.send(Message::Assignment(assignment.into()));
    }

    pub fn say_goodbye(&self) {
        self.agents.values().for_each(|agent| agent.line.send(Message::Goodbye(v1::Goodbye {})));
    }

    /// Waits until the agents have heard the goodbye, and says it to any that join meanwhile.
    pub async fn until_empty(&mut self, events: &mut Events, limit: Duration) {
        let emptied = async {
            while !(self.agents.is_empty() && events.is_empty()) {
                match events.recv().await {
                    Some((agent, Event::Joined { host, line, .. })) => {
                        line.send(Message::Goodbye(v1::Goodbye {}));
                        self.join(agent, host, Vec::new(), line);
                    }
                    Some((agent, Event::Left)) => drop(self.leave(agent)),
                    Some(_) => {}
                    None => break,
                }
            }
        };
        // One that is frozen finds the coordinator gone, as after any other loss.
        tokio::time::timeout(limit, emptied).await.ok();
    }
}

fn describe(id: usize, bench: &Shipment) -> v1::Bench {
    let files = bench.files.iter().map(|(path, blob)| v1::File { path: path.clone(), hash: blob.hash.clone() });
    v1::Bench {
        id: id as u64,
        manifest: bench.manifest.clone(),
        files: files.collect(),
        reference_params: Some(bench.reference_params.clone().into()),
        library: bench.library.clone(),
    }
}
