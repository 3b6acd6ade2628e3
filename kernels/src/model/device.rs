//! What is known about a device.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Runtime {
    Hip,
    Cuda,
    Cpu,
}

impl fmt::Display for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Hip => "hip",
            Self::Cuda => "cuda",
            Self::Cpu => "cpu",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Device {
    /// The index among the devices that the agent's visibility masks leave.
    pub index: u32,
    pub runtime: Runtime,
    pub name: String,
    /// The compiler's target, with its features: `gfx942:sramecc+:xnack-`.
    pub target: String,
    pub compute_units: u32,
    pub warp_size: u32,
    pub max_block_threads: u32,
    pub shared_memory_bytes: u64,
    pub memory_bytes: u64,
    pub last_level_cache_bytes: u64,
    pub pci_address: String,
    pub uuid: String,
    pub driver_version: String,
    pub runtime_version: String,
    pub firmware_version: String,
    pub compiler_version: String,
}

/// The limits that a device was measured to have. Each figure is `None` where the work could not be verified.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ceilings {
    /// The copy bandwidth, counting the bytes read and the bytes written.
    pub copy_gbps: Option<f64>,
    /// The rate of fp32 multiply-adds, without the matrix units.
    pub fp32_tflops: Option<f64>,
    /// The time between one kernel's last instruction and the next one's first, when they are queued back to back.
    pub launch_gap_us: Option<f64>,
}

impl Device {
    pub fn arch(&self) -> &str {
        self.target.split(':').next().unwrap_or_default()
    }

    /// Names the device's model. Devices of one model share a sweep's cases, and the name includes the compute units
    /// because partitions of one card differ in them.
    pub fn model(&self) -> String {
        match self.runtime {
            Runtime::Cpu => format!("CPU: {}", self.name),
            Runtime::Hip | Runtime::Cuda => format!("{} ({}, {} CUs)", self.name, self.arch(), self.compute_units),
        }
    }
}
