//! The files that the amdgpu driver keeps for a card. Their units are those of the kernel's hwmon interface.

use std::path::PathBuf;

use hipsweep_kernels::model::device::Device;
use hipsweep_kernels::model::outcome::Conditions;
use itertools::Itertools;

use super::gpu_metrics::{self, Throttling};
use super::{Sensors, Users, kfd};
use crate::runtime::folders::entries;
use crate::runtime::sysfs::{sysfs, value_in};

pub struct Amdgpu {
    card: PathBuf,
    hwmon: Option<PathBuf>,
    node: Option<kfd::KfdNode>,
    /// The throttling reasons to ignore. RDNA 3 and 4 flag their hot spot at any temperature, even when idle.
    false_alarms: u64,
    last_throttling: Option<Throttling>,
}

/// Finds a card's sysfs folder. A partition's PCI function does not exist there, so it shares function 0's sensors.
fn card_at(pci_address: &str) -> PathBuf {
    let folder = |address: &str| sysfs("bus/pci/devices").join(address);
    match pci_address.rsplit_once('.') {
        Some((slot, _)) if !folder(pci_address).exists() => folder(&format!("{slot}.0")),
        _ => folder(pci_address),
    }
}

/// Lists the versions of the VBIOS, and of the firmware that schedules kernels (MEC) and sets the clocks (SMC).
pub fn firmware_version(pci_address: &str) -> String {
    let card = card_at(pci_address);
    let files =
        [("VBIOS", "vbios_version"), ("MEC", "fw_version/mec_fw_version"), ("SMC", "fw_version/smc_fw_version")];
    let version = |(name, file)| {
        value_in(card.join(file)).filter(|text: &String| !text.is_empty()).map(|text| format!("{name} {text}"))
    };
    files.into_iter().filter_map(version).join(", ")
}

impl Amdgpu {
    pub fn find(device: &Device) -> Self {
        let card = card_at(&device.pci_address);
        let is_rdna_3_or_4 = ["gfx11", "gfx12"].iter().any(|family| device.arch().starts_with(family));
        Self {
            hwmon: entries(card.join("hwmon")).next(),
            card,
            node: kfd::KfdNode::at(&device.pci_address, &device.uuid),
            false_alarms: if is_rdna_3_or_4 { gpu_metrics::HOT_SPOT } else { 0 },
            last_throttling: None,
        }
    }

    /// Reads the first of `files` that the card has, and divides its value by `per_unit`.
    fn sensor(&self, files: &[&str], per_unit: f64) -> Option<f64> {
        let hwmon = self.hwmon.as_ref()?;
        files.iter().find_map(|file| value_in::<i64>(hwmon.join(file))).map(|value| value as f64 / per_unit)
    }

    fn throttling(&self) -> Option<Throttling> {
        gpu_metrics::throttling(&std::fs::read(self.card.join("gpu_metrics")).ok()?)
    }
}

impl Sensors for Amdgpu {
    fn read(&mut self) -> Conditions {
        let now = self.throttling();
        let throttled = match (std::mem::replace(&mut self.last_throttling, now), now) {
            (_, Some(Throttling::Reasons(reasons))) => Some(reasons & !self.false_alarms != 0),
            (Some(Throttling::Ticks(before)), Some(Throttling::Ticks(after))) => Some(before != after),
            _ => None,
        };
        let megahertz = |file| self.sensor(&[file], 1e6).map(|clock| clock.round() as u32);
        Conditions {
            clock_mhz: megahertz("freq1_input"),
            memory_clock_mhz: megahertz("freq2_input"),
            // This is the junction's temperature, or else the edge's.
            temperature_c: self.sensor(&["temp2_input", "temp1_input"], 1e3),
            power_w: self.sensor(&["power1_input", "power1_average"], 1e6),
            throttled,
            shared: None,
        }
    }

    fn users(&self) -> Option<Users> {
        self.node.as_ref()?.users()
    }

    fn reset(&mut self) {
        self.last_throttling = self.throttling();
    }
}
