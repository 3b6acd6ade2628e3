//! How much faster a fleet finishes a sweep than one device, on a simulated clock. `--nocapture` prints the figures.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, VecDeque};
use std::ops::Range;

use fastrand::Rng;
use hipsweep_kernels::model::settings::Mode;
use itertools::Itertools;

use super::{singles, timed};
use crate::record::DeviceId;
use crate::schedule::{AgentId, Assigned, Scheduler, SweepId, SweepQueue};

const VARIANTS: usize = 2000;
const SHAPES: usize = 100;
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
    /// The steps that are queued on the device, each with whether it is the last of its assignment.
    steps: VecDeque<(Assigned, bool)>,
}

/// Returns the seconds that the sweep takes, finals included.
fn simulate(workload: &Workload, nodes: usize, devices_a_node: usize) -> f64 {
    let (mut random, mut scheduler, sweep) = (Rng::with_seed(7), Scheduler::new(1), SweepId(1));
    let plans = (0..SHAPES).map(|shape| singles(shape * VARIANTS..(shape + 1) * VARIANTS));
    scheduler.add(sweep, SweepQueue::new(plans.collect(), 1, false));
    let free_at = vec![vec![Reverse(0); COMPILERS_A_NODE].into(); nodes];
    let (mut compilers, count) = (Compilers { free_at, builds: HashMap::new() }, nodes * devices_a_node);
    // Devices differ by up to 22%, and a lone device is average.
    let slowness = |index: usize| 0.9 + 0.2 * ((index * 97 % count) as f64 + 0.5) / count as f64;
    let mut devices = (0..count)
        .map(|index| Device { slowness: slowness(index), shape: usize::MAX, busy_until: 0, steps: VecDeque::new() })
        .collect_vec();
    for (agent, own) in (0..count).map(DeviceId).collect_vec().chunks(devices_a_node).enumerate() {
        scheduler.on_joined(AgentId(agent as u64), own, Default::default());
        for device in own {
            scheduler.admit(sweep, *device, 0);
            (0..QUEUE_DEPTH).for_each(|_| scheduler.on_pulled(*device));
        }
    }

    let (mut now, mut finishes) = (0, BinaryHeap::new());
    loop {
        for assigned in scheduler.assign() {
            let (index, arrival) = (assigned.device.0, now + ROUND_TRIP);
            let (node, device) = (index / devices_a_node, &mut devices[index]);
            let together = if assigned.mode == Mode::Race { assigned.cases.len() } else { 1 };
            let steps = assigned.cases.chunks(together).map(|cases| {
                (
                    cases.iter().map(|case| compilers.build(node, case % VARIANTS, arrival, workload)).max().unwrap(),
                    cases,
                )
            });
            // An assignment's heats run in the order in which they are built.
            for (position, (built, cases)) in steps.sorted().with_position() {
                let (shape, is_last) =
                    (cases[0] / VARIANTS, matches!(position, itertools::Position::Last | itertools::Position::Only));
                // Inputs and a reference cost several heats, and a racer is sampled twice as often.
                let preparing = if std::mem::replace(&mut device.shape, shape) == shape { 0.0 } else { 4.0 };
                let heats = if assigned.mode == Mode::Race { 2.0 * cases.len() as f64 } else { 1.0 };
                let took = (preparing + heats) * workload.heat[shape] * device.slowness;
                device.busy_until = device.busy_until.max(built).max(arrival) + took as u64;
                device.steps.push_back((Assigned { cases: cases.into(), ..assigned }, is_last));
                finishes.push(Reverse((device.busy_until, index)));
            }
        }
        let Some(&Reverse((next, _))) = finishes.peek() else { break };
        now = next;
        // Reports that come within a commit's time are handled together.
        while let Some(&Reverse((at, index))) = finishes.peek().filter(|Reverse((at, _))| *at < next + ROUND_TRIP) {
            (now, _) = (at, finishes.pop());
            let (step, is_last) = devices[index].steps.pop_front().unwrap();
            let results = step.cases.iter().map(|&case| {
                (
                    case,
                    timed(
                        workload.heat[case / VARIANTS] / 40.0 * workload.lag[case] * devices[index].slowness,
                        0.01,
                        &mut random,
                    ),
                )
            });
            scheduler.on_reported(step.id, step.attempt, results.collect()).unwrap();
            is_last.then(|| scheduler.on_pulled(step.device));
        }
        scheduler.sweep(sweep).unwrap().take_effects();
    }
    assert!(scheduler.sweep(sweep).unwrap().is_done());
    now as f64 / 1e6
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
    let (alone, together) = (simulate(workload, 1, 1), simulate(workload, 32, 8));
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
