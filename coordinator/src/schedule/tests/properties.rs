//! What must hold under every seeded schedule.

use fastrand::Rng;
use itertools::Itertools;

use super::truth::{Nature, Truth};
use super::world::{Mishaps, World};
use super::{Field, singles};
use crate::record::{DeviceId, Round};
use crate::schedule::{Opinion, Recorded};

const CALM: Mishaps = Mishaps { deaths: 0.0, breaks: 0.0, crashes: 0.0 };
const STORMY: Mishaps = Mishaps { deaths: 0.004, breaks: 0.004, crashes: 0.004 };

/// Contests of every kind: lone cases, crowds that need semifinals, pairs in several lots, and yardsticks.
fn any_sweep(random: &mut Rng, lanes: usize) -> Truth {
    let mut next = 0;
    let fields = (0..random.usize(1..4)).map(|_| {
        let mut take = |count: usize| {
            next += count;
            next - count..next
        };
        let singles = take([0, 1, 1, 2, 5, 40][random.usize(..6)]);
        let pairs = if singles.is_empty() || random.u32(..4) == 0 { random.usize(1..3) } else { 0 };
        let pairs = (0..pairs).map(|_| take([2, 2, 3, 20][random.usize(..4)])).collect();
        Field { singles, pairs, yardstick: (random.u32(..3) == 0).then(|| take(1).start) }
    });
    Truth::new(fields.collect_vec(), lanes, random)
}

fn any_world(seed: u64, fewest_nodes: usize) -> World {
    let mut random = Rng::with_seed(seed);
    let lanes = random.usize(1..3);
    let sweeps = (0..random.usize(1..3)).map(|_| any_sweep(&mut random, lanes)).collect();
    let mut world = World::new(random.fork(), sweeps);
    for model in (0..lanes).flat_map(|model| vec![model; random.usize(fewest_nodes..4)]).collect_vec() {
        world.start_node(model, random.usize(1..4));
    }
    world
}

fn of_one_sweep(seed: u64, fields: Vec<Field>, nodes: usize) -> World {
    let mut random = Rng::with_seed(seed);
    let truth = Truth::new(fields, 1, &mut random);
    let mut world = World::new(random, vec![truth]);
    (0..nodes).for_each(|_| world.start_node(0, 1));
    world
}

fn has_passed(stored: &Recorded) -> bool {
    stored.verdict.result.measurement().is_some()
}

#[track_caller]
fn assert_decided(world: &World, seed: u64) {
    for (truth, contest) in
        world.sweeps.iter().flat_map(|truth| truth.contests().into_iter().map(move |one| (truth, one)))
    {
        for case in contest.entries() {
            let stored = truth.stored.get(&case).unwrap_or_else(|| panic!("seed {seed}: case {case} is not recorded"));
            let is_unlucky = truth.opinions.get(&case) == Some(&Opinion::Fatal);
            match truth.natures[case] {
                Nature::Sound => assert!(has_passed(stored) || is_unlucky, "seed {seed}: case {case} was blamed"),
                Nature::Wrong | Nature::KillsAgents => assert!(!has_passed(stored), "seed {seed}"),
                Nature::WrongInRaces | Nature::WrongByChance => {}
            }
        }
        let rivals = contest.entries().filter(|case| contest.yardstick != Some(*case)).map(|case| &truth.stored[&case]);
        let passed = rivals.filter(|stored| has_passed(stored)).collect_vec();
        let winners =
            contest.entries().map(|case| &truth.stored[&case]).filter(|stored| stored.verdict.best).collect_vec();
        assert_eq!(winners.len(), passed.len().min(1), "seed {seed}");
        for rival in passed {
            assert!(
                truth.times[winners[0].case] <= truth.times[rival.case] * 1.005
                    || truth.natures[rival.case] != Nature::Sound,
                "seed {seed}: the wrong winner"
            );
            assert!(
                rival.verdict.round != Round::Final || rival.device == winners[0].device,
                "seed {seed}: a split final"
            );
        }
    }
}

#[test]
fn through_any_mishaps_each_case_is_recorded_once_and_the_true_best_wins_a_final_on_one_device() {
    for seed in 0..3000 {
        let mut world = any_world(seed, 1);
        for nature in world.sweeps.iter_mut().flat_map(|truth| &mut truth.natures) {
            *nature =
                [Nature::Wrong, Nature::WrongInRaces].get(world.random.usize(..25)).copied().unwrap_or(Nature::Sound);
        }
        world.finish(STORMY);
        assert_decided(&world, seed);
        assert!(world.set_aside.is_empty(), "seed {seed}");
    }
}

#[test]
fn no_run_is_repeated_however_often_the_coordinator_crashes() {
    for seed in 0..200 {
        // Level cases all contend, so the races are the same whichever devices ran the heats.
        let mut world = of_one_sweep(seed, vec![singles(0..40), singles(40..41)], 3);
        world.sweeps[0].times.fill(10.0);
        world.finish(Mishaps { crashes: 0.05, ..CALM });
        let raced =
            world.sweeps[0].stored.range(..40).filter(|(_, stored)| stored.verdict.round != Round::Heat).count();
        let semifinals = if raced > 16 { raced.div_ceil(16) } else { 0 };
        assert_eq!(world.runs, 41 + semifinals + 1, "seed {seed}");
    }
}

#[test]
fn a_case_that_kills_agents_fails_after_three_and_takes_no_other_with_it() {
    for seed in 0..300 {
        let mut world = of_one_sweep(seed, vec![singles(0..30), singles(30..60)], 0);
        (0..=seed % 3).for_each(|_| world.start_node(0, 1 + seed as usize % 4));
        let killer = world.random.usize(..60);
        world.sweeps[0].natures[killer] = Nature::KillsAgents;
        world.finish(CALM);
        assert_decided(&world, seed);
        assert_eq!(
            (world.victims, world.sweeps[0].stored.values().filter(|one| !has_passed(one)).count()),
            (3, 1),
            "seed {seed}"
        );
    }
}

#[test]
fn a_device_that_fails_what_others_pass_is_set_aside_and_none_of_its_failures_stands() {
    for seed in 0..400 {
        let mut world = any_world(seed, 2);
        world.bad_device = Some(DeviceId(0));
        // An inquiry starts over after a crash, so the crashes must stop at some time.
        (0..1500).for_each(|_| world.step(Mishaps { crashes: 0.004, ..CALM }));
        world.finish(CALM);
        assert_decided(&world, seed);
        assert!(world.set_aside.iter().eq(&world.bad_device), "seed {seed}");
    }
}

#[test]
fn a_flaky_kernel_keeps_its_failures_and_hardly_ever_costs_a_device() {
    let costly = (0..300).filter(|seed| {
        let mut world = of_one_sweep(*seed, vec![singles(0..40)], 3);
        world.sweeps[0].natures.fill(Nature::WrongByChance);
        world.finish(CALM);
        assert!(world.sweeps[0].opinions.values().any(|opinion| *opinion == Opinion::Flaky), "seed {seed}");
        !world.set_aside.is_empty()
    });
    assert!(costly.count() <= 3);
}

#[test]
fn a_short_sweep_ends_early_in_a_long_one_that_came_first() {
    for seed in 0..50 {
        let mut random = Rng::with_seed(seed);
        let sweeps = [1000, 10].map(|cases| Truth::new(vec![singles(0..cases)], 1, &mut random));
        let mut world = World::new(random, sweeps.into());
        (0..2).for_each(|_| world.start_node(0, 1));
        while !world.is_done(1) {
            world.step(CALM);
        }
        assert!(world.sweeps[0].stored.len() < 300, "seed {seed}");
    }
}

#[test]
fn even_a_small_sweep_reaches_every_device() {
    assert_eq!(of_one_sweep(1, vec![singles(0..4)], 4).assign().iter().map(|work| work.device).unique().count(), 4);
}

#[test]
fn a_yardstick_never_wins_and_gives_each_variant_a_share_that_no_device_distorts() {
    for seed in 0..40 {
        let mut world = of_one_sweep(seed, vec![Field { yardstick: Some(60), ..singles(0..60) }], 4);
        world.sweeps[0].times[60] = 5.0;
        world.finish(Mishaps { deaths: 0.002, ..CALM });
        let Truth { stored, times, .. } = &world.sweeps[0];
        assert!(!stored[&60].verdict.best && stored[&60].verdict.round == Round::Final);
        let shares = stored.range(..60).filter_map(|(case, stored)| Some((*case, stored.verdict.share?))).collect_vec();
        assert!(
            shares.len() > 10 && shares.iter().all(|(case, share)| (share * times[*case] / 5.0 - 1.0).abs() < 0.005),
            "seed {seed}"
        );
    }
}

#[test]
fn a_base_with_many_equals_is_paired_with_them_in_small_lots() {
    let mut world = of_one_sweep(1, vec![Field { pairs: std::iter::once(0..101).collect(), ..singles(0..0) }], 3);
    assert!(world.assign().iter().all(|work| work.cases.len() <= 16 && work.cases[0] == 0));
    world.finish(CALM);
    let Truth { stored, times, .. } = &world.sweeps[0];
    for (case, stored) in stored.range(1..).filter(|(_, stored)| stored.verdict.round == Round::Heat) {
        assert!((stored.verdict.speedup.unwrap().median * times[*case] / times[0] - 1.0).abs() < 0.005);
    }
}

#[test]
fn a_sweep_is_stalled_only_once_every_lane_with_a_device_is_done() {
    let mut random = Rng::with_seed(1);
    let truth = Truth::new(vec![singles(0..1)], 2, &mut random);
    let mut world = World::new(random, vec![truth]);
    world.start_node(0, 1);
    while !world.scheduler.sweeps.values().all(|sweep| sweep.is_stalled()) {
        world.step(CALM);
    }
    assert_eq!((world.runs, world.scheduler.out.len()), (1, 0));
}
