//! How the devices of one model differ in speed, from cases that each of them has run.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use crate::record::{CaseId, DeviceId};

#[derive(Default)]
pub struct Slowness {
    /// The logarithm of each anchor's time on each device.
    runs: BTreeMap<CaseId, HashMap<DeviceId, f32>>,
    by_device: HashMap<DeviceId, f32>,
}

fn lower_median(values: impl IntoIterator<Item = f32>) -> f32 {
    let sorted = values.into_iter().sorted_by(f32::total_cmp).collect_vec();
    sorted.get(sorted.len().saturating_sub(1) / 2).copied().unwrap_or_default()
}

impl Slowness {
    pub fn note(&mut self, anchor: CaseId, device: DeviceId, microseconds: f64) {
        self.runs.entry(anchor).or_default().insert(device, microseconds.ln() as f32);
        let lags = self.runs.values().filter(|times| times.len() > 1).flat_map(|times| {
            let typical = lower_median(times.values().copied());
            times.iter().map(move |(device, time)| (*device, time - typical))
        });
        // The lower median ignores a run that was disturbed, since that only ever adds time.
        self.by_device = lags.into_group_map().into_iter().map(|(device, lags)| (device, lower_median(lags))).collect();
    }

    /// The logarithm of how much longer the device takes than a typical one.
    pub fn of(&self, device: DeviceId) -> f32 {
        self.by_device.get(&device).copied().unwrap_or_default()
    }
}
