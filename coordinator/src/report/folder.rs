//! A format of several files, as one tar stream that can be sent, downloaded or unpacked.

use std::collections::HashSet;
use std::io::{self, Write};

pub struct TarFolder<'a> {
    archive: tar::Builder<&'a mut dyn Write>,
    names: HashSet<String>,
}

impl<'a> TarFolder<'a> {
    pub fn new(out: &'a mut dyn Write) -> Self {
        Self { archive: tar::Builder::new(out), names: HashSet::new() }
    }

    /// A repeated name is numbered, since two may differ only in characters that a file's name cannot hold.
    pub fn unused_name(&mut self, name: &str) -> String {
        let mut names = std::iter::once(name.to_owned()).chain((2..).map(|number| format!("{name}-{number}")));
        names.find(|name| self.names.insert(name.clone())).unwrap_or_default()
    }

    pub fn add(&mut self, path: &str, content: &[u8]) -> io::Result<()> {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_mode(0o644);
        header.set_mtime(jiff::Timestamp::now().as_second().unsigned_abs());
        self.archive.append_data(&mut header, path, content)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.archive.finish()
    }
}
