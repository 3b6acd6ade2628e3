//! What travels with a program or a task: its files, and a manifest that is written for it.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Display;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::arena::ArenaTask;
use crate::input::blob::Blob;
use crate::input::files::{Bundle, MAX_SHIPPED_BYTES, blob_within, join};
use crate::model::error::{Place, Result};

/// Among a bench's files, this name marks it as a program or a task.
pub const MANIFEST: &str = ".hipsweep-program.toml";

/// Paths are limited because all of a bench's travel in one message.
const MAX_PATHS: usize = 20_000;

static THIS_SWEEP: LazyLock<String> =
    LazyLock::new(|| format!("{}-{}", std::process::id(), UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos()));

/// What an agent needs to know of a bench's files besides their content.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Package {
    /// Identifies the sweep if there is a build. A build can read anything on its node, so no later sweep may reuse it.
    pub sweep: String,
    pub executables: BTreeSet<String>,
    /// Folders are listed so that empty ones arrive too.
    pub folders: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub name: String,
    pub package: Package,
    pub content: Content,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Content {
    /// A program, with its bench's keys as TOML.
    Program {
        keys: String,
        is_fft: bool,
    },
    Task(Box<ArenaTask>),
}

/// Whether a manifest is that of a task of schema 2, which older agents would run as one with no commands.
pub fn has_task_protocol(manifest: &[u8]) -> bool {
    matches!(toml::from_slice(manifest), Ok(Manifest { content: Content::Task(task), .. }) if task.protocol.is_some())
}

/// The files that have been read, so that benches which ship the same ones share them.
#[derive(Default)]
pub struct BlobCache {
    blobs: HashMap<PathBuf, Blob>,
    bytes: u64,
}

pub(crate) struct Packer<'a> {
    root: &'a Path,
    blob_cache: &'a mut BlobCache,
    files: Bundle,
    package: Package,
}

/// Whether a file is shipped. Version control, virtual environments and any coordinator's token are left behind.
fn is_shipped(entry: &DirEntry) -> bool {
    let name = entry.file_name().as_encoded_bytes();
    entry.depth() == 0 || !(name.starts_with(b".") || name.ends_with(b".access") || name == b"__pycache__")
}

impl<'a> Packer<'a> {
    pub fn new(root: &'a Path, blob_cache: &'a mut BlobCache) -> Self {
        Self { root, blob_cache, files: Bundle::new(), package: Package::default() }
    }

    pub fn has_file(&self, path: &str) -> bool {
        self.root.join(path).is_file()
    }

    /// Ships a file or a folder. One with an absolute path keeps only its name.
    pub fn ship(&mut self, path: &str, place: &Place) -> Result<()> {
        let source = self.root.join(path);
        let unreadable = |path: &Path, why: &dyn Display| {
            place.error(format!("cannot read {}: {why}", path_clean::clean(path).display()))
        };
        source.metadata().map_err(|why| unreadable(&source, &why))?;
        let name = if path.starts_with('/') { source.file_name().and_then(|name| name.to_str()) } else { Some(path) };
        for entry in WalkDir::new(&source).follow_links(true).into_iter().filter_entry(is_shipped) {
            let entry = match entry {
                Ok(entry) => entry,
                // A link that loops or dangles has no content.
                Err(why) if why.io_error().is_none_or(|why| why.kind() == std::io::ErrorKind::NotFound) => continue,
                Err(why) => return Err(unreadable(&source, &why)),
            };
            let inner = entry.path().strip_prefix(&source).ok().and_then(Path::to_str);
            let inner = inner.ok_or_else(|| unreadable(entry.path(), &"its name is not UTF-8"))?;
            let key = join(name.unwrap_or_default(), inner);
            let metadata = entry.metadata().map_err(|why| unreadable(entry.path(), &why))?;
            if metadata.is_dir() {
                self.package.folders.insert(key);
            } else if metadata.is_file() {
                let blob =
                    self.blob_cache.read(entry.path(), metadata.len()).map_err(|why| unreadable(entry.path(), &why))?;
                self.package.executables.extend((metadata.permissions().mode() & 0o111 != 0).then(|| key.clone()));
                self.files.insert(key, blob);
            } else if entry.depth() == 0 {
                return Err(unreadable(&source, &"it is neither a file nor a folder"));
            }
            if self.files.len() + self.package.folders.len() > MAX_PATHS {
                return Err(place.error(format!("with `{path}`, a bench's files are over the limit of {MAX_PATHS}")));
            }
        }
        Ok(())
    }

    pub fn replace(&mut self, files: Bundle) {
        self.files.extend(files);
    }

    /// Marks a file that is run as executable, since an archive or another system may have lost its mode.
    pub fn make_executable(&mut self, path: &str) {
        self.package.executables.extend(Some(join("", path)).filter(|key| self.files.contains_key(key)));
    }

    /// Writes the manifest, and returns the files with the manifest among them.
    pub fn seal(mut self, name: &str, content: Content, has_build: bool, place: &Place) -> Result<(Bundle, Package)> {
        self.package.sweep = if has_build { THIS_SWEEP.clone() } else { String::new() };
        let manifest = Manifest { name: name.into(), package: self.package, content };
        let text = toml::to_string(&manifest).map_err(|why| place.error(why))?;
        self.files.insert(MANIFEST.into(), Blob::new(text.into_bytes()));
        Ok((self.files, manifest.package))
    }
}

impl BlobCache {
    fn read(&mut self, path: &Path, size: u64) -> std::io::Result<Blob> {
        let path = path.canonicalize()?;
        if let Some(blob) = self.blobs.get(&path) {
            return Ok(blob.clone());
        }
        self.bytes = self.bytes.saturating_add(size);
        if self.bytes > MAX_SHIPPED_BYTES {
            return Err(std::io::Error::other("with it, the files to ship are over the limit of 256 MiB"));
        }
        let blob = blob_within(&path, MAX_SHIPPED_BYTES)?;
        Ok(self.blobs.entry(path).or_insert(blob).clone())
    }
}
