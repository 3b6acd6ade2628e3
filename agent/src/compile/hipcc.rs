//! Code objects that hiprtc did not make: whole files and libraries built by hipcc, and ready `.hsaco` files.

use crate::runtime::folders::entries;
use crate::runtime::gpu::rocm;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use hipsweep_kernels::job::{Artifact, Compiler, Entry, EntryKind, EntryName, NodeFile};
use hipsweep_kernels::model::error::unknown;
use itertools::Itertools;

use super::role::output_of;
use super::{BuildOrder, CompilerFailure, code_object, flags, library, node_files, rocm_files, unit};

const INTERCEPTED: [&str; 3] = ["hipLaunchKernel", "hipMemsetAsync", "hipMemcpyAsync"];
const LIBRARY_FLAGS: &str = "-shared -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections -DHIPSWEEP_HIP -I.";
/// Unlike `-MD`, this lists the headers of the device's pass as well as the host's.
const LIST_HEADERS: &str = "-Xclang -header-include-file -Xclang headers -Xclang -sys-header-deps";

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
pub(super) fn pointer_to(index: usize, name: &EntryName) -> String {
    format!("extern \"C\" {{ __device__ __attribute__((used)) void* {} = (void*)&{name}; }}", pointer_name(index))
}

pub fn arguments(order: &BuildOrder) -> Vec<String> {
    let mut arguments = vec!["-std=c++17".into(), "-O3".into()];
    if order.build.compiler == Compiler::Library {
        arguments.extend(LIBRARY_FLAGS.split(' ').map(String::from));
        arguments.extend(library::linker_flags(order, &INTERCEPTED).iter().map(|flag| format!("-Wl,{flag}")));
    }
    arguments.extend(order.include_flags().chain(flags::for_clang(&order.build.flags).map(String::from)));
    arguments
}

pub fn unit(order: &BuildOrder) -> String {
    unit::text(order, "hip/hip_runtime.h", pointer_to)
}

/// Runs hipcc on the folder's `unit.hip`. Returns what it made, and the node's headers that it read.
fn run(
    folder: &Path,
    order: &BuildOrder,
    mode: &[&str],
    last_flags: Vec<String>,
) -> Result<(Vec<u8>, Vec<NodeFile>), CompilerFailure> {
    // hipcc is a script that hands its arguments to a shell, so flags and folders go in a response file.
    // Clang reads that after hipcc's own `-O3` and `-std`, and so lets the manifest's win.
    let quoted = |flag: String| format!("\"{}\"", flag.replace('\\', "\\\\").replace('"', "\\\""));
    let flags = arguments(order).into_iter().chain(last_flags).chain(LIST_HEADERS.split(' ').map(String::from));
    std::fs::write(folder.join("flags"), flags.map(quoted).join("\n"))?;
    let mut command = hipcc();
    command.args(mode).arg(format!("--offload-arch={}", order.target));
    output_of(command.args(["unit.hip", "@flags", "-o", "built"]).current_dir(folder))?;
    let headers = std::fs::read_to_string(folder.join("headers")).unwrap_or_default();
    Ok((std::fs::read(folder.join("built"))?, node_files::among(headers.lines().map(String::from), order)))
}

pub fn compile(order: &BuildOrder) -> Result<Artifact, CompilerFailure> {
    let folder = library::work_folder("unit.hip", &unit(order))?;
    let (file, node_files) = run(folder.path(), order, &["--genco"], Vec::new())?;
    let artifact =
        artifact(&file, order, |code, kernels, index| pointed_to(code, kernels, index, &order.build.entries[index]))?;
    Ok(Artifact { node_files, ..artifact })
}

/// Finds the entry that `pointer_to` was given.
pub(super) fn pointed_to(code: &[u8], kernels: &[Entry], index: usize, named: &EntryName) -> Result<Entry, String> {
    let symbol = code_object::symbol_pointed_to(code, &pointer_name(index));
    let found = match named.kind {
        EntryKind::Variable => symbol.map(|symbol| Entry { symbol, ..Entry::default() }),
        _ => kernels.iter().find(|kernel| Some(&kernel.symbol) == symbol.as_ref()).cloned(),
    };
    found.ok_or_else(|| format!("error: `{named}` is not a kernel or a variable of the device"))
}

pub fn compile_library(order: &BuildOrder) -> Result<Artifact, CompilerFailure> {
    let folder = library::work_folder("unit.hip", &library::unit(order))?;
    // Only this folder of ours may be seen, since the others stand in for HIP's own headers.
    symlink(order.headers.join("hipsweep"), folder.path().join("hipsweep"))?;
    // The ROCm that has HIP also has rocBLAS and the rest, in folders that the loader may not know.
    let folders = rocm::chosen()
        .into_iter()
        .flat_map(|rocm| &rocm.library_folders)
        .filter(|folder| !folder.starts_with("/usr/lib"));
    let search =
        folders.flat_map(|folder| [format!("-L{}", folder.display()), format!("-Wl,{}", library::rpath(folder))]);
    let (code, node_files) = run(folder.path(), order, &[], search.collect())?;
    let kernels = code_object::amd_kernels_in_library(&code, &order.target);
    Ok(Artifact { node_files, ..library::artifact(code, order, kernels)? })
}

pub fn ready(order: &BuildOrder) -> Result<Artifact, String> {
    let named = |why: String| format!("{}: {why}", order.build.source);
    let file =
        std::fs::read(order.sources.locate(&order.build.source)).map_err(|why| named(format!("error: {why}")))?;
    artifact(&file, order, |_, kernels, index| match &order.build.entries[index] {
        EntryName { name, kind: EntryKind::Variable } => Ok(Entry { symbol: name.clone(), ..Entry::default() }),
        EntryName { name, .. } => by_name(kernels, name),
    })
    .map_err(named)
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
