//! Builds for the `cpu` runtime, with the host's C++ compiler.

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use hipsweep_kernels::job::{Artifact, Compiler, Entry, EntryName};
use hipsweep_kernels::model::resources::Resources;
use object::elf::PT_TLS;
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{Endianness, Object, ObjectSymbol, SymbolKind};

use super::role::output_of;
use super::{
    BuildOrder, CompilerFailure, calls, chevrons, code_object, diagnosis, flags, library, node_files, rocm7_rules, unit,
};

/// The size of `hipsweep_dynamic_shared`, in the prelude.
const DYNAMIC_SHARED_BYTES: u64 = 64 * 1024;

const MAY_CAST_POINTERS: &str =
    r#"reinterpret_cast|\w\s*\*\s*(const\s*)?[)>]|[a-z][234]\s*(const\s*)?\*|#\s*include\s*""#;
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

pub fn arguments(order: &BuildOrder, is_gcc: bool) -> Vec<String> {
    let is_for_kernels_only = |flag: &&str| ["-fno-exceptions", "-fno-rtti"].contains(flag);
    let ours = FLAGS.split_whitespace().filter(|flag| !(is_whole_file(order) && is_for_kernels_only(flag)));
    let ours = ours.map(String::from).chain([format!("-I{}", order.headers.display())]);
    let rest = GCC_FLAGS.into_iter().filter(|_| is_gcc).chain(flags::for_host(&order.build.flags));
    ours.chain(order.include_flags()).chain(rest.map(String::from)).collect()
}

fn is_whole_file(order: &BuildOrder) -> bool {
    order.build.compiler == Compiler::Library
}

pub fn link_arguments(order: &BuildOrder) -> Vec<String> {
    let mut arguments = ["-shared", "unit.o", "-o", "unit.so"].map(String::from).to_vec();
    if is_whole_file(order) {
        arguments.extend(library::linker_flags(order, &[]).iter().map(|flag| format!("-Wl,{flag}")));
        arguments.extend(flags::for_linker(&order.build.flags).map(String::from));
    } else {
        arguments.extend("-nodefaultlibs -s -Wl,-z,defs,--gc-sections -lm -lc -lgcc".split(' ').map(String::from));
    }
    arguments
}

pub fn unit(order: &BuildOrder) -> String {
    unit::text(order, if is_whole_file(order) { library::PRELUDE } else { "hipsweep/prelude.h" }, calls::export)
}

/// A source with host code that fails as a kernel is built again as a library.
pub fn compile(order: &BuildOrder) -> Result<Artifact, CompilerFailure> {
    compile_as_ordered(order).or_else(|failure| {
        if failure.was_killed || is_whole_file(order) || !diagnosis::has_host_code(order) {
            return Err(failure);
        }
        let mut whole = order.clone();
        whole.build.compiler = Compiler::Library;
        compile_as_ordered(&whole)
    })
}

/// Makes `unit.o` and `unit.d` from `unit.cpp`.
fn compile_object(folder: &Path, order: &BuildOrder, arguments: &[&str]) -> Result<(), CompilerFailure> {
    let run = |files: &str| output_of(compiler().args(arguments).args(files.split(' ')).current_dir(folder));
    if !is_whole_file(order) {
        return run("-MD -c unit.cpp -o unit.o").map(drop);
    }
    std::fs::write(folder.join("unit.ii"), chevrons::rewrite(&run("-MD -MF unit.d -E unit.cpp")?))?;
    run("-c unit.ii -o unit.o").map(drop)
}

fn compile_as_ordered(order: &BuildOrder) -> Result<Artifact, CompilerFailure> {
    let folder = library::work_folder("unit.cpp", &unit(order))?;
    let mut arguments = arguments(order, !VERSION.clone()?.contains("clang"));
    // The check slows the build and the kernel, and only a pointer that has been cast can be misaligned.
    if diagnosis::source_matches(order, MAY_CAST_POINTERS) {
        // Vector arithmetic would fault on an operand that is misaligned.
        arguments.extend(["-fsanitize=alignment", "-fno-tree-vectorize"].map(String::from));
    }
    let compile = |arguments: Vec<&str>| compile_object(folder.path(), order, &arguments);
    let lenient = || arguments.iter().map(String::as_str);
    // `-w` would silence even the warnings that are made errors.
    let warnings = match compile(lenient().filter(|flag| *flag != "-w").chain(rocm7_rules::STRICT_FLAGS).collect()) {
        Ok(()) => Vec::new(),
        Err(strict) if strict.was_killed || !rocm7_rules::may_be_the_cause(&strict.log) => return Err(strict),
        Err(strict) => compile(lenient().collect()).map(|()| rocm7_rules::warnings(&strict.log, order))?,
    };
    let node_files = node_files::in_rule(&folder.path().join("unit.d"), order);

    let dynamic_arrays = undefined_thread_locals(&std::fs::read(folder.path().join("unit.o"))?)?;
    let mut link = compiler();
    link.args(link_arguments(order));
    link.args(dynamic_arrays.iter().map(|name| format!("-Wl,--defsym={name}=hipsweep_dynamic_shared")));
    link.args(dynamic_arrays.first().map(|_| "-Wl,--defsym=hipsweep_dynamic_start=hipsweep_find_dynamic_shared"));
    output_of(link.current_dir(&folder))?;
    let code = std::fs::read(folder.path().join("unit.so"))?;
    if is_whole_file(order) {
        return Ok(Artifact { warnings, node_files, ..library::artifact(code, order, Vec::new())? });
    }

    let dynamic_bytes = if dynamic_arrays.is_empty() { 0 } else { DYNAMIC_SHARED_BYTES };
    // The library records only the total shared memory of its kernels, so a kernel's own is known only if it is alone.
    let shared_bytes = thread_local_bytes(&code).filter(|_| order.build.entries.len() == 1);
    let shared_bytes = shared_bytes.and_then(|bytes| bytes.saturating_sub(dynamic_bytes).try_into().ok());
    let resources = Resources { shared_bytes, ..Resources::default() };
    let entry = |named: &EntryName| Entry { symbol: named.name.clone(), resources, ..Entry::default() };
    let entries = order.build.entries.iter().map(entry).collect();
    Ok(Artifact { warnings, node_files, ..code_object::into_artifact(code, entries, &Default::default())? })
}

/// Lists the undefined thread-local symbols, which are the source's `extern __shared__` arrays.
fn undefined_thread_locals(object: &[u8]) -> Result<Vec<String>, String> {
    let file = code_object::parse(object)?;
    let symbols = file.symbols().filter(|symbol| symbol.is_undefined() && symbol.kind() == SymbolKind::Tls);
    let is_the_standard_librarys = |name: &&str| name.starts_with("_ZSt") || name.starts_with("_ZNSt");
    Ok(symbols
        .filter_map(|symbol| symbol.name().ok())
        .filter(|name| !is_the_standard_librarys(name))
        .map(str::to_owned)
        .collect())
}

fn thread_local_bytes(library: &[u8]) -> Option<u64> {
    let file = ElfFile64::<Endianness>::parse(library).ok()?;
    let segment = file.elf_program_headers().iter().find(|header| header.p_type(file.endian()) == PT_TLS);
    Some(segment.map_or(0, |header| header.p_memsz(file.endian())))
}
