//! Runs `sweep --baseline` on simulated devices, through the real scheduler and the real gate.

use std::collections::VecDeque;
use std::sync::Arc;

use fastrand::Rng;
use hipsweep_kernels::model::outcome::{CaseResult, Check, Facts, Measurement, Outcome};
use hipsweep_kernels::model::samples::Samples;
use hipsweep_kernels::model::settings::{Cache, Method, Mode};
use hipsweep_kernels::model::value::{Row, Value, Variant};
use itertools::Itertools;

use crate::gate::SuspectsEqual;
use crate::gate::{BaselineIndex, Gate, Suspect};
use crate::plan::ContestPlan;
use crate::record::{
    BaselineCase, Basis, BenchName, Case, DeviceId, Judgement, Progress, Report, Rules, Sweep, TaggedShape,
};
use crate::schedule::{self, AgentId, Assigned, BaselineDevice, Effect, Scheduler, SweepId};

const SHAPES: usize = 100;
const VARIANTS: usize = 100;
const CASES: usize = SHAPES * VARIANTS;
const DEVICES: usize = 8;
const SWEEP: SweepId = SweepId(1);

/// How much a case's time varies between two runs. `LOAD_LUCK` is the same between two interleaved loads of it.
const DRIFT: f64 = 0.01;
const LOAD_LUCK: f64 = 0.002;

struct World {
    random: Rng,
    /// The true times of the sweep's cases, and then of the baseline's.
    times: Vec<f64>,
    noises: Vec<f64>,
    slowness: Vec<f64>,
    blank: Vec<Case>,
}

impl World {
    /// A shape's variants take up to twice as long as its best, so a few come within 1% of it.
    fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let mut between =
            |low: f64, high: f64, count| (0..count).map(|_| low + (high - low) * random.f64()).collect_vec();
        let (times, noises) = (between(10.0, 20.0, CASES).repeat(2), between(0.005, 0.02, CASES));
        let slowness = [vec![1.0, 1.22], between(1.0, 1.22, DEVICES - 2)].concat();
        let name = Arc::new(BenchName { bench: "b".into(), group: "b".into(), kernel: "b".into() });
        let blank = (0..CASES).map(|number| {
            let (shape, variant) = (number / VARIANTS, (number % VARIANTS).to_string());
            let variant = Arc::new(Variant { name: variant, params: Row::default(), is_yardstick: false });
            let tagged = TaggedShape { shape: Row(vec![("N".into(), Value::Int(shape as i64))]), tags: Row::default() };
            let case = Case::new(shape, name.clone(), variant, tagged.into(), Some("m".into()), Progress::Pending);
            Case { number: Some(number), ..case }
        });
        Self { random, times, noises, slowness, blank: blank.collect() }
    }

    /// Draws a log-normal factor around 1, by the Box-Muller method.
    fn wobble(&mut self, deviation: f64) -> f64 {
        let radius = (-2.0 * (1.0 - self.random.f64()).ln()).sqrt();
        (deviation * radius * (std::f64::consts::TAU * self.random.f64()).cos()).exp()
    }

    /// Samples as an agent does: in rounds that double, until the medians are settled or the race is decided.
    fn time(&mut self, cases: &[usize], mode: Mode, device: DeviceId) -> Vec<(usize, CaseResult)> {
        let slowdown = self.slowness[device.0] * self.wobble(DRIFT);
        let times = cases.iter().map(|&case| self.times[case] * slowdown * self.wobble(LOAD_LUCK)).collect_vec();
        let (mut samples, mut plan) = (vec![Vec::new(); cases.len()], (0..cases.len()).collect_vec());
        let usable = |samples: &Vec<f64>| Samples::keeping_usable(samples.iter().copied()).unwrap();
        for count in [9, 18, 36, 72] {
            for &index in &plan {
                samples[index].resize_with(count, || times[index] * self.wobble(self.noises[cases[index] % CASES]));
            }
            let mut standings = plan.iter().map(|&index| (index, usable(&samples[index]).estimate())).collect_vec();
            let leader = standings.iter().map(|(_, one)| *one).min_by(|a, b| a.median.total_cmp(&b.median)).unwrap();
            standings.retain(|(_, estimate)| mode != Mode::Race || estimate.low <= leader.high);
            let (narrow, most) = if mode == Mode::Race && standings.len() > 1 { (0.0025, 36) } else { (0.01, 72) };
            if count >= most || standings.iter().all(|(_, estimate)| estimate.spread() <= narrow) {
                break;
            }
            plan = standings.into_iter().map(|(index, _)| index).collect();
        }
        let results = samples.iter().map(|samples| {
            let timed = Measurement::new(usable(samples), Method::Graph, Cache::Cold, Check::Passed { max_error: 0.0 });
            CaseResult { outcome: Outcome::Pass(timed), facts: Facts::default() }
        });
        cases.iter().copied().zip(results).collect()
    }

    /// Runs all queued work. Assignments end in random order, so a sweep with no device affinity scatters its cases.
    fn drain(&mut self, scheduler: &mut Scheduler) -> Vec<Effect> {
        let mut out = VecDeque::from(scheduler.assign());
        while let Some(Assigned { id, attempt, device, mode, cases, .. }) =
            out.remove(self.random.usize(..out.len().max(1)))
        {
            let together = cases.chunks(if mode == Mode::Heats { 1 } else { cases.len() });
            let results = together.flat_map(|cases| self.time(cases, mode, device)).collect();
            scheduler.on_reported(id, attempt, results).unwrap();
            scheduler.on_pulled(device);
            out.extend(scheduler.assign());
        }
        let sweep = scheduler.sweep(SWEEP).unwrap();
        assert!(sweep.is_done());
        sweep.take_effects()
    }

    fn sweep(&mut self, baseline: Option<&Report>) -> Report {
        let baseline_cases = baseline.map(|report| BaselineCase::all_of(report).map(Result::unwrap).collect_vec());
        let affinity = baseline_cases
            .iter()
            .flatten()
            .map(|baseline_case| baseline_case.device.as_ref()?.id.parse().ok().map(BaselineDevice));
        let contest = |shape| ContestPlan {
            singles: shape * VARIANTS..(shape + 1) * VARIANTS,
            pairs: Vec::new(),
            yardstick: None,
        };
        let (mut scheduler, mut sweep) = (
            Scheduler::new(1),
            schedule::SweepQueue::new((0..SHAPES).map(contest).collect(), 1, false, crate::schedule::Supply::Listed),
        );
        sweep.prefer(&affinity.collect());
        scheduler.add(SWEEP, sweep);
        let devices = (0..DEVICES).map(DeviceId).collect_vec();
        scheduler.on_joined(AgentId(0), &devices, Default::default());
        for device in devices {
            scheduler.admit(SWEEP, device, 0);
            scheduler.sweep(SWEEP).unwrap().recognise(device, BaselineDevice(device.0 as u32));
            scheduler.on_pulled(device);
        }
        let mut cases = self.blank.clone();
        for effect in self.drain(&mut scheduler) {
            if let Effect::Result(recorded) = effect {
                let device = Some(recorded.device.0.to_string().into());
                cases[recorded.case].progress = Progress::Decided { device, latest: Box::new(recorded.latest) };
            }
        }
        let report = Report::new(Sweep::unstored(String::new()), cases);
        let mut gate = Gate {
            baseline: baseline_cases
                .map(|baseline_cases| BaselineIndex::new(String::new(), Arc::new(baseline_cases)).unwrap()),
            ..Gate::default()
        };
        while let Some(suspects) = gate.suspects(&report).ok().filter(|suspects| !suspects.is_empty()) {
            let sweep = scheduler.sweep(SWEEP).unwrap();
            suspects.into_iter().for_each(
                |Suspect { case, equal: SuspectsEqual::InBaseline(equal) | SuspectsEqual::Base(equal) }| {
                    sweep.rerun([CASES + equal, case])
                },
            );
            for effect in self.drain(&mut scheduler) {
                if let Effect::Rerun([_, case], _, rerun) = effect {
                    gate.reruns.entry((case, Basis::Rerun)).or_default().push(*rerun);
                }
            }
        }
        gate.judge(report).unwrap()
    }
}

fn cases(report: &Report) -> Vec<Case> {
    report.cases().try_collect().unwrap()
}

fn is_slower(case: &&Case) -> bool {
    case.judgement() == Some(Judgement::Slower)
}

/// Each run is a baseline, a sweep with nothing changed, and one in which 50 cases take 7% longer.
fn simulate(runs: usize) {
    let [mut alarms, mut caught, mut named, mut rerun, mut looked_slower, mut stored_alarms] = [0; 6];
    let planted = (0..CASES).step_by(CASES / 50).collect_vec();
    for seed in 0..runs {
        let mut world = World::new(seed as u64);
        let baseline = world.sweep(None);
        let unchanged = cases(&world.sweep(Some(&baseline)));
        let mut is_alarmed = unchanged.iter().any(|case| is_slower(&case));
        rerun += unchanged.iter().filter(|case| case.change.as_ref().unwrap().basis == Basis::Rerun).count();
        for (winner, times) in unchanged.iter().positions(Case::is_best).zip_eq(world.times[..CASES].chunks(VARIANTS)) {
            named += usize::from(times.iter().all(|time| world.times[winner] <= 1.01 * time));
        }

        let scattered = cases(&crate::gate::compare("", &baseline, world.sweep(None), Rules::default()).unwrap());
        looked_slower +=
            scattered.iter().filter(|case| case.change.as_ref().unwrap().speedup.unwrap().median < 1.0 / 1.05).count();
        stored_alarms += usize::from(scattered.iter().any(|case| is_slower(&case)));

        planted.iter().for_each(|&case| world.times[case] *= 1.07);
        let slowed = cases(&world.sweep(Some(&baseline)));
        let found = planted.iter().map(|&case| &slowed[case]).filter(is_slower).count();
        is_alarmed |= slowed.iter().filter(is_slower).count() > found;
        (alarms, caught) = (alarms + usize::from(is_alarmed), caught + found);
    }
    let percent = |count: usize, each_run: usize| 100.0 * count as f64 / (each_run * runs) as f64;
    let (caught, named) = (percent(caught, planted.len()), percent(named, SHAPES));
    println!("sweep --baseline: false alarms in {alarms} of {runs} runs; {caught:.1}% of the 7% slowdowns caught");
    println!(
        "  the winner is within 1% of the best in {named:.2}% of shapes; {:.1}% of cases rerun",
        percent(rerun, CASES)
    );
    println!(
        "compare: {:.1}% of unchanged cases look 5% slower; false alarms in {stored_alarms} of {runs} runs",
        percent(looked_slower, CASES)
    );
    assert!(percent(alarms, 1) <= 5.0 && percent(stored_alarms, 1) <= 5.0 && caught >= 98.0 && named >= 99.0);
}

#[test]
fn the_gate_catches_slowdowns_and_raises_no_false_alarm() {
    simulate(1);
}

#[test]
#[ignore = "a benchmark"]
fn the_gates_rates_over_20_runs() {
    simulate(20);
}
