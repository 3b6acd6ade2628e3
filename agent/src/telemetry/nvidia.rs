//! What NVIDIA's driver says of a GPU.

use hipsweep_kernels::model::outcome::Conditions;

use super::{Sensors, Users};
use crate::runtime::gpu::nvml::{Clock, Nvml};

/// NVML's throttling reasons: the power cap, a hardware slowdown, heat as the driver or the hardware sees it, and the
/// power brake. The other reasons for low clocks are idleness and settings.
const THROTTLING: u64 = 0x04 | 0x08 | 0x20 | 0x40 | 0x80;

pub struct Nvidia(Nvml);

/// Reads the VBIOS version from `/proc`, since the agent would have to wait for NVML to start.
pub fn firmware_version(pci_address: &str) -> Option<String> {
    let facts = std::fs::read_to_string(format!("/proc/driver/nvidia/gpus/{pci_address}/information")).ok()?;
    let version = facts.lines().find_map(|line| line.strip_prefix("Video BIOS:"))?.trim();
    (!version.contains('?')).then(|| format!("VBIOS {version}"))
}

impl Nvidia {
    pub fn find(pci_address: &str) -> Option<Self> {
        Nvml::open(pci_address).inspect_err(|why| tracing::debug!("no telemetry: {why}")).ok().map(Self)
    }
}

impl Sensors for Nvidia {
    fn read(&mut self) -> Conditions {
        Conditions {
            clock_mhz: self.0.megahertz(Clock::Multiprocessor),
            memory_clock_mhz: self.0.megahertz(Clock::Memory),
            temperature_c: self.0.celsius().map(f64::from),
            power_w: self.0.milliwatts().map(|power| f64::from(power) / 1e3),
            throttled: self.0.clock_reasons().map(|reasons| reasons & THROTTLING != 0),
            shared: None,
        }
    }

    fn users(&self) -> Option<Users> {
        // A count of zero lacks even this process, which means that a sandbox hides the list.
        self.0.compute_processes().filter(|&count| count > 0).map(|count| Users::Attached(count as usize))
    }
}
