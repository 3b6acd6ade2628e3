//! Builds kept on disk, by key. Many processes may use one folder at once.

use crate::os::blocking::off_thread;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use blake3::Hash;
use hipsweep_kernels::job::Artifact;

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

pub struct BuildCache {
    folder: PathBuf,
    /// Reads end in the order in which they began, so that builds start in the order in which their cases will run.
    reading: tokio::sync::Mutex<()>,
}

impl BuildCache {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, reading: Default::default() }
    }

    fn path(&self, key: Hash) -> PathBuf {
        self.folder.join(key.to_string())
    }

    /// Anything but a regular file is a cache miss, since reading it might never end.
    pub async fn read(&self, key: Hash) -> Option<Arc<SealedBuild>> {
        let (path, _in_order) = (self.path(key), self.reading.lock().await);
        let bytes = off_thread(move || path.is_file().then(|| std::fs::read(path)).transpose());
        Some(Arc::new(SealedBuild(bytes.await.ok()??)))
    }

    /// Writes the entry atomically, so that no reader sees part of it.
    pub async fn write(&self, key: Hash, sealed: Arc<SealedBuild>) -> io::Result<()> {
        let (folder, path) = (self.folder.clone(), self.path(key));
        off_thread(move || {
            std::fs::create_dir_all(&folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(&sealed.0)?;
            file.persist(path)?;
            Ok(())
        })
        .await
    }
}
