//! A device's entry in a JSON report.

use hipsweep_kernels::model::device::{Ceilings, Device, Runtime};
use serde::{Deserialize, Serialize};

use crate::record::JoinedDevice;

/// Any field may be missing from a report that is read.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct DeviceJson {
    pub id: String,
    host: String,
    index: u32,
    pub runtime: Option<Runtime>,
    model: String,
    arch: String,
    name: Option<String>,
    target: Option<String>,
    compute_units: u32,
    warp_size: u32,
    shared_memory_bytes: u64,
    memory_bytes: u64,
    #[serde(skip_deserializing)]
    pci_address: Option<String>,
    uuid: Option<String>,
    #[serde(flatten, skip_deserializing)]
    versions: Versions,
    copy_gbps: Option<f64>,
    fp32_tflops: Option<f64>,
    launch_gap_us: Option<f64>,
    #[serde(rename = "set_aside", skip_deserializing)]
    quarantine: Option<String>,
}

#[derive(Default, Serialize)]
struct Versions {
    driver_version: Option<String>,
    runtime_version: Option<String>,
    firmware_version: Option<String>,
    compiler_version: Option<String>,
}

impl From<&JoinedDevice> for DeviceJson {
    fn from(joined: &JoinedDevice) -> Self {
        let (model, arch) = (joined.device.model(), joined.device.arch().into());
        let JoinedDevice { id, host, device, ceilings: Ceilings { copy_gbps, fp32_tflops, launch_gap_us }, quarantine } =
            joined.clone();
        let Device { index, compute_units, warp_size, shared_memory_bytes, memory_bytes, .. } = device;
        let known = |text: String| Some(text).filter(|text| !text.is_empty());
        Self {
            runtime: Some(device.runtime),
            name: Some(device.name),
            target: Some(device.target),
            pci_address: known(device.pci_address),
            uuid: known(device.uuid),
            versions: Versions {
                driver_version: known(device.driver_version),
                runtime_version: known(device.runtime_version),
                firmware_version: known(device.firmware_version),
                compiler_version: known(device.compiler_version),
            },
            id,
            host,
            index,
            model,
            arch,
            compute_units,
            warp_size,
            shared_memory_bytes,
            memory_bytes,
            copy_gbps,
            fp32_tflops,
            launch_gap_us,
            quarantine,
        }
    }
}

impl From<DeviceJson> for JoinedDevice {
    fn from(json: DeviceJson) -> Self {
        let DeviceJson { id, host, index, compute_units, warp_size, shared_memory_bytes, memory_bytes, .. } = json;
        let device = Device {
            runtime: json.runtime.unwrap_or(Runtime::Hip),
            name: json.name.unwrap_or(json.model),
            target: json.target.unwrap_or(json.arch),
            uuid: json.uuid.unwrap_or_default(),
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
        let ceilings =
            Ceilings { copy_gbps: json.copy_gbps, fp32_tflops: json.fp32_tflops, launch_gap_us: json.launch_gap_us };
        Self { id, host, device, ceilings, quarantine: None }
    }
}
