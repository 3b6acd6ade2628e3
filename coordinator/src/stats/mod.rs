//! What can be concluded from samples. No I/O.

mod difference;
mod many;

use hipsweep_kernels::samples::{Estimate, Samples};

pub use difference::{Difference, Summary};
pub use many::{discovery_cutoff, robust_deviation};

/// GPUs of one model have been measured to differ by up to 22%.
pub const BETWEEN_DEVICES: f64 = 1.25;

/// One device drifts between two heats by more than either one's interval shows.
const ON_ONE_DEVICE: f64 = 1.02;

/// The best two always meet, so that a winner has a runner-up from its own round.
const FEWEST_CONTENDERS: usize = 2;

/// Which heats could still prove the fastest, as indices, the likeliest first. Each is a device and a time on it.
pub fn contenders<D: Copy + Eq + std::hash::Hash>(heats: &[(D, Estimate)]) -> Vec<usize> {
    let mut to_beat = std::collections::HashMap::new();
    for (device, estimate) in heats {
        to_beat.entry(*device).and_modify(|high: &mut f64| *high = high.min(estimate.high)).or_insert(estimate.high);
    }
    let anywhere = to_beat.values().copied().fold(f64::INFINITY, f64::min) * BETWEEN_DEVICES;
    let mut order: Vec<usize> = (0..heats.len()).collect();
    order.sort_by(|&a, &b| heats[a].1.median.total_cmp(&heats[b].1.median));
    let could_win = |&(rank, index): &(usize, usize)| {
        let (device, estimate) = heats[index];
        rank < FEWEST_CONTENDERS || estimate.low <= anywhere.min(to_beat[&device] * ON_ONE_DEVICE)
    };
    order.into_iter().enumerate().filter(could_win).map(|(_, index)| index).collect()
}

/// How many times faster `new` is than `base`, from samples that were taken in turns.
///
/// Dividing each by its neighbour in time cancels the drift that the two share.
pub fn speedup(base: &Samples, new: &Samples) -> Option<Estimate> {
    ratios(base, new).map(|ratios| ratios.estimate())
}

pub fn ratios(base: &Samples, new: &Samples) -> Option<Samples> {
    Samples::keeping_usable(base.values().iter().zip(new.values()).map(|(base, new)| base / new))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn about(median: f64) -> Estimate {
        Estimate { low: median * 0.995, median, high: median * 1.005 }
    }

    #[test]
    fn only_a_rival_on_the_same_device_rules_out_a_near_miss() {
        let heats = [(0, about(11.0)), (0, about(10.0)), (0, about(10.2)), (1, about(12.0)), (2, about(13.0))];
        assert_eq!(contenders(&heats), [1, 2, 3]);
    }

    #[test]
    fn a_speedup_is_not_blurred_by_drift_that_both_share() {
        let drifting = |scale: f64| Samples::keeping_usable((10..30).map(|time| scale * f64::from(time))).unwrap();
        assert_eq!(speedup(&drifting(2.0), &drifting(1.0)), Some(Estimate { low: 2.0, median: 2.0, high: 2.0 }));
    }
}
