//! Gives this process the library folders that the interpreter's own executable would have.
//!
//! An executable's RPATH applies to all that it loads, and conda's packages count on that. The loader reads its folders
//! only as a process starts, so the process starts again with them in `LD_LIBRARY_PATH`.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use object::Endianness;
use object::elf::DT_RPATH;
use object::read::elf::{Dyn, ElfFile64};

const LOADER_PATH: &str = "LD_LIBRARY_PATH";
/// Holds the user's own `LD_LIBRARY_PATH` across the restart.
const SAVED_PATH: &str = "HIPSWEEP_SAVED_LIBRARY_PATH";

static HAS_RESTARTED: AtomicBool = AtomicBool::new(false);

fn rpath(executable: &Path) -> Option<String> {
    let executable = executable.canonicalize().ok()?;
    let bytes = std::fs::read(&executable).ok()?;
    let file = ElfFile64::<Endianness>::parse(&*bytes).ok()?;
    let (sections, endian) = (file.elf_section_table(), file.endian());
    let (entries, names) = sections.dynamic(endian, &*bytes).ok()??;
    let entry = entries.iter().find(|entry| entry.tag32(endian) == Some(DT_RPATH))?;
    let folders = entry.string(endian, sections.strings(endian, &*bytes, names).ok()?).ok()?;
    Some(str::from_utf8(folders).ok()?.replace("$ORIGIN", executable.parent()?.to_str()?))
}

/// Returns only if there is no need to start again, or that fails. Python then names any library that it lacks.
pub(super) fn adopt(executable: &Path) {
    let Some(folders) = rpath(executable).filter(|_| !HAS_RESTARTED.load(Ordering::Relaxed)) else { return };
    let (own, mut joined) = (std::env::var_os(LOADER_PATH).unwrap_or_default(), OsString::from(folders));
    if !own.is_empty() {
        joined.extend([":".as_ref(), own.as_os_str()]);
    }
    let mut arguments = std::env::args_os();
    let mut again = std::process::Command::new("/proc/self/exe");
    again.arg0(arguments.next().unwrap_or_default()).args(arguments);
    drop(again.env(LOADER_PATH, joined).env(SAVED_PATH, own).exec());
}

/// Undoes the change to the environment, which also chooses a ROCm. It must be called before any thread is started.
pub fn restore_library_path() {
    let Some(own) = std::env::var_os(SAVED_PATH) else { return };
    HAS_RESTARTED.store(true, Ordering::Relaxed);
    // SAFETY: no other thread exists that could be reading the environment.
    unsafe {
        std::env::remove_var(SAVED_PATH);
        if own.is_empty() { std::env::remove_var(LOADER_PATH) } else { std::env::set_var(LOADER_PATH, own) }
    }
}
