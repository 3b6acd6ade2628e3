//! Agents that run, die, lose their connection and repeat themselves, and a coordinator that can crash.

use std::collections::{HashSet, VecDeque};

use fastrand::Rng;
use hipsweep_kernels::model::outcome::FailureKind;
use hipsweep_kernels::model::settings::Mode;
use itertools::Itertools;

use super::timed;
use super::truth::{Nature, Truth};
use crate::record::{DeviceId, Round};
use crate::schedule::work::Results;
use crate::schedule::*;

pub struct Node {
    connection: Option<AgentId>,
    devices: Vec<DeviceId>,
    /// With the cases that have not run.
    holdings: Vec<Assigned>,
    /// The first `delivered` have reached the coordinator.
    unacknowledged: VecDeque<(Assigned, Results)>,
    delivered: usize,
}

/// How often each mishap comes, as a share of the steps.
#[derive(Clone, Copy, Default)]
pub struct Mishaps {
    pub deaths: f64,
    pub breaks: f64,
    pub crashes: f64,
}

pub struct World {
    pub random: Rng,
    pub scheduler: Scheduler,
    pub sweeps: Vec<Truth>,
    pub nodes: Vec<Node>,
    /// Each device's model and slowness.
    devices: Vec<(usize, f64)>,
    pub bad_device: Option<DeviceId>,
    pub set_aside: HashSet<DeviceId>,
    /// Agents that a case has killed.
    pub victims: usize,
    /// Heats and races that have been run.
    pub runs: usize,
    connections: u64,
}

impl World {
    pub fn new(random: Rng, sweeps: Vec<Truth>) -> Self {
        let (nodes, devices, bad_device, set_aside, victims, runs, connections) = Default::default();
        let scheduler = Scheduler::new(1);
        let mut world =
            Self { random, scheduler, sweeps, nodes, devices, bad_device, set_aside, victims, runs, connections };
        (0..world.sweeps.len()).for_each(|sweep| world.reschedule(sweep));
        world
    }

    pub fn start_node(&mut self, model: usize, devices: usize) {
        let devices = (0..devices).map(|_| {
            self.devices.push((model, 1.0 + 0.22 * self.random.f64()));
            DeviceId(self.devices.len() - 1)
        });
        let (devices, holdings, unacknowledged) = (devices.collect(), Vec::new(), VecDeque::new());
        self.nodes.push(Node { connection: None, devices, holdings, unacknowledged, delivered: 0 });
        self.connect(self.nodes.len() - 1);
    }

    fn admit(&mut self, sweep: usize, node: usize) {
        for device in self.nodes[node].devices.iter().filter(|device| !self.set_aside.contains(device)) {
            self.scheduler.admit(SweepId(sweep as i64), *device, self.devices[device.0].0);
        }
    }

    fn connect(&mut self, index: usize) {
        self.connections += 1;
        self.scheduler.on_joined(AgentId(self.connections), &self.nodes[index].devices);
        (0..self.sweeps.len()).for_each(|sweep| self.admit(sweep, index));
        let node = &mut self.nodes[index];
        (node.connection, node.delivered) = (Some(AgentId(self.connections)), 0);
        let pieces = node.unacknowledged.iter().map(|(of, _)| of).chain(&node.holdings).cloned();
        for (id, pieces) in pieces.into_group_map_by(|piece| piece.id).into_iter().sorted_by_key(|(id, _)| *id) {
            let cases = pieces.iter().flat_map(|piece| piece.cases.clone()).collect();
            if !self.scheduler.adopt(&Assigned { cases, ..pieces[0].clone() }) {
                node.holdings.retain(|held| held.id != id);
            }
        }
        node.devices.iter().for_each(|device| (0..3).for_each(|_| self.scheduler.on_pulled(*device)));
    }

    fn disconnect(&mut self, index: usize, parting: Parting) {
        if self.nodes[index].connection.take().is_some() {
            self.nodes[index].devices.iter().for_each(|device| self.scheduler.on_left(*device, parting));
        }
    }

    /// Another takes its place.
    fn kill(&mut self, index: usize, parting: Parting) {
        self.disconnect(index, parting);
        let dead = self.nodes.swap_remove(index);
        self.start_node(self.devices[dead.devices[0].0].0, dead.devices.len());
    }

    fn reschedule(&mut self, sweep: usize) {
        let out = self.scheduler.remove(SweepId(sweep as i64));
        self.scheduler.add(SweepId(sweep as i64), self.sweeps[sweep].restored());
        (0..self.nodes.len()).for_each(|node| self.admit(sweep, node));
        for held in out.into_iter().filter(|held| !self.scheduler.adopt(held)).collect_vec() {
            self.scheduler.on_pulled(held.device);
            self.nodes.iter_mut().for_each(|node| node.holdings.retain(|other| other.id != held.id));
        }
    }

    /// Loses whatever was not committed. The agents come back, in any order, before anything is assigned.
    fn crash(&mut self) {
        self.scheduler = Scheduler::new(self.scheduler.next_id);
        (0..self.sweeps.len()).for_each(|sweep| self.reschedule(sweep));
        self.random.shuffle(&mut self.nodes);
        (0..self.nodes.len()).for_each(|node| self.connect(node));
    }

    fn run_a_step(&mut self, index: usize) {
        let node = &mut self.nodes[index];
        let Some(&Assigned { device, sweep, .. }) = self.random.choice(&node.holdings) else { return };
        let position = node.holdings.iter().position(|held| (held.device, held.sweep) == (device, sweep)).unwrap();
        let (held, truth) = (&mut node.holdings[position], &self.sweeps[sweep.0 as usize]);
        let count = if held.mode == Mode::Heats { 1 } else { held.cases.len() };
        let step = Assigned { cases: held.cases.drain(..count).collect(), ..held.clone() };
        if held.cases.is_empty() {
            node.holdings.remove(position);
            node.connection.inspect(|_| self.scheduler.on_pulled(device));
        }
        self.runs += 1;
        if step.cases.iter().any(|case| truth.natures[*case] == Nature::KillsAgents) {
            self.victims += 1;
            return self.kill(index, Parting::Sudden);
        }
        let results = step.cases.iter().map(|&case| {
            let is_wrong = match truth.natures[case] {
                Nature::Wrong => true,
                Nature::WrongInRaces => step.mode == Mode::Race,
                Nature::WrongByChance => self.random.bool(),
                Nature::Sound | Nature::KillsAgents => self.bad_device == Some(device),
            };
            let time = truth.times[case] * self.devices[device.0].1;
            (
                case,
                if is_wrong {
                    FailureKind::Wrong.because("wrong").into()
                } else {
                    timed(time, 0.004, &mut self.random)
                },
            )
        });
        let results = results.collect();
        node.unacknowledged.push_back((step, results));
    }

    /// Each report arrives twice.
    fn deliver(&mut self, index: usize) {
        let node = &mut self.nodes[index];
        let Some((of, results)) = node.unacknowledged.get(node.delivered).filter(|_| node.connection.is_some()) else {
            return;
        };
        node.delivered += 1;
        self.scheduler.on_reported(of.id, of.attempt, results.clone()).ok();
        assert_eq!(self.scheduler.on_reported(of.id, of.attempt, results.clone()), Err(scheduler::Unexpected));
    }

    fn commit(&mut self) {
        let mut findings = Vec::new();
        for (index, truth) in self.sweeps.iter_mut().enumerate() {
            for effect in self.scheduler.sweep(SweepId(index as i64)).unwrap().take_effects() {
                match effect {
                    Effect::Result(new) => {
                        let is_repeat = truth.stored.contains_key(&new.case) && new.verdict.round == Round::Heat;
                        assert!(
                            !is_repeat || !truth.runs_once(new.case) || !self.set_aside.is_empty(),
                            "a heat was recorded twice"
                        );
                        assert_eq!(
                            self.devices[new.device.0].0,
                            new.case * truth.lanes / truth.times.len(),
                            "the wrong model"
                        );
                        truth.opinions.remove(&new.case);
                        truth.stored.insert(new.case, *new);
                    }
                    Effect::Racer(case, Some(place)) => drop(truth.racers.insert(case, place)),
                    Effect::Racer(case, None) => drop(truth.racers.remove(&case)),
                    Effect::RoundOver(cases) => truth.racers.retain(|case, _| !cases.contains(case)),
                    Effect::Strikes(case, count) => drop(truth.strikes.insert(case, count)),
                    Effect::Opinion(case, opinion) => drop(truth.opinions.insert(case, opinion)),
                    Effect::BadDevice(finding) => findings.push(finding.device),
                    Effect::Rerun(..) => panic!("no rerun was asked for"),
                }
            }
            truth.strikes.retain(|_, count| *count > 0);
        }
        // A crash can come between a commit and its acknowledgement.
        for node in self.nodes.iter_mut().filter(|node| node.connection.is_some() && self.random.bool()) {
            node.unacknowledged.drain(..std::mem::take(&mut node.delivered));
        }
        for device in findings {
            self.set_aside.insert(device);
            for sweep in 0..self.sweeps.len() {
                self.sweeps[sweep].forget_failures(device);
                self.reschedule(sweep);
            }
        }
    }

    pub fn assign(&mut self) -> Vec<Assigned> {
        let assigned = self.scheduler.assign();
        for one in &assigned {
            assert!(!self.set_aside.contains(&one.device), "a device that was set aside got work");
            let node = self.nodes.iter_mut().find(|node| node.devices.contains(&one.device)).unwrap();
            assert!(node.connection.is_some(), "work went to an agent that had left");
            node.holdings.push(one.clone());
        }
        let real = self.scheduler.out.values().filter(|out| out.work.inquiry.is_none());
        let cases = real.flat_map(|out| out.work.cases.iter().map(|case| (out.sweep.0 as usize, *case)));
        assert!(cases.filter(|(sweep, case)| self.sweeps[*sweep].runs_once(*case)).all_unique(), "a case is out twice");
        assigned
    }

    pub fn is_done(&mut self, sweep: usize) -> bool {
        self.scheduler.sweep(SweepId(sweep as i64)).unwrap().is_done()
    }

    pub fn step(&mut self, mishaps: Mishaps) {
        let node = self.random.usize(..self.nodes.len());
        if self.random.f64() < mishaps.crashes {
            self.crash();
        } else if self.random.f64() < mishaps.deaths {
            let parting = if self.random.bool() { Parting::Sudden } else { Parting::Orderly };
            self.kill(node, parting);
        } else if self.random.f64() < mishaps.breaks {
            self.disconnect(node, Parting::Sudden);
        }
        match self.random.u32(..10) {
            0 if self.nodes[node].connection.is_none() => self.connect(node),
            0..4 => self.run_a_step(node),
            4..8 => self.deliver(node),
            _ => {
                self.commit();
                self.assign();
            }
        }
    }

    pub fn finish(&mut self, mishaps: Mishaps) {
        for _ in 0..1_000_000 {
            self.step(mishaps);
            if (0..self.sweeps.len()).all(|sweep| self.is_done(sweep)) {
                self.commit();
                if (0..self.sweeps.len()).all(|sweep| self.is_done(sweep)) {
                    return assert!(self.scheduler.out.is_empty());
                }
            }
        }
        panic!("it never ends");
    }
}
