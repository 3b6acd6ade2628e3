//! Timing samples, and their median with its interval.

use serde::{Deserialize, Serialize};

/// Microseconds a launch, in the order taken. Never empty, and each is positive and finite.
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
}

impl TryFrom<Vec<f64>> for Samples {
    type Error = &'static str;

    fn try_from(values: Vec<f64>) -> Result<Self, Self::Error> {
        Self::keeping_usable(values).ok_or("no sample is a usable time")
    }
}

impl Estimate {
    /// How far the interval's further end lies from the median, as a share of it.
    pub fn spread(&self) -> f64 {
        (self.high - self.median).max(self.median - self.low) / self.median
    }
}

/// The largest k for which P(Binomial(count, 1/2) <= k) is at most 2.5%.
pub fn trimmed_each_side(count: usize) -> usize {
    // In logarithms, because 2^-count underflows.
    let mut log_term = -(count as f64) * std::f64::consts::LN_2;
    let mut tail = 0.0;
    for k in 0..count {
        tail += log_term.exp();
        if tail > 0.025 {
            return k.saturating_sub(1);
        }
        log_term += ((count - k) as f64 / (k + 1) as f64).ln();
    }
    0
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
    fn what_cannot_be_a_time_is_dropped() {
        let junk = [0.0, -3.0, f64::NAN, f64::INFINITY, 1e-320];
        assert_eq!(Samples::keeping_usable(junk), None);
        assert_eq!(Samples::keeping_usable(junk.into_iter().chain([2.0])).unwrap().values(), [2.0]);
    }
}
