//! How much faster a fleet finishes a sweep than one device, on a simulated clock. `--nocapture` prints the figures.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, VecDeque};
use std::ops::Range;
use std::time::Duration;

use fastrand::Rng;
use hipsweep_kernels::model::settings::Mode;
use itertools::Itertools;

use super::lookahead::Lookahead;
use super::node::SimulatedNode;
use super::truth::{SearchedTruth, searched_bench};
use super::{singles, timed};
use crate::engine::{Engine, EngineMode};
use crate::plan::Plan;
use crate::record::{CaseId, DeviceId, SearchBudget};
use crate::schedule::Purpose;
use crate::schedule::{AgentId, Assigned, Scheduler, SweepId, SweepQueue};
use crate::store::Store;

const VARIANTS: usize = 2000;
const SHAPES: usize = 100;
const SWEEP: SweepId = SweepId(1);
const COMPILERS_A_NODE: usize = 64;

/// The least queue depth that real agents use.
const QUEUE_DEPTH: usize = 3;

/// The time to commit a report and reply to it. All times here are in microseconds.
const ROUND_TRIP: u64 = 3000;

struct Workload {
    compile: Vec<u64>,
    /// How long a heat of each shape lasts, for an average variant on an average device.
    heat: Vec<f64>,
    /// Each case's time, relative to the best that its shape allows.
    lag: Vec<f64>,
}

impl Workload {
    /// Draws the times log-uniformly from the two ranges, which are in seconds.
    fn new(compile: [f64; 2], heat: [f64; 2]) -> Self {
        let mut random = Rng::with_seed(5);
        let mut draw = |[low, high]: [f64; 2]| 1e6 * low * (high / low).powf(random.f64());
        let (compile, heat) =
            ((0..VARIANTS).map(|_| draw(compile) as u64).collect(), (0..SHAPES).map(|_| draw(heat)).collect());
        // A variant that is good on one shape tends to be good on the next.
        let merit = (0..VARIANTS).map(|_| 1.0 + 2.0 * random.f64()).collect_vec();
        let lag = (0..SHAPES * VARIANTS).map(|case| merit[case % VARIANTS] * (1.0 + 0.3 * random.f64())).collect();
        Self { compile, heat, lag }
    }
}

/// Every node's compilers, and the builds that the nodes share.
struct Compilers {
    free_at: Vec<BinaryHeap<Reverse<u64>>>,
    builds: HashMap<usize, Range<u64>>,
}

struct Device {
    slowness: f64,
    shape: usize,
    busy_until: u64,
    steps: VecDeque<Step>,
    lookahead: Lookahead,
}

struct Step {
    assigned: Assigned,
    waited_for_builds: Duration,
    took: Duration,
    /// The number of cases in the assignment, if this is its last step.
    ends_assignment_of: Option<usize>,
}

impl Device {
    /// Returns how many assignments the device asks for after a step.
    fn pulls_after(&mut self, step: &Step, is_search: bool) -> usize {
        let (before, cases) = (self.lookahead.extra, step.ends_assignment_of);
        if is_search {
            let newest = self.steps.back().unwrap_or(step).ends_assignment_of.unwrap_or(1);
            self.lookahead = self.lookahead.after_waiting(step.waited_for_builds, newest).after_case(step.took);
        }
        self.lookahead.extra - before + usize::from(cases.is_some())
    }
}

/// What hands out a simulated fleet's work.
trait Dealer {
    const IS_SEARCH: bool;

    fn scheduler(&mut self) -> &mut Scheduler;

    fn assign(&mut self) -> Vec<Assigned>;

    /// The case's index in the workload.
    fn index(&self, case: CaseId) -> usize;
}

/// A whole grid, from the scheduler alone.
struct GridDealer(Scheduler);

impl GridDealer {
    fn new(nodes: usize, devices_a_node: usize) -> Self {
        let mut scheduler = Scheduler::new(1);
        let plans = (0..SHAPES).map(|shape| singles(shape * VARIANTS..(shape + 1) * VARIANTS));
        scheduler.add(SWEEP, SweepQueue::new(plans.collect(), 1, false, crate::schedule::Supply::Listed));
        for (agent, own) in (0..nodes * devices_a_node).map(DeviceId).collect_vec().chunks(devices_a_node).enumerate() {
            scheduler.on_joined(AgentId(agent as u64), own, Default::default());
            for device in own {
                scheduler.admit(SWEEP, *device, 0);
                (0..QUEUE_DEPTH).for_each(|_| scheduler.on_pulled(*device));
            }
        }
        Self(scheduler)
    }
}

impl Dealer for GridDealer {
    const IS_SEARCH: bool = false;

    fn scheduler(&mut self) -> &mut Scheduler {
        &mut self.0
    }

    fn assign(&mut self) -> Vec<Assigned> {
        self.0.sweep(SWEEP).unwrap().take_effects();
        self.0.assign()
    }

    fn index(&self, case: CaseId) -> usize {
        case
    }
}

/// A search, from the whole engine and its store.
struct SearchDealer {
    engine: Engine,
    nodes: Vec<SimulatedNode>,
    truth: SearchedTruth,
    indices: HashMap<CaseId, usize>,
}

impl SearchDealer {
    fn new(nodes: usize, devices_a_node: usize, shapes: usize, budget: usize) -> Self {
        let plan = Plan::new("s".into(), vec![searched_bench("a", shapes, VARIANTS, false)]).unwrap();
        let truth = SearchedTruth { plan, variants: VARIANTS, budget: SearchBudget::Variants(budget) };
        let mut engine = Engine::new(Store::in_memory().unwrap(), EngineMode::OneRemoteSweep).unwrap();
        engine.submit(truth.submission()).unwrap();
        let mut nodes = (0..nodes)
            .map(|node| SimulatedNode::new(node, 0, vec![1.0; devices_a_node], Default::default()))
            .collect_vec();
        nodes.iter_mut().for_each(|node| node.connect(&mut engine, AgentId(node.number as u64)));
        Self { engine, nodes, truth, indices: HashMap::new() }
    }
}

impl Dealer for SearchDealer {
    const IS_SEARCH: bool = true;

    fn scheduler(&mut self) -> &mut Scheduler {
        &mut self.engine.scheduler
    }

    fn assign(&mut self) -> Vec<Assigned> {
        let mut assigned = Vec::new();
        loop {
            self.engine.step(None).unwrap();
            for node in &mut self.nodes {
                for sent in node.listen(&mut self.engine, false) {
                    let indices = sent
                        .entrants
                        .iter()
                        .map(|one| (one.case as CaseId, self.truth.index(&one.shape, &one.variant.params)));
                    self.indices.extend(indices.clone());
                    let (device, cases) =
                        (self.engine.scheduler.holder(sent.id).unwrap(), indices.map(|(case, _)| case).collect());
                    let (id, attempt, mode) = (sent.id, sent.attempt, sent.mode);
                    assigned.push(Assigned { id, attempt, sweep: SWEEP, device, mode, purpose: Purpose::Heat, cases });
                }
                node.queue.clear();
            }
            if !self.engine.has_more_to_do() {
                return assigned;
            }
        }
    }

    fn index(&self, case: CaseId) -> usize {
        self.indices[&case]
    }
}

/// Returns the seconds that the sweep takes, finals included, and the share of that time for which devices are busy.
fn simulate<D: Dealer>(dealer: &mut D, workload: &Workload, nodes: usize, devices_a_node: usize) -> (f64, f64) {
    let (mut random, mut busy) = (Rng::with_seed(7), 0.0);
    let free_at = vec![vec![Reverse(0); COMPILERS_A_NODE].into(); nodes];
    let (mut compilers, count) = (Compilers { free_at, builds: HashMap::new() }, nodes * devices_a_node);
    // Devices differ by up to 22%, and a lone device is average.
    let slowness = |index: usize| 0.9 + 0.2 * ((index * 97 % count) as f64 + 0.5) / count as f64;
    let mut devices = (0..count)
        .map(|index| Device {
            slowness: slowness(index),
            shape: usize::MAX,
            busy_until: 0,
            steps: VecDeque::new(),
            lookahead: Lookahead::default(),
        })
        .collect_vec();

    let (mut now, mut finishes) = (0, BinaryHeap::new());
    loop {
        for assigned in dealer.assign() {
            let (index, arrival) = (assigned.device.0, now + ROUND_TRIP);
            let (node, device) = (index / devices_a_node, &mut devices[index]);
            let together = if assigned.mode == Mode::Race { assigned.cases.len() } else { 1 };
            let steps = assigned.cases.chunks(together).map(|cases| {
                (
                    cases
                        .iter()
                        .map(|case| compilers.build(node, dealer.index(*case) % VARIANTS, arrival, workload))
                        .max()
                        .unwrap(),
                    cases,
                )
            });
            // An assignment's heats run in the order in which they are built.
            for (position, (built, cases)) in steps.sorted().with_position() {
                let (shape, is_last) = (
                    dealer.index(cases[0]) / VARIANTS,
                    matches!(position, itertools::Position::Last | itertools::Position::Only),
                );
                // Inputs and a reference cost several heats, and a racer is sampled twice as often.
                let preparing = if std::mem::replace(&mut device.shape, shape) == shape { 0.0 } else { 4.0 };
                let heats = if assigned.mode == Mode::Race { 2.0 * cases.len() as f64 } else { 1.0 };
                let took = (preparing + heats) * workload.heat[shape] * device.slowness;
                busy += took;
                let waited = built.saturating_sub(device.busy_until.max(arrival));
                device.busy_until = device.busy_until.max(arrival) + waited + took as u64;
                device.steps.push_back(Step {
                    assigned: Assigned { cases: cases.into(), ..assigned },
                    waited_for_builds: Duration::from_micros(waited),
                    took: Duration::from_micros(took as u64),
                    ends_assignment_of: is_last.then_some(assigned.cases.len()),
                });
                finishes.push(Reverse((device.busy_until, index)));
            }
        }
        let Some(&Reverse((next, _))) = finishes.peek() else { break };
        now = next;
        // Reports that come within a commit's time are handled together.
        while let Some(&Reverse((at, index))) = finishes.peek().filter(|Reverse((at, _))| *at < next + ROUND_TRIP) {
            (now, _) = (at, finishes.pop());
            let step = devices[index].steps.pop_front().unwrap();
            let (pulls, step) = (devices[index].pulls_after(&step, D::IS_SEARCH), step.assigned);
            let results = step.cases.iter().map(|&case| {
                let at = dealer.index(case);
                let time = workload.heat[at / VARIANTS] / 40.0 * workload.lag[at] * devices[index].slowness;
                (case, timed(time, 0.01, &mut random))
            });
            let results = results.collect();
            // A search that closes withdraws the calibrations that are still out.
            dealer.scheduler().on_reported(step.id, step.attempt, results).ok();
            (0..pulls).for_each(|_| dealer.scheduler().on_pulled(step.device));
        }
    }
    assert!(dealer.scheduler().sweep(SWEEP).is_none_or(|sweep| sweep.is_done()));
    (now as f64 / 1e6, busy / (now * count as u64) as f64)
}

impl Compilers {
    /// A variant is built by the first node to have a compiler free for it.
    fn build(&mut self, node: usize, variant: usize, asked_at: u64, workload: &Workload) -> u64 {
        let start = self.free_at[node].peek().unwrap().0.max(asked_at);
        if let Some(elsewhere) = self.builds.get(&variant).filter(|build| build.start <= start) {
            return elsewhere.end.max(asked_at) + ROUND_TRIP;
        }
        let end = start + workload.compile[variant];
        *self.free_at[node].peek_mut().unwrap() = Reverse(end);
        self.builds.insert(variant, start..end);
        end
    }
}

/// The share of the ideal speed-up that 32 nodes of 8 devices reach.
fn efficiency(name: &str, workload: &Workload) -> f64 {
    let [alone, together] =
        [(1, 1), (32, 8)].map(|(nodes, each)| simulate(&mut GridDealer::new(nodes, each), workload, nodes, each).0);
    let efficiency = alone / together / 256.0;
    println!("{name}: {alone:.0} s on one device, {together:.1} s on 256: {:.1}% of ideal", 100.0 * efficiency);
    efficiency
}

#[test]
#[ignore = "a benchmark, whose figures are in docs/figures.md"]
fn two_hundred_and_fifty_six_devices_come_near_their_ideal() {
    efficiency("heats of 5 to 10 ms", &Workload::new([0.1, 0.4], [0.005, 0.01]));
    efficiency("heats of 10 to 200 ms", &Workload::new([0.4, 3.0], [0.01, 0.2]));
    assert!(efficiency("heats of 50 to 200 ms", &Workload::new([0.4, 3.0], [0.05, 0.2])) >= 0.9);
}

#[test]
#[ignore = "a benchmark, whose figures are in docs/figures.md"]
fn a_search_keeps_two_hundred_and_fifty_six_devices_busy() {
    let shares = [([0.05, 0.2], 100), ([0.01, 0.2], 100), ([0.05, 0.2], 9)].map(|(heat, shapes)| {
        let (mut dealer, started) = (SearchDealer::new(32, 8, shapes, 1500), std::time::Instant::now());
        let (seconds, busy) = simulate(&mut dealer, &Workload::new([0.4, 3.0], heat), 32, 8);
        let engine = started.elapsed().as_secs_f64();
        let workload = format!("1,500 variants on {shapes} shapes, heats of {heat:?} s");
        println!("{workload}: {seconds:.1} s, {:.1}% busy; the engine took {engine:.1} s", 100.0 * busy);
        busy
    });
    assert!(shares[0] >= 0.85);
}
