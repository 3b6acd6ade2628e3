//! A runtime's libraries: where each is and its version, or where it was looked for and how to get it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use hipsweep_kernels::model::device::Runtime;
use itertools::Itertools;

use super::checklist::{Finding, Level};
use super::probe::{self, Question, Trouble};
use crate::os::workspace::Workspace;
use crate::runtime::Unavailable;
use crate::runtime::gpu::inventory::{Part, folders};
use crate::runtime::sysfs::{entries, value_in};

pub struct Library {
    part: Part,
    name: &'static str,
    package: &'static str,
}

const fn library(part: Part, name: &'static str, package: &'static str) -> Library {
    Library { part, name, package }
}

const HIP: &[Library] = &[
    library(Part::Runtime, "HIP", "ROCm's package hip-runtime-amd"),
    library(Part::Compiler, "hiprtc", "ROCm's package hip-runtime-amd"),
    library(Part::Fft, "rocFFT", "ROCm's package rocfft"),
    library(Part::Blas, "rocBLAS", "ROCm's package rocblas"),
];

const CUDA: &[Library] = &[
    library(Part::Runtime, "CUDA", "NVIDIA's driver"),
    library(Part::Compiler, "NVRTC", "the CUDA toolkit's cuda-nvrtc"),
    library(Part::Fft, "cuFFT", "the CUDA toolkit's libcufft"),
    library(Part::Blas, "cuBLAS", "the CUDA toolkit's libcublas"),
    library(Part::Sensors, "NVML", "NVIDIA's driver"),
];

pub struct Sought {
    library: &'static Library,
    runtime: Runtime,
    files: Result<Vec<PathBuf>, Trouble>,
}

pub async fn seek(workspace: &Workspace, runtime: Runtime, limit: Duration) -> Vec<Sought> {
    let libraries = match runtime {
        Runtime::Hip => HIP,
        Runtime::Cuda => CUDA,
        Runtime::Cpu => &[],
    };
    let seek = async |library: &'static Library| {
        let files = probe::ask(workspace, Question::Library(runtime, library.part), limit).await;
        Sought { library, runtime, files }
    };
    futures_util::future::join_all(libraries.iter().map(seek)).await
}

impl Sought {
    pub fn is_a_missing_runtime(&self) -> bool {
        self.library.part == Part::Runtime && self.files.is_err()
    }

    /// `level` is how much it matters if the runtime cannot be used.
    pub fn finding(&self, level: Level) -> Finding {
        let Library { part, name, package } = *self.library;
        let purpose = match part {
            Part::Runtime | Part::Compiler => None,
            Part::Fft => Some("the built-in fft"),
            Part::Blas => Some("gemm's yardstick"),
            Part::Sensors => Some("clocks and temperatures"),
        };
        match (&self.files, purpose) {
            (Ok(files), _) => Level::Ok.of(name, files.iter().map(|file| described(file)).join("\nwith ")),
            (Err(Trouble::Refused(Unavailable { cause: why, is_missing: true, .. })), Some(purpose)) => {
                Level::Note.of(name, format!("{why}; optional, for {purpose}: install {package}"))
            }
            (Err(Trouble::Refused(Unavailable { cause: why, is_missing: true, .. })), None) => {
                let shown = |folder: PathBuf| folder.to_str().filter(|text| !text.is_empty()).map(str::to_owned);
                let places = folders(self.runtime).map(|folder| shown(folder).unwrap_or("the loader's path".into()));
                let fix = format!("install {package}, or {}", self.pointing());
                level.of(name, format!("{why} in {}", places.format(", "))).fixed_by(fix)
            }
            (Err(Trouble::Refused(Unavailable { cause: why, .. }) | Trouble::BrokeDown(why)), _) => {
                let fix = format!("put what it needs, all of one release, in LD_LIBRARY_PATH, or reinstall {package}");
                level
                    .min(purpose.map_or(level, |_| Level::Warn))
                    .of(name, format!("does not load: {why}"))
                    .fixed_by(fix)
            }
        }
    }

    fn pointing(&self) -> String {
        if self.runtime != Runtime::Hip {
            return "add its folder to LD_LIBRARY_PATH".into();
        }
        // Releases that are installed side by side have no /opt/rocm.
        let is_a_release = |folder: &PathBuf| folder.to_string_lossy().starts_with("/opt/rocm-");
        let release = entries("/opt".into()).filter(is_a_release).max();
        format!("set ROCM_PATH to {}", release.map_or("where ROCm is".into(), |folder| folder.display().to_string()))
    }
}

/// A library's real file is named after its version, and ROCm keeps its own beside the `lib` folder.
fn described(file: &Path) -> String {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let own = name.split_once(".so.").map(|(_, version)| format!("version {version}"));
    let rocm = file.ancestors().nth(2).and_then(|root| value_in::<String>(root.join(".info/version")));
    let versions = own.into_iter().chain(rocm.map(|release| format!("ROCm {release}")));
    std::iter::once(file.display().to_string()).chain(versions).join(", ")
}
