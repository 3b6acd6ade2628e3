//! The files that a kernel needs, and where they are read from.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::fs::OFlags;

use super::blob::Blob;
use super::builtin;

pub const MAX_SPEC_BYTES: u64 = 16 << 20;
pub const MAX_SHIPPED_BYTES: u64 = 256 << 20;

/// How long a pipe may stay without a writer.
const WRITER_TIMEOUT: Duration = Duration::from_secs(2);

/// Files by their cleaned path from the manifest's folder, which may be absolute or begin with `..`.
pub type Bundle = BTreeMap<String, Blob>;

/// A folder to read from.
#[derive(Clone, Debug)]
pub enum Folder {
    Disk(PathBuf),
    Builtin(PathBuf),
    Shipped(Bundle),
}

/// `path` as seen from `folder`, in the form that a bundle's keys have.
pub fn join(folder: &str, path: &str) -> String {
    path_clean::clean(Path::new(folder).join(path)).to_string_lossy().into_owned()
}

/// Makes any text safe as part of a file name. The result has no separator and nothing that a shell or `make` treats
/// specially, and is short enough to leave room for more.
pub fn safe_name(text: &str) -> String {
    const MAX_CHARS: usize = 180;
    let safe = |(index, c): (usize, char)| match c {
        '.' | '-' if index > 0 => c,
        '=' if index > 0 => '-',
        _ if c.is_ascii_alphanumeric() => c,
        _ => '_',
    };
    text.chars().take(MAX_CHARS).enumerate().map(safe).collect()
}

pub fn parent(path: &str) -> &str {
    Path::new(path).parent().and_then(Path::to_str).unwrap_or_default()
}

/// The folder that holds `path`, which is `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."))
}

impl Folder {
    /// The folder that holds `path`, and the name of the file in it.
    pub fn holding(&self, path: &str) -> (Self, String) {
        let name = Path::new(path).file_name().map_or(path.into(), |name| name.to_string_lossy().into_owned());
        match self {
            Self::Disk(root) => (Self::Disk(root.join(parent(path))), name),
            Self::Builtin(root) => (Self::Builtin(root.join(parent(path))), name),
            Self::Shipped(_) => (self.clone(), path.into()),
        }
    }

    /// How messages name `path`.
    pub fn display(&self, path: &str) -> String {
        match self {
            Self::Disk(root) => join(&root.to_string_lossy(), path),
            Self::Builtin(root) => format!("built-in {}", join(&root.to_string_lossy(), path)),
            Self::Shipped(_) => path.into(),
        }
    }

    pub fn has_file(&self, path: &str) -> bool {
        match self {
            Self::Disk(root) => root.join(path).is_file(),
            Self::Builtin(_) => self.read(path, u64::MAX).is_ok(),
            Self::Shipped(bundle) => bundle.contains_key(path),
        }
    }

    /// Whether `path` is a FIFO, a socket or a device, whose content may differ each time that it is read.
    pub fn is_special(&self, path: &str) -> bool {
        matches!(self, Self::Disk(root) if root.join(path).metadata().is_ok_and(|found| !found.is_file() && !found.is_dir()))
    }

    /// Reads a file, and stops as soon as it is seen to be over `limit` bytes.
    pub fn read(&self, path: &str, limit: u64) -> io::Result<Arc<[u8]>> {
        let found = match self {
            Self::Disk(root) => return read_within(&root.join(path), limit),
            Self::Builtin(root) => builtin::file(&path_clean::clean(root.join(path))).map(Arc::from),
            Self::Shipped(bundle) => bundle.get(path).map(Blob::bytes).transpose()?,
        };
        found.ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    /// Like `read`, but a large file is not held in memory.
    pub fn blob(&self, path: &str, limit: u64) -> io::Result<Blob> {
        match self {
            Self::Disk(root) if !self.is_special(path) => blob_within(&root.join(path), limit),
            Self::Disk(_) | Self::Builtin(_) => self.read(path, limit).map(Blob::new),
            Self::Shipped(bundle) => bundle.get(path).cloned().ok_or_else(|| io::ErrorKind::NotFound.into()),
        }
    }

    /// Lists the files at any depth under `folder`, except hidden ones.
    pub fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        let from_here = |root: &Path, file: &Path| Some(join(folder, file.strip_prefix(root).ok()?.to_str()?));
        match self {
            Self::Disk(root) => {
                let root = root.join(folder);
                root.read_dir()?;
                let is_shown = |entry: &walkdir::DirEntry| {
                    entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
                };
                // Dangling and looping links are skipped. A source that needs one gets the compiler's error.
                let entries = walkdir::WalkDir::new(&root).follow_links(true).into_iter().filter_entry(is_shown);
                let files = entries.flatten().filter(|entry| entry.file_type().is_file());
                Ok(files.filter_map(|entry| from_here(&root, entry.path())).collect())
            }
            Self::Builtin(root) => {
                let root = path_clean::clean(root.join(folder));
                Ok(builtin::paths().filter_map(|file| from_here(&root, file)).collect())
            }
            Self::Shipped(bundle) => {
                let is_inside = |path: &&String| folder == "." || Path::new(path).starts_with(folder);
                Ok(bundle.keys().filter(is_inside).cloned().collect())
            }
        }
    }
}

pub fn over_limit(limit: u64) -> io::Error {
    io::Error::other(format!("it is over the limit of {} MiB", limit >> 20))
}

pub fn read_within(path: &Path, limit: u64) -> io::Result<Arc<[u8]>> {
    if path.metadata()?.len() > limit {
        return Err(over_limit(limit));
    }
    let (bytes, _) = read_start(path, limit.saturating_add(1))?;
    if bytes.len() as u64 > limit { Err(over_limit(limit)) } else { Ok(bytes.into()) }
}

/// Copies a regular file, so that a sweep keeps what it was planned with while the user goes on editing.
pub fn blob_within(path: &Path, limit: u64) -> io::Result<Blob> {
    let file = File::open(path)?;
    if file.metadata()?.len() > limit {
        return Err(over_limit(limit));
    }
    let blob = Blob::copy_of(file.take(limit.saturating_add(1)), &std::env::temp_dir())?;
    if blob.size > limit { Err(over_limit(limit)) } else { Ok(blob) }
}

/// Reads up to `count` bytes, and returns the file too, since a pipe cannot be opened again for the rest.
pub fn read_start(path: &Path, count: u64) -> io::Result<(Vec<u8>, File)> {
    // Opening a FIFO in the usual way waits for a writer, which may never come.
    let file = File::options().read(true).custom_flags(OFlags::NONBLOCK.bits().cast_signed()).open(path)?;
    rustix::fs::fcntl_setfl(&file, OFlags::empty())?;
    let is_pipe = file.metadata()?.file_type().is_fifo();
    let (started, mut bytes, mut file) = (Instant::now(), Vec::new(), file.take(count));
    while file.read_to_end(&mut bytes)? == 0 && is_pipe {
        if started.elapsed() > WRITER_TIMEOUT {
            return Err(io::Error::other("it is a pipe that nothing writes to"));
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok((bytes, file.into_inner()))
}
