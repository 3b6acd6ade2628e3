//! Builds kept on disk, by key. Many processes may use one folder at once.

use crate::os::blocking::off_thread;
use crate::runtime::folders::entries;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use blake3::Hash;
use hipsweep_kernels::job::Artifact;
use itertools::Itertools;

/// A build as it is stored and sent: a checksum that depends on the key, then the content.
pub struct SealedBuild(pub Vec<u8>);

impl SealedBuild {
    pub async fn new(key: Hash, artifact: Arc<Artifact>) -> Option<Arc<Self>> {
        let seal = move || {
            let content = postcard::to_stdvec(&artifact).map_err(io::Error::other)?;
            Ok(Self([blake3::keyed_hash(key.as_bytes(), &content).as_bytes(), &content[..]].concat()))
        };
        off_thread(seal).await.ok().map(Arc::new)
    }

    /// Gives `None` if the build is cut short, damaged or filed under another key.
    pub async fn open(self: Arc<Self>, key: Hash) -> Option<Artifact> {
        let open = move || {
            let (seal, content) = self.0.split_first_chunk()?;
            (blake3::keyed_hash(key.as_bytes(), content) == *seal).then(|| postcard::from_bytes(content).ok())?
        };
        off_thread(move || Ok(open())).await.ok()?
    }
}

const DEFAULT_LIMIT_BYTES: u64 = 4 << 30;

pub struct BuildCache {
    folder: PathBuf,
    limit_bytes: u64,
    /// How much more may be written before the folder's size is measured again.
    room_bytes: AtomicU64,
    /// Reads end in the order in which they began, so that builds start in the order in which their cases will run.
    reading: tokio::sync::Mutex<()>,
}

impl BuildCache {
    pub fn new(folder: PathBuf, limit_bytes: Option<u64>) -> Self {
        Self {
            folder,
            limit_bytes: limit_bytes.unwrap_or(DEFAULT_LIMIT_BYTES),
            room_bytes: AtomicU64::new(0),
            reading: Default::default(),
        }
    }

    fn path(&self, key: Hash) -> PathBuf {
        self.folder.join(key.to_string())
    }

    /// Anything but a regular file is a cache miss, since reading it might never end.
    pub async fn read(&self, key: Hash) -> Option<Arc<SealedBuild>> {
        let (path, _in_order) = (self.path(key), self.reading.lock().await);
        let bytes = off_thread(move || {
            let read = || {
                // The date marks the build as used. A cache that is read-only serves all the same.
                std::fs::File::open(&path)?.set_modified(SystemTime::now()).ok();
                std::fs::read(&path)
            };
            path.is_file().then(read).transpose()
        });
        Some(Arc::new(SealedBuild(bytes.await.ok()??)))
    }

    /// Writes the entry atomically, so that no reader sees part of it.
    pub async fn write(&self, key: Hash, sealed: Arc<SealedBuild>) -> io::Result<()> {
        let (folder, path, limit, bytes) =
            (self.folder.clone(), self.path(key), self.limit_bytes, sealed.0.len() as u64);
        let is_full =
            self.room_bytes.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |room| room.checked_sub(bytes)).is_err();
        let room = off_thread(move || {
            std::fs::create_dir_all(&folder)?;
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            file.write_all(&sealed.0)?;
            file.persist(path)?;
            Ok(is_full.then(|| trim(&folder, limit)))
        });
        room.await?.into_iter().for_each(|room| self.room_bytes.store(room, Ordering::Relaxed));
        Ok(())
    }
}

/// Removes the least recently used builds if the folder is over its limit, and returns how much may be written before
/// the next look. That is never all the room, since other agents may be writing too.
fn trim(folder: &Path, limit: u64) -> u64 {
    let is_a_build =
        |path: &PathBuf| path.file_name().is_some_and(|name| Hash::from_hex(name.as_encoded_bytes()).is_ok());
    let builds = entries(folder.into()).filter(is_a_build).filter_map(|path| {
        let file = path.metadata().ok()?;
        Some((file.modified().ok()?, file.len(), path))
    });
    let builds = builds.sorted().collect_vec();
    let (mut total, step) = (builds.iter().map(|(_, bytes, _)| bytes).sum::<u64>(), limit / 16);
    let wanted = if total > limit { limit - step } else { limit };
    for (_, bytes, path) in builds {
        if total > wanted && std::fs::remove_file(path).is_ok() {
            total -= bytes;
        }
    }
    limit.saturating_sub(total).min(step)
}
