//! The stopping rules for kernels.

use std::time::Duration;

use super::incumbent::{Incumbent, LOSER_SAMPLES};
use super::{EarlyStopCheck, Policy, RoundPlan, SETTLED, Standing};

/// Racers that are still level with intervals this narrow are tied for any practical purpose.
const TIED: f64 = 0.0025;
const MAX_ADAPTIVE_SAMPLES: usize = 72;
const MAX_RACE_SAMPLES: usize = 36;
const TIME_CAP: Duration = Duration::from_millis(250);

/// A policy in which each round doubles a kernel's samples.
pub struct KernelPolicy {
    rounds: Vec<RoundPlan>,
}

impl KernelPolicy {
    /// With nine samples the interval can leave out the highest and the lowest. Slow kernels make do with seven, and
    /// so do heats that have an incumbent, since those that matter run again in a final.
    pub fn new(fixed_samples: Option<u32>, sample_microseconds: f64, incumbent: Incumbent) -> Self {
        let full = |quota| RoundPlan { quota, early_stop: None };
        if let Some(samples) = fixed_samples {
            return Self { rounds: vec![full(samples as usize)] };
        }
        let far_behind = incumbent.far_behind();
        let first = if sample_microseconds > 5000.0 || far_behind.is_some() { 7 } else { 9 };
        let brief = far_behind.map(|far_behind_microseconds| RoundPlan {
            quota: LOSER_SAMPLES,
            early_stop: Some(EarlyStopCheck { far_behind_microseconds, samples_otherwise: first }),
        });
        let doubling = std::iter::successors(Some(first), |samples| {
            Some(2 * samples).filter(|next| *next <= MAX_ADAPTIVE_SAMPLES)
        });
        Self { rounds: brief.into_iter().chain(doubling.map(full)).collect() }
    }
}

impl Policy for KernelPolicy {
    fn round(&self, number: usize) -> Option<RoundPlan> {
        self.rounds.get(number).copied()
    }

    fn can_judge(&self, _: &Standing) -> bool {
        true
    }

    fn is_settled(&self, case: &Standing, is_contested: bool) -> bool {
        case.estimate.spread() <= if is_contested { TIED } else { SETTLED }
    }

    fn is_out_of_budget(&self, case: &Standing, is_contested: bool) -> bool {
        2 * case.taken > if is_contested { MAX_RACE_SAMPLES } else { MAX_ADAPTIVE_SAMPLES } || case.spent >= TIME_CAP
    }

    /// A count of samples that the user has fixed makes one round, which is taken as it comes.
    fn checks_fairness(&self, _: bool) -> bool {
        self.rounds.len() > 1
    }
}

#[cfg(test)]
mod tests {
    use hipsweep_kernels::model::samples::Estimate;
    use hipsweep_kernels::model::settings::Mode;

    use super::*;
    use crate::sampling::race::{self, is_unfair};

    fn going_on(mode: Mode, standings: &[Standing], is_rerun: bool) -> Vec<bool> {
        race::going_on(&KernelPolicy::new(None, 200.0, Incumbent::default()), mode, standings, is_rerun)
    }

    fn standing(median: f64, spread: f64, samples: usize) -> Standing {
        let estimate = Estimate { low: median * (1.0 - spread), median, high: median * (1.0 + spread) };
        Standing::new(estimate, samples, Duration::ZERO)
    }

    #[test]
    fn a_heat_ends_when_it_settles_or_reaches_a_cap() {
        assert_eq!(going_on(Mode::Heats, &[standing(5.0, 0.009, 9)], false), [false]);
        assert_eq!(going_on(Mode::Heats, &[standing(5.0, 0.02, 36)], false), [true]);
        assert_eq!(going_on(Mode::Heats, &[standing(5.0, 0.02, 72)], false), [false]);
        assert_eq!(going_on(Mode::Heats, &[Standing { spent: TIME_CAP, ..standing(5.0, 0.5, 9) }], false), [false]);
    }

    #[test]
    fn a_yardstick_neither_knocks_out_nor_is_knocked_out() {
        for time in [1.0, 9.0] {
            let standings = [Standing { is_yardstick: true, ..standing(time, 0.02, 9) }, standing(5.0, 0.02, 9)];
            assert_eq!(going_on(Mode::Race, &standings, false), [true, true]);
        }
    }

    #[test]
    fn a_race_drops_those_clearly_behind_and_pairs_drop_nobody() {
        let standings = [standing(5.0, 0.02, 9), standing(5.1, 0.02, 9), standing(6.0, 0.02, 9)];
        assert_eq!(going_on(Mode::Race, &standings, false), [true, true, false]);
        assert_eq!(going_on(Mode::Pairs, &standings, false), [true, true, true]);
    }

    #[test]
    fn a_rerun_drops_nobody_but_ends_once_anybody_is_out_of_time() {
        let (leader, behind) = (standing(5.0, 0.02, 9), standing(500.0, 0.0, 9));
        assert_eq!(going_on(Mode::Race, &[leader, behind], true), [true, true]);
        assert_eq!(going_on(Mode::Race, &[leader, Standing { spent: TIME_CAP, ..behind }], true), [false, false]);
    }

    #[test]
    fn a_race_is_unfair_if_several_racers_all_move_one_way_or_a_dropout_leads() {
        let racer = |median, samples, drift| Standing { drift, ..standing(median, 0.0, samples) };
        assert!(is_unfair(&[racer(5.0, 7, 1.02), racer(5.1, 7, 1.1)]));
        assert!(is_unfair(&[racer(5.0, 18, 1.0), racer(4.9, 9, 1.0)]));
        assert!(!is_unfair(&[racer(5.0, 18, 1.1), racer(5.1, 9, 1.1)]));
        assert!(!is_unfair(&[racer(5.0, 9, 1.1), racer(5.1, 9, 0.9)]));
    }
}
