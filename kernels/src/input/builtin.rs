//! The kernels and suites that are embedded in the binary. They are ordinary manifests and sweep files.

use std::path::Path;

use include_dir::{Dir, DirEntry, include_dir};

static BUILTIN: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/builtin");

const MANIFEST: &str = "kernel.toml";
const SUITES: &str = "suites";

pub(crate) fn file(path: &Path) -> Option<&'static [u8]> {
    BUILTIN.get_file(path).map(include_dir::File::contents)
}

pub(crate) fn paths() -> impl Iterator<Item = &'static Path> {
    fn under(folder: &'static Dir<'static>) -> Vec<&'static Path> {
        let files = folder.entries().iter().flat_map(|entry| match entry {
            DirEntry::Dir(inner) => under(inner),
            DirEntry::File(file) => vec![file.path()],
        });
        files.collect()
    }
    under(&BUILTIN).into_iter()
}

/// Each built-in kernel's name, and its manifest's path.
pub fn kernels() -> impl Iterator<Item = (&'static str, &'static str)> {
    let manifests = paths().filter(|path| path.ends_with(MANIFEST));
    manifests.filter_map(|path| Some((path.parent()?.to_str()?, path.to_str()?)))
}

/// Each built-in suite's name, and its sweep file's path.
pub fn suites() -> impl Iterator<Item = (&'static str, &'static str)> {
    let files = paths().filter(|path| path.starts_with(SUITES));
    files.filter_map(|path| Some((path.file_stem()?.to_str()?, path.to_str()?)))
}

pub fn kernel_path(name: &str) -> Option<&'static str> {
    kernels().find(|(known, _)| *known == name).map(|(_, path)| path)
}

pub fn suite_path(name: &str) -> Option<&'static str> {
    suites().find(|(known, _)| *known == name).map(|(_, path)| path)
}
