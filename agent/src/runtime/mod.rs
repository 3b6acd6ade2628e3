//! What a worker needs of a device, and the two implementations of it.
//!
//! All of the agent's `unsafe` is in this module. A user's kernel can do anything to the process that launches it,
//! which no binding can prevent; that is why only worker processes, which the supervisor can replace, use these.
#![allow(unsafe_code)]

mod cpu;
mod cpu_audit;
mod cpu_fft;
pub mod folders;
pub mod gpu;
pub mod mapped;
pub mod python;
pub mod signals;
pub mod sysfs;
pub mod usage;
mod user_library;

use std::ffi::{CStr, c_char};
use std::ops::Range;

use hipsweep_kernels::job::{Artifact, Routine};
use hipsweep_kernels::model::device::{Device, Runtime};
use hipsweep_kernels::model::outcome::{Failure, FailureKind};
use hipsweep_kernels::model::settings::Blas;
use serde::{Deserialize, Serialize};

pub type Result<T> = std::result::Result<T, Failure>;

/// Why a runtime, a library or a compiler cannot be used here.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[error("{cause}{}", advice.as_ref().map(|advice| format!("; {advice}")).unwrap_or_default())]
pub struct Unavailable {
    pub cause: String,
    /// General advice, which `agent --check` replaces with its own.
    pub advice: Option<String>,
    /// Whether a library is not installed at all, as opposed to broken.
    pub is_missing: bool,
}

impl Unavailable {
    pub fn advising(self, advice: &str) -> Self {
        Self { advice: Some(advice.into()), ..self }
    }
}

impl From<String> for Unavailable {
    fn from(cause: String) -> Self {
        Self { cause, advice: None, is_missing: false }
    }
}

/// A runtime that has loaded and found devices, none of which is started yet.
pub trait Driver {
    fn device_count(&self) -> u32;
    fn describe(&self, index: u32) -> Result<Device>;

    /// Whether the device is part of a processor.
    fn is_integrated(&self, _index: u32) -> bool {
        false
    }

    /// The devices to use when none is named. A processor's own GPU is left out beside a card, since every sweep would
    /// otherwise run on it too.
    fn default_devices(&self) -> Vec<u32> {
        let (integrated, discrete): (Vec<_>, Vec<_>) =
            (0..self.device_count()).partition(|&index| self.is_integrated(index));
        if discrete.is_empty() { integrated } else { discrete }
    }

    fn start(self: Box<Self>, index: u32) -> Result<Box<dyn Backend>>;
}

/// One device with one queue. Launches and marks return before they have run.
pub trait Backend {
    fn free_bytes(&self) -> Result<u64>;
    fn allocate(&self, bytes: u64) -> Result<Box<dyn Memory>>;
    /// Allocates at least this much, with nothing mapped for a long way on either side.
    fn allocate_fenced(&self, bytes: u64) -> Result<Box<dyn FencedMemory>>;

    /// Loads the code, and returns one function for each of the artifact's entries.
    fn load(&self, artifact: &Artifact) -> Result<Vec<Box<dyn Function>>>;
    /// Prepares a call into the vendor's library, or the one at `path`. A problem that it cannot do fails as skipped.
    fn plan(&self, routine: &Routine, path: Option<&str>) -> Result<Box<dyn LibraryPlan>>;
    fn synchronize(&self) -> Result<()>;

    /// Also waits for the streams that a launcher may have made.
    fn synchronize_device(&self) -> Result<()>;
    /// Queues a reading of the clock, to be kept under `mark`.
    fn mark(&self, mark: usize) -> Result<()>;
    /// Returns once the mark is reached, while later launches go on.
    fn wait_for(&self, mark: usize) -> Result<()>;
    /// Returns the time between two marks, both of which must have been reached.
    fn microseconds_between(&self, from: usize, to: usize) -> Result<f64>;
    /// Records the launches that `queue` makes, or returns `None` if they cannot be replayed.
    fn capture(&self, capture: Capture, queue: &dyn Fn() -> Result<()>) -> Result<Option<Box<dyn Graph>>>;
    /// The handle of a GPU's stream, for code that queues its own work there.
    fn stream(&self) -> Option<usize> {
        None
    }

    /// Returns `None` if launches run as they are made, and so need no gate.
    fn gate(&self) -> Option<&dyn LaunchGate>;
}

#[derive(Clone, Copy)]
pub struct Capture {
    /// A graph with fewer nodes has lost some of the work.
    pub least_nodes: usize,
    /// Whether allocating or freeing makes the capture fail.
    pub is_strict: bool,
}

/// An allocation on the device. Transfers wait for the queue, and are complete when they return.
pub trait Memory {
    fn address(&self) -> u64;
    fn upload(&self, offset: u64, bytes: &[u8]) -> Result<()>;
    fn download(&self, offset: u64, bytes: &mut [u8]) -> Result<()>;
}

/// How far the unmapped addresses reach on each side of fenced memory.
const FENCE_BYTES: usize = 1 << 30;

pub trait FencedMemory {
    fn range(&self) -> Range<u64>;
}

/// What an audit changes around a launch.
#[derive(Clone, Copy)]
pub struct Surroundings {
    /// The byte that shared memory holds beforehand.
    pub dirt: u8,
    /// Whether blocks, and a block's waves, run from last to first. Only the `cpu` runtime can choose.
    pub is_reversed: bool,
}

/// One of an artifact's entries, once it is loaded: a kernel, a launcher or a variable.
pub trait Function {
    fn limits(&self) -> &KernelLimits {
        &KernelLimits::NONE
    }

    /// Allows this much dynamic shared memory. Call it before any launch that uses that much.
    fn allow_shared(&self, _bytes: u32) -> Result<()> {
        Ok(())
    }

    fn launch(&self, _geometry: Geometry, _args: &[&[u8]]) -> Result<()> {
        Err(FailureKind::Failed.because("it is a variable"))
    }

    /// Queues a copy of the device's memory at `source` into the variable.
    fn fill(&self, _source: u64, _bytes: u64) -> Result<()> {
        Err(FailureKind::Failed.because("it is not a variable"))
    }

    fn may_be_captured(&self) -> bool {
        true
    }

    fn surround(&self, _surroundings: Option<Surroundings>) {}

    /// The file and line of the first misaligned access that the code has made.
    fn misaligned_access(&self) -> Option<String> {
        None
    }

    /// The symbols of the kernels that a launcher's library has launched, each with its first launch.
    fn launched_kernels(&self) -> Vec<(String, Geometry)> {
        Vec::new()
    }
}

pub trait LibraryPlan {
    /// Queues the routine. `buffers` holds the addresses of its buffers, each of the size that the routine implies.
    fn queue(&self, buffers: &[u64]) -> Result<()>;

    fn blas(&self) -> Option<Blas> {
        None
    }
}

pub trait Graph {
    fn replay(&self) -> Result<()>;
}

/// Holds launches back until a whole batch is queued. It is two words that the host and a running kernel both see: the
/// last ticket let through, and whether a wait timed out.
pub trait LaunchGate {
    fn address(&self) -> u64;
    fn admit(&self, ticket: u32);
    fn take_timed_out(&self) -> bool;
}

#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
}

#[derive(Clone, Debug)]
pub struct KernelLimits {
    pub block_threads: u32,
    pub static_shared_bytes: u32,
    /// The size of each parameter, if the build records them.
    pub parameter_bytes: Option<Vec<u32>>,
}

impl KernelLimits {
    const NONE: Self = Self { block_threads: 1024, static_shared_bytes: 0, parameter_bytes: None };
}

impl Default for KernelLimits {
    fn default() -> Self {
        Self::NONE
    }
}

/// # Safety
/// `text` must be null or a C string.
unsafe fn c_string(text: *const c_char) -> Option<String> {
    // SAFETY: the caller guarantees that a non-null `text` is a C string.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}

fn require_fit(bytes: u64, variable_bytes: usize) -> Result<usize> {
    let too_large =
        || FailureKind::Failed.because(format!("the variable has {variable_bytes} bytes, and its data has {bytes}"));
    usize::try_from(bytes).ok().filter(|bytes| *bytes <= variable_bytes).ok_or_else(too_large)
}

/// Loads a runtime. The error says why it has no device here, and what to install if it is missing.
pub fn driver(runtime: Runtime) -> std::result::Result<Box<dyn Driver>, Unavailable> {
    match runtime {
        Runtime::Cpu => Ok(Box::new(cpu::Cpu::default())),
        Runtime::Hip => gpu::hip::driver(),
        Runtime::Cuda => gpu::cuda::driver(),
    }
}

/// Returns the range that a transfer covers, or an error if it lies outside an allocation of `capacity` bytes.
fn transfer_range(offset: u64, bytes: usize, capacity: u64) -> Result<Range<usize>> {
    match offset.checked_add(bytes as u64) {
        Some(end) if end <= capacity => Ok(offset as usize..end as usize),
        _ => Err(FailureKind::Failed.because("a transfer lies outside its buffer")),
    }
}
