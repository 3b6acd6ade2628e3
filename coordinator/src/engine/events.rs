//! Handles the engine's events, most of which are messages from agents.

use hipsweep_proto::messages::ResultsReport;
use hipsweep_proto::v1;
use hipsweep_proto::v1::coordinator_message::Message;
use itertools::Itertools;

use super::{AgentSender, Engine, EngineEvent, EngineMode, FromAgent, FromDevice, Registration};
use crate::record::DeviceId;
use crate::schedule::{AgentId, Assigned, Departure, Purpose};

impl Engine {
    pub fn handle(&mut self, event: EngineEvent) {
        // A reply fails only if the requester has gone, so the error is ignored.
        match event {
            EngineEvent::Agent(agent, message) => self.on_agent_message(agent, message),
            EngineEvent::BlobWanted(hash, answer) => drop(answer.send(self.blob(&hash))),
            EngineEvent::SnapshotWanted(answer) => drop(answer.send(self.snapshot())),
            EngineEvent::RestoreWanted(device, answer) => drop(answer.send(self.restore(&device))),
            EngineEvent::DrainWanted(device, answer) => drop(answer.send(self.drain(&device))),
            EngineEvent::QueueChanged => {}
        }
    }

    fn on_agent_message(&mut self, agent: AgentId, message: FromAgent) {
        match message {
            FromAgent::Joined(registration, sender) => self.on_agent_joined(agent, &registration, sender),
            FromAgent::Device(index, message) => {
                self.fleet.find(agent, index).into_iter().for_each(|device| self.on_device_message(device, &message));
            }
            FromAgent::Reported(report) => {
                self.unacknowledged.insert(agent, report.sequence);
                let is_withdrawn = self.jobs.values().any(|job| job.withdrawn.contains(&report.assignment));
                if self.accept(agent, report).is_none() {
                    self.reports_ignored += 1;
                    if !is_withdrawn {
                        tracing::warn!("ignored results that were late, repeated or unasked for");
                    }
                }
            }
            FromAgent::Leaving => {
                if let Some(leaving) = self.fleet.agents.get_mut(&agent) {
                    leaving.is_draining = true;
                    leaving.devices.iter().for_each(|device| self.scheduler.on_draining(*device));
                }
            }
            FromAgent::Left(departure) => self.on_agent_left(agent, departure),
        }
    }

    fn on_device_message(&mut self, device: DeviceId, message: &FromDevice) {
        let Some(member) = self.fleet.members.get_mut(&device) else { return };
        let name = member.joined.id.clone();
        match message {
            FromDevice::Pulled => self.scheduler.on_pulled(device),
            FromDevice::Notice(text) => self.announce(format!("{name}: {text}")),
            FromDevice::Measured(ceilings) => {
                (member.joined.ceilings, member.is_measured) = (*ceilings, true);
                self.jobs.values_mut().for_each(|job| job.amend(device, |known| known.ceilings = *ceilings));
            }
            FromDevice::Lost { reason, running_assignment } => {
                (member.joined.quarantine, member.is_lost) = (Some(reason.clone()), true);
                self.jobs
                    .values_mut()
                    .for_each(|job| job.amend(device, |known| known.quarantine = Some(reason.clone())));
                // The running assignment gets a strike, so that a kernel that hangs every GPU costs only a few of them.
                self.scheduler.on_left(device, running_assignment.map_or(Departure::Orderly, Departure::During));
                self.announce(format!("{name} is lost: {reason}"));
            }
        }
    }

    fn on_agent_joined(&mut self, agent: AgentId, registration: &Registration, sender: AgentSender) {
        if let Some(earlier) = self.fleet.connection_of(&registration.instance) {
            self.on_agent_left(earlier, Departure::Orderly);
        }
        let devices = self.fleet.join(agent, registration, sender);
        self.scheduler.on_joined(agent, &devices, registration.capabilities);
        for device in devices {
            let Some(joined) = self.fleet.members.get(&device).map(|member| member.joined.clone()) else { continue };
            let (mut is_wanted, is_drained) = (false, self.fleet.drained.contains(&joined.id));
            for job in self.jobs.values_mut() {
                job.left_out.retain(|left_out, with| *left_out != device || *with == registration.instance);
                is_wanted |=
                    !is_drained && (job.admit(device, &joined, &mut self.scheduler).is_some() || job.lanes.is_empty());
            }
            let idle = match is_wanted || self.jobs.is_empty() {
                _ if is_drained => "; it is drained",
                true => "",
                false => "; no sweep that has started runs on it",
            };
            if self.mode != EngineMode::OneLocalSweep {
                self.announce(format!("{} joined: {}{idle}", joined.id, joined.device.model()));
            }
        }
        let refused = registration.held.iter().filter(|held| self.adopt(agent, held).is_none());
        let assignments = refused.map(|held| held.assignment).collect_vec();
        if let Some(agent) = self.fleet.agents.get(&agent).filter(|_| !assignments.is_empty()) {
            agent.sender.send(Message::Withdraw(v1::Withdraw { assignments }));
        }
    }

    fn adopt(&mut self, agent: AgentId, held: &v1::Held) -> Option<()> {
        // A self-test runs under its case's number, and must never be taken for that case's heat.
        (held.triage() == v1::Triage::Unspecified).then_some(())?;
        let held = Assigned {
            purpose: Purpose::Heat,
            id: held.assignment,
            attempt: held.attempt,
            sweep: self.jobs.values().find(|job| job.key.id == held.sweep)?.id(),
            device: self.fleet.find(agent, held.device)?,
            mode: held.mode().try_into().ok()?,
            cases: held.cases.iter().map(|case| *case as usize).collect(),
        };
        self.scheduler.adopt(&held).then_some(())
    }

    fn on_agent_left(&mut self, agent: AgentId, departure: Departure) {
        let Some(gone) = self.fleet.leave(agent) else { return };
        // An agent that never measured a device cannot have been killed by a case.
        let is_measured = |device| self.fleet.members.get(device).is_some_and(|member| member.is_measured);
        let was_working = !gone.is_draining && gone.devices.iter().any(is_measured);
        for device in gone.devices {
            self.scheduler.on_left(device, if was_working { departure } else { Departure::Orderly });
            self.announce(format!("{} has left", self.fleet.name(device)));
        }
    }

    fn accept(
        &mut self,
        agent: AgentId,
        ResultsReport { assignment, attempt, cases, .. }: ResultsReport,
    ) -> Option<()> {
        self.fleet.members.get(&self.scheduler.holder(assignment)?).filter(|member| member.agent == Some(agent))?;
        let cases = cases.into_iter().map(|(case, result)| (case as usize, result)).collect();
        self.scheduler.on_reported(assignment, attempt, cases).ok()
    }
}
