//! A ratio of two times, with all that makes it uncertain.

use hipsweep_kernels::model::samples::{Estimate, Samples, trimmed_each_side};
use serde::{Deserialize, Serialize};
use statrs::distribution::{Binomial, ContinuousCDF, DiscreteCDF, Normal, StudentsT};

/// Beyond this many degrees of freedom, Student's distribution is practically normal.
const MAX_DEGREES_OF_FREEDOM: f64 = 1000.0;

/// Caps the sample count, which bounds the work whatever count a peer claims.
const MAX_COUNT: usize = 100_000;

/// Keeps the ratio of any two times finite.
const MAX_LOGARITHM: f64 = 600.0;

/// All that a comparison needs to know about a set of samples.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SampleSummary {
    pub estimate: Estimate,
    pub count: usize,
}

impl From<&Samples> for SampleSummary {
    fn from(samples: &Samples) -> Self {
        Self { estimate: samples.estimate(), count: samples.values().len() }
    }
}

/// The uncertainty of a value in one direction.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Noise {
    variance: f64,
    /// The sum of each part's squared variance over its degrees of freedom, as Welch's approximation needs it.
    welch_denominator: f64,
}

impl Noise {
    fn of(deviation: f64, degrees_of_freedom: f64) -> Self {
        Self { variance: deviation.powi(2), welch_denominator: deviation.powi(4) / degrees_of_freedom }
    }

    fn and(self, other: Self) -> Self {
        Self {
            variance: self.variance + other.variance,
            welch_denominator: self.welch_denominator + other.welch_denominator,
        }
    }

    fn distribution(self) -> Option<StudentsT> {
        let degrees_of_freedom = (self.variance * self.variance / self.welch_denominator).min(MAX_DEGREES_OF_FREEDOM);
        StudentsT::new(0.0, self.variance.sqrt(), degrees_of_freedom).ok().filter(|_| self.variance.is_finite())
    }
}

/// A ratio and its uncertainty, held as logarithms so that relative errors add up.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Difference {
    pub logarithm: f64,
    below: Noise,
    above: Noise,
    /// A bias that is known only by its bound.
    slack: f64,
}

impl Difference {
    /// A median's standard error is the width of its interval over the normal quantiles that the interval spans
    /// (Bonett and Price, 2020). It rests on as many degrees of freedom as there are gaps between samples in that
    /// width. One sample has no width, and is taken to stray by `lone_deviation`.
    pub fn of_median(SampleSummary { estimate, count }: SampleSummary, lone_deviation: f64) -> Self {
        let count = count.min(MAX_COUNT);
        let exact = Self { logarithm: estimate.median.ln(), ..Self::default() };
        let (2.., Ok(ranks)) = (count, Binomial::new(0.5, count as u64)) else {
            return exact.with_noise(lone_deviation);
        };
        let trimmed = trimmed_each_side(count);
        let quantile = -Normal::standard().inverse_cdf(ranks.cdf(trimmed as u64));
        let reaches = [exact.logarithm - estimate.low.ln(), estimate.high.ln() - exact.logarithm];
        // A stray sample on one side says little of the other, which gets no more than twice its own reach.
        let error = |reach: f64| f64::midpoint(reaches[0], reaches[1]).min(2.0 * reach) / quantile;
        let [below, above] = reaches.map(|reach| Noise::of(error(reach), (count - 1 - 2 * trimmed) as f64));
        Self { below, above, ..exact }
    }

    fn with_part(self, deviation: f64, degrees_of_freedom: f64) -> Self {
        let part = Noise::of(deviation, degrees_of_freedom);
        Self { below: self.below.and(part), above: self.above.and(part), ..self }
    }

    /// Divides this value by another that was measured independently.
    pub fn over(self, other: Self) -> Self {
        Self {
            logarithm: self.logarithm - other.logarithm,
            below: self.below.and(other.above),
            above: self.above.and(other.below),
            slack: self.slack + other.slack,
        }
    }

    /// Adds noise that no sample shows.
    pub fn with_noise(self, deviation: f64) -> Self {
        self.with_part(deviation, f64::INFINITY)
    }

    /// Allows for a bias of up to `factor` in either direction.
    pub fn biased(self, factor: f64) -> Self {
        Self { slack: self.slack + factor.ln(), ..self }
    }

    /// The probability that noise alone gives a difference this large in this direction.
    pub fn p_value(&self) -> f64 {
        let noise = if self.logarithm > 0.0 { self.below } else { self.above };
        let noise = noise.distribution().filter(|_| self.logarithm.is_finite());
        noise.map_or(1.0, |noise| noise.cdf(self.slack - self.logarithm.abs()))
    }

    /// The ratio, with its 95% interval.
    pub fn estimate(&self) -> Estimate {
        let reach = |noise: Noise| self.slack + noise.distribution().map_or(0.0, |noise| noise.inverse_cdf(0.975));
        let [low, median, high] = [-reach(self.below), 0.0, reach(self.above)]
            .map(|offset| (self.logarithm + offset).clamp(-MAX_LOGARITHM, MAX_LOGARITHM).exp());
        Estimate { low, median, high }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn median(values: impl IntoIterator<Item = f64>) -> Difference {
        Difference::of_median((&Samples::keeping_usable(values).unwrap()).into(), 0.02)
    }

    #[track_caller]
    fn assert_near(got: f64, want: f64, within: f64) {
        assert!((got - want).abs() <= within, "{got} is not {want}");
    }

    /// The data is the example of `ci.ratio.median2` in Bonett's R package statpsych, which uses the normal quantile.
    #[test]
    fn a_ratio_of_medians_has_bonett_and_prices_error() {
        let first = median([36, 44, 47, 42, 49, 39, 46, 31, 33, 48].map(f64::from));
        let second = median([32, 39, 26, 35, 43, 27, 40, 37, 34, 29, 49, 42, 40].map(f64::from));
        let ratio = first.over(second);
        let ends = [-1.959964 * ratio.below.variance.sqrt(), 0.0, 1.959964 * ratio.above.variance.sqrt()];
        for (offset, published) in ends.into_iter().zip([0.927667, 1.162162, 1.455933]) {
            assert_near((ratio.logarithm + offset).exp(), published, 2e-6);
        }
    }

    /// The expected values are what R's `t.test(extra ~ group, data = sleep)` reports for Student's sleep data.
    #[test]
    fn parts_combine_as_in_welchs_test() {
        let mean = |logarithm, deviation: f64| {
            Difference { logarithm, ..Difference::default() }.with_part(deviation / 10f64.sqrt(), 9.0)
        };
        let difference = mean(0.75, 1.789010).over(mean(2.33, 2.002249));
        assert_near(difference.below.distribution().unwrap().freedom(), 17.776, 1e-3);
        assert_near(2.0 * difference.p_value(), 0.07939, 1e-5);
        assert_near(difference.estimate().low.ln(), -3.3654832, 1e-5);
        assert_near(difference.estimate().high.ln(), 0.2054832, 1e-5);
    }

    #[test]
    fn the_interval_covers_the_true_ratio_of_skewed_times_about_95_times_in_100() {
        let mut random = fastrand::Rng::with_seed(7);
        for count in [2, 3, 7, 9, 18, 72] {
            let mut run = |scale: f64| median((0..count).map(|_| scale * (1.0 - 0.03 * random.f64().ln())));
            let estimates = (0..2000).map(|_| run(11.0).over(run(10.0)).estimate());
            let covered = estimates.filter(|estimate| (estimate.low..=estimate.high).contains(&1.1)).count();
            assert!((1860..1998).contains(&covered), "{count} samples: {covered} of 2000");
        }
    }

    #[test]
    fn intervals_narrow_steadily_from_cauchys_to_the_normals() {
        let reach = |freedom| Difference::default().with_part(1.0, freedom).estimate().high.ln();
        let reaches: Vec<f64> = (10..10_000).map(|tenths| reach(f64::from(tenths) / 10.0)).collect();
        assert!(reaches.is_sorted_by(|wider, narrower| wider + 1e-6 >= *narrower));
        for (freedom, tabled) in [(1.0, 12.706), (6.0, 2.447), (30.0, 2.042), (1000.0, 1.962)] {
            assert_near(reach(freedom), tabled, 5e-4);
        }
    }

    #[test]
    fn equal_samples_and_absurd_ones_give_finite_answers() {
        for (base, new) in [(5.0, 5.0), (1e300, 1e-300), (1e-300, 1e300)] {
            let difference = median([base; 10]).over(median([new, new, 1.0])).with_noise(0.01);
            let Estimate { low, median, high } = difference.estimate();
            assert!(0.0 < low && low <= median && median <= high && high.is_finite());
            assert!((0.0..=1.0).contains(&difference.p_value()));
        }
    }
}
