//! Builds for the `cpu` runtime, with the host's C++ compiler.

use std::process::Command;
use std::sync::LazyLock;

use hipsweep_kernels::job::{Artifact, Entry};
use hipsweep_kernels::model::outcome::Resources;
use object::elf::PT_TLS;
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{Endianness, Object, ObjectSymbol, SymbolKind};

use super::role::output_of;
use super::{BuildOrder, CompilerFailure, code_object, flags, rocm7_rules, unit};

/// The size of `hipsweep_dynamic_shared`, in the prelude.
const DYNAMIC_SHARED_BYTES: u64 = 64 * 1024;

/// Real kernels pun types and let integers wrap, as GPU compilers let them.
pub(super) const FLAGS: &str = "-std=c++17 -O2 -fPIC -pipe -fvisibility=hidden -fno-strict-aliasing -fwrapv -fno-exceptions \
                     -fno-rtti -fno-math-errno -fstack-clash-protection -ffunction-sections -fdata-sections -w \
                     -DHIPSWEEP_CPU";

/// Without the first flag, two variants of a template would share one `__shared__` array. Without the second, reading
/// an `extern __shared__` array would call an initialiser that does not exist. The third reports an error where a macro
/// is used, and not where we defined it.
const GCC_FLAGS: [&str; 3] = ["-fno-gnu-unique", "-fno-extern-tls-init", "-ftrack-macro-expansion=0"];

static VERSION: LazyLock<Result<String, CompilerFailure>> = LazyLock::new(|| {
    output_of(compiler().arg("--version"))
        .map_err(|why| why.advising("the cpu runtime needs a C++ compiler: install g++ or clang++, or set CXX"))
});

fn compiler() -> Command {
    let named = std::env::var("CXX").unwrap_or_default();
    let mut words = named.split_whitespace();
    let mut command = Command::new(words.next().unwrap_or("c++"));
    command.args(words);
    command
}

pub fn identity() -> Result<String, CompilerFailure> {
    VERSION.clone().map(|version| format!("{version}\n{:?} {}", compiler(), super::platform::describe()))
}

pub(super) fn entry(index: usize, name: &str) -> String {
    format!("HIPSWEEP_ENTRY({index}, {name})")
}

pub fn arguments(order: &BuildOrder, is_gcc: bool) -> Vec<String> {
    let ours = FLAGS.split_whitespace().map(String::from).chain([format!("-I{}", order.headers.display())]);
    let rest = GCC_FLAGS.into_iter().filter(|_| is_gcc).chain(flags::for_host(&order.build.flags));
    ours.chain(order.include_flags()).chain(rest.map(String::from)).collect()
}

pub fn link_arguments() -> Vec<String> {
    "-shared -nodefaultlibs unit.o -o unit.so -s -Wl,-z,defs,--gc-sections -lm -lc -lgcc"
        .split(' ')
        .map(String::from)
        .collect()
}

pub fn unit(order: &BuildOrder) -> String {
    unit::text(order, "hipsweep/prelude.h", entry)
}

pub fn compile(order: &BuildOrder) -> Result<Artifact, CompilerFailure> {
    let io = |why: std::io::Error| format!("error: cannot use the work folder: {why}");
    let folder = tempfile::tempdir().map_err(io)?;

    std::fs::write(folder.path().join("unit.cpp"), unit(order)).map_err(io)?;

    let arguments = arguments(order, !VERSION.clone()?.contains("clang"));
    let compile = |arguments: Vec<&str>| {
        output_of(compiler().args(arguments).args(["-c", "unit.cpp", "-o", "unit.o"]).current_dir(&folder))
    };
    let lenient = || arguments.iter().map(String::as_str);
    // `-w` would silence even the warnings that are made errors.
    let warnings = match compile(lenient().filter(|flag| *flag != "-w").chain(rocm7_rules::STRICT_FLAGS).collect()) {
        Ok(_) => Vec::new(),
        Err(strict) if strict.was_killed => return Err(strict),
        Err(strict) => compile(lenient().collect()).map(|_| rocm7_rules::warnings(&strict.log, order))?,
    };

    let dynamic_arrays = undefined_thread_locals(&std::fs::read(folder.path().join("unit.o")).map_err(io)?)?;
    let mut link = compiler();
    link.args(link_arguments());
    link.args(dynamic_arrays.iter().map(|name| format!("-Wl,--defsym={name}=hipsweep_dynamic_shared")));
    output_of(link.current_dir(&folder))?;

    let code = std::fs::read(folder.path().join("unit.so")).map_err(io)?;
    let dynamic_bytes = if dynamic_arrays.is_empty() { 0 } else { DYNAMIC_SHARED_BYTES };
    // The library records only the total shared memory of its kernels, so a kernel's own is known only if it is alone.
    let shared_bytes = thread_local_bytes(&code).filter(|_| order.build.entries.len() == 1);
    let shared_bytes = shared_bytes.and_then(|bytes| bytes.saturating_sub(dynamic_bytes).try_into().ok());
    let resources = Resources { shared_bytes, ..Resources::default() };
    let entry = |name: &String| Entry { symbol: name.clone(), parameter_bytes: None, resources };
    let entries = order.build.entries.iter().map(entry).collect();
    Ok(Artifact { warnings, ..code_object::into_artifact(code, entries, &Default::default())? })
}

/// Lists the undefined thread-local symbols, which are the source's `extern __shared__` arrays.
fn undefined_thread_locals(object: &[u8]) -> Result<Vec<String>, String> {
    let file = code_object::parse(object)?;
    let symbols = file.symbols().filter(|symbol| symbol.is_undefined() && symbol.kind() == SymbolKind::Tls);
    Ok(symbols.filter_map(|symbol| symbol.name().ok().map(str::to_owned)).collect())
}

fn thread_local_bytes(library: &[u8]) -> Option<u64> {
    let file = ElfFile64::<Endianness>::parse(library).ok()?;
    let segment = file.elf_program_headers().iter().find(|header| header.p_type(file.endian()) == PT_TLS);
    Some(segment.map_or(0, |header| header.p_memsz(file.endian())))
}
