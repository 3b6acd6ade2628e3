//! The stopping rules for programs. A run costs far more than a launch, so a program gets fewer samples.

use std::time::Duration;

use hipsweep_kernels::model::settings::Mode;

use super::{Policy, RoundPlan, SETTLED, Standing};

/// `ENOUGH` is the fewest runs that give a 95% interval with some room, and `FEW` the fewest that show any spread.
pub const ENOUGH: usize = 7;
const FEW: usize = 3;
/// A program that has taken this long is judged on `FEW` runs, except in pairs, where a verdict on its speed depends on
/// them.
const SLOW: Duration = Duration::from_secs(2);
const MAX_RUNS: usize = 24;

/// A policy in which each round is one more run of each program.
pub struct ProgramPolicy {
    pub mode: Mode,
    /// Whether one process times all the cases.
    pub is_alone: bool,
}

pub fn is_noisy(case: &Standing) -> bool {
    case.taken < FEW || case.estimate.spread() > SETTLED
}

impl ProgramPolicy {
    fn budget(&self) -> Duration {
        Duration::from_secs(match self.mode {
            Mode::Pairs => 30,
            Mode::Race => 15,
            Mode::Heats | Mode::Build => 5,
        })
    }

    /// Whether `ENOUGH` runs would exceed the budget. A run of many trials is a fair figure by itself, so it is
    /// repeated only if that will give an interval.
    fn goes_without_interval(&self, case: &Standing) -> bool {
        case.takes_trials && case.spent.mul_f64(ENOUGH as f64 / case.taken as f64) > self.budget()
    }
}

impl Policy for ProgramPolicy {
    fn round(&self, number: usize) -> Option<RoundPlan> {
        Some(RoundPlan { quota: number + 1, early_stop: None })
    }

    fn can_judge(&self, case: &Standing) -> bool {
        let fewest = match case.takes_trials {
            // Rivals run as A, B, B, A, so that neither is always first.
            true if self.goes_without_interval(case) => {
                if self.is_alone {
                    1
                } else {
                    2
                }
            }
            false if case.spent >= SLOW && self.mode != Mode::Pairs => FEW,
            _ => ENOUGH,
        };
        case.taken >= fewest
    }

    fn is_settled(&self, case: &Standing, is_contested: bool) -> bool {
        let is_won = self.mode == Mode::Race && !is_contested;
        // Stopping at the first narrow interval would favour those that are narrow by luck, so the interval is tested
        // only at a few counts.
        let is_looked_at = case.taken < ENOUGH || case.taken.is_multiple_of(ENOUGH) && case.taken <= 2 * ENOUGH;
        self.can_judge(case) && (is_won || self.goes_without_interval(case) || (is_looked_at && !is_noisy(case)))
    }

    fn is_out_of_budget(&self, case: &Standing, _: bool) -> bool {
        case.spent >= self.budget() || case.taken >= MAX_RUNS
    }

    /// Checks only at the end, since runs cost too much to throw away more often than is needed.
    fn checks_fairness(&self, is_over: bool) -> bool {
        is_over
    }
}

#[cfg(test)]
mod tests {
    use hipsweep_kernels::model::samples::{Estimate, Samples, estimate_over_processes};
    use itertools::Itertools;

    use super::*;
    use crate::sampling::incumbent::Incumbent;
    use crate::sampling::race::going_on;
    use crate::sampling::{Next, Race, Racer};

    /// A program each of whose runs takes `seconds`.
    struct Simulated<E> {
        runs: Vec<Vec<f64>>,
        seconds: f64,
        takes_trials: bool,
        estimate: E,
    }

    impl<E: Fn(&[Vec<f64>]) -> Estimate> Racer for Simulated<E> {
        fn taken(&self) -> usize {
            self.runs.len()
        }

        fn standings(&self) -> impl Iterator<Item = Standing> {
            let spent = Duration::from_secs_f64(self.seconds * self.taken() as f64);
            [Standing {
                takes_trials: self.takes_trials,
                ..Standing::new((self.estimate)(&self.runs), self.taken(), spent)
            }]
            .into_iter()
        }
    }

    fn race<E: Fn(&[Vec<f64>]) -> Estimate>(
        mode: Mode,
        programs: &mut [Simulated<E>],
        mut run: impl FnMut() -> Vec<f64>,
    ) {
        let mut race = Race::new(
            ProgramPolicy { mode, is_alone: programs.len() == 1 },
            mode,
            Incumbent::default(),
            programs.len(),
        );
        while let Next::Turn(turn) = race.next(programs) {
            programs[turn.racer].runs.push(run());
        }
    }

    /// Counts each program's runs, if a run takes `seconds` and gives a time within `spread` of its median.
    fn runs_of(takes_trials: bool, mode: Mode, medians: &[f64], spread: f64, seconds: f64) -> Vec<usize> {
        let program = |&median: &f64| {
            let estimate =
                move |_: &[Vec<f64>]| Estimate { low: median * (1.0 - spread), median, high: median * (1.0 + spread) };
            Simulated { runs: Vec::new(), seconds, takes_trials, estimate }
        };
        let mut programs = medians.iter().map(program).collect_vec();
        race(mode, &mut programs, Vec::new);
        programs.iter().map(Racer::taken).collect()
    }

    fn runs(mode: Mode, medians: &[f64], spread: f64, seconds: f64) -> Vec<usize> {
        runs_of(false, mode, medians, spread, seconds)
    }

    #[test]
    fn a_program_of_many_trials_is_repeated_only_if_that_can_give_it_an_interval() {
        assert_eq!(
            [0.01, 0.7, 0.8, 60.0].map(|seconds| runs_of(true, Mode::Heats, &[5.0], 0.001, seconds)[0]),
            [7, 7, 1, 1]
        );
        assert_eq!([2.0, 3.0].map(|seconds| runs_of(true, Mode::Race, &[5.0, 5.0], 0.001, seconds)), [[7, 7], [2, 2]]);
    }

    #[test]
    fn intervals_cover_the_true_median_however_much_processes_differ() {
        let mut random = fastrand::Rng::with_seed(4);
        let mut normal = || (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos();
        let estimate = |runs: &[Vec<f64>]| {
            let usable = |times: Vec<f64>| Samples::keeping_usable(times).unwrap();
            let medians = runs.iter().map(|run| usable(run.clone()).estimate().median);
            estimate_over_processes(&usable(runs.concat()), &usable(medians.collect()))
        };
        for between_processes in [0.0, 0.005, 0.01, 0.03] {
            let mut runs = 0;
            let covered = (0..2000).filter(|_| {
                let mut program = [Simulated { runs: Vec::new(), seconds: 0.01, takes_trials: true, estimate }];
                race(Mode::Heats, &mut program, || {
                    let luck = between_processes * normal();
                    (0..20).map(|_| (luck + 0.01 * normal()).exp()).collect()
                });
                runs += program[0].runs.len();
                let Estimate { low, high, .. } = estimate(&program[0].runs);
                (low..=high).contains(&1.0)
            });
            let covered = covered.count();
            println!("{between_processes}: {covered} of 2000, in {:.1} runs each", runs as f64 / 2000.0);
            assert!((1840..=1960).contains(&covered), "{between_processes}: {covered} of 2000");
        }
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
            Standing::new(estimate, 7, Duration::from_secs(seconds))
        };
        let policy = ProgramPolicy { mode: Mode::Race, is_alone: false };
        let rerun = |seconds| going_on(&policy, Mode::Race, &[racer(5.0, 1), racer(5.1, 1), racer(9.0, seconds)], true);
        assert_eq!([rerun(1), rerun(15)], [[true; 3], [false; 3]]);
    }
}
