//! Shipped files on disk, kept inside one folder whatever their paths.

use std::collections::hash_map::{Entry, HashMap};
use std::ffi::OsStr;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use hipsweep_kernels::input::files::Bundle;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::DropInBackground;

/// How many `..` a shipped path may begin with.
const MAX_ASCENT: usize = 32;

/// Where files that a manifest names by absolute paths are put.
const ABSOLUTE: &str = "absolute";

/// A bundle on disk. The manifest's folder lies deep enough inside `root` for every `..` to stay in it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sources {
    root: PathBuf,
    ascent: usize,
    /// The files are removed when the last clone is dropped, since an agent may live for weeks.
    #[serde(skip)]
    _owned: Option<Arc<DropInBackground<TempDir>>>,
    /// Lets only one build of each bundle queue for a compiler at a time, so that benches take turns.
    #[serde(skip)]
    pub next_to_compile: Arc<tokio::sync::Mutex<()>>,
}

impl Sources {
    pub fn at(root: PathBuf, bundle: &Bundle) -> Self {
        let ascent = |path: &String| Path::new(path).components().filter(|part| *part == Component::ParentDir).count();
        Self {
            root,
            ascent: bundle.keys().map(ascent).max().unwrap_or(0).min(MAX_ASCENT),
            _owned: None,
            next_to_compile: Arc::default(),
        }
    }

    pub(super) fn unpack(root: TempDir, bundle: &Bundle) -> io::Result<Self> {
        let mut sources = Self::at(root.path().into(), bundle);
        sources._owned = Some(Arc::new(DropInBackground::to_drop(root)));
        std::fs::create_dir_all(sources.locate(""))?;
        let mut written = HashMap::new();
        for (path, blob) in bundle {
            let path = sources.locate(path);
            std::fs::create_dir_all(path.parent().unwrap_or(&sources.root))?;
            // A header that was reached by two paths must stay one file, or `#pragma once` would let it in twice.
            match written.entry((path.file_name().map(OsStr::to_owned), &blob.hash)) {
                Entry::Occupied(first) => std::fs::hard_link(first.get(), path)?,
                Entry::Vacant(place) => blob.write_to(std::fs::File::create(place.insert(path))?)?,
            }
        }
        Ok(sources)
    }

    fn folder(&self, ascended: usize) -> PathBuf {
        self.root.join("relative").join("_/".repeat(self.ascent - ascended)).components().collect()
    }

    /// Maps a manifest's path to its place on disk, which is never outside the root.
    pub fn locate(&self, path: &str) -> PathBuf {
        let path = Path::new(path);
        let ascended = path.components().take_while(|part| *part == Component::ParentDir).count().min(self.ascent);
        let mut located = if path.is_absolute() { self.root.join(ABSOLUTE) } else { self.folder(ascended) };
        located.extend(path.components().filter(|part| matches!(part, Component::Normal(_))));
        located
    }

    /// Rewrites the paths in a compiler's log as the manifest has them.
    pub fn as_written(&self, log: &str) -> String {
        let log = log.replace(&self.root.join(ABSOLUTE).display().to_string(), "");
        (0..=self.ascent).fold(log, |log, ascended| {
            log.replace(&format!("{}/", self.folder(ascended).display()), &"../".repeat(ascended))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::os::workspace::Workspace;

    #[test]
    fn no_path_leaves_the_root() {
        let sources = Sources { root: "/work".into(), ascent: 2, _owned: None, next_to_compile: Arc::default() };
        for path in ["../../../../etc/passwd", "/etc/passwd", "a/../../../../../b", "/../..", "./x"] {
            let located = sources.locate(path);
            assert!(located.starts_with("/work") && !located.to_string_lossy().contains(".."), "{located:?}");
        }
    }

    #[test]
    fn unpacked_files_go_with_the_last_copy_of_their_sources() {
        let workspace = Workspace::create(None).unwrap();
        let blob = hipsweep_kernels::input::blob::Blob::new(*b"text");
        let sources = workspace.unpack(&Bundle::from([("k.hip".into(), blob)])).unwrap();
        let (copy, path) = (sources.clone(), sources.locate("k.hip"));
        drop(sources);
        assert!(path.exists());
        drop(copy);
        assert!(!path.exists());
    }

    #[test]
    fn a_log_names_files_as_the_manifest_does() {
        let sources = Sources { root: "/work".into(), ascent: 2, _owned: None, next_to_compile: Arc::default() };
        for path in ["k.hip", "../include/a.h", "../../b.h", "/opt/c.h"] {
            assert_eq!(sources.as_written(&format!("{}:3", sources.locate(path).display())), format!("{path}:3"));
        }
    }
}
