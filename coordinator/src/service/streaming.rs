//! Turns a report that is being written into chunks for a peer.

use std::io::{self, BufWriter, Write};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;

use super::CHUNK_BYTES;

/// A running sweep's report holds a snapshot, and the database's log grows for as long as it does.
const STALL_LIMIT: Duration = Duration::from_secs(300);

struct Chunks(mpsc::Sender<io::Result<Vec<u8>>>);

impl Write for Chunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let chunk = &bytes[..bytes.len().min(CHUNK_BYTES)];
        let sent = Handle::current().block_on(self.0.send_timeout(Ok(chunk.into()), STALL_LIMIT));
        sent.map(|()| chunk.len()).map_err(|_| io::Error::other("the report was not read for five minutes"))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// What `write` writes, no faster than it is read.
pub(super) fn streamed(
    write: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send + 'static,
) -> ReceiverStream<io::Result<Vec<u8>>> {
    let (chunks, stream) = mpsc::channel(4);
    tokio::task::spawn_blocking(move || {
        let mut out = BufWriter::with_capacity(CHUNK_BYTES / 4, Chunks(chunks.clone()));
        let written = write(&mut out).and_then(|()| out.flush());
        // Dropped as it is, it would send what it holds after the error.
        drop(out.into_parts());
        written.or_else(|why| chunks.blocking_send(Err(why))).ok();
    });
    ReceiverStream::new(stream)
}
