//! When a program has been run often enough. A run costs far more than a launch, so it makes do with fewer.

use std::time::Duration;

use hipsweep_kernels::model::samples::Estimate;
use hipsweep_kernels::model::settings::Mode;

/// A median is settled once both ends of its interval are this close to it.
const SETTLED: f64 = 0.01;

/// The fewest that give a 95% interval with some room, and the fewest that show any spread.
pub const ENOUGH: usize = 7;
const FEW: usize = 3;

/// A program that has taken this long makes do with few samples, unless a verdict on its speed hangs on them.
const SLOW: Duration = Duration::from_secs(2);
const MAX_RUNS: u32 = 24;

/// Where a case stands after a round.
#[derive(Clone, Copy)]
pub struct Standing {
    pub estimate: Estimate,
    pub samples: usize,
    pub runs: u32,
    pub spent: Duration,
    /// Each run is a whole measurement.
    pub takes_trials: bool,
}

impl Standing {
    pub fn is_noisy(&self) -> bool {
        self.samples < FEW || self.estimate.spread() > SETTLED
    }
}

/// Which of the cases run again. They are `alone` if one process times them all. Nobody drops out of a rerun.
pub fn going_on(mode: Mode, field: &[Standing], alone: bool, is_rerun: bool) -> Vec<bool> {
    let has_enough = |case: &Standing| match case.takes_trials {
        // Rivals run as A, B, B, A, so that neither is always first.
        true => alone || case.runs >= 2,
        false => case.samples >= ENOUGH || (case.samples >= FEW && case.spent >= SLOW && mode != Mode::Pairs),
    };
    let leader = field.iter().min_by(|a, b| a.estimate.median.total_cmp(&b.estimate.median));
    let to_beat = leader
        .filter(|leader| mode == Mode::Race && has_enough(leader))
        .map_or(f64::INFINITY, |leader| leader.estimate.high);
    let is_level = |case: &Standing| !has_enough(case) || case.estimate.low <= to_beat;
    let level = || field.iter().filter(|case| is_level(case));
    let is_won = mode == Mode::Race && level().count() == 1;
    let budget = Duration::from_secs(match mode {
        Mode::Pairs => 30,
        Mode::Race => 15,
        Mode::Heats | Mode::Build => 5,
    });
    let stays = |case: &Standing| is_rerun || is_level(case);
    let is_over = level().all(|case| has_enough(case) && (case.takes_trials || is_won || !case.is_noisy()))
        || field.iter().any(|case| stays(case) && (case.spent >= budget || case.runs >= MAX_RUNS));
    field.iter().map(|case| !is_over && stays(case)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How often each program runs, if a run takes `seconds` and gives a time within `spread` of its median.
    fn runs(mode: Mode, medians: &[f64], spread: f64, seconds: f64) -> Vec<u32> {
        let (mut runs, mut field) = (vec![0; medians.len()], Vec::from_iter(0..medians.len()));
        while !field.is_empty() {
            let standings = Vec::from_iter(field.iter().map(|&index| {
                runs[index] += 1;
                let (median, runs) = (medians[index], runs[index]);
                let estimate = Estimate { low: median * (1.0 - spread), median, high: median * (1.0 + spread) };
                let spent = Duration::from_secs_f64(seconds) * runs;
                Standing { estimate, samples: runs as usize, runs, spent, takes_trials: false }
            }));
            let mut going_on = going_on(mode, &standings, medians.len() == 1, false).into_iter();
            field.retain(|_| going_on.next().unwrap());
        }
        runs
    }

    #[test]
    fn the_longer_a_program_takes_the_less_often_it_runs() {
        assert_eq!([0.01, 1.0, 60.0].map(|seconds| runs(Mode::Heats, &[5.0], 0.001, seconds)[0]), [7, 3, 1]);
        assert_eq!([0.01, 1.0, 60.0].map(|seconds| runs(Mode::Heats, &[5.0], 0.2, seconds)[0]), [24, 5, 1]);
        assert_eq!(runs(Mode::Race, &[5.0, 5.1], 0.2, 60.0), [1, 1]);
    }

    #[test]
    fn a_race_drops_those_clearly_behind_and_pairs_drop_nobody() {
        assert_eq!(runs(Mode::Race, &[5.0, 5.1, 9.0], 0.05, 0.01), [24, 24, 7]);
        assert_eq!(runs(Mode::Race, &[5.0, 9.0], 0.05, 1.0), [3, 3]);
        assert_eq!(runs(Mode::Pairs, &[5.0, 9.0], 0.001, 1.0), [7, 7]);
    }

    #[test]
    fn a_rerun_drops_nobody_but_ends_once_anybody_is_out_of_time() {
        let racer = |median: f64, seconds| {
            let estimate = Estimate { low: median * 0.9, median, high: median * 1.1 };
            Standing { estimate, samples: 7, runs: 7, spent: Duration::from_secs(seconds), takes_trials: false }
        };
        let rerun = |seconds| going_on(Mode::Race, &[racer(5.0, 1), racer(5.1, 1), racer(9.0, seconds)], false, true);
        assert_eq!([rerun(1), rerun(15)], [[true; 3], [false; 3]]);
    }
}
