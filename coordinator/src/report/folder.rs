//! A format of several files, as one tar stream that can be sent, downloaded or unpacked.

use std::io::{self, Write};

pub struct TarFolder<'a>(tar::Builder<&'a mut dyn Write>);

impl<'a> TarFolder<'a> {
    pub fn new(out: &'a mut dyn Write) -> Self {
        Self(tar::Builder::new(out))
    }

    pub fn add(&mut self, path: &str, content: &[u8]) -> io::Result<()> {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_mode(0o644);
        header.set_mtime(jiff::Timestamp::now().as_second().unsigned_abs());
        self.0.append_data(&mut header, path, content)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.0.finish()
    }
}
