//! Memory, modules and graphs, each freed when it is dropped.
//!
//! Freeing fails only after a fault, when the worker is about to be replaced, so its status is not read.

use std::ffi::{CString, c_int, c_void};
use std::ptr::null_mut;
use std::rc::Rc;

use hipsweep_kernels::job::{Entry, EntryKind};
use hipsweep_kernels::model::outcome::FailureKind;

use super::stream::Queue;
use super::table;
use crate::runtime::{Function, Geometry, Graph, KernelLimits, Memory, Result, require_fit, transfer_range};

const MAX_BLOCK_THREADS: c_int = 0;
const STATIC_SHARED_BYTES: c_int = 1;

pub(super) struct Allocation {
    queue: Rc<Queue>,
    start: *mut c_void,
    bytes: u64,
}

impl Allocation {
    pub fn new(queue: &Rc<Queue>, bytes: u64) -> Result<Self> {
        // SAFETY: the call writes one address.
        let allocate = |out| unsafe { (queue.api.table.allocate)(out, bytes as usize) };
        let start = queue.api.get(&format!("cannot allocate {bytes} bytes of memory"), null_mut(), allocate)?;
        Ok(Self { queue: queue.clone(), start, bytes })
    }

    fn at(&self, offset: u64, bytes: usize) -> Result<*mut c_void> {
        Ok(self.start.wrapping_byte_add(transfer_range(offset, bytes, self.bytes)?.start))
    }
}

impl Memory for Allocation {
    fn address(&self) -> u64 {
        self.start.addr() as u64
    }

    fn upload(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        let (Queue { api, stream }, target) = (&*self.queue, self.at(offset, bytes.len())?);
        // SAFETY: both ranges are in bounds, the source is only read, and the copy ends before this returns.
        let status = unsafe { (api.table.upload)(target, bytes.as_ptr().cast_mut().cast(), bytes.len(), *stream) };
        self.queue.synchronize().and(api.check("copying to the device", status))
    }

    fn download(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        let (Queue { api, stream }, source) = (&*self.queue, self.at(offset, bytes.len())?);
        // SAFETY: both ranges are in bounds, and the copy ends before this returns.
        let status = unsafe { (api.table.download)(bytes.as_mut_ptr().cast(), source, bytes.len(), *stream) };
        self.queue.synchronize().and(api.check("copying from the device", status))
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: `self` owns the allocation, and freeing waits for the device.
        unsafe { (self.queue.api.table.free)(self.start) };
    }
}

pub(super) struct GpuModule {
    queue: Rc<Queue>,
    handle: table::RawModule,
    /// HIP may read the image for as long as the module is loaded.
    _code: Vec<u8>,
}

impl GpuModule {
    pub fn load(queue: &Rc<Queue>, code: &[u8]) -> Result<Self> {
        let code = code.to_vec();
        // SAFETY: the call writes one handle, and reads an image whose ELF headers were parsed when it was built.
        let load = |out| unsafe { (queue.api.table.load_module)(out, code.as_ptr().cast()) };
        Ok(Self { handle: queue.api.get("loading the code", null_mut(), load)?, queue: queue.clone(), _code: code })
    }

    pub fn function(module: &Rc<Self>, entry: &Entry) -> Result<Box<dyn Function>> {
        let api = &module.queue.api;
        let symbol = CString::new(&*entry.symbol).map_err(|why| FailureKind::Failed.because(why.to_string()))?;
        if entry.kind == EntryKind::Variable {
            let mut bytes = 0;
            // SAFETY: the call writes one address and one size, and the name outlives the call.
            let find = |out| unsafe { (api.table.variable)(out, &raw mut bytes, module.handle, symbol.as_ptr()) };
            let address =
                api.get(&format!("finding the variable {}, which must not be static", entry.symbol), null_mut(), find)?;
            return Ok(Box::new(GpuVariable {
                queue: module.queue.clone(),
                address,
                bytes,
                _module: Some(module.clone()),
            }));
        }
        // SAFETY: the call writes one handle, and the name outlives the call.
        let find = |out| unsafe { (api.table.function)(out, module.handle, symbol.as_ptr()) };
        let handle = api.get(&format!("finding {}", entry.symbol), null_mut(), find)?;
        let attribute = |attribute| {
            // SAFETY: the call writes one int, and the module is loaded.
            let read = |out| unsafe { (api.table.function_attribute)(out, attribute, handle) };
            api.get("reading the kernel's limits", 0, read).map(|value| value.max(0) as u32)
        };
        let limits = KernelLimits {
            block_threads: attribute(MAX_BLOCK_THREADS)?,
            static_shared_bytes: attribute(STATIC_SHARED_BYTES)?,
            parameter_bytes: entry.parameter_bytes.clone(),
        };
        Ok(Box::new(GpuKernel { module: module.clone(), handle, limits }))
    }
}

impl Drop for GpuModule {
    fn drop(&mut self) {
        if self.queue.synchronize().is_ok() {
            // SAFETY: `self` owns the module, and none of its kernels is running.
            unsafe { (self.queue.api.table.unload_module)(self.handle) };
        }
    }
}

pub(super) struct GpuVariable {
    pub queue: Rc<Queue>,
    pub address: *mut c_void,
    pub bytes: usize,
    /// A library's variable needs none, since libraries stay loaded.
    pub _module: Option<Rc<GpuModule>>,
}

impl Function for GpuVariable {
    fn fill(&self, source: u64, bytes: u64) -> Result<()> {
        let (Queue { api, stream }, bytes) = (&*self.queue, require_fit(bytes, self.bytes)?);
        let source = std::ptr::without_provenance_mut(source as usize);
        // SAFETY: the variable is large enough, and the caller gives a buffer of this size.
        api.check("filling it", unsafe { (api.table.copy)(self.address, source, bytes, *stream) })
    }
}

struct GpuKernel {
    module: Rc<GpuModule>,
    handle: table::RawFunction,
    limits: KernelLimits,
}

impl Function for GpuKernel {
    fn limits(&self) -> &KernelLimits {
        &self.limits
    }

    fn allow_shared(&self, bytes: u32) -> Result<()> {
        let api = &self.module.queue.api;
        api.check("asking for shared memory", api.vendor.allow_shared(self.handle, bytes))
    }

    fn launch(&self, geometry: Geometry, args: &[&[u8]]) -> Result<()> {
        let Queue { api, stream } = &*self.module.queue;
        let Geometry { grid: [gx, gy, gz], block: [bx, by, bz], shared_bytes } = geometry;
        let mut args: Vec<*mut c_void> = args.iter().map(|arg| arg.as_ptr().cast_mut().cast()).collect();
        // SAFETY: the arguments are copied during the call, and the caller has matched them with `limits`.
        let status = unsafe {
            (api.table.launch)(
                self.handle,
                gx,
                gy,
                gz,
                bx,
                by,
                bz,
                shared_bytes,
                *stream,
                args.as_mut_ptr(),
                null_mut(),
            )
        };
        api.check("launching", status)
    }
}

pub(super) struct Replay {
    pub queue: Rc<Queue>,
    pub handle: table::RawGraphExec,
}

impl Graph for Replay {
    fn replay(&self) -> Result<()> {
        let Queue { api, stream } = &*self.queue;
        // SAFETY: `self` owns the graph, and its holder keeps the kernels and buffers that it names.
        api.check("replaying a graph", unsafe { (api.table.replay)(self.handle, *stream) })
    }
}

impl Drop for Replay {
    fn drop(&mut self) {
        if self.queue.synchronize().is_ok() {
            // SAFETY: `self` owns the graph, which is not running.
            unsafe { (self.queue.api.table.destroy_replay)(self.handle) };
        }
    }
}
