//! Builds a whole file into a shared library for the `cuda` runtime.

use std::path::PathBuf;
use std::process::Command;

use hipsweep_kernels::job::{Artifact, Entry};

use super::role::{output_of, printed_by};
use super::{BuildOrder, CompilerFailure, flags, library, node_files, rtc};
use crate::runtime::folders::folders_in;
use crate::runtime::gpu::cuda;

const INTERCEPTED: [&str; 5] =
    ["cudaLaunchKernel", "__cudaLaunchKernel", "cudaLaunchKernelExC", "cudaMemsetAsync", "cudaMemcpyAsync"];
/// The last two let device code use what HIP's does: constexpr functions of the host, and lambdas marked `__device__`.
const FLAGS: &str = "-O3 -shared --cudart=shared --ptxas-options=-v -Wno-deprecated-gpu-targets -DHIPSWEEP_CUDA \
                     -Xcompiler=-fPIC,-fvisibility=hidden,-ffunction-sections,-fdata-sections \
                     --expt-relaxed-constexpr --extended-lambda";

pub fn nvcc() -> PathBuf {
    let named = cuda::named_roots().map(|root| root.join("bin"));
    let folders = named.chain(folders_in("PATH")).chain(["/usr/local/cuda/bin".into()]);
    folders.filter_map(|folder| folder.join("nvcc").canonicalize().ok()).next().unwrap_or("nvcc".into())
}

pub fn identity() -> Result<String, CompilerFailure> {
    let version = output_of(Command::new(nvcc()).arg("--version"));
    let version =
        version.map_err(|why| why.advising("a launcher or a whole file needs nvcc: install it, or set CUDA_HOME"))?;
    Ok(format!("{version}\n{}\n{}", output_of(Command::new("gcc").arg("--version"))?, super::platform::describe()))
}

pub fn arguments(order: &BuildOrder) -> Vec<String> {
    let (headers, given) = (order.headers.display(), &order.build.flags);
    let mut arguments: Vec<String> = FLAGS.split_whitespace().map(String::from).collect();
    arguments.extend((!flags::state_a_standard(given)).then(|| "-std=c++17".into()));
    arguments.extend([format!("-arch={}", order.target), format!("-I{headers}/nvcc"), format!("-I{headers}")]);
    // A file of plain CUDA must not see HIP's macros, by which portable code chooses its branch.
    arguments.extend((!order.build.source.ends_with(".cu")).then(|| "--pre-include=hip/hip_runtime.h".into()));
    arguments.extend(order.include_flags().chain(flags::for_nvrtc(given).map(String::from)));
    arguments.extend(library::linker_flags(order, &INTERCEPTED).iter().map(|flag| format!("-Xlinker={flag}")));
    arguments
}

pub fn compile(order: &BuildOrder) -> Result<Artifact, CompilerFailure> {
    let (nvcc, folder) = (nvcc(), library::work_folder("unit.cu", &library::unit(order))?);
    let mut command = Command::new(&nvcc);
    command.args(arguments(order)).args(["-MD", "-MF", "unit.d", "unit.cu", "-o", "unit.so"]);
    for libraries in nvcc.ancestors().nth(2).iter().flat_map(|root| [root.join("lib64"), root.join("lib")]) {
        command.arg("-L").arg(&libraries).arg(format!("-Xlinker={}", library::rpath(&libraries)));
    }
    let (_, log) = printed_by(command.args(flags::for_linker(&order.build.flags)).current_dir(&folder))?;
    let symbols = log.split("Compiling entry function '").skip(1).filter_map(|part| part.split('\'').next());
    let kernels = symbols.map(|symbol| Entry {
        symbol: symbol.into(),
        resources: rtc::ptxas_resources(&log, symbol),
        ..Entry::default()
    });
    let artifact = library::artifact(std::fs::read(folder.path().join("unit.so"))?, order, kernels.collect())?;
    Ok(Artifact { node_files: node_files::in_rule(&folder.path().join("unit.d"), order), ..artifact })
}
