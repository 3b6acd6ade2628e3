//! Runs Python in this process, so that a function and the worker share one device context and one address space.
//!
//! The interpreter starts as its own executable would start it, and then calls back with two functions of its own.

mod library_path;

use std::ffi::{CString, OsString, c_char, c_int};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use hipsweep_kernels::input::python::Python;
use hipsweep_kernels::model::outcome::{Failure, FailureKind};
use itertools::Itertools;
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use library_path::restore_library_path;

use super::{Result, c_string};

/// Each returns JSON that lasts until the next call. A launch that succeeds returns null.
type AskFn = unsafe extern "C" fn(*const c_char) -> *const c_char;
type LaunchInPythonFn = unsafe extern "C" fn(u64, *const u64, usize) -> *const c_char;

type Serve<'a> = &'a mut dyn FnMut(Interpreter);

#[derive(Clone, Copy)]
pub struct Interpreter {
    ask: AskFn,
    launch: LaunchInPythonFn,
}

/// What an interpreter says of itself.
#[derive(Deserialize)]
pub struct PythonInstallation {
    executable: PathBuf,
    library: PathBuf,
    /// Those of Python, and of the packages that benches depend on.
    pub versions: String,
    /// Where Triton is installed, which is part of its own cache's keys on AMD.
    pub triton: String,
}

impl PythonInstallation {
    pub fn of(python: &Python) -> std::result::Result<Self, String> {
        let output = python.command("_probe").output().map_err(|why| python.cannot_run(why))?;
        let [printed, log] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        let described = serde_json::from_str(printed.lines().last().unwrap_or_default());
        described.map_err(|_| python.cannot_run(log.lines().last().unwrap_or("it is not Python")))
    }
}

/// An interpreter that this process is ready to load.
pub struct HostedPython {
    python: Python,
    installed: PythonInstallation,
}

impl HostedPython {
    pub fn find(python: Python) -> std::result::Result<Self, String> {
        Ok(Self { installed: PythonInstallation::of(&python)?, python })
    }

    /// This may start the process again from its beginning, so nothing that cannot be repeated may come before it.
    pub fn adopt_library_path(&self) {
        library_path::adopt(&self.installed.executable);
    }
}

/// Starts the interpreter, which calls `serve`. It returns only if that fails, and then says why.
pub fn host(HostedPython { python, installed }: HostedPython, runtime: &str, mut serve: Serve<'_>) -> String {
    unsafe extern "C" fn enter(serve: *mut Serve<'_>, ask: AskFn, launch: LaunchInPythonFn) {
        // SAFETY: this is the address that `host` passed on, and `host` has not returned.
        unsafe { (*serve)(Interpreter { ask, launch }) }
    }
    let addresses = [(enter as *const ()).expose_provenance(), (&raw mut serve).expose_provenance()];
    let own = addresses.map(|address| OsString::from(address.to_string()));
    let ended = run(installed, python.arguments("_worker.host").into_iter().chain(own).chain([runtime.into()]));
    ended.map_or_else(|why| why, |status| format!("Python ended with status {status} as the worker started"))
}

fn run(installed: PythonInstallation, arguments: impl Iterator<Item = OsString>) -> std::result::Result<c_int, String> {
    let missing = |why| {
        let advice = "install the package that has it, such as Debian's python3-dev";
        format!("a worker needs the shared library of {}: {why}; {advice}", installed.executable.display())
    };
    // SAFETY: this is the interpreter's own library. Extension modules find its symbols only if they are global.
    let library = unsafe { Library::open(Some(&installed.library), RTLD_NOW | RTLD_GLOBAL) }.map_err(missing)?;
    // SAFETY: the function has had this type since Python 3.8, and the library is never unloaded.
    let main = unsafe {
        Box::leak(Box::new(library)).get::<unsafe extern "C" fn(c_int, *const *const c_char) -> c_int>(b"Py_BytesMain")
    };
    let main = main.map_err(missing)?;
    // From the first word, Python finds its virtual environment.
    let words = std::iter::once(installed.executable.into()).chain(arguments).map(|word| CString::new(word.into_vec()));
    let words: Vec<_> = words.try_collect().map_err(|why| why.to_string())?;
    let pointers = words.iter().map(|word| word.as_ptr()).chain([std::ptr::null()]).collect_vec();
    // SAFETY: the words are C strings, and outlive the call.
    Ok(unsafe { main(words.len() as c_int, pointers.as_ptr()) })
}

impl Interpreter {
    pub fn ask<T: DeserializeOwned>(self, request: &impl Serialize) -> Result<T> {
        let request = serde_json::to_vec(request).map_err(unusable)?;
        let request = CString::new(request).map_err(unusable)?;
        // SAFETY: the request outlives the call, and the reply is null or a C string.
        read(&unsafe { c_string((self.ask)(request.as_ptr())) }.unwrap_or_default())
    }

    pub fn launch(self, handle: u64, addresses: &[u64]) -> Result<()> {
        // SAFETY: the addresses outlive the call, and the reply is null or a C string.
        let failure = unsafe { c_string((self.launch)(handle, addresses.as_ptr(), addresses.len())) };
        failure.map_or(Ok(()), |reply| read(&reply))
    }
}

fn read<T: DeserializeOwned>(reply: &str) -> Result<T> {
    serde_json::from_str(reply).map_err(unusable)?
}

/// It counts as a crash, so that the worker is replaced.
fn unusable(why: impl std::fmt::Display) -> Failure {
    FailureKind::Crashed.because(format!("Python no longer answers the worker: {why}"))
}
