//! The files that this process has loaded.

use std::ops::Range;
use std::path::PathBuf;

/// Lists each mapping of a file, as its addresses and the file's real path.
pub fn files() -> Vec<(Range<usize>, PathBuf)> {
    let maps = std::fs::read("/proc/self/maps").unwrap_or_default();
    let mapping = |line: &str| {
        let mut bounds = line.split(['-', ' ']).map(|hex| usize::from_str_radix(hex, 16).ok());
        Some((bounds.next()??..bounds.next()??, line[line.find('/')?..].into()))
    };
    String::from_utf8_lossy(&maps).lines().filter_map(mapping).collect()
}

/// Lists the loaded files whose names start with one of `stems`, once for each mapping.
pub fn files_named(stems: &[&str]) -> impl Iterator<Item = PathBuf> {
    let is_named = |file: &PathBuf| {
        file.file_name().is_some_and(|name| stems.iter().any(|stem| name.to_string_lossy().starts_with(stem)))
    };
    files().into_iter().map(|(_, file)| file).filter(is_named)
}

pub fn file_named(stems: &[&str]) -> Option<PathBuf> {
    files_named(stems).next()
}
