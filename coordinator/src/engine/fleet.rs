//! The agents that are connected, and the devices that have joined.

use std::collections::{BTreeMap, HashMap, HashSet};

use hipsweep_kernels::model::device::Ceilings;
use hipsweep_proto::v1;
use hipsweep_proto::v1::coordinator_message::Message;

use super::{AgentSender, Registration};
use crate::record::{DeviceId, JoinedDevice};
use crate::schedule::AgentId;

pub struct FleetDevice {
    pub joined: JoinedDevice,
    /// The device's agent, or `None` once that has disconnected.
    pub agent: Option<AgentId>,
    /// The instance id of the agent process that the device last joined with.
    pub instance: String,
    pub is_measured: bool,
    /// Whether the device's agent has reported it lost.
    pub is_lost: bool,
    /// Why the device was left out of one sweep. Other sweeps still use it.
    pub exclusion_reason: Option<String>,
}

pub struct ConnectedAgent {
    pub sender: AgentSender,
    pub instance: String,
    pub devices: Vec<DeviceId>,
    pub is_draining: bool,
    pub benches_sent: HashSet<u64>,
}

#[derive(Default)]
pub struct Fleet {
    pub members: BTreeMap<DeviceId, FleetDevice>,
    pub agents: HashMap<AgentId, ConnectedAgent>,
    /// The reason for each quarantine, by agent instance and device index. A restarted agent's devices start clean.
    pub quarantine: HashMap<(String, u32), String>,
    /// The ids of the devices that a user has drained. They stay so through any restart.
    pub drained: HashSet<String>,
    next_device: usize,
}

/// Returns `name` if it is free, or else the first free one of `name#2`, `name#3` and so on.
pub fn free_name(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let plain = name.split('#').next().unwrap_or(name);
    let mut names = std::iter::once(name.to_owned()).chain((2..).map(|number| format!("{plain}#{number}")));
    names.find(|name| !is_taken(name)).unwrap_or_default()
}

impl Fleet {
    pub fn new(quarantine: HashMap<(String, u32), String>, drained: HashSet<String>) -> Self {
        Self { quarantine, drained, ..Self::default() }
    }

    /// The devices that can be given any work.
    pub fn ready(&self) -> impl Iterator<Item = (DeviceId, &JoinedDevice)> {
        self.usable_or_quarantined().filter(|(_, joined)| joined.quarantine.is_none())
    }

    /// The ready devices and the quarantined ones, which `--each-device` still runs on.
    pub fn usable_or_quarantined(&self) -> impl Iterator<Item = (DeviceId, &JoinedDevice)> {
        let is_willing = |device, member: &FleetDevice| {
            !member.is_lost
                && !self.drained.contains(&member.joined.id)
                && self.agent_of(device).is_some_and(|agent| !agent.is_draining)
        };
        self.members
            .iter()
            .filter(move |(device, member)| is_willing(**device, member))
            .map(|(device, member)| (*device, &member.joined))
    }

    pub fn agent_of(&self, device: DeviceId) -> Option<&ConnectedAgent> {
        self.agents.get(&self.members.get(&device)?.agent?)
    }

    pub fn name(&self, device: DeviceId) -> &str {
        self.members.get(&device).map_or("", |member| &member.joined.id)
    }

    pub fn find(&self, agent: AgentId, index: u32) -> Option<DeviceId> {
        let is_it = |member: &FleetDevice| member.joined.device.index == index && !member.is_lost;
        self.agents.get(&agent)?.devices.iter().copied().find(|device| self.members.get(device).is_some_and(is_it))
    }

    /// Finds the same agent process's earlier connection, if that has not yet been detected as dead.
    pub fn connection_of(&self, instance: &str) -> Option<AgentId> {
        self.agents.iter().find(|(_, agent)| agent.instance == instance).map(|(id, _)| *id)
    }

    /// Adds an agent and its devices. A device that reconnects keeps its id. Under different visibility masks two GPUs
    /// of one host can both have index 0, so a name may need a suffix.
    pub fn join(&mut self, agent: AgentId, registration: &Registration, sender: AgentSender) -> Vec<DeviceId> {
        let Registration { host, instance, .. } = registration;
        let mut devices = Vec::new();
        for device in &registration.devices {
            let at_host = || self.members.iter().filter(|(_, member)| member.joined.host == *host);
            let in_use: HashSet<&str> = at_host()
                .filter(|(_, member)| member.agent.is_some())
                .map(|(_, member)| member.joined.id.as_str())
                .collect();
            let old = at_host()
                .filter(|(_, member)| member.joined.device == *device && !in_use.contains(member.joined.id.as_str()));
            let id = old.min_by_key(|(_, member)| member.instance != *instance).map(|(id, _)| *id);
            let name = free_name(&format!("{host}/{}", device.index), |name| in_use.contains(name));
            let id = id.unwrap_or_else(|| {
                self.add_member(JoinedDevice {
                    id: name,
                    host: host.clone(),
                    device: device.clone(),
                    ceilings: Ceilings::default(),
                    quarantine: None,
                })
            });
            self.members.entry(id).and_modify(|member| {
                if member.instance != *instance {
                    (member.is_measured, member.exclusion_reason, member.instance) = (false, None, instance.clone());
                }
                member.joined.quarantine = self.quarantine.get(&(instance.clone(), device.index)).cloned();
                (member.agent, member.is_lost) = (Some(agent), false);
            });
            devices.push(id);
        }
        let (instance, benches_sent) = (instance.clone(), HashSet::new());
        self.agents.insert(
            agent,
            ConnectedAgent { sender, instance, devices: devices.clone(), is_draining: false, benches_sent },
        );
        devices
    }

    /// Returns the id of a device that a stored sweep ran on, whether or not it is connected now.
    pub fn recall(&mut self, stored: &JoinedDevice) -> DeviceId {
        let is_it = |member: &FleetDevice| member.joined.id == stored.id && member.joined.device == stored.device;
        let found = self.members.iter().find(|(_, member)| is_it(member)).map(|(id, _)| *id);
        found.unwrap_or_else(|| self.add_member(JoinedDevice { quarantine: None, ..stored.clone() }))
    }

    /// Whether a device of a resumed sweep has yet to join.
    pub fn expects_more(&self) -> bool {
        self.members.values().any(|member| member.agent.is_none() && member.instance.is_empty())
    }

    fn add_member(&mut self, joined: JoinedDevice) -> DeviceId {
        let (id, instance) = (DeviceId(self.next_device), String::new());
        self.next_device += 1;
        self.members.insert(
            id,
            FleetDevice { joined, agent: None, instance, is_measured: false, is_lost: false, exclusion_reason: None },
        );
        id
    }

    pub fn leave(&mut self, agent: AgentId) -> Option<ConnectedAgent> {
        let gone = self.agents.remove(&agent)?;
        for device in &gone.devices {
            self.members.entry(*device).and_modify(|member| member.agent = None);
        }
        Some(gone)
    }

    /// Forgets the disconnected devices. Call this only when no sweep refers to them.
    pub fn forget_absent(&mut self) {
        self.members.retain(|_, member| member.agent.is_some());
    }

    pub fn say_goodbye(&self) {
        self.agents.values().for_each(|agent| agent.sender.send(Message::Goodbye(v1::Goodbye {})));
    }
}
