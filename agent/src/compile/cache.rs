//! Builds kept on disk, by key. Many processes may use one folder at once.

use std::io::{self, Write};
use std::path::PathBuf;

use blake3::Hash;

use super::Artifact;

pub struct Cache {
    folder: PathBuf,
}

impl Cache {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    fn path(&self, key: Hash) -> PathBuf {
        self.folder.join(key.to_string())
    }

    /// An entry that is cut short, damaged or filed under another key is a miss.
    pub fn read(&self, key: Hash) -> Option<Artifact> {
        let bytes = std::fs::read(self.path(key)).ok()?;
        let (seal, content) = bytes.split_first_chunk()?;
        (blake3::keyed_hash(key.as_bytes(), content) == *seal).then(|| postcard::from_bytes(content).ok())?
    }

    /// The entry appears whole or not at all.
    pub fn write(&self, key: Hash, artifact: &Artifact) -> io::Result<()> {
        let content = postcard::to_stdvec(artifact).map_err(io::Error::other)?;
        std::fs::create_dir_all(&self.folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(blake3::keyed_hash(key.as_bytes(), &content).as_bytes())?;
        file.write_all(&content)?;
        file.persist(self.path(key))?;
        Ok(())
    }
}
