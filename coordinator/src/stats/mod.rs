//! What can be concluded from samples. No I/O.

mod contenders;
mod difference;
mod many;

use hipsweep_kernels::model::samples::{Estimate, Samples};

pub use contenders::{BETWEEN_DEVICES, Heat, contenders};
pub use difference::{Difference, SampleSummary};
pub use many::{discovery_cutoff, robust_deviation};

/// How many times faster `new` is than `base`, from samples that were taken in turns.
///
/// Dividing each sample by its neighbour in time cancels the drift that the two share.
pub fn speedup(base: &Samples, new: &Samples) -> Option<Estimate> {
    ratios(base, new).map(|ratios| ratios.estimate())
}

pub fn ratios(base: &Samples, new: &Samples) -> Option<Samples> {
    Samples::keeping_usable(base.values().iter().zip(new.values()).map(|(base, new)| base / new))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_speedup_is_not_blurred_by_drift_that_both_share() {
        let drifting = |scale: f64| Samples::keeping_usable((10..30).map(|time| scale * f64::from(time))).unwrap();
        assert_eq!(speedup(&drifting(2.0), &drifting(1.0)), Some(Estimate { low: 2.0, median: 2.0, high: 2.0 }));
    }
}
