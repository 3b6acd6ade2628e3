//! What the devices are doing, for `devices`, the metrics and the dashboard.

use std::collections::HashMap;

use hipsweep_kernels::model::device::{Ceilings, Runtime};
use itertools::Itertools;
use serde_json::{Value as Json, json};

use super::Engine;
use super::fleet::FleetDevice;
use crate::record::{DeviceId, SweepSummary};
use crate::report::json;

/// A device is slow below this share of its model's median. Sound GPUs of one model differ by 8% on average.
const SLOW_BELOW: f64 = 0.9;

type Ceiling = fn(&Ceilings) -> Option<f64>;
const CEILINGS: [(&str, Ceiling); 2] = [("copies", |of| of.copy_gbps), ("computes", |of| of.fp32_tflops)];

pub struct FleetSnapshot {
    /// The entries of `devices --format json`.
    pub devices: Vec<Json>,
    pub agents: usize,
    /// The sweeps that are queued or running.
    pub sweeps: Vec<SweepSummary>,
    pub results_committed: u64,
    pub reports_ignored: u64,
}

impl Engine {
    pub fn snapshot(&self) -> FleetSnapshot {
        let present = self.fleet.members.iter().filter(|(_, member)| member.agent.is_some());
        let present =
            present.sorted_by_key(|(_, member)| (&member.joined.host, member.joined.device.index)).collect_vec();
        let medians = CEILINGS.map(|(_, ceiling)| {
            let rates = present
                .iter()
                .filter_map(|(_, member)| Some((member.joined.device.model(), ceiling(&member.joined.ceilings)?)));
            // This is the upper median, so that of two devices the slower is compared with the faster.
            let median = |mut rates: Vec<f64>| {
                let middle = rates.len() / 2;
                *rates.select_nth_unstable_by(middle, f64::total_cmp).1
            };
            rates.into_group_map().into_iter().map(|(model, rates)| (model, median(rates))).collect::<HashMap<_, _>>()
        });
        FleetSnapshot {
            devices: present.into_iter().map(|(device, member)| self.describe(*device, member, &medians)).collect(),
            agents: self.fleet.agents.len(),
            sweeps: self.summaries().collect(),
            results_committed: self.results_committed,
            reports_ignored: self.reports_ignored,
        }
    }

    fn describe(&self, device: DeviceId, member: &FleetDevice, medians: &[HashMap<String, f64>]) -> Json {
        let mut lags = CEILINGS.iter().zip(medians).filter_map(|((verb, ceiling), medians)| {
            let share = ceiling(&member.joined.ceilings)? / medians.get(&member.joined.device.model())?;
            (share < SLOW_BELOW).then(|| format!("{verb} {:.0}%", 100.0 * (1.0 - share)))
        });
        // A CPU is never called slow, since its rates mostly reflect what else it was running.
        let slow =
            Some(lags.join(" and ")).filter(|lags| !lags.is_empty() && member.joined.device.runtime != Runtime::Cpu);
        let held = self.scheduler.held_by(device).into_iter().unique_by(|held| held.sweep);
        let work = held.filter_map(|held| {
            let job = self.jobs.get(&held.sweep)?;
            Some(json!({ "sweep": job.key.id, "case": job.describe(*held.cases.first()?) }))
        });
        let work = work.collect_vec();
        let mut entry = json::device(&member.joined);
        entry["state"] = json!(match self.fleet.agent_of(device) {
            _ if member.joined.quarantine.is_some() => "set_aside",
            Some(agent) if agent.is_draining => "draining",
            _ if self.fleet.drained.contains(&member.joined.id) =>
                if work.is_empty() {
                    "drained"
                } else {
                    "draining"
                },
            _ if work.is_empty() => "idle",
            _ => "busy",
        });
        entry["work"] = json!(work);
        entry["slow"] = json!(slow.map(|lags| format!("{lags} slower than its siblings")));
        entry["note"] = json!(member.exclusion_reason);
        entry
    }
}
