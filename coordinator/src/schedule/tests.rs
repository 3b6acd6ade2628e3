//! Drives the scheduler with simulated devices, under seeded random schedules.

use std::collections::HashMap;

use fastrand::Rng;
use hipsweep_kernels::outcome::{Check, Facts, FailureKind, Measurement, Outcome};
use hipsweep_kernels::samples::Samples;
use hipsweep_kernels::settings::{Cache, Method};
use itertools::Itertools;

use super::*;
use crate::record::Round;

struct World {
    random: Rng,
    scheduler: Scheduler,
    true_times: Vec<f64>,
    /// These pass their heats, and fail any race.
    flaky: Vec<bool>,
    yardstick: Option<CaseId>,
    slowness: Vec<f64>,
    present: Vec<DeviceId>,
    in_flight: Vec<Assigned>,
    stored: HashMap<CaseId, Recorded>,
}

impl World {
    fn new(seed: u64, shapes: usize, variants: usize, flaky_share: f64) -> Self {
        let mut random = Rng::with_seed(seed);
        let field = |shape| Field {
            model: 0,
            singles: shape * variants..(shape + 1) * variants,
            pairs: Vec::new(),
            yardstick: None,
        };
        Self {
            scheduler: Scheduler::new((0..shapes).map(field).collect(), false),
            true_times: (0..shapes * variants).map(|_| 10.0 + 5.0 * random.f64()).collect(),
            flaky: (0..shapes * variants).map(|_| random.f64() < flaky_share).collect(),
            yardstick: None,
            slowness: Vec::new(),
            present: Vec::new(),
            in_flight: Vec::new(),
            stored: HashMap::new(),
            random,
        }
    }

    fn join(&mut self) {
        let device = DeviceId(self.slowness.len());
        self.slowness.push(1.0 + 0.22 * self.random.f64());
        self.present.push(device);
        self.scheduler.on_joined(device, 0);
        (0..3).for_each(|_| self.scheduler.on_pulled(device));
    }

    fn result(&mut self, case: CaseId, work: &Assigned) -> (CaseId, CaseResult) {
        if self.flaky[case] && work.mode == Mode::Race {
            return (case, FailureKind::Wrong.because("flaky").into());
        }
        let time = self.true_times[case] * self.slowness[work.device.0];
        let samples = Samples::keeping_usable((0..9).map(|_| time * (1.0 + 0.004 * self.random.f64()))).unwrap();
        let (method, cache, check) = (Method::Host, Cache::Warm, Check::Passed { max_error: 0.0 });
        let measurement = Measurement {
            samples,
            launches_per_sample: 1,
            method,
            cache,
            noisy: false,
            check,
            conditions: Default::default(),
        };
        (case, CaseResult { outcome: Outcome::Pass(measurement), facts: Facts::default() })
    }

    /// Delivers one report, and then the same one again.
    fn report(&mut self) {
        // Each device takes its assignments in order.
        let device = self.in_flight[self.random.usize(..self.in_flight.len())].device;
        let mut work = self.in_flight.remove(self.in_flight.iter().position(|work| work.device == device).unwrap());
        let count = if work.mode == Mode::Heats { 1 } else { work.cases.len() };
        let results =
            work.cases.drain(..count).collect_vec().into_iter().map(|case| self.result(case, &work)).collect_vec();
        let accepted = self.scheduler.on_reported(work.id, work.attempt, results.clone());
        assert_eq!(accepted.is_ok(), self.present.contains(&work.device));
        assert_eq!(self.scheduler.on_reported(work.id, work.attempt, results), Err(Unexpected));
        for record in accepted.unwrap_or_default() {
            let (case, is_heat) = (record.case, record.verdict.round == Round::Heat);
            let earlier = self.stored.insert(record.case, record);
            assert!(!is_heat || earlier.is_none() || Some(case) == self.yardstick, "a heat was recorded twice");
        }
        if work.cases.is_empty() { self.scheduler.on_pulled(work.device) } else { self.in_flight.insert(0, work) }
    }

    fn run(&mut self, churn: f64) {
        while self.scheduler.undecided_contests() > 0 {
            if self.present.is_empty() || self.random.f64() < churn {
                self.join();
            } else if self.random.f64() < churn {
                self.scheduler.on_left(self.present.swap_remove(self.random.usize(..self.present.len())));
                continue;
            }
            self.in_flight.extend(self.scheduler.assign());
            self.report();
        }
    }
}

#[test]
fn every_case_is_recorded_and_the_true_best_wins_a_final_on_one_device() {
    for seed in 0..150 {
        let (shapes, variants) = (3, [1, 2, 40, 300][seed as usize % 4]);
        let mut world = World::new(seed, shapes, variants, if variants > 2 { 0.1 } else { 0.0 });
        (0..=seed % 24).for_each(|_| world.join());
        world.run(0.02);

        for cases in (0..shapes).map(|shape| shape * variants..(shape + 1) * variants) {
            let records = cases.clone().map(|case| &world.stored[&case]).collect_vec();
            let winner = records.iter().filter(|record| record.verdict.best).exactly_one().unwrap();
            let finalists =
                records.iter().filter(|r| r.verdict.round == Round::Final && r.verdict.result.measurement().is_some());
            assert!(finalists.into_iter().all(|record| record.device == winner.device), "seed {seed}");
            let fastest =
                cases.filter(|&case| !world.flaky[case]).map(|case| world.true_times[case]).fold(f64::MAX, f64::min);
            assert!(world.true_times[winner.case] <= fastest * 1.005, "seed {seed}");
        }
    }
}

#[test]
fn even_a_small_sweep_reaches_every_device() {
    let mut world = World::new(1, 1, 4, 0.0);
    (0..4).for_each(|_| world.join());
    assert_eq!(world.scheduler.assign().iter().map(|work| work.device).unique().count(), 4);
}

#[test]
fn a_race_is_taken_only_whole() {
    let mut world = World::new(1, 1, 2, 0.0);
    world.join();
    world.in_flight = world.scheduler.assign();
    (0..2).for_each(|_| world.report());
    let race = world.scheduler.assign().remove(0);
    let half = vec![world.result(race.cases[0], &race)];
    assert_eq!(world.scheduler.on_reported(race.id, race.attempt, half), Err(Unexpected));

    world.scheduler.on_left(race.device);
    world.join();
    let again = world.scheduler.assign().remove(0);
    assert_eq!((again.mode, again.attempt, again.cases), (Mode::Race, 2, race.cases));
}

#[test]
fn a_yardstick_never_wins_and_gives_each_variant_a_share_that_no_device_distorts() {
    for seed in 0..40 {
        let mut world = World::new(seed, 1, 61, 0.0);
        (world.yardstick, world.true_times[60]) = (Some(60), 5.0);
        let field = Field { model: 0, singles: 0..60, pairs: Vec::new(), yardstick: world.yardstick };
        world.scheduler = Scheduler::new(vec![field], false);
        (0..4).for_each(|_| world.join());
        world.run(0.02);

        assert!(!world.stored[&60].verdict.best && world.stored[&60].verdict.round == Round::Final);
        for record in (0..60).map(|case| &world.stored[&case]).filter(|record| record.verdict.round != Round::Semifinal)
        {
            let truth = 5.0 / world.true_times[record.case];
            assert!((record.verdict.share.unwrap() / truth - 1.0).abs() < 0.005, "seed {seed}");
        }
    }
}

#[test]
fn a_base_with_many_equals_is_paired_with_them_in_small_lots() {
    let mut world = World::new(1, 1, 101, 0.0);
    let field = Field { model: 0, singles: 0..0, pairs: std::iter::once(0..101).collect(), yardstick: None };
    world.scheduler = Scheduler::new(vec![field], false);
    (0..3).for_each(|_| world.join());
    world.in_flight = world.scheduler.assign();
    assert!(world.in_flight.iter().all(|work| work.cases.len() <= 16 && work.cases[0] == 0));
    world.run(0.0);
    for record in world.stored.values().filter(|record| record.verdict.round == Round::Heat && record.case > 0) {
        let truth = world.true_times[0] / world.true_times[record.case];
        assert!((record.verdict.speedup.unwrap().median / truth - 1.0).abs() < 0.005);
    }
    assert_eq!(world.stored.len(), 101);
}

#[test]
fn a_sweep_is_stalled_only_once_every_model_with_a_device_is_done() {
    let mut world = World::new(1, 2, 1, 0.0);
    let field = |model| Field { model, singles: model..model + 1, pairs: Vec::new(), yardstick: None };
    world.scheduler = Scheduler::new(vec![field(0), field(1)], false);
    world.join();
    assert!(!world.scheduler.is_stalled());
    world.in_flight = world.scheduler.assign();
    assert!(!world.scheduler.is_stalled());
    world.report();
    assert!(world.scheduler.is_stalled());
}
