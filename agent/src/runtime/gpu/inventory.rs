//! Which of a vendor's libraries load, and from where.

use std::path::PathBuf;

use hipsweep_kernels::model::device::Runtime;
use serde::{Deserialize, Serialize};

pub use super::library::folders;

use super::rtc::Rtc;
use super::{cuda, hip, nvml, routines};
use crate::runtime::{Unavailable, mapped};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Part {
    Runtime,
    Compiler,
    Fft,
    Blas,
    Sensors,
}

/// Loads it as a worker or a compiler would. Gives its real file, then those of the vendor's libraries beneath it.
pub fn load(runtime: Runtime, part: Part) -> Result<Vec<PathBuf>, Unavailable> {
    let stems: &[&str] = match (runtime, part) {
        (Runtime::Hip, Part::Runtime) => {
            hip::library().map(|_| &["libamdhip64", "libhsa-runtime64", "libamd_comgr"])?
        }
        (Runtime::Hip, Part::Compiler) => Rtc::load(runtime).map(|_| &["libhiprtc.", "libamdhip64"])?,
        (Runtime::Hip, Part::Fft) => routines::ROCFFT.open(runtime).map(|_| &["librocfft."])?,
        (Runtime::Hip, Part::Blas) => routines::ROCBLAS.open(runtime).map(|_| &["librocblas"])?,
        (_, Part::Runtime) => cuda::library().map(|_| &["libcuda."])?,
        (_, Part::Compiler) => Rtc::load(runtime).map(|_| &["libnvrtc."])?,
        (_, Part::Fft) => routines::CUFFT.open(runtime).map(|_| &["libcufft."])?,
        (_, Part::Blas) => routines::CUBLAS.open(runtime).map(|_| &["libcublas."])?,
        (_, Part::Sensors) => nvml::library().map(|_| &["libnvidia-ml"])?,
    };
    Ok(stems.iter().filter_map(|stem| mapped::file_named(&[stem])).collect())
}
