//! When a case has been sampled enough.

use std::time::Duration;

use hipsweep_kernels::model::samples::Estimate;
use hipsweep_kernels::model::settings::Mode;

use super::incumbent::{LOSER_SAMPLES, Pace};

/// A median is settled once both ends of its interval are this close to it.
pub const SETTLED: f64 = 0.01;

/// Racers that are still level with intervals this narrow are tied for any practical purpose.
const TIED: f64 = 0.0025;

const MAX_SAMPLES: usize = 72;
const MAX_RACE_SAMPLES: usize = 36;
const TIME_CAP: Duration = Duration::from_millis(250);

/// Where a case stands after a round.
#[derive(Clone, Copy)]
pub struct Standing {
    pub estimate: Estimate,
    pub samples: usize,
    pub spent: Duration,
    /// The time of its latest turn over that of its first.
    pub drift: f64,
    /// It stays to the end of a race, and nobody is dropped for being behind it.
    pub is_yardstick: bool,
}

pub struct Round {
    /// In all, by its end.
    pub samples: usize,
    /// It can show a clear loser, but is too short to settle a median.
    pub glance: Option<Glance>,
}

/// A first sample that is not far behind rules out an early stop, so the turn goes on with no second warm-up.
#[derive(Clone, Copy)]
pub struct Glance {
    pub far_behind_microseconds: f64,
    pub samples_otherwise: usize,
}

/// With nine samples the interval can leave out the highest and the lowest. Slow ones make do with seven, and so do
/// heats that have a leader, since those that matter run again in a final.
pub fn rounds(fixed: Option<u32>, sample_microseconds: f64, pace: Pace) -> Vec<Round> {
    let full = |samples| Round { samples, glance: None };
    if let Some(samples) = fixed {
        return vec![full(samples as usize)];
    }
    let far_behind = pace.far_behind();
    let first = if sample_microseconds > 5000.0 || far_behind.is_some() { 7 } else { 9 };
    let glance = far_behind.map(|far_behind_microseconds| Round {
        samples: LOSER_SAMPLES,
        glance: Some(Glance { far_behind_microseconds, samples_otherwise: first }),
    });
    let doubling = std::iter::successors(Some(first), |samples| Some(2 * samples).filter(|next| *next <= MAX_SAMPLES));
    glance.into_iter().chain(doubling.map(full)).collect()
}

/// Which of the cases go on to another round, in which their samples are doubled. Nobody drops out of a rerun, so all
/// its medians are of the same stretch of time.
pub fn going_on(mode: Mode, field: &[Standing], is_rerun: bool) -> Vec<bool> {
    let fastest =
        field.iter().filter(|case| !case.is_yardstick).min_by(|a, b| a.estimate.median.total_cmp(&b.estimate.median));
    let to_beat = fastest.filter(|_| mode == Mode::Race).map_or(f64::INFINITY, |leader| leader.estimate.high);
    let is_level = |case: &Standing| case.is_yardstick || case.estimate.low <= to_beat;
    let level = || field.iter().filter(|case| is_level(case));
    let (narrow, most) = if mode == Mode::Race && level().filter(|case| !case.is_yardstick).count() > 1 {
        (TIED, MAX_RACE_SAMPLES)
    } else {
        (SETTLED, MAX_SAMPLES)
    };
    let stays = |case: &Standing| is_rerun || is_level(case);
    let is_over = level().all(|case| case.estimate.spread() <= narrow)
        || field.iter().any(|case| stays(case) && (2 * case.samples > most || case.spent >= TIME_CAP));
    field.iter().map(|case| !is_over && stays(case)).collect()
}

/// Whether the device's speed has changed under a race, as it does at a power cap. Those who dropped out before
/// then look quicker than they are, and a median can fall on either side of the change.
pub fn is_unfair(race: &[Standing]) -> bool {
    let racers = || race.iter().filter(|case| !case.is_yardstick);
    let most = racers().map(|case| case.samples).max();
    let stayers = || racers().filter(|case| Some(case.samples) == most);
    let leader = racers().min_by(|a, b| a.estimate.median.total_cmp(&b.estimate.median));
    // One racer by itself may only be noisy.
    let all_moved = |way: f64| stayers().count() > 1 && stayers().all(|case| way * (case.drift - 1.0) > SETTLED);
    leader.is_some_and(|leader| Some(leader.samples) != most || all_moved(1.0) || all_moved(-1.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn standing(median: f64, spread: f64, samples: usize) -> Standing {
        let estimate = Estimate { low: median * (1.0 - spread), median, high: median * (1.0 + spread) };
        Standing { estimate, samples, spent: Duration::ZERO, drift: 1.0, is_yardstick: false }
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
            let field = [Standing { is_yardstick: true, ..standing(time, 0.02, 9) }, standing(5.0, 0.02, 9)];
            assert_eq!(going_on(Mode::Race, &field, false), [true, true]);
        }
    }

    #[test]
    fn a_race_drops_those_clearly_behind_and_pairs_drop_nobody() {
        let field = [standing(5.0, 0.02, 9), standing(5.1, 0.02, 9), standing(6.0, 0.02, 9)];
        assert_eq!(going_on(Mode::Race, &field, false), [true, true, false]);
        assert_eq!(going_on(Mode::Pairs, &field, false), [true, true, true]);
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
