//! Nodes as a cluster has them: their clocks and sensors, their signals, and Slurm, systemd and Kubernetes.

mod nvidia;
mod workers;

use serde_json::{Value as Json, json};

/// A case's clock, memory clock, temperature, power, and its two flags.
pub fn conditions(case: &Json) -> Json {
    json!(["clock_mhz", "memory_clock_mhz", "temperature_c", "power_w", "throttled", "shared"].map(|name| &case[name]))
}
