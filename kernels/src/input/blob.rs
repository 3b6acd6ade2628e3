//! A file's content with its hash, by which it travels and is stored.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use tempfile::{SpooledData, SpooledTempFile};

/// Anything larger is kept in a temporary file, so that a large data file takes no memory on its way.
const MOST_BYTES_IN_MEMORY: usize = 4 << 20;

#[derive(Clone, Debug)]
pub struct Blob {
    pub hash: String,
    pub size: u64,
    content: BlobContent,
}

#[derive(Clone, Debug)]
enum BlobContent {
    InMemory(Arc<[u8]>),
    OnDisk(Arc<File>),
}

impl Blob {
    pub fn new(bytes: impl Into<Arc<[u8]>>) -> Self {
        let bytes = bytes.into();
        Self { hash: blake3::hash(&bytes).to_string(), size: bytes.len() as u64, content: BlobContent::InMemory(bytes) }
    }

    /// Copies all of `source`. A large one goes to a file in `folder` that has no name, and so never stays behind.
    pub fn copy_of(mut source: impl Read, folder: &Path) -> io::Result<Self> {
        let mut writer = BlobWriter::new(folder);
        io::copy(&mut source, &mut writer)?;
        Ok(writer.finish())
    }

    pub fn reader(&self) -> impl Read + Send + use<> {
        BlobReader { content: self.content.clone(), position: 0 }
    }

    pub fn bytes(&self) -> io::Result<Arc<[u8]>> {
        if let BlobContent::InMemory(bytes) = &self.content {
            return Ok(bytes.clone());
        }
        let mut bytes = Vec::new();
        self.reader().read_to_end(&mut bytes).map(|_| bytes.into())
    }

    pub fn write_to(&self, out: impl Write) -> io::Result<()> {
        let mut out = io::BufWriter::with_capacity(1 << 18, out);
        io::copy(&mut self.reader(), &mut out).and_then(|_| out.flush())
    }
}

struct BlobReader {
    content: BlobContent,
    position: usize,
}

impl Read for BlobReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match &self.content {
            BlobContent::InMemory(bytes) => (&bytes[self.position..]).read(buffer)?,
            BlobContent::OnDisk(file) => file.read_at(buffer, self.position as u64)?,
        };
        self.position += count;
        Ok(count)
    }
}

pub struct BlobWriter {
    hasher: blake3::Hasher,
    spool: SpooledTempFile,
}

impl BlobWriter {
    pub fn new(folder: &Path) -> Self {
        Self { hasher: blake3::Hasher::new(), spool: SpooledTempFile::new_in(MOST_BYTES_IN_MEMORY, folder) }
    }

    pub fn finish(self) -> Blob {
        let content = match self.spool.into_inner() {
            SpooledData::InMemory(bytes) => BlobContent::InMemory(bytes.into_inner().into()),
            SpooledData::OnDisk(file) => BlobContent::OnDisk(Arc::new(file)),
        };
        Blob { hash: self.hasher.finalize().to_string(), size: self.hasher.count(), content }
    }
}

impl Write for BlobWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let unwritable = |why: io::Error| io::Error::other(format!("its temporary copy cannot be written: {why}"));
        self.spool.write_all(bytes).map_err(unwritable)?;
        self.hasher.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
