//! A simulated agent's side of the protocol.

use std::collections::VecDeque;

use hipsweep_kernels::model::arch::nominal_device;
use hipsweep_kernels::model::device::{Ceilings, Device};
use hipsweep_proto::messages::{Assignment, ResultsReport};
use hipsweep_proto::v1;
use hipsweep_proto::v1::coordinator_message::Message;
use itertools::Itertools;
use tokio::sync::mpsc;

use crate::engine::{AgentSender, Engine, EngineEvent, FromAgent, FromDevice, Registration};
use crate::schedule::{AgentId, Capabilities, Departure};

pub struct SimulatedNode {
    pub number: usize,
    pub model: usize,
    /// Each device's time, relative to a fast device's.
    pub slowness: Vec<f64>,
    pub capabilities: Capabilities,
    connection: Option<(AgentId, mpsc::UnboundedReceiver<Result<v1::CoordinatorMessage, tonic::Status>>)>,
    /// The assignments that the node holds, each with only the cases that have yet to run.
    pub queue: Vec<Assignment>,
    /// The reports that await an acknowledgement. The first `delivered` of them have reached the coordinator.
    pub unacknowledged: VecDeque<(v1::Held, ResultsReport)>,
    delivered: usize,
    pub last_sequence: u64,
}

pub fn held(assignment: &Assignment) -> v1::Held {
    let Assignment { id, attempt, device, mode, sweep, entrants, triage, .. } = assignment.clone();
    let cases = entrants.iter().map(|entrant| entrant.case).collect();
    v1::Held { assignment: id, attempt, sweep, device, mode: v1::Mode::from(mode).into(), cases, triage: triage.into() }
}

impl SimulatedNode {
    pub fn new(number: usize, model: usize, slowness: Vec<f64>, capabilities: Capabilities) -> Self {
        let (connection, queue, unacknowledged, delivered, last_sequence) = Default::default();
        Self { number, model, slowness, capabilities, connection, queue, unacknowledged, delivered, last_sequence }
    }

    pub fn is_connected(&self) -> bool {
        self.connection.is_some()
    }

    fn send(&self, engine: &mut Engine, message: FromAgent) {
        self.connection
            .iter()
            .zip([message])
            .for_each(|((agent, _), message)| engine.handle(EngineEvent::Agent(*agent, message)));
    }

    pub fn pull(&self, engine: &mut Engine, device: u32) {
        self.send(engine, FromAgent::Device(device, FromDevice::Pulled));
    }

    pub fn connect(&mut self, engine: &mut Engine, agent: AgentId) {
        let (sender, incoming) = mpsc::unbounded_channel();
        (self.connection, self.delivered) = (Some((agent, incoming)), 0);
        let pieces = self.unacknowledged.iter().map(|(of, _)| of.clone()).chain(self.queue.iter().map(held));
        let pieces = pieces.into_group_map_by(|piece| piece.assignment).into_iter().sorted_by_key(|(id, _)| *id);
        let held = pieces.map(|(_, pieces)| v1::Held {
            cases: pieces.iter().flat_map(|piece| piece.cases.clone()).collect(),
            ..pieces[0].clone()
        });

        let indices = 0..self.slowness.len() as u32;
        let device = |index| Device { index, name: self.model.to_string(), ..nominal_device("gfx942").unwrap() };

        let (host, devices) = (format!("node{}", self.number), indices.clone().map(device).collect());
        let registration = Registration {
            instance: host.clone(),
            host,
            devices,
            held: held.collect(),
            capabilities: self.capabilities,
        };
        self.send(engine, FromAgent::Joined(registration, AgentSender(sender)));
        for device in indices {
            self.send(engine, FromAgent::Device(device, FromDevice::Measured(Ceilings::default())));
            (0..3).for_each(|_| self.pull(engine, device));
        }
    }

    pub fn disconnect(&mut self, engine: &mut Engine, departure: Departure) {
        self.send(engine, FromAgent::Left(departure));
        self.connection = None;
    }

    /// Reads what the coordinator has sent, and returns the new assignments. An acknowledgement may be lost.
    pub fn listen(&mut self, engine: &mut Engine, loses_acknowledgements: bool) -> Vec<Assignment> {
        let mut new = Vec::new();
        while let Some(Ok(Ok(message))) = self.connection.as_mut().map(|(_, incoming)| incoming.try_recv()) {
            let dropped = match message.message.unwrap() {
                Message::Assignment(assignment) => {
                    new.push(Assignment::try_from(assignment).unwrap());
                    self.queue.extend(new.last().cloned());
                    continue;
                }
                Message::Ack(v1::Ack { sequence }) if !loses_acknowledgements => {
                    while self.unacknowledged.pop_front_if(|(_, report)| report.sequence <= sequence).is_some() {
                        self.delivered -= 1;
                    }
                    continue;
                }
                Message::Withdraw(withdrawn) => {
                    self.queue.extract_if(.., |held| withdrawn.assignments.contains(&held.id)).collect_vec()
                }
                Message::SweepEnded(ended) => self.queue.extract_if(.., |held| held.sweep == ended.sweep).collect_vec(),
                _ => continue,
            };
            dropped.iter().for_each(|assignment| self.pull(engine, assignment.device));
        }
        new
    }

    /// Sends the next report twice, and asserts that the second changes nothing.
    pub fn deliver(&mut self, engine: &mut Engine) {
        let Some((_, report)) = self.unacknowledged.get(self.delivered).filter(|_| self.is_connected()) else { return };
        self.send(engine, FromAgent::Reported(report.clone()));
        let ignored = engine.reports_ignored;
        self.send(engine, FromAgent::Reported(report.clone()));
        assert_eq!(engine.reports_ignored, ignored + 1);
        self.delivered += 1;
    }
}
