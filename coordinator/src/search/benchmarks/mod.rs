//! Benchmarks of the search, whose figures are in docs/figures.md. `--nocapture` prints them.

mod landscapes;

use std::path::Path;

use fastrand::Rng;
use itertools::Itertools;

use crate::record::Strategy;
use landscapes::Landscape;

const SEEDS: u64 = 10;

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let values = values.collect_vec();
    values.iter().sum::<f64>() / values.len() as f64
}

#[test]
#[ignore = "a benchmark, which reads the CSVs in the folder $HIPSWEEP_LANDSCAPES"]
fn recorded_spaces() {
    let folder = std::env::var("HIPSWEEP_LANDSCAPES").expect("HIPSWEEP_LANDSCAPES names no folder");
    let files = Path::new(&folder).read_dir().unwrap().map(|entry| entry.unwrap().path());
    let files = files.filter(|path| path.extension().is_some_and(|ending| ending == "csv")).sorted().collect_vec();
    let [_, guided] = [Strategy::Random, Strategy::Guided].map(|strategy| {
        let scores = files.iter().map(|file| {
            let landscape = Landscape::recorded(file);
            let runs = (0..SEEDS).map(|seed| landscape.search(strategy, seed, 200).0).collect_vec();
            let scores = [100, 200].map(|budget| mean(runs.iter().map(|bests| landscape.optimum / bests[budget - 1])));
            println!("{strategy:?} {}: {scores:.3?}", file.file_stem().unwrap().display());
            scores
        });
        let scores = scores.collect_vec();
        let means = [0, 1].map(|budget| mean(scores.iter().map(|own| own[budget])));
        println!("{strategy:?}, at 100 and 200 variants: {means:.3?}");
        means
    });
    assert!(guided[0] >= 0.96 && guided[1] >= 0.985);
}

#[test]
#[ignore = "a benchmark"]
fn bowls_of_twelve_params() {
    let worst = [0.01, 0.02, 0.05].map(|steepness| {
        let bests = (0..SEEDS).map(|seed| {
            Landscape::bowl(12, 10, steepness, 1, &mut Rng::with_seed(seed)).search(Strategy::Guided, seed, 400).0[399]
        });
        let bests = bests.collect_vec();
        println!("steepness {steepness}: {bests:.3?} times the optimum");
        bests.into_iter().fold(0.0, f64::max)
    });
    assert!(worst.iter().all(|worst| *worst <= 1.15));
}

#[test]
#[ignore = "a benchmark"]
fn the_cost_of_choosing() {
    // Sixteen cores build a GEMM variant in this time, and its heats then take less.
    const SECONDS_A_VARIANT: f64 = 1.4 / 16.0;
    for (shapes, variants) in [(1, 200), (9, 200), (9, 11_200), (1, 100_000)] {
        let (_, choosing) =
            Landscape::bowl(12, 10, 0.02, shapes, &mut Rng::with_seed(1)).search(Strategy::Guided, 1, variants);
        let each = choosing.as_secs_f64() / variants as f64;
        println!(
            "{variants} variants on {shapes} shapes: {:.2} ms each, {:.2}% of a GEMM search",
            1e3 * each,
            100.0 * each / SECONDS_A_VARIANT
        );
        assert!(each < 0.05 * SECONDS_A_VARIANT);
    }
}

#[test]
fn a_guided_search_beats_a_random_one_and_a_seed_repeats_either() {
    let bowl = Landscape::bowl(6, 8, 0.1, 2, &mut Rng::with_seed(3));
    let [guided, random] = [Strategy::Guided, Strategy::Random].map(|strategy| bowl.search(strategy, 5, 70).0);
    assert!(guided[69] < 1.35 && random[69] > 1.5, "{guided:?} {random:?}");
    assert_eq!(bowl.search(Strategy::Guided, 5, 40).0, guided[..40]);
    assert_ne!(bowl.search(Strategy::Random, 6, 70).0, random);
}
