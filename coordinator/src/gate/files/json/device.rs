//! A device, as a JSON report has it.

use hipsweep_kernels::model::device::{Ceilings, Device, Runtime};
use serde::Deserialize;

use crate::record::JoinedDevice;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct DeviceEntry {
    pub id: String,
    host: String,
    index: u32,
    pub runtime: Option<Runtime>,
    name: Option<String>,
    model: String,
    target: Option<String>,
    arch: String,
    compute_units: u32,
    warp_size: u32,
    shared_memory_bytes: u64,
    memory_bytes: u64,
    uuid: Option<String>,
    copy_gbps: Option<f64>,
    fp32_tflops: Option<f64>,
}

pub fn device(entry: DeviceEntry) -> JoinedDevice {
    let DeviceEntry { id, host, index, compute_units, warp_size, shared_memory_bytes, memory_bytes, .. } = entry;
    let device = Device {
        runtime: entry.runtime.unwrap_or(Runtime::Hip),
        name: entry.name.unwrap_or(entry.model),
        target: entry.target.unwrap_or(entry.arch),
        uuid: entry.uuid.unwrap_or_default(),
        index,
        compute_units,
        warp_size,
        shared_memory_bytes,
        memory_bytes,
        max_block_threads: 0,
        last_level_cache_bytes: 0,
        pci_address: String::new(),
        driver_version: String::new(),
        runtime_version: String::new(),
        firmware_version: String::new(),
        compiler_version: String::new(),
    };
    let ceilings = Ceilings { copy_gbps: entry.copy_gbps, fp32_tflops: entry.fp32_tflops };
    JoinedDevice { id, host, device, ceilings, set_aside: None }
}
