//! What is particular to AMD's HIP.

use std::ffi::{c_char, c_int};

use hipsweep_kernels::model::arch::amd_last_level_cache_bytes;
use hipsweep_kernels::model::device::{Device, Runtime};

use super::library::{Library, functions};
use super::table::{RawStatus, Table, Uuid};
use super::{Api, Constants, Vendor, c_string, c_text};
use crate::runtime::{Driver, Result, Unavailable};

const INSTALL: &str = "install ROCm's HIP runtime (the package hip-runtime-amd), or set ROCM_PATH to where it is";

const EVENT_WITHOUT_SYSTEM_FENCE: u32 = 0x2000_0000;
const HOST_MAPPED_COHERENT: u32 = 0x4000_0002;

/// The architecture's name has no attribute of its own, so it is read from `hipDeviceProp_t`, whose layout goes
/// with the symbol. These are the offsets of `gcnArchName`, newest first.
const PROPERTIES: [(&str, usize); 2] = [("hipGetDevicePropertiesR0600", 1160), ("hipGetDeviceProperties", 396)];

#[cfg(feature = "rocm")]
const _: () = assert!(std::mem::offset_of!(hip_runtime_sys::hipDeviceProp_t, gcnArchName) == PROPERTIES[1].1);

/// Room for every release's `hipDeviceProp_t`, the largest of which is 1,472 bytes.
type Properties = [u64; 512];

const CONSTANTS: Constants = Constants {
    runtime: Runtime::Hip,
    warp_size: 87,
    block_threads: 56,
    shared_memory: 74,
    compute_units: 63,
    l2_bytes: 19,
    integrated: 16,
    // A default event writes back and invalidates the caches, which costs time and changes what is measured.
    // HIP 5.2 lacks the flag.
    event_flags: &[EVENT_WITHOUT_SYSTEM_FENCE, 0],
    mapped_host_flags: HOST_MAPPED_COHERENT,
};

functions! {
    struct Own {
        fn hipSetDevice(c_int) -> RawStatus;
        fn hipRuntimeGetVersion(*mut c_int) -> RawStatus;
        fn hipGetErrorString(RawStatus) -> *const c_char;
    }
}

struct Hip {
    own: Own,
    properties: unsafe extern "C" fn(*mut Properties, c_int) -> RawStatus,
    arch_offset: usize,
}

/// Lists the names `STEM.so.7` down to `STEM.so.5`, then the bare name, which only development packages have.
pub(super) fn releases_of(stem: &str) -> [String; 4] {
    [".7", ".6", ".5", ""].map(|major| format!("{stem}.so{major}"))
}

#[cfg(not(feature = "rocm"))]
pub(super) fn library() -> std::result::Result<Library, Unavailable> {
    // PyTorch carries its own copy, and a process must not have two.
    match crate::runtime::mapped::file_named(&["libamdhip64"]) {
        Some(loaded) => Ok(Library::at(&loaded)?),
        None => Library::open(Runtime::Hip, &releases_of("libamdhip64")),
    }
}

#[cfg(feature = "rocm")]
pub(super) fn library() -> std::result::Result<Library, Unavailable> {
    Ok(Library::linked())
}

pub fn driver() -> std::result::Result<Box<dyn Driver>, Unavailable> {
    let library = library().map_err(|why| why.advising(INSTALL))?;
    #[cfg(feature = "rocm")]
    let table: Table = super::table::linked::table();
    #[cfg(not(feature = "rocm"))]
    let table = Table::load(library, Runtime::Hip)?;
    // SAFETY: each of these functions takes a struct to fill and a device's index.
    let found = PROPERTIES.iter().find_map(|(name, offset)| Some((unsafe { library.function(name) }.ok()?, *offset)));
    let (properties, arch_offset) = found.ok_or("libamdhip64 has no hipGetDeviceProperties".to_owned())?;
    let advice = "check the amdgpu driver, your access to /dev/kfd (the render group), \
                  and ROCR_VISIBLE_DEVICES, HIP_VISIBLE_DEVICES and CUDA_VISIBLE_DEVICES";
    let no_device = Unavailable::from("no AMD GPU is visible".to_owned()).advising(advice);
    super::driver(table, Hip { own: Own::load(library, str::to_owned)?, properties, arch_offset }, no_device)
}

fn version(number: c_int) -> String {
    format!("{}.{}.{}", number / 10_000_000, number / 100_000 % 100, number % 100_000)
}

impl Vendor for Hip {
    fn constants(&self) -> &'static Constants {
        &CONSTANTS
    }

    fn explain(&self, status: RawStatus) -> String {
        // SAFETY: the call returns a static C string for any code.
        unsafe { c_string((self.own.hipGetErrorString)(status)) }.unwrap_or_default()
    }

    fn complete(&self, api: &Api, handle: c_int, uuid: Uuid, device: &mut Device) -> Result<()> {
        // SAFETY: the buffer is larger than the struct, and aligned for it.
        let properties =
            api.get("reading its properties", [0; 512], |out| unsafe { (self.properties)(out, handle) })?;
        // SAFETY: the call writes one int.
        let runtime = api.get("reading HIP's version", 0, |out| unsafe { (self.own.hipRuntimeGetVersion)(out) })?;
        device.target = c_text(&bytemuck::bytes_of(&properties)[self.arch_offset..][..256]);
        device.last_level_cache_bytes = amd_last_level_cache_bytes(&device.target, device.last_level_cache_bytes);
        device.uuid = format!("GPU-{}", c_text(&uuid));
        device.runtime_version = version(runtime);
        // HIP's "driver version" repeats the runtime's. The kernel module has its own where it was built out of tree.
        device.driver_version = match std::fs::read_to_string(crate::runtime::sysfs::sysfs("module/amdgpu/version")) {
            Ok(module) => module.trim().into(),
            Err(_) => version(api.driver_version()?),
        };
        if device.name.is_empty() {
            device.name = "AMD GPU".into();
        }
        Ok(())
    }

    fn make_current(&self, handle: c_int) -> RawStatus {
        // SAFETY: the call takes only an index.
        unsafe { (self.own.hipSetDevice)(handle) }
    }
}
