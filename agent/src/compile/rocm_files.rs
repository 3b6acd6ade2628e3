//! The files of the chosen ROCm that decide what a build comes out as.

use std::fs::File;
use std::path::{Path, PathBuf};

use blake3::{Hash, Hasher};
use itertools::Itertools;

use crate::runtime::folders::entries;
use crate::runtime::gpu::rocm::{self, Installation};

/// Hashes files and folders by content, since nightly and patched builds share a version.
pub fn digest(paths: impl IntoIterator<Item = PathBuf>) -> Hash {
    let mut hasher = Hasher::new();
    let paths = paths.into_iter().filter_map(|path| path.canonicalize().ok()).unique();
    paths.sorted_by(|a, b| a.file_name().cmp(&b.file_name())).for_each(|path| add(&mut hasher, &path));
    hasher.finalize()
}

pub fn headers() -> Option<PathBuf> {
    rocm::chosen().and_then(Installation::headers)
}

fn add(hasher: &mut Hasher, path: &Path) {
    hasher.update(path.file_name().unwrap_or_default().as_encoded_bytes());
    if path.is_dir() {
        entries(path.into()).sorted().for_each(|inner| add(hasher, &inner));
    } else {
        // A file that cannot be read takes no part in a build either.
        File::open(path).and_then(|file| hasher.update_reader(file).map(drop)).ok();
    }
}
