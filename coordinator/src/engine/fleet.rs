//! The agents that are connected, and the devices that have joined.

use std::collections::{BTreeMap, HashMap, HashSet};

use hipsweep_kernels::model::device::Ceilings;
use hipsweep_proto::v1;
use hipsweep_proto::v1::coordinator_message::Message;

use super::{Line, Registration};
use crate::record::{DeviceId, JoinedDevice};
use crate::schedule::AgentId;

pub struct Seat {
    pub joined: JoinedDevice,
    /// Nothing once its agent has gone.
    pub agent: Option<AgentId>,
    /// Of the agent that it last came with.
    pub instance: String,
    pub is_measured: bool,
    /// Its agent has given it up.
    pub is_lost: bool,
    /// Why one sweep does without it.
    pub shunned: Option<String>,
}

pub struct Agent {
    pub line: Line,
    pub instance: String,
    pub devices: Vec<DeviceId>,
    pub is_draining: bool,
    pub benches_sent: HashSet<u64>,
}

#[derive(Default)]
pub struct Fleet {
    pub seats: BTreeMap<DeviceId, Seat>,
    pub agents: HashMap<AgentId, Agent>,
    /// Why each was set aside, by its agent's instance and its index. So a fresh agent gives it a fresh start.
    pub set_aside: HashMap<(String, u32), String>,
    next_device: usize,
}

/// `name`, or else the first of `name#2` and so on that is free.
pub fn free_name(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let plain = name.split('#').next().unwrap_or(name);
    let mut names = std::iter::once(name.to_owned()).chain((2..).map(|number| format!("{plain}#{number}")));
    names.find(|name| !is_taken(name)).unwrap_or_default()
}

impl Fleet {
    pub fn new(set_aside: HashMap<(String, u32), String>) -> Self {
        Self { set_aside, ..Self::default() }
    }

    /// Those that can be given any work.
    pub fn ready(&self) -> impl Iterator<Item = (DeviceId, &JoinedDevice)> {
        self.willing().filter(|(_, joined)| joined.set_aside.is_none())
    }

    /// With those that have been set aside for what they did, which `--each-device` still wants to see.
    pub fn willing(&self) -> impl Iterator<Item = (DeviceId, &JoinedDevice)> {
        let is_willing =
            |device, seat: &Seat| !seat.is_lost && self.agent_of(device).is_some_and(|agent| !agent.is_draining);
        self.seats
            .iter()
            .filter(move |(device, seat)| is_willing(**device, seat))
            .map(|(device, seat)| (*device, &seat.joined))
    }

    pub fn agent_of(&self, device: DeviceId) -> Option<&Agent> {
        self.agents.get(&self.seats.get(&device)?.agent?)
    }

    pub fn name(&self, device: DeviceId) -> &str {
        self.seats.get(&device).map_or("", |seat| &seat.joined.id)
    }

    pub fn find(&self, agent: AgentId, index: u32) -> Option<DeviceId> {
        let is_it = |seat: &Seat| seat.joined.device.index == index && !seat.is_lost;
        self.agents.get(&agent)?.devices.iter().copied().find(|device| self.seats.get(device).is_some_and(is_it))
    }

    /// The same process's earlier connection, if that has not yet been found dead.
    pub fn connection_of(&self, instance: &str) -> Option<AgentId> {
        self.agents.iter().find(|(_, agent)| agent.instance == instance).map(|(id, _)| *id)
    }

    /// A device that comes back has its old seat. Under different masks, two GPUs of one host can both be number 0.
    pub fn join(&mut self, agent: AgentId, registration: &Registration, line: Line) -> Vec<DeviceId> {
        let Registration { host, instance, .. } = registration;
        let mut devices = Vec::new();
        for device in &registration.devices {
            let at_host = || self.seats.iter().filter(|(_, seat)| seat.joined.host == *host);
            let in_use: HashSet<&str> =
                at_host().filter(|(_, seat)| seat.agent.is_some()).map(|(_, seat)| seat.joined.id.as_str()).collect();
            let old = at_host()
                .filter(|(_, seat)| seat.joined.device == *device && !in_use.contains(seat.joined.id.as_str()));
            let id = old.min_by_key(|(_, seat)| seat.instance != *instance).map(|(id, _)| *id);
            let name = free_name(&format!("{host}/{}", device.index), |name| in_use.contains(name));
            let id = id.unwrap_or_else(|| {
                self.add_seat(JoinedDevice {
                    id: name,
                    host: host.clone(),
                    device: device.clone(),
                    ceilings: Ceilings::default(),
                    set_aside: None,
                })
            });
            self.seats.entry(id).and_modify(|seat| {
                if seat.instance != *instance {
                    (seat.is_measured, seat.shunned, seat.instance) = (false, None, instance.clone());
                }
                seat.joined.set_aside = self.set_aside.get(&(instance.clone(), device.index)).cloned();
                (seat.agent, seat.is_lost) = (Some(agent), false);
            });
            devices.push(id);
        }
        let (instance, benches_sent) = (instance.clone(), HashSet::new());
        self.agents.insert(agent, Agent { line, instance, devices: devices.clone(), is_draining: false, benches_sent });
        devices
    }

    /// The seat of a device that a stored sweep ran on, whether or not it is here now.
    pub fn recall(&mut self, stored: &JoinedDevice) -> DeviceId {
        let is_it = |seat: &Seat| seat.joined.id == stored.id && seat.joined.device == stored.device;
        let found = self.seats.iter().find(|(_, seat)| is_it(seat)).map(|(id, _)| *id);
        found.unwrap_or_else(|| self.add_seat(JoinedDevice { set_aside: None, ..stored.clone() }))
    }

    /// Whether a device that was recalled has yet to join.
    pub fn expects_more(&self) -> bool {
        self.seats.values().any(|seat| seat.agent.is_none() && seat.instance.is_empty())
    }

    fn add_seat(&mut self, joined: JoinedDevice) -> DeviceId {
        let (id, instance) = (DeviceId(self.next_device), String::new());
        self.next_device += 1;
        self.seats
            .insert(id, Seat { joined, agent: None, instance, is_measured: false, is_lost: false, shunned: None });
        id
    }

    pub fn leave(&mut self, agent: AgentId) -> Option<Agent> {
        let gone = self.agents.remove(&agent)?;
        for device in &gone.devices {
            self.seats.entry(*device).and_modify(|seat| seat.agent = None);
        }
        Some(gone)
    }

    /// For when no sweep refers to them.
    pub fn forget_absent(&mut self) {
        self.seats.retain(|_, seat| seat.agent.is_some());
    }

    pub fn say_goodbye(&self) {
        self.agents.values().for_each(|agent| agent.line.send(Message::Goodbye(v1::Goodbye {})));
    }
}
