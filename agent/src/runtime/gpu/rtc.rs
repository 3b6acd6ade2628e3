//! hiprtc and NVRTC, whose calls differ only in their prefix. Either can abort the process that uses it.

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::PathBuf;
use std::ptr::{null, null_mut};

use hipsweep_kernels::input::files::folder_of;
use hipsweep_kernels::model::device::Runtime;

use super::library::{Library, file_holding, functions};
use super::{c_string, c_text, hip};
use crate::runtime::Unavailable;
use crate::runtime::folders::entries_named;

type RtcProgram = *mut c_void;
type Texts = *const *const c_char;

functions! {
    struct Calls {
        fn Version(*mut c_int, *mut c_int) -> c_int;
        fn GetErrorString(c_int) -> *const c_char;
        fn CreateProgram(*mut RtcProgram, *const c_char, *const c_char, c_int, Texts, Texts) -> c_int;
        fn AddNameExpression(RtcProgram, *const c_char) -> c_int;
        fn CompileProgram(RtcProgram, c_int, Texts) -> c_int;
        fn GetProgramLogSize(RtcProgram, *mut usize) -> c_int;
        fn GetProgramLog(RtcProgram, *mut c_char) -> c_int;
        fn GetCodeSize(RtcProgram, *mut usize) -> c_int;
        fn GetCode(RtcProgram, *mut c_char) -> c_int;
        fn GetLoweredName(RtcProgram, *const c_char, *mut *const c_char) -> c_int;
        fn DestroyProgram(*mut RtcProgram) -> c_int;
    }
}

functions! {
    struct PtxCalls {
        fn nvrtcGetPTXSize(RtcProgram, *mut usize) -> c_int;
        fn nvrtcGetPTX(RtcProgram, *mut c_char) -> c_int;
    }
}

pub struct Rtc(Calls, Option<PtxCalls>);

pub struct Compiled {
    pub code: Vec<u8>,
    /// The mangled name of each entry.
    pub symbols: Vec<String>,
    pub log: String,
    /// The PTX from NVRTC. hiprtc leaves this empty.
    pub ptx: String,
}

impl Rtc {
    pub fn load(runtime: Runtime) -> Result<Self, Unavailable> {
        if runtime == Runtime::Hip {
            // Before ROCm 5.3, and on Debian's 5.x, hiprtc is part of the runtime's library.
            let library = Library::open(runtime, &hip::releases_of("libhiprtc"));
            let library = library.or_else(|why| hip::library().map_err(|_| why));
            let calls = library.and_then(|library| Ok(Calls::load(library, |name| format!("hiprtc{name}"))?));
            let advice = "install hiprtc (the package hip-runtime-amd), or set ROCM_PATH";
            calls.map(|calls| Self(calls, None)).map_err(|why| why.advising(advice))
        } else {
            let names = ["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2", "libnvrtc.so"];
            let symbol = |name: &str| format!("nvrtc{}", name.replace("Code", "CUBIN"));
            let load = |library| Ok(Self(Calls::load(library, symbol)?, Some(PtxCalls::load(library, str::to_owned)?)));
            let rtc = Library::open(runtime, &names).and_then(load).inspect(Self::load_builtins);
            rtc.map_err(|why| why.advising("install NVRTC (the CUDA toolkit's cuda-nvrtc), or set CUDA_HOME"))
        }
    }

    /// NVRTC asks for this library by a bare name, which the loader does not find in a wheel unless it is loaded.
    fn load_builtins(&self) {
        let beside = entries_named(folder_of(&self.file()).into(), "libnvrtc-builtins.so.");
        // NVRTC itself reports one that does not load.
        beside.for_each(|file| drop(Library::at(&file)));
    }

    /// hiprtc always reports version 9.0.
    pub fn version(&self) -> (c_int, c_int) {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: the call writes one int to each pointer.
        unsafe { (self.0.Version)(&raw mut major, &raw mut minor) };
        (major, minor)
    }

    /// The library's real file, which is named after its release.
    pub fn file(&self) -> PathBuf {
        file_holding(self.0.CompileProgram as usize).unwrap_or_default()
    }

    /// Compiles `source` to a code object. The error is the compiler's log.
    pub fn compile(
        &self,
        name: &str,
        source: &str,
        options: &[String],
        entries: &[String],
    ) -> Result<Compiled, String> {
        let c = |text: &str| CString::new(text).map_err(|_| "error: a flag or name holds a NUL byte".to_owned());
        let all = |texts: &[String]| texts.iter().map(|text| c(text)).collect::<Result<Vec<_>, _>>();
        let (name, source, options, entries) = (c(name)?, c(source)?, all(options)?, all(entries)?);
        let mut program = null_mut();
        // SAFETY: the strings outlive the program, and there are no headers in the two lists.
        self.check(unsafe {
            (self.0.CreateProgram)(&raw mut program, source.as_ptr(), name.as_ptr(), 0, null(), null())
        })?;
        let compiled = self.build(program, &options, &entries);
        // SAFETY: the program is not used again.
        unsafe { (self.0.DestroyProgram)(&raw mut program) };
        compiled
    }

    fn build(&self, program: RtcProgram, options: &[CString], entries: &[CString]) -> Result<Compiled, String> {
        for entry in entries {
            // SAFETY: the program is live, and the name outlives it.
            self.check(unsafe { (self.0.AddNameExpression)(program, entry.as_ptr()) })?;
        }
        let options: Vec<*const c_char> = options.iter().map(|option| option.as_ptr()).collect();
        // SAFETY: the program is live, and the count is that of the options.
        let status = unsafe { (self.0.CompileProgram)(program, options.len() as c_int, options.as_ptr()) };
        let log = c_text(&self.read(program, self.0.GetProgramLogSize, self.0.GetProgramLog).unwrap_or_default());
        self.check(status).map_err(|error| if log.is_empty() { error } else { log.clone() })?;
        let symbols = entries.iter().map(|entry| {
            let mut symbol = null();
            // SAFETY: the call writes a C string that lives as long as the program, or leaves the null.
            let symbol = unsafe {
                (self.0.GetLoweredName)(program, entry.as_ptr(), &raw mut symbol);
                c_string(symbol)
            };
            symbol.ok_or_else(|| format!("error: `{}` is not a kernel", entry.to_string_lossy()))
        });
        let symbols = symbols.collect::<Result<_, _>>()?;
        let ptx = self.1.as_ref().map(|calls| self.read(program, calls.nvrtcGetPTXSize, calls.nvrtcGetPTX));
        let ptx = c_text(&ptx.transpose()?.unwrap_or_default());
        Ok(Compiled { code: self.read(program, self.0.GetCodeSize, self.0.GetCode)?, symbols, log, ptx })
    }

    fn read(
        &self,
        program: RtcProgram,
        size_of: unsafe extern "C" fn(RtcProgram, *mut usize) -> c_int,
        content_of: unsafe extern "C" fn(RtcProgram, *mut c_char) -> c_int,
    ) -> Result<Vec<u8>, String> {
        let mut size = 0;
        // SAFETY: the program is live, and the call writes one size.
        self.check(unsafe { size_of(program, &raw mut size) })?;
        let mut bytes = vec![0u8; size + 1];
        // SAFETY: there is room for that size, and for a terminator that the size may not count.
        self.check(unsafe { content_of(program, bytes.as_mut_ptr().cast()) })?;
        bytes.truncate(size);
        Ok(bytes)
    }

    fn check(&self, status: c_int) -> Result<(), String> {
        if status == 0 {
            return Ok(());
        }
        // SAFETY: the call returns a static C string for the codes that the library itself gives.
        Err(format!("error: {}", unsafe { c_string((self.0.GetErrorString)(status)) }.unwrap_or_default()))
    }
}
