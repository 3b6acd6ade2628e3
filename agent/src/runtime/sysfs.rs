//! Reads the files in which the kernel's drivers describe their devices.

use std::path::{Path, PathBuf};
use std::str::FromStr;

pub fn sysfs(path: &str) -> PathBuf {
    std::env::var_os("HIPSWEEP_SYSFS").map_or("/sys".into(), PathBuf::from).join(path)
}

/// Parses a file's value. Returns `None` for a sensor that the GPU lacks, whose file is missing or cannot be read.
pub fn value_in<T: FromStr>(file: impl AsRef<Path>) -> Option<T> {
    std::fs::read_to_string(file).ok()?.trim().parse().ok()
}
