//! What is common to the shared libraries that hipcc, nvcc and the host's compiler make of a whole file.

use std::io;
use std::path::Path;

use hipsweep_kernels::job::{Artifact, Entry};
use tempfile::TempDir;

use super::{BuildOrder, calls, code_object, unit};

pub const PRELUDE: &str = "hipsweep/host/prelude.h";
/// With only our functions exported, the linker drops `main` and all else that no entry reaches.
const EXPORTS: &str = "{ global: hipsweep_*; local: *; };\n";
const LINKER_FLAGS: [&str; 5] = ["--version-script=exports", "--gc-sections", "-Bsymbolic", "-zlazy", "--strip-all"];

pub fn unit(order: &BuildOrder) -> String {
    unit::text(order, PRELUDE, calls::export)
}

/// Makes a folder with the unit, under the name given, and the linker's script.
pub fn work_folder(name: &str, unit: &str) -> io::Result<TempDir> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join(name), unit)?;
    std::fs::write(folder.path().join("exports"), EXPORTS).map(|()| folder)
}

/// The linker's own flags. `intercepted` are the calls that `host/interception.h` takes over.
pub fn linker_flags(order: &BuildOrder, intercepted: &[&str]) -> Vec<String> {
    let wraps = intercepted.iter().map(|name| format!("--wrap={name}"));
    // A library that the linker finds through `-L` must be found by the worker too.
    let folders = order.build.flags.iter().filter_map(|flag| Some(rpath(flag.strip_prefix("-L")?.as_ref())));
    LINKER_FLAGS.map(String::from).into_iter().chain(wraps).chain(folders).collect()
}

pub fn rpath(folder: &Path) -> String {
    format!("-rpath={}", folder.display())
}

pub fn artifact(code: Vec<u8>, order: &BuildOrder, kernels: Vec<Entry>) -> Result<Artifact, String> {
    let entries = order.build.entries.iter().map(|entry| Entry { symbol: entry.name.clone(), ..Entry::default() });
    let artifact = code_object::into_artifact(code, entries.collect(), &Default::default())?;
    Ok(Artifact { is_library: true, has_variables: true, kernels, ..artifact })
}
