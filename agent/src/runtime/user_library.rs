//! A shared library that was built from a user's source, and the functions of `host/prelude.h` in it.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::AsRawFd;
use std::rc::Rc;

use hipsweep_kernels::job::Artifact;
use hipsweep_kernels::model::outcome::{Failure, FailureKind};
use libloading::os::unix::{Library, RTLD_LAZY, RTLD_LOCAL};
use object::{Object, ObjectSymbol};
use rustix::fs::{MemfdFlags, memfd_create};

use super::{Function, Geometry, KernelLimits, Result, Surroundings};

/// A library that imports any of these may leave work where our stream does not wait for it.
const MAKES_STREAMS: &str = "StreamCreate";
/// A graph of any of these would go on using the host's memory after the launcher has returned.
const USES_HOST_MEMORY: [&str; 7] =
    ["ToSymbol", "FromSymbol", "MemcpyHtoD", "MemcpyDtoH", "Memcpy2D", "HostFunc", "AddCallback"];

/// The `Call` of `host/prelude.h`.
#[repr(C)]
struct RawCall {
    grid: [c_uint; 3],
    block: [c_uint; 3],
    shared_bytes: c_uint,
    keeps_null_stream: bool,
    uses_host_memory: bool,
    args: *const *const u8,
    stream: *mut c_void,
    message: [u8; 1024],
}

pub(super) struct UserLibrary {
    /// The loader knows libraries by path, so the file's descriptor must not be reused while it is loaded.
    loaded: ManuallyDrop<(Library, File)>,
    /// Host code may have started threads or registered handlers, which would fault once it was unloaded.
    stays_loaded: bool,
    path: String,
    makes_streams: bool,
    uses_host_memory: Cell<bool>,
}

fn failed(why: impl std::fmt::Display) -> Failure {
    FailureKind::Failed.because(format!("cannot load the compiled code: {why}"))
}

impl UserLibrary {
    pub fn load(artifact: &Artifact) -> Result<Rc<Self>> {
        let mut file = File::from(memfd_create("kernel", MemfdFlags::CLOEXEC).map_err(failed)?);
        file.write_all(&artifact.code).map_err(failed)?;
        let path = format!("/proc/self/fd/{}", file.as_raw_fd());
        // Binding is lazy, since one file of a larger library names functions of the others that no launch reaches.
        // SAFETY: running the user's code, its initialisers included, is this process's purpose.
        let library = unsafe { Library::open(Some(&path), RTLD_LAZY | RTLD_LOCAL) };
        let library = library.map_err(|why| failed(why.to_string().replace(&format!("{path}: "), "")))?;
        let elf = object::read::elf::ElfFile64::<object::Endianness>::parse(&*artifact.code).map_err(failed)?;
        let imports = |part: &str| {
            elf.dynamic_symbols()
                .any(|symbol| symbol.is_undefined() && symbol.name().is_ok_and(|name| name.contains(part)))
        };
        Ok(Rc::new(Self {
            makes_streams: imports(MAKES_STREAMS),
            uses_host_memory: Cell::new(USES_HOST_MEMORY.into_iter().any(imports)),
            stays_loaded: artifact.is_library,
            path,
            loaded: ManuallyDrop::new((library, file)),
        }))
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    /// # Safety
    /// `T` must be the function's type, and it must not be called once the library is dropped.
    pub unsafe fn function<T: Copy>(&self, name: &str) -> Result<T> {
        // SAFETY: the caller vouches for the type.
        unsafe { self.loaded.0.get::<T>(name.as_bytes()) }.map(|symbol| *symbol).map_err(failed)
    }

    /// The limits of a kernel, of which only its parameters are known here.
    pub fn limits(&self, entry: usize) -> Result<KernelLimits> {
        let mut sizes = vec![0; 1024];
        // SAFETY: HIPSWEEP_ENTRY defines the function, which writes no more sizes than the capacity that it is given.
        let count = unsafe {
            let parameters: unsafe extern "C" fn(*mut c_uint, c_uint) -> c_uint =
                self.function(&format!("hipsweep_parameters_{entry}"))?;
            parameters(sizes.as_mut_ptr(), sizes.len() as c_uint)
        };
        sizes.truncate(count as usize);
        Ok(KernelLimits { parameter_bytes: Some(sizes), ..KernelLimits::default() })
    }

    /// A variable's address on the device, and its size.
    pub fn variable(&self, entry: usize) -> Result<(*mut c_void, usize)> {
        let mut bytes = 0;
        // SAFETY: HIPSWEEP_VARIABLE defines the function, which writes one size.
        let address = unsafe {
            let locate: unsafe extern "C" fn(*mut usize) -> *mut c_void =
                self.function(&format!("hipsweep_variable_{entry}"))?;
            locate(&raw mut bytes)
        };
        if address.is_null() { Err(failed("a `symbol` is not a variable of the device")) } else { Ok((address, bytes)) }
    }
}

impl Drop for UserLibrary {
    fn drop(&mut self) {
        if !self.stays_loaded {
            // SAFETY: the field is not used again.
            unsafe { ManuallyDrop::drop(&mut self.loaded) };
        }
    }
}

/// A launcher, or a kernel that the library launches for us.
pub(super) struct HostCall {
    library: Rc<UserLibrary>,
    call: unsafe extern "C" fn(*mut RawCall) -> c_int,
    limits: KernelLimits,
    stream: *mut c_void,
    wait_for_device: Box<dyn Fn() -> Result<()>>,
}

impl HostCall {
    pub fn boxed(
        library: &Rc<UserLibrary>,
        entry: usize,
        limits: KernelLimits,
        stream: *mut c_void,
        wait_for_device: impl Fn() -> Result<()> + 'static,
    ) -> Result<Box<dyn Function>> {
        // SAFETY: the generated unit defines the function with this type, and the call keeps the library.
        let call = unsafe { library.function(&format!("hipsweep_call_{entry}")) }?;
        Ok(Box::new(Self {
            library: library.clone(),
            call,
            limits,
            stream,
            wait_for_device: Box::new(wait_for_device),
        }))
    }

    /// Orders the library's own streams with ours.
    fn wait_if_it_makes_streams(&self) -> Result<()> {
        if self.library.makes_streams { (self.wait_for_device)() } else { Ok(()) }
    }
}

impl Function for HostCall {
    fn limits(&self) -> &KernelLimits {
        &self.limits
    }

    fn launch(&self, Geometry { grid, block, shared_bytes }: Geometry, args: &[&[u8]]) -> Result<()> {
        let args: Vec<*const u8> = args.iter().map(|arg| arg.as_ptr()).collect();
        let mut call = RawCall {
            grid,
            block,
            shared_bytes,
            keeps_null_stream: self.library.makes_streams,
            uses_host_memory: false,
            args: args.as_ptr(),
            stream: self.stream,
            message: [0; 1024],
        };
        self.wait_if_it_makes_streams()?;
        // SAFETY: the function was generated for arguments of these sizes, which outlive the call.
        let verdict = unsafe { (self.call)(&raw mut call) };
        self.library.uses_host_memory.update(|earlier| earlier || call.uses_host_memory);
        let message = || CStr::from_bytes_until_nul(&call.message).unwrap_or_default().to_string_lossy();
        // A kernel's fault reaches a launcher as an error, which it passes on. Waiting shows it for the crash that it is.
        match verdict {
            0 => self.wait_if_it_makes_streams(),
            1 => (self.wait_for_device)().and(Err(FailureKind::Skipped.because(message()))),
            _ => (self.wait_for_device)().and(Err(FailureKind::Failed.because(message()))),
        }
    }

    fn surround(&self, surroundings: Option<Surroundings>) {
        self.library.surround(surroundings);
    }

    fn misaligned_access(&self) -> Option<String> {
        self.library.misaligned_access()
    }

    fn may_be_captured(&self) -> bool {
        !self.library.makes_streams && !self.library.uses_host_memory.get()
    }

    fn launched_kernels(&self) -> Vec<(String, Geometry)> {
        type Launched = unsafe extern "C" fn(c_uint, *mut [c_uint; 7]) -> *const c_char;
        // SAFETY: `interception.h` defines the function with this type, in libraries for a GPU.
        let found = unsafe { self.library.function::<Launched>("hipsweep_launched") };
        let Ok(name_of) = found else { return Vec::new() };
        let launched = |index| {
            let mut numbers = [0; 7];
            // SAFETY: the function writes seven numbers, and returns null or a C string that lives as long as the library.
            let symbol = unsafe { super::c_string(name_of(index, &raw mut numbers)) }?;
            let [x, y, z, width, height, depth, shared_bytes] = numbers;
            Some((symbol, Geometry { grid: [x, y, z], block: [width, height, depth], shared_bytes }))
        };
        (0..).map_while(launched).collect()
    }
}
