//! The `cpu` runtime: kernels are shared libraries, and run on the calling thread.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_char, c_uint, c_void};
use std::rc::Rc;
use std::time::Instant;

use hipsweep_kernels::job::{Artifact, EntryKind, Routine};
use hipsweep_kernels::model::arch::nominal_device;
use hipsweep_kernels::model::device::Device;
use hipsweep_kernels::model::outcome::FailureKind;
use memmap2::MmapMut;
use sysinfo::{CpuRefreshKind, RefreshKind, System};

use super::cpu_audit::FencedPages;
use super::user_library::{HostCall, UserLibrary};
use super::{
    Backend, Capture, Driver, FencedMemory, Function, Geometry, Graph, KernelLimits, LaunchGate, LibraryPlan, Memory,
    Result, Surroundings, require_fit, transfer_range, usage,
};

/// How many devices `--device all` means on the CPU. Any other index is valid too.
const DEVICES: u32 = 2;

type LaunchFn = unsafe extern "C" fn(*const [c_uint; 3], *const [c_uint; 3], *const *const u8) -> *const c_char;

#[derive(Default)]
pub struct Cpu {
    marks: RefCell<Vec<Instant>>,
}

impl Driver for Cpu {
    fn device_count(&self) -> u32 {
        DEVICES
    }

    fn describe(&self, index: u32) -> Result<Device> {
        let system = System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
        let brand = system.cpus().first().map(|cpu| cpu.brand().trim()).filter(|brand| !brand.is_empty());
        Ok(Device {
            index,
            name: brand.unwrap_or(std::env::consts::ARCH).into(),
            memory_bytes: usage::machine_memory().total_memory(),
            runtime_version: env!("CARGO_PKG_VERSION").into(),
            firmware_version: String::new(),
            compiler_version: String::new(),
            ..nominal_device("cpu").map_err(|why| FailureKind::Failed.because(why))?
        })
    }

    fn start(self: Box<Self>, _index: u32) -> Result<Box<dyn Backend>> {
        Ok(self)
    }
}

impl Backend for Cpu {
    /// Reports only a share of free memory, because Linux overcommits and then kills the process that touches it.
    fn free_bytes(&self) -> Result<u64> {
        Ok(usage::available_bytes() / u64::from(DEVICES))
    }

    fn allocate(&self, bytes: u64) -> Result<Box<dyn Memory>> {
        let refused = |why| FailureKind::Skipped.because(format!("cannot allocate {bytes} bytes of memory: {why}"));
        Ok(Box::new(Pages(RefCell::new(MmapMut::map_anon(bytes as usize).map_err(refused)?))))
    }

    fn allocate_fenced(&self, bytes: u64) -> Result<Box<dyn FencedMemory>> {
        Ok(Box::new(FencedPages::new(bytes)?))
    }

    fn load(&self, artifact: &Artifact) -> Result<Vec<Box<dyn Function>>> {
        let library = UserLibrary::load(artifact)?;
        let functions = artifact.entries.iter().enumerate().map(|(index, entry)| match entry.kind {
            EntryKind::Kernel => {
                // SAFETY: HIPSWEEP_ENTRY defines the function with this type, and the kernel keeps the library.
                let launch = unsafe { library.function(&format!("hipsweep_launch_{index}")) }?;
                let limits = KernelLimits {
                    static_shared_bytes: entry.resources.shared_bytes.unwrap_or(0),
                    ..library.limits(index)?
                };
                Ok(Box::new(CpuKernel { launch, limits, library: library.clone(), is_audited: Cell::new(false) })
                    as Box<dyn Function>)
            }
            EntryKind::Launcher(_) => {
                HostCall::boxed(&library, index, KernelLimits::default(), std::ptr::null_mut(), || Ok(()))
            }
            EntryKind::Variable => {
                let (address, bytes) = library.variable(index)?;
                Ok(Box::new(CpuVariable { address, bytes, _library: library.clone() }) as Box<dyn Function>)
            }
        });
        functions.collect()
    }

    fn plan(&self, routine: &Routine, path: Option<&str>) -> Result<Box<dyn LibraryPlan>> {
        match (routine, path) {
            (Routine::Fft(fft), None) => super::cpu_fft::plan(fft),
            (Routine::Fft(_), Some(_)) => Err(FailureKind::Skipped.because("`library` needs the hip or cuda runtime")),
            (Routine::Gemm(_), _) => Err(FailureKind::Skipped.because("the cpu runtime has no vendor's BLAS")),
        }
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    fn synchronize_device(&self) -> Result<()> {
        Ok(())
    }

    fn mark(&self, mark: usize) -> Result<()> {
        let mut marks = self.marks.borrow_mut();
        marks.resize(mark + 1, Instant::now());
        marks[mark] = Instant::now();
        Ok(())
    }

    fn wait_for(&self, _mark: usize) -> Result<()> {
        Ok(())
    }

    fn microseconds_between(&self, from: usize, to: usize) -> Result<f64> {
        let marks = self.marks.borrow();
        let between = marks.get(from).zip(marks.get(to)).map(|(from, to)| to.duration_since(*from));
        between.map(|time| time.as_secs_f64() * 1e6).ok_or_else(|| FailureKind::Failed.because("a mark was never made"))
    }

    fn capture(&self, _capture: Capture, _queue: &dyn Fn() -> Result<()>) -> Result<Option<Box<dyn Graph>>> {
        Ok(None)
    }

    fn gate(&self) -> Option<&dyn LaunchGate> {
        None
    }
}

/// A buffer mapped apart from the heap, so that a stray store is less likely to land in the worker's own state.
struct Pages(RefCell<MmapMut>);

impl Memory for Pages {
    fn address(&self) -> u64 {
        self.0.borrow_mut().as_mut_ptr().expose_provenance() as u64
    }

    fn upload(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        let mut pages = self.0.borrow_mut();
        let range = transfer_range(offset, bytes.len(), pages.len() as u64)?;
        pages[range].copy_from_slice(bytes);
        Ok(())
    }

    fn download(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        let pages = self.0.borrow();
        bytes.copy_from_slice(&pages[transfer_range(offset, bytes.len(), pages.len() as u64)?]);
        Ok(())
    }
}

struct CpuVariable {
    address: *mut c_void,
    bytes: usize,
    _library: Rc<UserLibrary>,
}

impl Function for CpuVariable {
    fn fill(&self, source: u64, bytes: u64) -> Result<()> {
        let (source, bytes) =
            (std::ptr::with_exposed_provenance::<u8>(source as usize), require_fit(bytes, self.bytes)?);
        // SAFETY: the variable is writable and large enough, and the caller gives a buffer of this size.
        unsafe { self.address.cast::<u8>().copy_from(source, bytes) };
        Ok(())
    }
}

struct CpuKernel {
    launch: LaunchFn,
    limits: KernelLimits,
    library: Rc<UserLibrary>,
    is_audited: Cell<bool>,
}

impl Function for CpuKernel {
    fn limits(&self) -> &KernelLimits {
        &self.limits
    }

    fn surround(&self, surroundings: Option<Surroundings>) {
        self.is_audited.set(surroundings.is_some());
        self.library.surround(surroundings);
    }

    fn misaligned_access(&self) -> Option<String> {
        self.library.misaligned_access()
    }

    fn launch(&self, geometry: Geometry, args: &[&[u8]]) -> Result<()> {
        if self.is_audited.get() {
            self.library.state_dynamic_shared(geometry.shared_bytes);
        }
        let args: Vec<*const u8> = args.iter().map(|arg| arg.as_ptr()).collect();
        // SAFETY: the arguments outlive the call, and the caller has matched them with `limits`.
        let message = unsafe { (self.launch)(&geometry.grid, &geometry.block, args.as_ptr()) };
        if message.is_null() {
            return Ok(());
        }
        // SAFETY: a message is a static C string in the library.
        let message = unsafe { CStr::from_ptr(message) }.to_string_lossy();
        // A launch that has run before can fail in an audit only by what the audit finds.
        Err(if self.is_audited.get() { FailureKind::Wrong } else { FailureKind::Failed }.because(message))
    }
}
