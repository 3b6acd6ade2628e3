//! Properties that a search must keep under every seeded schedule.

use fastrand::Rng;
use itertools::Itertools;

use super::truth::{Nature, SearchedTruth, Truth, searched_bench};
use super::world::{FaultRates, World};
use crate::plan::{Plan, PlannedBench};
use crate::record::{Case, Opinion, SearchBudget};

const VARIANTS: usize = 60;
const STORMY: FaultRates = FaultRates { deaths: 0.003, breaks: 0.003, crashes: 0.003 };

fn world(mut random: Rng, benches: Vec<PlannedBench>, lanes: usize, budget: usize) -> World {
    let cases = benches[0].shapes.len() * VARIANTS;
    let plan = Plan::new("s".into(), benches).unwrap();
    let (times, natures) = ((0..cases).map(|_| 10.0 + 10.0 * random.f64()).collect(), vec![Nature::Sound; cases]);
    let (plans, search) =
        (plan.contests.clone(), SearchedTruth { plan, variants: VARIANTS, budget: SearchBudget::Variants(budget) });
    World::new(random, vec![Truth { plans, lanes, times, natures, search: Some(search) }])
}

#[track_caller]
fn assert_searched(truth: &Truth, cases: &[Case], budget: usize, seed: u64) {
    let index = |case: &Case| truth.search.as_ref().unwrap().index(&case.shape.shape, &case.variant.params);
    let contests = cases.iter().into_group_map_by(|case| case.contest);
    assert_eq!(contests.len(), truth.plans.len() * truth.lanes, "seed {seed}");
    for contest in contests.values() {
        assert!(contest.iter().all(|case| case.latest().is_some()), "seed {seed}: a case has no result");
        let rivals = contest.iter().filter(|case| !case.variant.is_yardstick).collect_vec();
        assert!(rivals.iter().map(|case| (&case.name.bench, &case.variant.name)).all_unique(), "seed {seed}");
        for (bench, count) in rivals.iter().counts_by(|case| &case.name.bench) {
            assert!(bench == "base" || count == budget.min(VARIANTS), "seed {seed}: {count} variants of {bench}");
        }
        for case in
            rivals.iter().filter(|case| case.measurement().is_none() && truth.natures[index(case)] == Nature::Sound)
        {
            assert_eq!(case.latest().unwrap().second_opinion, Some(Opinion::Fatal.describe("")), "seed {seed}");
        }
        let winners = rivals.iter().filter(|case| case.is_best()).collect_vec();
        let passed = rivals.iter().filter(|case| case.measurement().is_some()).collect_vec();
        assert_eq!(winners.len(), passed.len().min(1), "seed {seed}");
        for rival in passed.iter().filter(|case| truth.natures[index(case)] == Nature::Sound) {
            assert!(
                truth.times[index(winners[0])] <= truth.times[index(rival)] * 1.005,
                "seed {seed}: the wrong winner"
            );
        }
    }
}

#[test]
fn through_any_mishaps_a_search_spends_its_budget_once_and_the_best_that_it_tried_wins() {
    for seed in 0..40 {
        let mut random = Rng::with_seed(seed);
        let (shapes, lanes, budget) = (random.usize(1..4), random.usize(1..3), random.usize(1..12));
        let names = [&["a"][..], &["a", "b"], &["a", "base"], &["base", "a", "b"]][random.usize(..4)];
        let benches = names.iter().map(|name| searched_bench(name, shapes, VARIANTS, seed % 3 == 0)).collect();
        let mut world = world(random.fork(), benches, lanes, budget);
        for nature in world.sweeps[0].natures.iter_mut().enumerate().filter(|(index, _)| index % VARIANTS > 0) {
            *nature.1 = [Nature::Wrong, Nature::WrongInRaces].get(random.usize(..15)).copied().unwrap_or(Nature::Sound);
        }
        (0..2 * lanes).for_each(|node| world.start_node(node / 2, random.usize(1..3)));
        world.has_bad_device = seed % 4 == 0;
        let faults = if world.has_bad_device { FaultRates::default() } else { STORMY };
        for total in [budget, budget + 5] {
            (total > budget).then(|| world.extend(0, SearchBudget::Variants(total)));
            let cases = world.finish(faults).remove(0);
            assert_searched(&world.sweeps[0], &cases, total, seed);
        }
    }
}

#[test]
fn a_search_that_runs_out_of_time_keeps_every_shape_and_can_be_extended() {
    for seed in 0..40 {
        let benches =
            ["base", "a"][seed as usize % 2..].iter().map(|name| searched_bench(name, 3, VARIANTS, seed % 3 == 0));
        let mut world = world(Rng::with_seed(seed), benches.collect(), 1, VARIANTS);
        world.start_node(0, 2);
        world.turn();
        (0..seed * 3).for_each(|_| world.step(FaultRates::default()));
        world
            .engine
            .jobs
            .values_mut()
            .for_each(|job| job.search.as_mut().unwrap().set_budget(SearchBudget::Seconds(1e-9)));
        let cases = world.finish(FaultRates::default()).remove(0);
        let contests = cases.iter().filter(|case| !case.variant.is_yardstick).into_group_map_by(|case| case.contest);
        assert_eq!(contests.len(), 3, "seed {seed}");
        for contest in contests.values() {
            let pending = contest.iter().filter(|case| case.latest().is_none()).count();
            let is_decided = pending == 0 && contest.iter().any(|case| case.is_best());
            assert!(is_decided || (pending == contest.len() && pending <= 2), "seed {seed}");
        }
        world.extend(0, SearchBudget::Variants(VARIANTS));
        let cases = world.finish(STORMY).remove(0);
        assert!(cases.iter().all(|case| case.latest().is_some()), "seed {seed}");
        assert_eq!(cases.iter().filter(|case| case.is_best()).count(), 3, "seed {seed}");
    }
}

#[test]
fn a_device_that_takes_twice_as_long_keeps_no_winner_out_of_the_final() {
    for seed in 0..10 {
        let mut world = world(Rng::with_seed(seed), vec![searched_bench("a", 2, VARIANTS, false)], 1, 30);
        (0..2).for_each(|_| world.start_node(0, 1));
        world.slow_down(1, 2.0);
        let cases = world.finish(FaultRates::default()).remove(0);
        assert_searched(&world.sweeps[0], &cases, 30, seed);
    }
}
