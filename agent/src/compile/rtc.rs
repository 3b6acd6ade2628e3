//! Builds with hiprtc or NVRTC.

use crate::runtime::mapped;
use std::collections::HashSet;
use std::path::Path;

use hipsweep_kernels::job::{Artifact, Entry, EntryKind, EntryName};
use hipsweep_kernels::model::device::Runtime;
use hipsweep_kernels::model::resources::Resources;
use itertools::Itertools;

use super::{BuildOrder, CompilerFailure, amd_headers, code_object, diagnosis, flags, hipcc, rocm_files, unit};
use crate::runtime::gpu::rtc::{Compiled, Rtc};

/// The libraries that hiprtc compiles with, itself included.
const AMD_COMPILER: [&str; 4] = ["libhiprtc", "libamd_comgr", "libclang", "libLLVM"];

/// Identifies the compiler. The first line is its version, as reports show it.
pub fn identity(rtc: &Rtc, runtime: Runtime) -> String {
    let file = rtc.file();
    let name = file.file_name().unwrap_or_default().display().to_string();
    if runtime == Runtime::Hip {
        return format!(
            "{name}\n{}",
            rocm_files::digest(mapped::files_named(&AMD_COMPILER).chain([file]).chain(rocm_files::headers()))
        );
    }
    // NVIDIA publishes one build of each version.
    format!("{name}\n{:?} {:?}", file.metadata().map(|file| file.len()).ok(), rtc.version())
}

pub fn arguments(order: &BuildOrder, version: (i32, i32)) -> Vec<String> {
    let headers = order.headers.display();
    let mut options = Vec::from_iter((!flags::state_a_standard(&order.build.flags)).then(|| "-std=c++17".into()));
    options.extend([format!("-I{headers}"), format!("-I{headers}/rtc")]);
    options.extend(order.include_flags());
    if order.runtime == Runtime::Hip {
        options.push(format!("-I{headers}/hiprtc"));
        options.extend(["-DHIPSWEEP_HIP".into(), "-O3".into(), format!("--offload-arch={}", order.target)]);
        options.extend(flags::for_clang(&order.build.flags).map(String::from));
    } else {
        options.extend(["-DHIPSWEEP_CUDA", "-default-device", "--ptxas-options=-v"].map(String::from));
        options.push(format!("--gpu-architecture={}", order.target));
        // Leaves out texture and runtime declarations, which HIP code cannot use, and saves 10 ms a build.
        options.extend((version >= (12, 4)).then(|| "--minimal".into()));
        // To reach a cache of its own, NVRTC would start the driver in every compile process.
        options.extend((version >= (12, 9)).then(|| "--no-cache".into()));
        options.extend(flags::for_nvrtc(&order.build.flags).map(String::from));
    }

    options
}

pub fn unit(order: &BuildOrder) -> String {
    unit::text(order, "hipsweep/prelude.h", |index, named| match (order.runtime, &named.kind) {
        (Runtime::Hip, EntryKind::Variable) => hipcc::pointer_to(index, named),
        _ => String::new(),
    })
}

/// Builds with ROCm's own headers where they are installed, and otherwise with ours.
pub fn compile(rtc: &Rtc, order: &BuildOrder) -> Result<Artifact, CompilerFailure> {
    let Some(real) = (order.runtime == Runtime::Hip).then(rocm_files::headers).flatten() else {
        return Ok(compile_with(rtc, order, None)?);
    };
    let folder = amd_headers::include_folder(&real, order)?;
    compile_with(rtc, order, Some(folder.path())).or_else(|log| {
        let log = log.replace(&format!("{}/", folder.path().display()), "").replace("hip/../rocm/", "hip/");
        // Our headers have a few functions that some releases of AMD's lack, and a source that uses one must still run.
        let Ok(artifact) = compile_with(rtc, order, None) else { return Err(log.into()) };
        let error = diagnosis::headline(&log, order);
        let warning = format!("built with hipsweep's own headers, since it does not compile with ROCm's: {error}");
        Ok(Artifact { warnings: vec![warning], ..artifact })
    })
}

fn compile_with(rtc: &Rtc, order: &BuildOrder, first_include: Option<&Path>) -> Result<Artifact, String> {
    let first_include = first_include.map(|folder| format!("-I{}", folder.display()));
    let (source, options) =
        (unit(order), first_include.into_iter().chain(arguments(order, rtc.version())).collect_vec());
    let is_looked_up = |named: &&EntryName| order.runtime == Runtime::Cuda || named.kind == EntryKind::Kernel;
    let expression = |named: &EntryName| format!("{}{named}", if named.kind == EntryKind::Kernel { "" } else { "&" });
    let expressions = order.build.entries.iter().filter(is_looked_up).map(expression).collect_vec();
    let Compiled { code, symbols, log, ptx } = rtc.compile(unit::NAME, &source, &options, &expressions)?;
    let entries = if order.runtime == Runtime::Hip {
        let (kernels, mut symbols) = (code_object::amd_kernels(&code)?, symbols.iter());
        let find = |(index, named)| match is_looked_up(&named).then(|| symbols.next()).flatten() {
            Some(symbol) => kernels
                .iter()
                .find(|kernel| kernel.symbol == *symbol)
                .cloned()
                .ok_or(format!("error: `{symbol}` is not a kernel")),
            None => hipcc::pointed_to(&code, &kernels, index, named),
        };
        order.build.entries.iter().enumerate().map(find).collect()
    } else {
        let entry = |symbol: String| Entry {
            resources: ptxas_resources(&log, &symbol),
            parameter_bytes: parameter_bytes(&ptx, &symbol),
            symbol,
            ..Entry::default()
        };
        Ok::<_, String>(symbols.into_iter().map(entry).collect())
    };
    code_object::into_artifact(code, entries?, &mentioned_once(&ptx))
}

/// Finds the names that appear only once in the PTX. NVRTC makes a variable of every `constexpr`, and no kernel can
/// reach one that is only declared.
fn mentioned_once(ptx: &str) -> HashSet<&str> {
    let words = ptx.split(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '$'));
    words.counts().into_iter().filter_map(|(word, count)| (count == 1).then_some(word)).collect()
}

/// Reads a kernel's parameters, such as `.param .align 8 .b8 pair[16]`, from the PTX. The driver gives their number only
/// by failing a call, which compute-sanitizer would report as the user's error.
fn parameter_bytes(ptx: &str, symbol: &str) -> Option<Vec<u32>> {
    let list = ptx.split_once(&format!(".entry {symbol}("))?.1.split_once(')')?.0;
    let bytes = |parameter: &str| {
        let bits: u32 = parameter.split_whitespace().find_map(|word| word.strip_prefix('.')?.get(1..)?.parse().ok())?;
        let count = parameter.split(['[', ']']).nth(1).map_or(Some(1), |count| count.parse::<u32>().ok())?;
        count.checked_mul(bits / 8)
    };
    list.split(',').filter(|parameter| !parameter.trim().is_empty()).map(bytes).collect()
}

pub(super) fn ptxas_resources(log: &str, symbol: &str) -> Resources {
    let section = log.split("Compiling entry function '").find(|part| part.split('\'').next() == Some(symbol));
    let before = |label: &str| section?.split_once(label)?.0.rsplit(' ').next()?.parse::<u32>().ok();
    let registers = before(" registers");
    Resources {
        registers,
        shared_bytes: before(" bytes smem").or(registers.map(|_| 0)),
        scratch_bytes: before(" bytes stack frame"),
        spills: before(" bytes spill stores").map(|bytes| bytes / 4),
        ..Resources::default()
    }
}
