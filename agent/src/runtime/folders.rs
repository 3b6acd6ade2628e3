//! The folders in which libraries and tools are looked for.

use std::path::{Path, PathBuf};

use hipsweep_kernels::input::python::INTERPRETER_VARIABLE;
use itertools::Itertools;

/// A folder that cannot be read has no entries.
pub fn entries(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

pub fn is_named(path: &Path, start: &str) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(start.as_bytes()))
}

pub fn entries_named(folder: PathBuf, start: &str) -> impl Iterator<Item = PathBuf> {
    entries(folder).filter(move |path| is_named(path, start)).sorted()
}

pub fn path_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub fn folders_in(variable: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let folders = std::env::split_paths(&std::env::var_os(variable).unwrap_or_default()).collect_vec();
    folders.into_iter().filter(|folder| !folder.as_os_str().is_empty())
}

/// Finds where Python's packages are without starting Python, which takes longer than the whole search.
pub fn site_packages() -> impl Iterator<Item = PathBuf> {
    let on_path = folders_in("PATH").map(|folder| folder.join("python3")).find(|file| file.is_file());
    // pip puts our own binary in its environment's `bin`, which need not be on the PATH.
    let programs = [path_in(INTERPRETER_VARIABLE), on_path, std::env::current_exe().ok()];
    let [named, on_path, own] = programs.map(|program| Some(program?.parent()?.parent()?.to_owned()));
    let users = path_in("HOME").map(|home| home.join(".local"));
    let prefixes =
        [named, path_in("VIRTUAL_ENV"), path_in("CONDA_PREFIX"), on_path, own, users, Some("/usr/local".into())];
    let pythons =
        prefixes.into_iter().flatten().unique().flat_map(|prefix| entries_named(prefix.join("lib"), "python3"));
    pythons.flat_map(|python| ["site-packages", "dist-packages"].map(|packages| python.join(packages)))
}
