//! A runtime's libraries: where each is and its version, or where it was looked for and how to get it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use hipsweep_kernels::model::device::Runtime;
use itertools::Itertools;

use super::checklist::{CheckItem, Level};
use super::probe::{self, ProbeError, ProbeRequest};
use crate::os::workspace::Workspace;
use crate::runtime::Unavailable;
use crate::runtime::gpu::inventory::{Component, folders};
use crate::runtime::sysfs::value_in;

pub struct NeededLibrary {
    part: Component,
    name: &'static str,
    package: &'static str,
}

const fn library(part: Component, name: &'static str, package: &'static str) -> NeededLibrary {
    NeededLibrary { part, name, package }
}

const HIP: &[NeededLibrary] = &[
    library(Component::Runtime, "HIP", "ROCm's package hip-runtime-amd"),
    library(Component::Compiler, "hiprtc", "ROCm's package hip-runtime-amd"),
    library(Component::Fft, "rocFFT", "ROCm's package rocfft"),
    library(Component::Blas, "rocBLAS", "ROCm's package rocblas"),
    library(Component::BlasLt, "hipBLASLt", "ROCm's package hipblaslt"),
];

const CUDA: &[NeededLibrary] = &[
    library(Component::Runtime, "CUDA", "NVIDIA's driver"),
    library(Component::Compiler, "NVRTC", "the CUDA toolkit's cuda-nvrtc"),
    library(Component::Fft, "cuFFT", "the CUDA toolkit's libcufft"),
    library(Component::Blas, "cuBLAS", "the CUDA toolkit's libcublas"),
    library(Component::Sensors, "NVML", "NVIDIA's driver"),
];

pub struct LibrarySearch {
    library: &'static NeededLibrary,
    runtime: Runtime,
    files: Result<Vec<PathBuf>, ProbeError>,
}

pub async fn seek(workspace: &Workspace, runtime: Runtime, limit: Duration) -> Vec<LibrarySearch> {
    let libraries = match runtime {
        Runtime::Hip => HIP,
        Runtime::Cuda => CUDA,
        Runtime::Cpu => &[],
    };
    let seek = async |library: &'static NeededLibrary| {
        let files = probe::ask(workspace, ProbeRequest::Library(runtime, library.part), limit).await;
        LibrarySearch { library, runtime, files }
    };
    futures_util::future::join_all(libraries.iter().map(seek)).await
}

impl LibrarySearch {
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().flatten().map(PathBuf::as_path)
    }

    pub fn is_a_missing_runtime(&self) -> bool {
        self.library.part == Component::Runtime && self.files.is_err()
    }

    /// `level` is the severity of a problem that makes the runtime unusable.
    pub fn finding(&self, level: Level) -> CheckItem {
        let NeededLibrary { part, name, package } = *self.library;
        let purpose = match part {
            Component::Runtime | Component::Compiler => None,
            Component::Fft => Some("the built-in fft"),
            Component::Blas => Some("gemm's yardstick"),
            Component::BlasLt => Some("a faster yardstick than rocBLAS"),
            Component::Sensors => Some("clocks and temperatures"),
        };
        match (&self.files, purpose) {
            (Ok(files), _) => Level::Ok.of(name, files.iter().map(|file| described(file)).join("\nwith ")),
            (Err(ProbeError::Refused(Unavailable { cause: why, is_missing: true, .. })), Some(purpose)) => {
                Level::Note.of(name, format!("{why}; optional, for {purpose}: install {package}"))
            }
            (Err(ProbeError::Refused(Unavailable { cause: why, is_missing: true, .. })), None) => {
                let shown = |folder: PathBuf| folder.to_str().filter(|text| !text.is_empty()).map(str::to_owned);
                let places =
                    folders(self.runtime, &[""; 0]).map(|folder| shown(folder).unwrap_or("the loader's path".into()));
                let way = if self.runtime == Runtime::Hip {
                    "set ROCM_PATH to where ROCm is"
                } else {
                    "add its folder to LD_LIBRARY_PATH"
                };
                let fix = format!("install {package}, or {way}");
                level.of(name, format!("{why} in {}", places.format(", "))).fixed_by(fix)
            }
            (Err(ProbeError::Refused(Unavailable { cause: why, .. }) | ProbeError::BrokeDown(why)), _) => {
                let fix = format!("put what it needs, all of one release, in LD_LIBRARY_PATH, or reinstall {package}");
                level
                    .min(purpose.map_or(level, |_| Level::Warn))
                    .of(name, format!("does not load: {why}"))
                    .fixed_by(fix)
            }
        }
    }
}

/// Gives a library's path and versions. Its real file is named after its version, and ROCm records its release beside
/// the `lib` folder.
fn described(file: &Path) -> String {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let own = name.split_once(".so.").map(|(_, version)| format!("version {version}"));
    let rocm = file.ancestors().nth(2).and_then(|root| value_in::<String>(root.join(".info/version")));
    let versions = own.into_iter().chain(rocm.map(|release| format!("ROCm {release}")));
    std::iter::once(file.display().to_string()).chain(versions).join(", ")
}
