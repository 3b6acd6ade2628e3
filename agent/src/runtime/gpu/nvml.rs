//! NVIDIA's management library, which comes with the driver.

use std::ffi::{CString, c_char, c_int, c_uint, c_ulonglong, c_void};
use std::ptr::null_mut;

use hipsweep_kernels::model::device::Runtime;

use super::library::{Library, functions};
use super::table::RawStatus;
use crate::runtime::Unavailable;

type NvmlDevice = *mut c_void;

const INSUFFICIENT_SIZE: RawStatus = 7;
const DIE_SENSOR: c_int = 0;

functions! {
    struct Calls {
        fn nvmlInit_v2() -> RawStatus;
        fn nvmlDeviceGetHandleByPciBusId_v2(*const c_char, *mut NvmlDevice) -> RawStatus;
        fn nvmlDeviceGetClockInfo(NvmlDevice, c_int, *mut c_uint) -> RawStatus;
        fn nvmlDeviceGetTemperature(NvmlDevice, c_int, *mut c_uint) -> RawStatus;
        fn nvmlDeviceGetPowerUsage(NvmlDevice, *mut c_uint) -> RawStatus;
        fn nvmlDeviceGetCurrentClocksThrottleReasons(NvmlDevice, *mut c_ulonglong) -> RawStatus;
        fn nvmlDeviceGetComputeRunningProcesses_v3(NvmlDevice, *mut c_uint, *mut c_void) -> RawStatus;
    }
}

pub enum Clock {
    Multiprocessor = 1,
    Memory = 2,
}

/// One GPU's sensors. A reading is `None` where the GPU or the driver does not support it.
pub struct Nvml {
    calls: Calls,
    gpu: NvmlDevice,
}

// SAFETY: NVML is thread-safe, and its handles belong to no thread.
unsafe impl Send for Nvml {}

fn answer<T: Default>(call: impl FnOnce(*mut T) -> RawStatus) -> Option<T> {
    let mut value = T::default();
    (call(&raw mut value) == 0).then_some(value)
}

pub(super) fn library() -> Result<Library, Unavailable> {
    Library::open(Runtime::Cuda, &["libnvidia-ml.so.1"])
}

impl Nvml {
    pub fn open(pci_address: &str) -> Result<Self, String> {
        let calls = Calls::load(library().map_err(|why| why.cause)?, str::to_owned)?;
        let (address, mut gpu) = (CString::new(pci_address).map_err(|why| why.to_string())?, null_mut());
        // SAFETY: the lookup is called only once initialisation has worked. It reads a C string and writes one handle.
        let is_found = unsafe {
            (calls.nvmlInit_v2)() == 0 && (calls.nvmlDeviceGetHandleByPciBusId_v2)(address.as_ptr(), &raw mut gpu) == 0
        };
        is_found.then_some(Self { calls, gpu }).ok_or_else(|| format!("NVML has no GPU at {pci_address}"))
    }

    pub fn megahertz(&self, clock: Clock) -> Option<u32> {
        // SAFETY: the call writes one number, and NVML is never shut down.
        answer(|out| unsafe { (self.calls.nvmlDeviceGetClockInfo)(self.gpu, clock as c_int, out) })
    }

    pub fn celsius(&self) -> Option<u32> {
        // SAFETY: the call writes one number, and NVML is never shut down.
        answer(|out| unsafe { (self.calls.nvmlDeviceGetTemperature)(self.gpu, DIE_SENSOR, out) })
    }

    /// On recent GPUs, this is the mean power over the last second.
    pub fn milliwatts(&self) -> Option<u32> {
        // SAFETY: the call writes one number, and NVML is never shut down.
        answer(|out| unsafe { (self.calls.nvmlDeviceGetPowerUsage)(self.gpu, out) })
    }

    /// A bit for each reason that the clocks are below their highest.
    pub fn clock_reasons(&self) -> Option<u64> {
        // SAFETY: the call writes one number, and NVML is never shut down.
        answer(|out| unsafe { (self.calls.nvmlDeviceGetCurrentClocksThrottleReasons)(self.gpu, out) })
    }

    /// How many processes have a context on the GPU.
    pub fn compute_processes(&self) -> Option<u32> {
        let mut count = 0;
        // SAFETY: the list's capacity is given as zero, so the call writes only the count.
        let status =
            unsafe { (self.calls.nvmlDeviceGetComputeRunningProcesses_v3)(self.gpu, &raw mut count, null_mut()) };
        matches!(status, 0 | INSUFFICIENT_SIZE).then_some(count)
    }
}
