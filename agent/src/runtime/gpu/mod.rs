//! One safe layer over HIP and CUDA. What differs between them is in `Vendor`.

pub mod cuda;
mod fenced;
pub mod hip;
pub mod inventory;
mod library;
pub mod nvml;
mod objects;
pub mod rocm;
mod routines;
pub mod rtc;
mod stream;
mod table;

use std::ffi::{CStr, c_char, c_int, c_uint};

use hipsweep_kernels::model::device::{Device, Runtime};
use hipsweep_kernels::model::outcome::FailureKind;

use super::{Backend, Driver, Result, Unavailable, c_string};
use table::{RawStatus, Table};

/// HIP and CUDA give these status codes the same numbers.
const OUT_OF_MEMORY: RawStatus = 2;
const NO_DEVICE: RawStatus = 100;
const OUT_OF_REGISTERS: RawStatus = 701;
const FAULTS: [RawStatus; 9] = [700, 702, 710, 714, 715, 716, 717, 718, 719];

/// The attribute ids and flags that each vendor numbers differently.
struct Constants {
    runtime: Runtime,
    warp_size: c_int,
    block_threads: c_int,
    shared_memory: c_int,
    compute_units: c_int,
    l2_bytes: c_int,
    integrated: c_int,
    /// The flags to create events with. The first that the runtime accepts is used.
    event_flags: &'static [c_uint],
    /// The flags to allocate host memory that a running kernel can watch.
    mapped_host_flags: c_uint,
}

trait Vendor {
    fn constants(&self) -> &'static Constants;
    fn explain(&self, status: RawStatus) -> String;
    /// Adds the target, versions and UUID, and corrects what the common calls misreport.
    fn complete(&self, api: &Api, handle: c_int, uuid: table::Uuid, device: &mut Device) -> Result<()>;
    fn make_current(&self, handle: c_int) -> RawStatus;

    fn allow_shared(&self, _function: table::RawFunction, _bytes: u32) -> RawStatus {
        0
    }
}

struct Api {
    table: Table,
    vendor: Box<dyn Vendor>,
}

impl Api {
    fn check(&self, doing: &str, status: RawStatus) -> Result<()> {
        let kind = match status {
            0 => return Ok(()),
            OUT_OF_MEMORY | OUT_OF_REGISTERS => FailureKind::Skipped,
            status if FAULTS.contains(&status) => FailureKind::Crashed,
            _ => FailureKind::Failed,
        };
        let error = format!("{} ({} error {status})", self.vendor.explain(status), self.vendor.constants().runtime);
        // A fault is the kernel's, whichever call happens to report it.
        Err(kind.because(if kind == FailureKind::Crashed { error } else { format!("{doing}: {error}") }))
    }

    /// Makes a call that returns its result through a pointer, which starts out as `empty`.
    fn get<T>(&self, doing: &str, mut empty: T, call: impl FnOnce(*mut T) -> RawStatus) -> Result<T> {
        self.check(doing, call(&raw mut empty)).map(|()| empty)
    }

    fn handle(&self, index: u32) -> Result<c_int> {
        // SAFETY: the call writes one int.
        self.get("finding the device", 0, |out| unsafe { (self.table.device)(out, index as c_int) })
    }

    fn attribute(&self, handle: c_int, attribute: c_int) -> Result<u32> {
        // SAFETY: the call writes one int.
        let call = |out| unsafe { (self.table.device_attribute)(out, attribute, handle) };
        self.get("reading a property of the device", 0, call).map(|value| value.max(0) as u32)
    }

    fn text(
        &self,
        handle: c_int,
        call: unsafe extern "C" fn(*mut c_char, c_int, c_int) -> RawStatus,
    ) -> Result<String> {
        // SAFETY: the call writes at most 255 bytes, which leaves the last one zero.
        let bytes = self.get("naming the device", [0u8; 256], |out| unsafe { call(out.cast(), 255, handle) })?;
        Ok(c_text(&bytes))
    }

    fn driver_version(&self) -> Result<c_int> {
        // SAFETY: the call writes one int.
        self.get("reading the driver's version", 0, |out| unsafe { (self.table.driver_version)(out) })
    }
}

fn c_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(CStr::from_bytes_until_nul(bytes).map_or(bytes, CStr::to_bytes)).trim().into()
}

struct Gpus {
    api: Api,
    count: u32,
}

fn driver(
    table: Table,
    vendor: impl Vendor + 'static,
    no_device: Unavailable,
) -> std::result::Result<Box<dyn Driver>, Unavailable> {
    let api = Api { table, vendor: Box::new(vendor) };
    let mut count = 0;
    // SAFETY: the first call takes only flags, and the second writes one int.
    let statuses = unsafe { [(api.table.init)(0), (api.table.device_count)(&raw mut count)] };
    if statuses.contains(&NO_DEVICE) || (statuses == [0, 0] && count <= 0) {
        return Err(no_device);
    }
    statuses.into_iter().try_for_each(|status| api.check("cannot start", status)).map_err(|why| why.reason)?;
    Ok(Box::new(Gpus { api, count: count as u32 }))
}

impl Driver for Gpus {
    fn device_count(&self) -> u32 {
        self.count
    }

    fn describe(&self, index: u32) -> Result<Device> {
        let Self { api, count } = self;
        if index >= *count {
            let visible = format!("there is no device {index}: {count} are visible, numbered from 0");
            return Err(FailureKind::Failed.because(visible));
        }
        let (handle, constants) = (api.handle(index)?, api.vendor.constants());
        // SAFETY: the call writes one size.
        let memory = api.get("reading its memory", 0, |out| unsafe { (api.table.device_memory)(out, handle) })?;
        // SAFETY: the call writes 16 bytes.
        let uuid = api.get("reading its UUID", [0; 16], |out| unsafe { (api.table.uuid)(out, handle) })?;
        let mut device = Device {
            index,
            runtime: constants.runtime,
            name: api.text(handle, api.table.device_name)?,
            compute_units: api.attribute(handle, constants.compute_units)?,
            warp_size: api.attribute(handle, constants.warp_size)?,
            max_block_threads: api.attribute(handle, constants.block_threads)?,
            shared_memory_bytes: api.attribute(handle, constants.shared_memory)?.into(),
            memory_bytes: memory as u64,
            last_level_cache_bytes: api.attribute(handle, constants.l2_bytes)?.into(),
            pci_address: api.text(handle, api.table.pci_address)?.to_lowercase(),
            target: String::new(),
            uuid: String::new(),
            driver_version: String::new(),
            runtime_version: String::new(),
            firmware_version: String::new(),
            compiler_version: String::new(),
        };
        api.vendor.complete(api, handle, uuid, &mut device).map(|()| device)
    }

    fn is_integrated(&self, index: u32) -> bool {
        let attribute = self.api.vendor.constants().integrated;
        self.api.handle(index).and_then(|handle| self.api.attribute(handle, attribute)).is_ok_and(|value| value != 0)
    }

    fn start(self: Box<Self>, index: u32) -> Result<Box<dyn Backend>> {
        self.api.check("starting the device", self.api.vendor.make_current(self.api.handle(index)?))?;
        Ok(Box::new(stream::Stream::create(self.api, index)?))
    }
}
