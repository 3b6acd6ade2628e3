//! Counts the processes that use an AMD GPU, from the files of the kernel's compute driver.

use std::path::PathBuf;

use itertools::Itertools;

use super::Users;
use crate::runtime::folders::entries;
use crate::runtime::sysfs::{sysfs, value_in};

/// A GPU, or one partition of it.
pub struct KfdNode {
    gpu_id: u32,
    processes: PathBuf,
}

impl KfdNode {
    pub fn at(pci_address: &str, uuid: &str) -> Option<Self> {
        let parts = pci_address.split([':', '.']).map(|part| u32::from_str_radix(part, 16).ok());
        let (Some(domain), Some(bus @ ..256), Some(slot @ ..32), Some(function)) = parts.collect_tuple()? else {
            return None;
        };
        let location = bus << 8 | slot << 3;
        let on_card = entries(sysfs("class/kfd/kfd/topology/nodes")).filter_map(|node| {
            let properties = std::fs::read_to_string(node.join("properties")).ok()?;
            let property = |name| properties.lines().find_map(|line| line.strip_prefix(name)?.parse::<u64>().ok());
            let (gpu_id, found): (u32, _) = (value_in(node.join("gpu_id"))?, property("location_id ")?);
            // Drivers put the partition in the function's bits, or above the bus's.
            let partition = (found & 7 | found >> 28) as u32;
            let has_uuid = property("unique_id ").is_some_and(|id| format!("GPU-{id:016x}") == uuid);
            let is_on_card = property("domain ")? == u64::from(domain) && found & 0xfff8 == u64::from(location);
            // A CPU is a node too, with the id 0.
            (gpu_id != 0 && is_on_card).then_some((partition, has_uuid, gpu_id))
        });
        let on_card = on_card.collect_vec();
        // Older runtimes give every partition function 0, and a sibling's worker must not count as a foreign process.
        let by_function = || on_card.iter().find(|node| node.0 == function && (function > 0 || on_card.len() == 1));
        let (.., gpu_id) = *on_card.iter().filter(|node| node.1).exactly_one().ok().or_else(by_function)?;
        Some(Self { gpu_id, processes: sysfs("class/kfd/kfd/proc") })
    }

    pub fn users(&self) -> Option<Users> {
        let processes = entries(self.processes.clone()).collect_vec();
        let occupancy =
            |process: &PathBuf| value_in::<u32>(process.join(format!("stats_{}/cu_occupancy", self.gpu_id)));
        let has_queue = |process: &&PathBuf| {
            entries(process.join("queues")).any(|queue| value_in(queue.join("gpuid")) == Some(self.gpu_id))
        };
        // Not every architecture counts its waves.
        if processes.iter().any(|process| occupancy(process).is_some()) {
            // Partition 0 reports a process's waves on any partition, so only those with a queue here count.
            let is_running = |process: &&PathBuf| occupancy(process).is_some_and(|units| units > 0);
            return Some(Users::Running(processes.iter().filter(is_running).filter(has_queue).count()));
        }
        Some(processes.iter().filter(has_queue).count()).filter(|&count| count > 0).map(Users::Attached)
    }
}
