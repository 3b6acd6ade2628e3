//! What is particular to NVIDIA's driver API.

use std::ffi::{c_char, c_int, c_void};
use std::path::PathBuf;
use std::ptr::{null, null_mut};

use hipsweep_kernels::model::device::{Device, Runtime};
use itertools::Itertools;

use super::library::{Library, functions};
use super::table::{RawFunction, RawStatus, Table, Uuid};
use super::{Api, Constants, Vendor, c_string};
use crate::runtime::folders::{entries, path_in, site_packages};
use crate::runtime::{Driver, Result, Unavailable};

const CAPABILITY_MAJOR: c_int = 75;
const CAPABILITY_MINOR: c_int = 76;
const MAX_DYNAMIC_SHARED_BYTES: c_int = 8;

const CONSTANTS: Constants = Constants {
    runtime: Runtime::Cuda,
    warp_size: 10,
    block_threads: 1,
    // This attribute is the most shared memory that a kernel can opt in to.
    shared_memory: 97,
    compute_units: 16,
    l2_bytes: 38,
    integrated: 18,
    event_flags: &[0],
    mapped_host_flags: 2,
};

functions! {
    struct Own {
        fn cuDevicePrimaryCtxRetain(*mut *mut c_void, c_int) -> RawStatus;
        fn cuCtxSetCurrent(*mut c_void) -> RawStatus;
        fn cuFuncSetAttribute(RawFunction, c_int, c_int) -> RawStatus;
        fn cuGetErrorString(RawStatus, *mut *const c_char) -> RawStatus;
    }
}

struct Cuda {
    own: Own,
}

pub fn named_roots() -> impl Iterator<Item = PathBuf> {
    ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(path_in)
}

/// An empty path stands for the loader's own rules. PyTorch's wheels bring NVIDIA's libraries, and no toolkit.
pub(super) fn library_folders() -> impl Iterator<Item = PathBuf> {
    let toolkits = named_roots().map(|root| root.join("lib64")).chain([PathBuf::new(), "/usr/local/cuda/lib64".into()]);
    let wheels = site_packages().flat_map(|packages| entries(packages.join("nvidia")).sorted());
    toolkits.chain(wheels.map(|wheel| wheel.join("lib")))
}

pub(super) fn library() -> std::result::Result<Library, Unavailable> {
    Library::open(Runtime::Cuda, &["libcuda.so.1"])
}

pub fn driver() -> std::result::Result<Box<dyn Driver>, Unavailable> {
    let library = library().map_err(|why| why.advising("install NVIDIA's driver"))?;
    let vendor = Cuda { own: Own::load(library, str::to_owned)? };
    let no_device = Unavailable::from("no NVIDIA GPU is visible".to_owned()).advising("check CUDA_VISIBLE_DEVICES");
    super::driver(Table::load(library, Runtime::Cuda)?, vendor, no_device)
}

impl Vendor for Cuda {
    fn constants(&self) -> &'static Constants {
        &CONSTANTS
    }

    fn explain(&self, status: RawStatus) -> String {
        let mut text = null();
        // SAFETY: the call writes null or a static C string.
        unsafe {
            (self.own.cuGetErrorString)(status, &raw mut text);
            c_string(text).unwrap_or_default()
        }
    }

    fn complete(&self, api: &Api, handle: c_int, uuid: Uuid, device: &mut Device) -> Result<()> {
        let (major, minor) = (api.attribute(handle, CAPABILITY_MAJOR)?, api.attribute(handle, CAPABILITY_MINOR)?);
        let groups = [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| format!("{:02x}", uuid[group].iter().format("")));
        let cuda = api.driver_version()?;
        device.target = format!("sm_{major}{minor}");
        device.uuid = format!("GPU-{}", groups.join("-"));
        device.runtime_version = format!("{}.{}", cuda / 1000, cuda % 1000 / 10);
        let module = std::fs::read_to_string("/proc/driver/nvidia/version").unwrap_or_default();
        let is_version = |word: &&str| word.contains('.') && word.chars().all(|c| c.is_ascii_digit() || c == '.');
        device.driver_version = module.split_whitespace().find(is_version).unwrap_or(&device.runtime_version).into();
        Ok(())
    }

    fn make_current(&self, handle: c_int) -> RawStatus {
        let mut context = null_mut();
        // SAFETY: the first call writes one handle, which the second is given only if that worked.
        unsafe {
            match (self.own.cuDevicePrimaryCtxRetain)(&raw mut context, handle) {
                0 => (self.own.cuCtxSetCurrent)(context),
                status => status,
            }
        }
    }

    fn allow_shared(&self, function: RawFunction, bytes: u32) -> RawStatus {
        // SAFETY: the caller keeps the function's module loaded.
        unsafe { (self.own.cuFuncSetAttribute)(function, MAX_DYNAMIC_SHARED_BYTES, bytes as c_int) }
    }
}
