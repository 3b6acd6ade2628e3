//! The vendors' FFT and BLAS libraries, each loaded when a case first needs it.

mod cublas;
mod cufft;
mod hipblaslt;
mod rocblas;
mod rocfft;

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{c_int, c_void};
use std::path::Path;
use std::rc::Rc;

use hipsweep_kernels::job::Routine;
use hipsweep_kernels::model::device::Runtime;
use hipsweep_kernels::model::dtype::Float;
use hipsweep_kernels::model::outcome::{Failure, FailureKind};
use hipsweep_kernels::model::settings::Blas;
use itertools::Itertools;

use super::library::Library;
use super::stream::Queue;
use crate::runtime::{LibraryPlan, Result, Unavailable};

type LibraryHandle = *mut c_void;

/// A library's name, and the major releases of it that are known, newest first.
#[derive(Clone, Copy)]
pub(super) struct Releases(&'static str, &'static [u8]);

pub(super) const ROCFFT: Releases = Releases("librocfft", &[1, 0]);
pub(super) const ROCBLAS: Releases = Releases("librocblas", &[5, 4, 3, 0]);
pub(super) const HIPBLASLT: Releases = Releases("libhipblaslt", &[1, 0]);
pub(super) const CUFFT: Releases = Releases("libcufft", &[12, 11, 10]);
pub(super) const CUBLAS: Releases = Releases("libcublas", &[13, 12, 11]);

impl Releases {
    pub(super) fn open(self, runtime: Runtime) -> std::result::Result<Library, Unavailable> {
        Library::open(runtime, &self.1.iter().map(|major| format!("{}.so.{major}", self.0)).collect_vec())
    }
}

thread_local! {
    static INSTALLED: RefCell<HashMap<&'static str, std::result::Result<Library, Unavailable>>> = RefCell::default();
}

pub(super) fn plan(queue: &Rc<Queue>, routine: &Routine, path: Option<&str>) -> Result<Box<dyn LibraryPlan>> {
    let runtime = queue.api.vendor.constants().runtime;
    let named = path.and_then(Blas::named).filter(|_| matches!(routine, Routine::Gemm(_)));
    let path = path.filter(|_| named.is_none());
    // The loader answers a bare name with any loaded library of that name, so the installed one is always looked for
    // before a user's build is loaded.
    let open = |releases: Releases, package: &str| {
        let find = || releases.open(runtime);
        let installed = INSTALLED.with_borrow_mut(|found| found.entry(releases.0).or_insert_with(find).clone());
        // A library that the user named must be there. One that is merely not installed costs only its own rows.
        match path {
            Some(path) => Library::at(Path::new(path)).map_err(Failure::to_start),
            None if named.is_some() => installed.map_err(|why| Failure::to_start(format!("{why}; install {package}"))),
            None => installed.map_err(|why| FailureKind::Skipped.because(format!("{why}; install {package}"))),
        }
    };
    match (routine, runtime) {
        (Routine::Fft(fft), Runtime::Hip) => rocfft::plan(open(ROCFFT, "rocFFT")?, queue, fft),
        (Routine::Fft(fft), _) => cufft::plan(open(CUFFT, "cuFFT")?, queue, fft),
        (Routine::Gemm(gemm), Runtime::Hip) => {
            let through_hipblaslt = || hipblaslt::plan(open(HIPBLASLT, "hipBLASLt")?, queue, gemm);
            let through_rocblas = || rocblas::plan(open(ROCBLAS, "rocBLAS")?, queue, gemm);
            match (named, path) {
                (Some(Blas::Hipblaslt), _) => through_hipblaslt(),
                (Some(_), _) => through_rocblas(),
                // rocBLAS links hipBLASLt, so a user's build of it has the functions of both.
                (None, Some(_)) => match open(ROCBLAS, "rocBLAS").and_then(|_| open(HIPBLASLT, "hipBLASLt"))? {
                    library if hipblaslt::is_in(library) && !rocblas::is_in(library) => through_hipblaslt(),
                    _ => through_rocblas(),
                },
                (None, None) => through_hipblaslt().or_else(|_| through_rocblas()),
            }
        }
        (Routine::Gemm(_), _) if named.is_some() => {
            Err(FailureKind::Skipped.because("the bench's `library` runs only on AMD's GPUs"))
        }
        (Routine::Gemm(gemm), _) => cublas::plan(open(CUBLAS, "cuBLAS")?, queue, gemm),
    }
}

fn failed(why: String) -> Failure {
    FailureKind::Failed.because(why)
}

/// What a library's status codes mean.
struct Statuses {
    library: &'static str,
    /// The statuses with which the library declines a problem, each with the reason.
    refusals: &'static [(c_int, &'static str)],
}

impl Statuses {
    fn check(&self, doing: &str, status: c_int) -> Result<()> {
        let library = self.library;
        match self.refusals.iter().find(|(code, _)| *code == status) {
            _ if status == 0 => Ok(()),
            Some((_, why)) => Err(FailureKind::Skipped.because(format!("{library} {why} (status {status})"))),
            None => Err(failed(format!("{library} failed while {doing} (status {status})"))),
        }
    }
}

/// `hipDataType` and `cudaDataType` have the same numbers.
fn data_type(float: Float) -> c_int {
    match float {
        Float::Fp16 => 2,
        Float::Bf16 => 14,
        _ => 0,
    }
}

fn pointer(address: u64) -> *mut c_void {
    std::ptr::without_provenance_mut(address as usize)
}

/// Every GEMM is C = 1 * A * B + 0 * C, with f32 sums.
static ALPHA: f32 = 1.0;
static BETA: f32 = 0.0;
