//! Picks the cases whose heats show that they could still be the fastest.

use std::hash::Hash;

use hipsweep_kernels::model::outcome::Measurement;
use hipsweep_kernels::model::samples::Estimate;
use itertools::Itertools;

/// GPUs of one model have been measured to differ by up to 22%.
pub const BETWEEN_DEVICES: f64 = 1.25;

/// One device drifts between two heats by more than either one's interval shows.
const ON_ONE_DEVICE: f64 = 1.02;

/// On a device whose clock is steady, probe times differ by less than this factor.
const PROBE_NOISE: f64 = 1.03;

/// A probe slower than this factor was disturbed. At an H100's power cap, probes take up to a quarter longer.
const MOST_SLOWDOWN: f64 = 1.5;

/// The best two cases always race, so that a winner has a runner-up from its own round.
const FEWEST_CONTENDERS: usize = 2;

#[derive(Clone, Copy, Debug)]
pub struct Heat {
    pub estimate: Estimate,
    pub probe_microseconds: Option<f64>,
    pub is_checked: bool,
    pub is_on_new_data: bool,
    /// How many times longer the heat's device was measured to take than the others, or 1.
    pub device_slowness: f64,
}

impl Heat {
    pub fn of(timed: &Measurement) -> Self {
        Self {
            estimate: timed.estimate(),
            probe_microseconds: timed.probe_microseconds,
            is_checked: timed.is_checked(),
            is_on_new_data: timed.is_on_new_data,
            device_slowness: 1.0,
        }
    }

    /// The least time that this heat could take at `leader`'s clock speed. The fastest variants are the likeliest to
    /// reach a power cap.
    fn least_at_clock_of(&self, leader: &Self) -> f64 {
        let slowdown = self.probe_microseconds.zip(leader.probe_microseconds).map(|(own, leaders)| own / leaders);
        self.estimate.low / slowdown.filter(|slowdown| *slowdown > PROBE_NOISE).unwrap_or(1.0).min(MOST_SLOWDOWN)
    }
}

/// Returns the indices of the heats that could still win, the likeliest first. Each heat comes with its device.
pub fn contenders<D: Copy + Eq + Hash>(heats: &[(D, Heat)]) -> Vec<usize> {
    let by_device = heats.iter().copied().into_grouping_map();
    let leaders = by_device.min_by(|_, a, b| a.estimate.high.total_cmp(&b.estimate.high));
    let anywhere = leaders.values().map(|heat| heat.estimate.high).fold(f64::INFINITY, f64::min) * BETWEEN_DEVICES;
    let order = (0..heats.len()).sorted_by(|&a, &b| heats[a].1.estimate.median.total_cmp(&heats[b].1.estimate.median));
    let could_win = |&(rank, index): &(usize, usize)| {
        let (device, heat) = heats[index];
        let leader = &leaders[&device];
        let to_match = (anywhere * heat.device_slowness.max(1.0)).min(leader.estimate.high * ON_ONE_DEVICE);
        rank < FEWEST_CONTENDERS || heat.least_at_clock_of(leader) <= to_match
    };
    order.enumerate().filter(could_win).map(|(_, index)| index).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn about(median: f64) -> Heat {
        Heat {
            estimate: Estimate { low: median * 0.995, median, high: median * 1.005 },
            probe_microseconds: None,
            is_checked: true,
            is_on_new_data: false,
            device_slowness: 1.0,
        }
    }

    #[test]
    fn only_a_rival_on_the_same_device_rules_out_a_near_miss() {
        let heats = [(0, about(11.0)), (0, about(10.0)), (0, about(10.2)), (1, about(12.0)), (2, about(13.0))];
        assert_eq!(contenders(&heats), [1, 2, 3]);
    }

    #[test]
    fn a_slow_probe_excuses_a_heat_only_as_far_as_it_goes_and_a_quick_one_costs_it_nothing() {
        let heats = [(10.0, 40.0), (10.1, 40.0), (10.2, 30.0), (10.4, 41.0), (11.0, 42.0), (13.0, 52.0), (20.0, 900.0)];
        let heats = heats.map(|(median, probe)| (0, Heat { probe_microseconds: Some(probe), ..about(median) }));
        assert_eq!(contenders(&heats), [0, 1, 2, 5]);
    }
}
