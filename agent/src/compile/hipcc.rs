//! Code objects that hiprtc did not make: whole files built by hipcc, and ready `.hsaco` files.

use crate::runtime::gpu::rocm;
use crate::runtime::sysfs::entries;
use std::path::Path;
use std::process::Command;

use hipsweep_kernels::job::{Artifact, Entry};
use hipsweep_kernels::model::error::unknown;
use itertools::Itertools;

use super::role::output_of;
use super::{BuildOrder, CompilerFailure, code_object, flags, rocm_files, unit};

/// hipcc looks for its clang under ROCm's variables, so they reach it only if they name its own ROCm.
fn hipcc() -> Command {
    let hipcc = rocm::hipcc().unwrap_or("hipcc".into());
    let mut command = Command::new(&hipcc);
    for (variable, _) in rocm::variable_roots().filter(|(_, root)| root.join("bin/hipcc") != hipcc) {
        command.env_remove(variable);
    }
    command
}

pub fn identity() -> Result<String, CompilerFailure> {
    // With an architecture named, hipcc does not go looking for a GPU.
    let ask = |question| output_of(hipcc().args(["--offload-arch=gfx90a", question]));
    let version = ask("--version")
        .map_err(|why| why.advising("install hipcc with HIP's headers (the packages hipcc and hip-dev)"))?;
    let resources = ask("-print-resource-dir")?;
    let llvm = Path::new(resources.trim()).ancestors().nth(3).unwrap_or("".as_ref());
    let is_clangs = |file: &Path| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        name.contains(".so") && (name.starts_with("libLLVM") || name.starts_with("libclang-cpp"))
    };
    let clang = entries(llvm.join("lib")).filter(|file| is_clangs(file)).chain([llvm.join("bin/clang")]);
    let headers = rocm::hipcc().and_then(|hipcc| Some(hipcc.ancestors().nth(2)?.join("include/hip")));
    Ok(format!("{version}\n{}", rocm_files::digest(clang.chain(rocm::hipcc()).chain(headers))))
}

fn pointer_name(index: usize) -> String {
    format!("hipsweep_entry_{index}")
}

/// Declares a pointer to an entry. Taking the address instantiates a template, and the pointer's relocation then gives
/// the mangled name.
pub(super) fn pointer_to(index: usize, name: &str) -> String {
    format!("extern \"C\" {{ __device__ __attribute__((used)) void* {} = (void*)&{name}; }}", pointer_name(index))
}

pub fn arguments(order: &BuildOrder) -> Vec<String> {
    let flags = ["-std=c++17".into(), "-O3".into()].into_iter().chain(order.include_flags());
    flags.chain(flags::for_clang(&order.build.flags).map(String::from)).collect()
}

pub fn unit(order: &BuildOrder) -> String {
    unit::text(order, "hip/hip_runtime.h", pointer_to)
}

pub fn compile(order: &BuildOrder) -> Result<Artifact, CompilerFailure> {
    // hipcc is a script that hands its arguments to a shell, so flags and folders go in a response file.
    // Clang reads that after hipcc's own `-O3` and `-std`, and so lets the manifest's win.
    let io = |why: std::io::Error| format!("error: cannot use the work folder: {why}");
    let folder = tempfile::tempdir().map_err(io)?;
    let quoted = |flag: String| format!("\"{}\"", flag.replace('\\', "\\\\").replace('"', "\\\""));
    let flags = arguments(order).into_iter().map(quoted).join("\n");
    std::fs::write(folder.path().join("flags"), flags).map_err(io)?;
    std::fs::write(folder.path().join("unit.hip"), unit(order)).map_err(io)?;

    let mut command = hipcc();
    command.arg("--genco").arg(format!("--offload-arch={}", order.target));
    output_of(command.args(["@flags", "unit.hip", "-o", "unit.hsaco"]).current_dir(&folder))?;
    let file = std::fs::read(folder.path().join("unit.hsaco")).map_err(io)?;
    Ok(artifact(&file, order, |code, kernels, index| {
        let symbol = code_object::symbol_pointed_to(code, &pointer_name(index));
        let found = kernels.iter().find(|kernel| Some(&kernel.symbol) == symbol.as_ref());
        found.cloned().ok_or_else(|| format!("error: `{}` is not a kernel", order.build.entries[index]))
    })?)
}

pub fn ready(order: &BuildOrder) -> Result<Artifact, String> {
    let named = |why: String| format!("{}: {why}", order.build.source);
    let file =
        std::fs::read(order.sources.locate(&order.build.source)).map_err(|why| named(format!("error: {why}")))?;
    artifact(&file, order, |_, kernels, index| by_name(kernels, &order.build.entries[index])).map_err(named)
}

fn artifact(
    file: &[u8],
    order: &BuildOrder,
    find: impl Fn(&[u8], &[Entry], usize) -> Result<Entry, String>,
) -> Result<Artifact, String> {
    let code = code_object::unbundle(file, &order.target)?;
    let kernels = code_object::amd_kernels(code)?;
    let entries = (0..order.build.entries.len()).map(|index| find(code, &kernels, index)).try_collect()?;
    code_object::into_artifact(code.to_vec(), entries, &Default::default())
}

/// Finds a kernel by its symbol, or by its C++ name without parameters.
fn by_name(kernels: &[Entry], name: &str) -> Result<Entry, String> {
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let written = |kernel: &Entry| {
        let demangled = cpp_demangle::Symbol::new(&kernel.symbol).ok().and_then(|name| name.demangle(&options).ok());
        demangled.unwrap_or_else(|| kernel.symbol.clone())
    };
    let is_named = |kernel: &&Entry| kernel.symbol == name || written(kernel).replace(' ', "") == name.replace(' ', "");
    match kernels.iter().filter(is_named).collect_vec()[..] {
        [kernel] => Ok(kernel.clone()),
        [] => Err(format!("error: {}", unknown("kernel", name, kernels.iter().map(written)))),
        ref several => {
            Err(format!("error: `{name}` is overloaded; use {}", several.iter().map(|k| &k.symbol).join(" or ")))
        }
    }
}
