//! Tracks how fast a contest's leader is on one device, so that a clear loser's heat can stop early. No I/O.

use std::collections::VecDeque;

use hipsweep_kernels::model::samples::Estimate;
use serde::{Deserialize, Serialize};

/// The fewest samples that give a median which one stray sample cannot move.
pub const LOSER_SAMPLES: usize = 3;

/// A case that takes this multiple of the leader's time is far behind. The gap is five times the margin within which a
/// heat makes a contender.
const FAR_BEHIND: f64 = 1.1;

/// With a wider spread than this, a loser needs `UNSTEADY_SAMPLES`. A few samples that disagree so much may all have
/// been disturbed, and would leave a later comparison unsure.
const STEADY: f64 = 0.01;
const UNSTEADY_SAMPLES: usize = 7;

/// Only recent contests are kept, since a device works through one contest of a sweep at a time.
const REMEMBERED_CONTESTS: usize = 64;

/// The upper bound of the leader's time, in microseconds. The default has no leader yet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Incumbent(Option<f64>);

impl Incumbent {
    /// The time past which a case is far behind.
    pub fn far_behind(self) -> Option<f64> {
        self.0.map(|leader| FAR_BEHIND * leader)
    }

    pub fn note(&mut self, heat: Estimate) {
        self.0 = Some(self.0.map_or(heat.high, |leader| leader.min(heat.high)));
    }

    pub fn leaves_behind(self, heat: Estimate, samples: usize) -> bool {
        let needed = if heat.spread() <= STEADY { LOSER_SAMPLES } else { UNSTEADY_SAMPLES };
        samples >= needed && self.far_behind().is_some_and(|time| heat.low > time)
    }
}

/// The incumbents of the latest contests, keyed by sweep and contest number.
#[derive(Default)]
pub struct Incumbents(VecDeque<((String, u64), Incumbent)>);

impl Incumbents {
    pub fn of(&self, sweep: &str, contest: u64) -> Incumbent {
        let found = self.0.iter().find(|(key, _)| (&*key.0, key.1) == (sweep, contest));
        found.map(|(_, incumbent)| *incumbent).unwrap_or_default()
    }

    pub fn note(&mut self, sweep: &str, contest: u64, heat: Estimate) {
        let (mut incumbent, key) = (self.of(sweep, contest), (sweep.to_owned(), contest));
        incumbent.note(heat);
        self.0.retain(|(other, _)| *other != key);
        self.0.push_front((key, incumbent));
        self.0.truncate(REMEMBERED_CONTESTS);
    }
}

#[cfg(test)]
mod tests {
    use hipsweep_kernels::model::samples::Samples;

    use super::*;

    fn heat(samples: &[f64]) -> Estimate {
        Samples::keeping_usable(samples.iter().copied()).unwrap().estimate()
    }

    #[test]
    fn a_loser_is_far_behind_in_every_sample_and_has_more_of_them_if_they_disagree() {
        let mut incumbent = Incumbent::default();
        assert!(!incumbent.leaves_behind(heat(&[99.0; 3]), 3));
        [[12.0; 3], [9.0, 9.5, 10.0], [20.0; 3]].iter().for_each(|samples| incumbent.note(heat(samples)));
        let is_left = |samples: &[f64]| incumbent.leaves_behind(heat(samples), samples.len());
        assert!(is_left(&[11.1, 11.2, 11.3]));
        assert!(!is_left(&[10.95, 11.05, 11.1]) && !is_left(&[50.0, 50.0]) && !is_left(&[20.0, 20.3, 20.4]));
        assert!(is_left(&[20.0, 30.0, 40.0, 20.0, 30.0, 40.0, 30.0]));
    }

    #[test]
    fn no_variant_within_3_percent_of_the_best_is_left_behind_by_noise_and_stray_samples() {
        let (mut random, mut left_behind) = (fastrand::Rng::with_seed(5), 0);
        for _ in 0..300 {
            let truths = Vec::from_iter((0..200).map(|_| 1.0 + random.f64().powi(2)));
            let (best, noise) = (truths.iter().copied().fold(2.0, f64::min), 0.04 * random.f64());
            let mut incumbent = Incumbent::default();
            for truth in truths {
                let samples = [(); 9].map(|()| {
                    let stray = if random.u32(..20) == 0 { 1.0 + random.f64() } else { 1.0 };
                    truth * stray * (1.0 + noise * (random.f64() - 0.5))
                });
                let is_left = incumbent.leaves_behind(heat(&samples[..LOSER_SAMPLES]), LOSER_SAMPLES);
                assert!(!is_left || truth > 1.03 * best, "{samples:?} behind {incumbent:?}");
                left_behind += usize::from(is_left);
                incumbent.note(heat(&samples[..if is_left { LOSER_SAMPLES } else { 9 }]));
            }
        }
        assert!(left_behind > 15_000, "{left_behind}");
    }

    #[test]
    fn an_incumbent_belongs_to_one_contest_of_one_sweep_and_the_busiest_are_kept() {
        let mut incumbents = Incumbents::default();
        for contest in 0..1000 {
            incumbents.note("a", contest, heat(&[1.0]));
            incumbents.note("b", 0, heat(&[2.0 + contest as f64]));
        }
        assert_eq!([incumbents.of("a", 999), incumbents.of("b", 0)], [Incumbent(Some(1.0)), Incumbent(Some(2.0))]);
        assert_eq!([incumbents.of("b", 999), incumbents.of("a", 0)], [Incumbent(None); 2]);
    }
}
