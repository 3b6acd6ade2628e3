//! What the desk does with each thing that an agent says.

use hipsweep_proto::messages::Report;
use hipsweep_proto::v1;
use hipsweep_proto::v1::coordinator_message::Message;
use itertools::Itertools;

use super::{Desk, Duty, Event, FromAgent, FromDevice, Line, Registration};
use crate::record::DeviceId;
use crate::schedule::{AgentId, Assigned, Parting, Purpose};

impl Desk {
    pub fn handle(&mut self, event: Event) {
        // An asker that has gone wants no answer.
        match event {
            Event::Agent(agent, said) => self.hear(agent, said),
            Event::BlobWanted(hash, answer) => drop(answer.send(self.blob(&hash))),
            Event::CensusWanted(answer) => drop(answer.send(self.census())),
            Event::RestoreWanted(device, answer) => drop(answer.send(self.restore(&device))),
            Event::QueueChanged => {}
        }
    }

    fn hear(&mut self, agent: AgentId, said: FromAgent) {
        match said {
            FromAgent::Joined(registration, line) => self.welcome(agent, &registration, line),
            FromAgent::Device(index, said) => {
                self.fleet.find(agent, index).into_iter().for_each(|device| self.hear_device(device, &said));
            }
            FromAgent::Reported(report) => {
                self.unacknowledged.insert(agent, report.sequence);
                if self.accept(agent, report).is_none() {
                    self.reports_ignored += 1;
                    tracing::warn!("ignored results that were late, repeated or unasked for");
                }
            }
            FromAgent::Leaving => {
                if let Some(leaving) = self.fleet.agents.get_mut(&agent) {
                    leaving.is_draining = true;
                    leaving.devices.iter().for_each(|device| self.scheduler.on_draining(*device));
                }
            }
            FromAgent::Left(parting) => self.see_off(agent, parting),
        }
    }

    fn hear_device(&mut self, device: DeviceId, said: &FromDevice) {
        let Some(seat) = self.fleet.seats.get_mut(&device) else { return };
        let name = seat.joined.id.clone();
        match said {
            FromDevice::Pulled => self.scheduler.on_pulled(device),
            FromDevice::Notice(text) => self.announce(format!("{name}: {text}")),
            FromDevice::Measured(ceilings) => {
                (seat.joined.ceilings, seat.is_measured) = (*ceilings, true);
                self.jobs.values_mut().for_each(|job| job.amend(device, |known| known.ceilings = *ceilings));
            }
            FromDevice::Lost { reason, running_assignment } => {
                (seat.joined.set_aside, seat.is_lost) = (Some(reason.clone()), true);
                self.jobs
                    .values_mut()
                    .for_each(|job| job.amend(device, |known| known.set_aside = Some(reason.clone())));
                // One kernel that wedges every GPU must not cost more than a few of them.
                self.scheduler.on_left(device, running_assignment.map_or(Parting::Orderly, Parting::During));
                self.announce(format!("{name} is lost: {reason}"));
            }
        }
    }

    fn welcome(&mut self, agent: AgentId, registration: &Registration, line: Line) {
        if let Some(earlier) = self.fleet.connection_of(&registration.instance) {
            self.see_off(earlier, Parting::Orderly);
        }
        let devices = self.fleet.join(agent, registration, line);
        self.scheduler.on_joined(agent, &devices, registration.capabilities);
        for device in devices {
            let Some(joined) = self.fleet.seats.get(&device).map(|seat| seat.joined.clone()) else { continue };
            let mut is_wanted = false;
            for job in self.jobs.values_mut() {
                job.barred.retain(|barred, with| *barred != device || *with == registration.instance);
                is_wanted |= job.admit(device, &joined, &mut self.scheduler).is_some() || job.lanes.is_empty();
            }
            let idle = if is_wanted || self.jobs.is_empty() { "" } else { "; no sweep that has started runs on it" };
            if self.duty != Duty::OneLocalSweep {
                self.announce(format!("{} joined: {}{idle}", joined.id, joined.device.model()));
            }
        }
        let refused = registration.held.iter().filter(|held| self.adopt(agent, held).is_none());
        let assignments = refused.map(|held| held.assignment).collect_vec();
        if let Some(agent) = self.fleet.agents.get(&agent).filter(|_| !assignments.is_empty()) {
            agent.line.send(Message::Withdraw(v1::Withdraw { assignments }));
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

    fn see_off(&mut self, agent: AgentId, parting: Parting) {
        let Some(gone) = self.fleet.leave(agent) else { return };
        // An agent that never got a device going cannot have died of a case.
        let is_measured = |device| self.fleet.seats.get(device).is_some_and(|seat| seat.is_measured);
        let was_working = !gone.is_draining && gone.devices.iter().any(is_measured);
        for device in gone.devices {
            self.scheduler.on_left(device, if was_working { parting } else { Parting::Orderly });
            self.announce(format!("{} has left", self.fleet.name(device)));
        }
    }

    fn accept(&mut self, agent: AgentId, Report { assignment, attempt, cases, .. }: Report) -> Option<()> {
        self.fleet.seats.get(&self.scheduler.holder(assignment)?).filter(|seat| seat.agent == Some(agent))?;
        let cases = cases.into_iter().map(|(case, result)| (case as usize, result)).collect();
        self.scheduler.on_reported(assignment, attempt, cases).ok()
    }
}
