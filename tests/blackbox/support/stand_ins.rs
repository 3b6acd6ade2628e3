//! The libraries among the fixtures, which stand in for drivers and for the clock.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use super::{Sandbox, repo};

/// Builds the C++ in a folder of `tests/fixtures`, and again only when one of its files is newer.
pub fn stand_in(fixture: &str, name: &str, flags: &[&OsStr]) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(fixture);
    let library = folder.join(name);
    let files = std::fs::read_dir(repo(&format!("tests/fixtures/{fixture}"))).unwrap();
    let files: Vec<PathBuf> = files.map(|entry| entry.unwrap().path()).collect();
    let changed = |path: &PathBuf| path.metadata().and_then(|file| file.modified()).ok();
    if changed(&library) < files.iter().map(changed).max().flatten() {
        std::fs::create_dir_all(&folder).unwrap();
        let fresh = tempfile::NamedTempFile::new_in(&folder).unwrap().into_temp_path();
        let mut compile = Command::new("c++");
        compile.args("-std=c++20 -O1 -shared -fPIC -pthread -Wall -Wextra -Werror -o".split(' ')).arg(&fresh);
        compile.args(flags).args(files.iter().filter(|path| path.extension().is_some_and(|ending| ending == "cpp")));
        assert!(compile.status().unwrap().success());
        fresh.persist(&library).unwrap();
    }
    library
}

/// A sandbox in which a kernel on the `cpu` runtime takes exactly the time that it gives `usleep`.
pub fn with_sleep_clock() -> Sandbox {
    static CLOCK: LazyLock<PathBuf> = LazyLock::new(|| stand_in("sleep_clock", "libclock.so", &[]));
    Sandbox::new().with("LD_PRELOAD", &*CLOCK)
}
