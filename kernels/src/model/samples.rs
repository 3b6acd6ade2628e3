//! Timing samples, and their median with its interval.

use super::settings::MAX_SAMPLES;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// The chance that a 95% interval misses on one side.
const TAIL: f64 = 0.025;
/// A single process shows nothing of how far the next would differ, so its median is assumed to be off by up to this
/// factor, which is the gate's default threshold.
const ONE_PROCESS_MARGIN: f64 = 1.05;

/// The time of one launch in each sample, in microseconds and in the order taken. There is at least one sample, and
/// each is positive and finite.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<f64>")]
pub struct Samples(Vec<f64>);

/// A median and its confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub low: f64,
    pub median: f64,
    pub high: f64,
}

impl Samples {
    /// Drops what cannot be a time: HIP's events have given zero, negative and NaN intervals.
    pub fn keeping_usable(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let usable: Vec<f64> = values.into_iter().filter(|value| value.is_normal() && *value > 0.0).collect();
        (!usable.is_empty()).then_some(Self(usable))
    }

    pub fn values(&self) -> &[f64] {
        &self.0
    }

    /// The distribution-free 95% interval, between two order statistics (Conover, Practical Nonparametric
    /// Statistics, 3.2). Under six samples it is their range, which covers less.
    pub fn estimate(&self) -> Estimate {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        let last = sorted.len() - 1;
        let trimmed = trimmed_each_side(sorted.len());
        let median = f64::midpoint(sorted[last / 2], sorted[sorted.len() / 2]);
        Estimate { low: sorted[trimmed], median, high: sorted[last - trimmed] }
    }

    /// The interval of `estimate`, narrowed toward the next order statistics until it covers 95% and no more
    /// (Hettmansperger and Sheather, 1986). With few samples the plain one covers up to 99%. Returns `None` under six
    /// samples, where no interval can cover 95%.
    pub fn exact_interval(&self) -> Option<Estimate> {
        let (count, outer) = (self.0.len(), self.estimate());
        let trimmed = trimmed_each_side(count);
        let [tail, next_tail] = binomial_tails(count).skip(trimmed).next_array()?;
        if tail > TAIL {
            return None;
        }
        let (share, rank) = ((TAIL - tail) / (next_tail - tail), (trimmed + 1) as f64);
        let weight = (count as f64 - rank) * share / (rank + (count as f64 - 2.0 * rank) * share);
        let sorted = self.0.iter().copied().sorted_by(f64::total_cmp).collect_vec();
        let toward = |end: f64, inner: f64| end + weight * (inner - end);
        let (low, high) = (toward(outer.low, sorted[trimmed + 1]), toward(outer.high, sorted[count - 2 - trimmed]));
        Some(Estimate { low, high, ..outer })
    }
}

impl TryFrom<Vec<f64>> for Samples {
    type Error = &'static str;

    fn try_from(values: Vec<f64>) -> Result<Self, Self::Error> {
        Self::keeping_usable(values).ok_or("no sample is a usable time")
    }
}

impl Estimate {
    /// Moves the median, and widens the interval if that is needed to hold it.
    pub fn around(self, median: f64) -> Self {
        Self { low: self.low.min(median), median, high: self.high.max(median) }
    }

    /// How far the interval's further end lies from the median, as a share of it.
    pub fn spread(&self) -> f64 {
        (self.high - self.median).max(self.median - self.low) / self.median
    }
}

/// A program's median, with bounds from the medians of its processes.
pub fn estimate_over_processes(samples: &Samples, process_medians: &Samples) -> Estimate {
    let bounds = process_medians.exact_interval().unwrap_or_else(|| match process_medians.values() {
        &[only] => Estimate { low: only / ONE_PROCESS_MARGIN, median: only, high: only * ONE_PROCESS_MARGIN },
        _ => process_medians.estimate(),
    });
    // Samples past the limit are dropped, so the kept ones then come from the first processes alone.
    let are_all_kept = samples.values().len() < MAX_SAMPLES as usize;
    bounds.around(if are_all_kept { samples.estimate().median } else { bounds.median })
}

/// P(Binomial(count, 1/2) <= k), for each k from 0.
fn binomial_tails(count: usize) -> impl Iterator<Item = f64> {
    // The terms are kept as logarithms, because 2^-count underflows.
    let (mut log_term, mut tail) = (-(count as f64) * std::f64::consts::LN_2, 0.0);
    (0..count).map(move |k| {
        tail += log_term.exp();
        log_term += ((count - k) as f64 / (k + 1) as f64).ln();
        tail
    })
}

/// How many samples lie beyond each end of a median's 95% interval.
pub fn trimmed_each_side(count: usize) -> usize {
    binomial_tails(count).position(|tail| tail > TAIL).unwrap_or(0).saturating_sub(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_use_the_ranks_of_the_sign_test() {
        for (count, low, high) in [(1, 1, 1), (7, 1, 7), (9, 2, 8), (20, 6, 15), (100, 40, 61), (2000, 956, 1045)] {
            let estimate = Samples::keeping_usable((1..=count).rev().map(f64::from)).unwrap().estimate();
            let median = f64::from(count + 1) / 2.0;
            assert_eq!(estimate, Estimate { low: low.into(), median, high: high.into() });
        }
    }

    #[test]
    fn the_interval_covers_a_skewed_median_95_times_in_100() {
        let mut random = fastrand::Rng::with_seed(2);
        for count in [7, 9, 18, 72] {
            let covered = (0..4000).filter(|_| {
                let estimate = Samples::keeping_usable((0..count).map(|_| -random.f64().ln())).unwrap().estimate();
                (estimate.low..=estimate.high).contains(&std::f64::consts::LN_2)
            });
            assert!(covered.count() >= 3780, "{count} samples");
        }
    }

    #[test]
    fn the_exact_interval_covers_95_times_in_100_and_needs_six_samples() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut interval =
            |count| Samples::keeping_usable((0..count).map(|_| -random.f64().ln())).unwrap().exact_interval();
        assert!((1..6).all(|count| interval(count).is_none()));
        for count in [6, 7, 8, 14, 24] {
            let intervals = (0..10_000).map(|_| interval(count).unwrap());
            let covered = intervals.filter(|it| (it.low..=it.high).contains(&std::f64::consts::LN_2)).count();
            assert!((9400..9600).contains(&covered), "{count} samples: {covered}");
        }
    }

    #[test]
    fn what_cannot_be_a_time_is_dropped() {
        let junk = [0.0, -3.0, f64::NAN, f64::INFINITY, 1e-320];
        assert_eq!(Samples::keeping_usable(junk), None);
        assert_eq!(Samples::keeping_usable(junk.into_iter().chain([2.0])).unwrap().values(), [2.0]);
    }
}
