//! Which of a vendor's libraries load, and from where.

use std::path::PathBuf;

use hipsweep_kernels::model::device::Runtime;
use serde::{Deserialize, Serialize};

pub use super::library::folders;

use super::rtc::Rtc;
use super::{cuda, hip, nvml, routines};
use crate::runtime::{Unavailable, mapped};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Component {
    Runtime,
    Compiler,
    Fft,
    Blas,
    BlasLt,
    Sensors,
}

/// Loads a component as a worker or a compiler would. Returns its real file, then the vendor's libraries beneath it.
pub fn load(runtime: Runtime, part: Component) -> Result<Vec<PathBuf>, Unavailable> {
    if runtime == Runtime::Hip && matches!(part, Component::Fft | Component::Blas | Component::BlasLt) {
        // A worker has loaded HIP by then, so these do not bring in another.
        hip::library().ok();
    }
    let stems: &[&str] = match (runtime, part) {
        (Runtime::Hip, Component::Runtime) => {
            hip::library().map(|_| &["libamdhip64", "libhsa-runtime64", "libamd_comgr"])?
        }
        (Runtime::Hip, Component::Compiler) => Rtc::load(runtime).map(|_| &["libhiprtc.", "libamdhip64"])?,
        (Runtime::Hip, Component::Fft) => routines::ROCFFT.open(runtime).map(|_| &["librocfft."])?,
        (Runtime::Hip, Component::Blas) => routines::ROCBLAS.open(runtime).map(|_| &["librocblas"])?,
        (_, Component::BlasLt) => routines::HIPBLASLT.open(runtime).map(|_| &["libhipblaslt"])?,
        (_, Component::Runtime) => cuda::library().map(|_| &["libcuda."])?,
        (_, Component::Compiler) => Rtc::load(runtime).map(|_| &["libnvrtc."])?,
        (_, Component::Fft) => routines::CUFFT.open(runtime).map(|_| &["libcufft."])?,
        (_, Component::Blas) => routines::CUBLAS.open(runtime).map(|_| &["libcublas."])?,
        (_, Component::Sensors) => nvml::library().map(|_| &["libnvidia-ml"])?,
    };
    Ok(stems.iter().filter_map(|stem| mapped::file_named(&[stem])).collect())
}
