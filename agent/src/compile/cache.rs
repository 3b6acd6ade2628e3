//! Builds kept on disk, by key. Many processes may use one folder at once.

use std::io::{self, Write};
use std::path::PathBuf;

use blake3::Hash;
use hipsweep_kernels::job::Artifact;

/// A build as it is stored and as it travels: a checksum that depends on the key, then the content.
pub struct Sealed(pub Vec<u8>);

impl Sealed {
    pub fn new(key: Hash, artifact: &Artifact) -> Option<Self> {
        let content = postcard::to_stdvec(artifact).ok()?;
        Some(Self([blake3::keyed_hash(key.as_bytes(), &content).as_bytes(), &content[..]].concat()))
    }

    /// Nothing if it is cut short, damaged or filed under another key.
    pub fn open(&self, key: Hash) -> Option<Artifact> {
        let (seal, content) = self.0.split_first_chunk()?;
        (blake3::keyed_hash(key.as_bytes(), content) == *seal).then(|| postcard::from_bytes(content).ok())?
    }
}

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

    pub fn read(&self, key: Hash) -> Option<Sealed> {
        std::fs::read(self.path(key)).ok().map(Sealed)
    }

    /// The entry appears whole or not at all.
    pub fn write(&self, key: Hash, sealed: &Sealed) -> io::Result<()> {
        std::fs::create_dir_all(&self.folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&sealed.0)?;
        file.persist(self.path(key))?;
        Ok(())
    }
}
