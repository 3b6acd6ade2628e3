//! Properties that must hold under every seeded schedule.

use fastrand::Rng;
use itertools::Itertools;

use super::truth::{Nature, Truth};
use super::world::{FaultRates, World};
use super::{ContestPlan, singles};
use crate::record::{Case, Opinion, Round};
use crate::schedule::Capabilities;

const CALM: FaultRates = FaultRates { deaths: 0.0, breaks: 0.0, crashes: 0.0 };
const STORMY: FaultRates = FaultRates { deaths: 0.004, breaks: 0.004, crashes: 0.004 };

/// Draws contests of every kind: lone cases, enough cases for semifinals, pairs in several batches, and yardsticks.
fn any_sweep(random: &mut Rng, lanes: usize) -> Truth {
    let mut next = 0;
    let plans = (0..random.usize(1..4)).map(|_| {
        let mut take = |count: usize| {
            next += count;
            next - count..next
        };
        let singles = take([0, 1, 1, 2, 5, 40][random.usize(..6)]);
        let pairs = if singles.is_empty() || random.u32(..4) == 0 { random.usize(1..3) } else { 0 };
        let pairs = (0..pairs).map(|_| take([2, 2, 3, 20][random.usize(..4)])).collect();
        ContestPlan { singles, pairs, yardstick: (random.u32(..3) == 0).then(|| take(1).start) }
    });
    Truth::new(plans.collect_vec(), lanes, random)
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

fn of_one_sweep(seed: u64, plans: Vec<ContestPlan>, nodes: usize) -> World {
    let mut random = Rng::with_seed(seed);
    let truth = Truth::new(plans, 1, &mut random);
    let mut world = World::new(random, vec![truth]);
    (0..nodes).for_each(|_| world.start_node(0, 1));
    world
}

fn has_passed(case: &Case) -> bool {
    case.measurement().is_some()
}

fn round(case: &Case) -> Round {
    case.latest().unwrap().round
}

fn has_opinion(case: &Case, opinion: Opinion) -> bool {
    case.latest().unwrap().second_opinion == Some(opinion.describe(""))
}

/// Runs the world to its end, and asserts what must then hold of every contest. Returns the first sweep's cases.
#[track_caller]
fn decide(world: &mut World, faults: FaultRates, seed: u64) -> Vec<Case> {
    let mut stored = world.finish(faults);
    for (truth, cases) in world.sweeps.iter().zip(&stored) {
        truth.contests().iter().for_each(|contest| assert_decided(truth, contest, cases, seed));
    }
    stored.swap_remove(0)
}

#[track_caller]
fn assert_decided(truth: &Truth, contest: &ContestPlan, cases: &[Case], seed: u64) {
    for case in contest.entries() {
        assert!(cases[case].latest().is_some(), "seed {seed}: case {case} is not recorded");
        let (has_passed, is_unlucky) = (has_passed(&cases[case]), has_opinion(&cases[case], Opinion::Fatal));
        match truth.natures[case] {
            Nature::Sound => assert!(has_passed || is_unlucky, "seed {seed}: case {case} was blamed"),
            Nature::Wrong | Nature::KillsAgents => assert!(!has_passed, "seed {seed}"),
            _ => {}
        }
    }
    let passed =
        contest.entries().filter(|&case| contest.yardstick != Some(case) && has_passed(&cases[case])).collect_vec();
    let winners = contest.entries().filter(|&case| cases[case].is_best()).collect_vec();
    assert_eq!(winners.len(), passed.len().min(1), "seed {seed}");
    for rival in passed {
        let is_beaten = truth.times[winners[0]] <= truth.times[rival] * 1.005;
        assert!(is_beaten || truth.natures[rival] != Nature::Sound, "seed {seed}: the wrong winner");
        let is_beside = cases[rival].device() == cases[winners[0]].device();
        assert!(round(&cases[rival]) != Round::Final || is_beside, "seed {seed}: a split final");
    }
}

#[test]
fn through_any_mishaps_each_case_is_recorded_once_and_the_true_best_wins_a_final_on_one_device() {
    for seed in 0..400 {
        let mut world = any_world(seed, 1);
        for nature in world.sweeps.iter_mut().flat_map(|truth| &mut truth.natures) {
            *nature =
                [Nature::Wrong, Nature::WrongInRaces].get(world.random.usize(..25)).copied().unwrap_or(Nature::Sound);
        }
        decide(&mut world, STORMY, seed);
        assert!(world.quarantined().is_empty(), "seed {seed}");
    }
}

#[test]
fn no_run_is_repeated_however_often_the_coordinator_crashes() {
    for seed in 0..100 {
        // Equally fast cases all contend, so the races are the same whichever devices ran the heats.
        let mut world = of_one_sweep(seed, vec![singles(0..40), singles(40..41)], 3);
        world.sweeps[0].times.fill(10.0);
        let cases = decide(&mut world, FaultRates { crashes: 0.05, ..CALM }, seed);
        let raced = cases[..40].iter().filter(|case| round(case) != Round::Heat).count();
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
        let cases = decide(&mut world, CALM, seed);
        assert_eq!((world.victims, cases.iter().filter(|one| !has_passed(one)).count()), (3, 1), "seed {seed}");
    }
}

#[test]
fn a_device_that_fails_the_self_test_is_quarantined_and_none_of_its_failures_stands() {
    for seed in 0..200 {
        let mut world = any_world(seed, 2);
        world.has_bad_device = true;
        // A triage starts over after a crash, so the crashes must stop at some time.
        (0..1500).for_each(|_| world.step(FaultRates { crashes: 0.004, ..CALM }));
        decide(&mut world, CALM, seed);
        assert_eq!(world.quarantined(), [("node0".into(), 0)].into(), "seed {seed}");
    }
}

#[test]
fn no_kernel_costs_a_device_and_one_that_fails_only_sometimes_keeps_its_failures() {
    for (nature, seeds) in
        [(Nature::WrongByChance, 300), (Nature::WrongInFreshWorkers, 30), (Nature::WrongOnTheFirstNode, 30)]
    {
        for seed in 0..seeds {
            let mut world = of_one_sweep(seed, vec![singles(0..40)], 3);
            world.sweeps[0].natures.fill(nature);
            let cases = decide(&mut world, CALM, seed);
            assert!(world.quarantined().is_empty(), "seed {seed}");
            assert!(cases.iter().any(|case| !has_passed(case)), "seed {seed}");
            let is_flaky = cases.iter().any(|case| has_opinion(case, Opinion::Flaky));
            assert_eq!(is_flaky, nature != Nature::WrongOnTheFirstNode, "{nature:?}, seed {seed}");
        }
    }
}

#[test]
fn agents_that_cannot_triage_give_second_opinions_and_are_never_quarantined() {
    for seed in 0..30 {
        let mut world = of_one_sweep(seed, vec![singles(0..40)], 0);
        (world.capabilities, world.has_bad_device) = (Capabilities::default(), true);
        (0..3).for_each(|_| world.start_node(0, 1));
        let failures = world.finish(CALM).concat().into_iter().filter(|case| !has_passed(case)).collect_vec();
        assert!(!failures.is_empty() && world.quarantined().is_empty(), "seed {seed}");
        assert!(failures.iter().all(|case| case.latest().unwrap().second_opinion.is_some()), "seed {seed}");
    }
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
        assert!(world.pending(0) > 700, "seed {seed}");
    }
}

#[test]
fn even_a_small_sweep_reaches_every_device() {
    assert_eq!(of_one_sweep(1, vec![singles(0..4)], 4).turn().iter().map(|(node, _)| node).unique().count(), 4);
}

#[test]
fn a_yardstick_never_wins_and_gives_each_variant_a_share_that_no_device_distorts() {
    for seed in 0..40 {
        let mut world = of_one_sweep(seed, vec![ContestPlan { yardstick: Some(60), ..singles(0..60) }], 4);
        world.sweeps[0].times[60] = 5.0;
        let (cases, times) = (world.finish(FaultRates { deaths: 0.002, ..CALM }).concat(), &world.sweeps[0].times);
        assert!(!cases[60].is_best() && round(&cases[60]) == Round::Final);
        let shares = (0..60).filter_map(|case| Some((case, cases[case].share()?))).collect_vec();
        assert!(
            shares.len() > 10 && shares.iter().all(|(case, share)| (share * times[*case] / 5.0 - 1.0).abs() < 0.005),
            "seed {seed}"
        );
    }
}

#[test]
fn a_base_with_many_equals_is_paired_with_them_in_small_batches() {
    let mut world = of_one_sweep(1, vec![ContestPlan { pairs: std::iter::once(0..101).collect(), ..singles(0..0) }], 3);
    assert!(world.turn().iter().all(|(_, work)| work.entrants.len() <= 16 && work.entrants[0].case == 0));
    let (cases, times) = (world.finish(CALM).concat(), &world.sweeps[0].times);
    for case in 1..cases.len() {
        assert!((cases[case].pairing().unwrap().1.median * times[case] / times[0] - 1.0).abs() < 0.005);
    }
}

#[test]
fn a_sweep_is_stalled_only_once_every_lane_with_a_device_is_done() {
    let mut random = Rng::with_seed(1);
    let truth = Truth::new(vec![singles(0..1)], 2, &mut random);
    let mut world = World::new(random, vec![truth]);
    (0..2).for_each(|model| world.start_node(model, 1));
    world.turn();
    world.remove_last_node();
    while !world.engine.is_stalled() {
        world.step(CALM);
    }
    world.turn();
    assert_eq!((world.runs, world.pending(0)), (1, 1));
}
