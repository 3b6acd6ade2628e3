//! Simulates agents that run cases, die, disconnect and repeat their reports, around a real engine and store that can
//! crash between any two commits.

use std::collections::HashSet;

use fastrand::Rng;
use hipsweep_kernels::model::outcome::FailureKind;
use hipsweep_kernels::model::settings::Mode;
use hipsweep_proto::messages::{Assignment, ResultsReport};
use hipsweep_proto::v1::Triage;
use itertools::Itertools;

use super::node::{SimulatedNode, held};
use super::timed;
use super::truth::{Nature, Truth};
use crate::engine::{Engine, EngineMode};
use crate::record::{Case, SearchBudget, State, Status};
use crate::schedule::{AgentId, Capabilities, Departure, Purpose};
use crate::store::{Store, SweepKey};

/// The probability of each kind of fault at each step.
#[derive(Clone, Copy, Default)]
pub struct FaultRates {
    pub deaths: f64,
    pub breaks: f64,
    pub crashes: f64,
}

pub struct World {
    pub random: Rng,
    pub engine: Engine,
    pub sweeps: Vec<Truth>,
    keys: Vec<SweepKey>,
    nodes: Vec<SimulatedNode>,
    /// The capabilities of the nodes that start from now on.
    pub capabilities: Capabilities,
    /// Whether the first node's first device gets everything wrong.
    pub has_bad_device: bool,
    /// How many agents a case has killed.
    pub victims: usize,
    /// How many heats and races have been run.
    pub runs: usize,
    nodes_started: usize,
    connections: u64,
}

impl World {
    pub fn new(random: Rng, sweeps: Vec<Truth>) -> Self {
        let mut engine = Engine::new(Store::in_memory().unwrap(), EngineMode::OneRemoteSweep).unwrap();
        let keys = sweeps.iter().map(|truth| engine.submit(truth.submission()).unwrap()).collect();
        engine.store.forget_gates();
        let (nodes, has_bad_device, victims, runs, nodes_started, connections) = Default::default();
        let capabilities = Capabilities { triage: true, ..Capabilities::default() };
        Self {
            random,
            engine,
            sweeps,
            keys,
            nodes,
            capabilities,
            has_bad_device,
            victims,
            runs,
            nodes_started,
            connections,
        }
    }

    pub fn start_node(&mut self, model: usize, devices: usize) {
        let slowness = (0..devices).map(|_| 1.0 + 0.22 * self.random.f64()).collect();
        self.nodes.push(SimulatedNode::new(self.nodes_started, model, slowness, self.capabilities));
        self.nodes_started += 1;
        self.connect(self.nodes.len() - 1);
    }

    pub fn slow_down(&mut self, node: usize, factor: f64) {
        self.nodes[node].slowness.iter_mut().for_each(|slowness| *slowness *= factor);
    }

    /// Gives a search a new budget, and has the engine take it up again, as `resume --budget` does.
    pub fn extend(&mut self, sweep: usize, budget: SearchBudget) {
        self.engine.interrupt().unwrap();
        self.engine.store.extend(&self.keys[sweep], budget).unwrap();
        self.engine.resume(&self.keys[sweep]);
        self.engine.finish_loads().unwrap();
    }

    fn connect(&mut self, index: usize) {
        self.connections += 1;
        self.nodes[index].connect(&mut self.engine, AgentId(self.connections));
        self.nodes[index].listen(&mut self.engine, false);
    }

    pub fn remove_last_node(&mut self) {
        self.nodes.pop().unwrap().disconnect(&mut self.engine, Departure::Orderly);
    }

    /// Kills a node, and starts another in its place.
    fn kill(&mut self, index: usize, departure: Departure) {
        let mut dead = self.nodes.swap_remove(index);
        dead.disconnect(&mut self.engine, departure);
        self.start_node(dead.model, dead.slowness.len());
    }

    /// Restarts the engine, which loses all that was not committed. The agents reconnect in any order, before anything
    /// is assigned.
    fn crash(&mut self) {
        let open = (0..self.keys.len()).filter(|&sweep| !self.is_done(sweep)).collect_vec();
        let store = std::mem::replace(&mut self.engine.store, Store::in_memory().unwrap());
        self.engine = Engine::new(store, EngineMode::OneRemoteSweep).unwrap();
        open.into_iter().for_each(|sweep| self.engine.resume(&self.keys[sweep]));
        self.engine.finish_loads().unwrap();
        self.random.shuffle(&mut self.nodes);
        (0..self.nodes.len()).for_each(|node| self.connect(node));
    }

    fn truth_of(&self, assignment: &Assignment) -> &Truth {
        &self.sweeps[self.keys.iter().position(|key| key.id == assignment.sweep).unwrap()]
    }

    fn run_a_step(&mut self, index: usize) {
        let node = &mut self.nodes[index];
        let Some(chosen) = self.random.choice(&node.queue) else { return };
        let position =
            node.queue.iter().position(|held| (held.device, &held.sweep) == (chosen.device, &chosen.sweep)).unwrap();
        let first = &mut node.queue[position];
        let count = if first.mode == Mode::Heats { 1 } else { first.entrants.len() };
        let step = Assignment { entrants: first.entrants.drain(..count).collect(), ..first.clone() };
        if first.entrants.is_empty() {
            node.queue.remove(position);
            node.pull(&mut self.engine, step.device);
        }

        self.runs += 1;
        let mut random = self.random.fork();
        let (node, truth) = (&self.nodes[index], self.truth_of(&step));
        let nature =
            |entrant| if step.triage == Triage::SelfTest { Nature::Sound } else { truth.natures[truth.index(entrant)] };
        if step.entrants.iter().any(|entrant| nature(entrant) == Nature::KillsAgents) {
            self.victims += 1;
            return self.kill(index, Departure::Sudden);
        }
        let cases = step.entrants.iter().map(|entrant| {
            let is_wrong = match nature(entrant) {
                Nature::Wrong => true,
                Nature::WrongInRaces => step.mode == Mode::Race,
                Nature::WrongByChance => random.bool(),
                Nature::WrongInFreshWorkers => node.number == 0 || step.triage == Triage::FreshWorker,
                Nature::WrongOnTheFirstNode => node.number == 0,
                Nature::Sound | Nature::KillsAgents => self.has_bad_device && (node.number, step.device) == (0, 0),
            };
            let time = truth.times[truth.index(entrant)] * node.slowness[step.device as usize];
            (
                entrant.case,
                if is_wrong { FailureKind::Wrong.because("wrong").into() } else { timed(time, 0.004, &mut random) },
            )
        });
        let (cases, node) = (cases.collect(), &mut self.nodes[index]);
        node.last_sequence += 1;
        let report = ResultsReport { assignment: step.id, attempt: step.attempt, sequence: node.last_sequence, cases };
        node.unacknowledged.push_back((held(&step), report));
    }

    /// Has the engine commit and assign work. Returns each new assignment with its node's number.
    pub fn turn(&mut self) -> Vec<(usize, Assignment)> {
        self.engine.step(None).unwrap();
        let (quarantined, mut assigned) = (self.quarantined(), Vec::new());
        for index in 0..self.nodes.len() {
            for new in self.nodes[index].listen(&mut self.engine, self.random.bool()) {
                let node = &self.nodes[index];
                assert!(
                    !quarantined.contains(&(format!("node{}", node.number), new.device)),
                    "a quarantined device got work"
                );
                assert!(
                    node.capabilities.triage || new.triage == Triage::Unspecified,
                    "an agent would misread its work"
                );
                assert_eq!(node.model, self.truth_of(&new).lane_of(new.entrants[0].case as usize), "the wrong model");
                assigned.push((node.number, new));
            }
        }
        let out = self.engine.fleet.members.keys().flat_map(|device| self.engine.scheduler.held_by(*device));
        let out = out.filter(|held| matches!(held.purpose, Purpose::Heat | Purpose::Race));
        let cases = out.flat_map(|held| held.cases.into_iter().map(move |case| (held.sweep.0, case)));
        let truth = |sweep| &self.sweeps[self.keys.iter().position(|key| key.number == sweep).unwrap()];
        assert!(cases.filter(|(sweep, case)| truth(*sweep).runs_once(*case)).all_unique(), "a case is out twice");
        assigned
    }

    pub fn quarantined(&self) -> HashSet<(String, u32)> {
        self.engine.fleet.quarantine.keys().cloned().collect()
    }

    pub fn is_done(&self, sweep: usize) -> bool {
        self.engine.summaries().all(|open| open.sweep.id.as_ref() != Some(&self.keys[sweep].id))
    }

    pub fn pending(&self, sweep: usize) -> usize {
        self.engine.store.summary(&self.keys[sweep]).unwrap().counts[&Status::Pending]
    }

    pub fn step(&mut self, faults: FaultRates) {
        // The sweeps start before any fault, so that their lanes are in the order of the models.
        if self.connections == self.nodes_started as u64 && self.runs == 0 {
            self.turn();
        }
        let node = self.random.usize(..self.nodes.len());
        if self.random.f64() < faults.crashes {
            self.crash();
        } else if self.random.f64() < faults.deaths {
            let departure = if self.random.bool() { Departure::Sudden } else { Departure::Orderly };
            self.kill(node, departure);
        } else if self.random.f64() < faults.breaks {
            self.nodes[node].disconnect(&mut self.engine, Departure::Sudden);
        }
        match self.random.u32(..10) {
            0 if !self.nodes[node].is_connected() => self.connect(node),
            0..4 => self.run_a_step(node),
            4..8 => self.nodes[node].deliver(&mut self.engine),
            _ => drop(self.turn()),
        }
    }

    /// Runs every sweep to its end, and reads its cases back from the store.
    pub fn finish(&mut self, faults: FaultRates) -> Vec<Vec<Case>> {
        let is_over = |world: &Self| world.engine.jobs.is_empty();
        assert!(
            (0..1_000_000).any(|_| is_over(self) || {
                self.step(faults);
                false
            }),
            "it never ends"
        );
        let mut store = std::mem::replace(&mut self.engine.store, Store::in_memory().unwrap());
        let mut all = Vec::new();
        for (key, truth) in self.keys.iter().zip(&self.sweeps) {
            assert_eq!(store.summary(key).unwrap().sweep.state, State::Done);
            let mut repeated = store.heats(key).into_iter().duplicates().filter(|case| truth.runs_once(*case));
            assert!(repeated.next().is_none() || !self.quarantined().is_empty(), "a heat was recorded twice");
            let cases;
            (store, cases) = store.read_cases(key);
            all.push(cases);
        }
        self.engine.store = store;
        all
    }
}
