//! Counts the processes that use an AMD GPU, from the files of the kernel's compute driver.

use std::path::PathBuf;

use itertools::Itertools;

use super::Users;
use crate::runtime::sysfs::{entries, sysfs, value_in};

/// A GPU, or one partition of it.
pub struct KfdNode {
    gpu_id: u32,
    processes: PathBuf,
}

impl KfdNode {
    pub fn at(pci_address: &str) -> Option<Self> {
        let parts = pci_address.split([':', '.']).map(|part| u32::from_str_radix(part, 16).ok());
        let (Some(domain), Some(bus @ ..256), Some(slot @ ..32), Some(function)) = parts.collect_tuple()? else {
            return None;
        };
        let location = bus << 8 | slot << 3;
        let on_card = entries(sysfs("class/kfd/kfd/topology/nodes")).filter_map(|node| {
            let properties = std::fs::read_to_string(node.join("properties")).ok()?;
            let property = |name| properties.lines().find_map(|line| line.strip_prefix(name)?.parse::<u32>().ok());
            let (gpu_id, found) = (value_in(node.join("gpu_id"))?, property("location_id ")?);
            // A CPU is a node too, with the id 0.
            (gpu_id != 0 && property("domain ")? == domain && found & !7 == location).then_some((found & 7, gpu_id))
        });
        let on_card = on_card.collect_vec();
        // Older runtimes give every partition function 0, and a sibling's worker must not count as a foreign process.
        let (_, gpu_id) = *on_card.iter().find(|node| node.0 == function && (function > 0 || on_card.len() == 1))?;
        Some(Self { gpu_id, processes: sysfs("class/kfd/kfd/proc") })
    }

    pub fn users(&self) -> Option<Users> {
        let processes = entries(self.processes.clone()).collect_vec();
        let occupancy =
            |process: &PathBuf| value_in::<u32>(process.join(format!("stats_{}/cu_occupancy", self.gpu_id)));
        let occupancies = processes.iter().filter_map(occupancy).collect_vec();
        if !occupancies.is_empty() {
            return Some(Users::Running(occupancies.iter().filter(|&&units| units > 0).count()));
        }
        // Not every architecture counts its waves.
        let has_queue = |process: &&PathBuf| {
            entries(process.join("queues")).any(|queue| value_in(queue.join("gpuid")) == Some(self.gpu_id))
        };
        Some(processes.iter().filter(has_queue).count()).filter(|&count| count > 0).map(Users::Attached)
    }
}
