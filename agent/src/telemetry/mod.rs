//! A GPU's clocks, temperature and power, and whether it is throttled or in use by others. Only workers read them.

mod amdgpu;
mod gpu_metrics;
mod kfd;
mod nvidia;
pub mod run_queue;

use std::time::{Duration, Instant};

use hipsweep_kernels::model::device::{Device, Runtime};
use hipsweep_kernels::model::outcome::Conditions;

use crate::os::device_lock;

/// How long a reading is reused. One asks the GPU's firmware, and can take as long as a short case.
const READING_LASTS: Duration = Duration::from_millis(100);

/// Slow readings are spaced this many times their own duration apart, up to ten times `READING_LASTS`.
const COST_RATIO: u32 = 100;

trait Sensors: Send {
    /// Reads every condition except `shared`.
    fn read(&mut self) -> Conditions;
    /// Counts the device's users. Call it only while nothing of ours runs on the device.
    fn users(&self) -> Option<Users>;
    /// Excludes whatever has happened so far from the next reading.
    fn reset(&mut self) {}
}

/// Drivers give process ids of the host, which mean nothing in a container, so processes are only counted.
enum Users {
    /// The number of processes that have a kernel running.
    Running(usize),
    /// The number of processes that have the device open, idle workers included.
    Attached(usize),
}

pub struct Monitor {
    device: Device,
    sensors: Option<Box<dyn Sensors>>,
    latest: Conditions,
    next_reading: Instant,
}

impl Monitor {
    /// Sensors are found by PCI address, since masks and drivers each number the GPUs in their own way.
    pub fn open(device: &Device) -> Self {
        let sensors = match device.runtime {
            Runtime::Hip => Some(Box::new(amdgpu::Amdgpu::find(device)) as _),
            Runtime::Cuda => nvidia::Nvidia::find(&device.pci_address).map(|found| Box::new(found) as _),
            Runtime::Cpu => None,
        };
        Self { device: device.clone(), sensors, latest: Conditions::default(), next_reading: Instant::now() }
    }

    /// Discards earlier readings, which after a pause say nothing of the work to come.
    pub fn resume(&mut self) {
        self.sensors.iter_mut().for_each(|sensors| sensors.reset());
        self.next_reading = Instant::now();
    }

    /// Returns the conditions just after work on the device has ended, reusing a recent reading if there is one.
    pub fn after_work(&mut self) -> Conditions {
        let started = Instant::now();
        if started >= self.next_reading {
            self.latest = Conditions { shared: self.is_shared(), ..self.read() };
            self.next_reading = started + READING_LASTS.max(COST_RATIO * started.elapsed()).min(10 * READING_LASTS);
        }
        self.latest
    }

    /// Watches a program's run, until `ends_within` says that it is over.
    pub fn during(&mut self, started: impl FnOnce(), ends_within: impl Fn(Duration) -> bool) -> Conditions {
        self.resume();
        // The program counts as a user too, so other processes can be detected only before and after it.
        let mut seen = Conditions { shared: self.is_shared(), ..Conditions::default() };
        started();
        while !ends_within(2 * READING_LASTS) {
            seen = combined(seen, self.read());
        }
        combined(seen, self.after_work())
    }

    fn read(&mut self) -> Conditions {
        self.sensors.as_mut().map(|sensors| sensors.read()).unwrap_or_default()
    }

    fn is_shared(&self) -> Option<bool> {
        Some(match self.sensors.as_ref()?.users()? {
            Users::Running(count) => count > 0,
            Users::Attached(count) => count > 1 && count > device_lock::agents_on(&self.device),
        })
    }
}

/// Merges two readings. It keeps any flag that either has raised, and the figures of the one with more power, which is
/// the likelier to be under load.
pub fn combined(earlier: Conditions, later: Conditions) -> Conditions {
    Conditions {
        throttled: earlier.throttled.max(later.throttled),
        shared: earlier.shared.max(later.shared),
        ..if earlier.power_w > later.power_w { earlier } else { later }
    }
}

/// Returns an empty string if the driver reports no version.
pub fn firmware_version(device: &Device) -> String {
    match device.runtime {
        Runtime::Hip => amdgpu::firmware_version(&device.pci_address),
        Runtime::Cuda => nvidia::firmware_version(&device.pci_address).unwrap_or_default(),
        Runtime::Cpu => String::new(),
    }
}
