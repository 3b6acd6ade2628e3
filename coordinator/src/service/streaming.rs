//! Turns a file, or a report that is being written, into chunks for a peer.

use std::io::{self, BufWriter, Read, Write};
use std::time::Duration;

use hipsweep_proto::v1;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Response, Status};

use super::{CHUNK_BYTES, Replies};

/// How long a reader may stall. A running sweep's report holds a snapshot, which makes the database's log grow.
const STALL_LIMIT: Duration = Duration::from_secs(300);

struct Chunks {
    sender: mpsc::Sender<io::Result<Vec<u8>>>,
    patience: Duration,
}

impl Write for Chunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let chunk = &bytes[..bytes.len().min(CHUNK_BYTES)];
        let sent = Handle::current().block_on(self.sender.send_timeout(Ok(chunk.into()), self.patience));
        sent.map(|()| chunk.len()).map_err(|_| io::Error::other("the report was not read for five minutes"))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) fn in_chunks(
    write: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send + 'static,
) -> Response<Replies<v1::BlobChunk>> {
    Response::new(Box::pin(tokio_stream::StreamExt::map(streamed(write), |chunk| {
        Ok(v1::BlobChunk { data: chunk.map_err(|why| Status::internal(why.to_string()))? })
    })))
}

/// Reads `source` a chunk at a time, as the peer takes them, so that a thousand agents need no thousand threads.
pub fn chunks_of(mut source: impl Read) -> impl Iterator<Item = io::Result<v1::BlobChunk>> {
    std::iter::from_fn(move || {
        let mut data = Vec::new();
        let read = source.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut data);
        read.map(|count| (count > 0).then_some(v1::BlobChunk { data })).transpose()
    })
}

pub(super) fn reply_with(source: impl Read + Send + 'static) -> Response<Replies<v1::BlobChunk>> {
    let chunks = chunks_of(source).map(|chunk| chunk.map_err(|why| Status::internal(why.to_string())));
    Response::new(Box::pin(tokio_stream::iter(chunks)))
}

/// Streams the output of `write`, which blocks while the reader is behind.
pub(super) fn streamed(
    write: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send + 'static,
) -> ReceiverStream<io::Result<Vec<u8>>> {
    streamed_within(STALL_LIMIT, write)
}

fn streamed_within(
    patience: Duration,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send + 'static,
) -> ReceiverStream<io::Result<Vec<u8>>> {
    let (chunks, stream) = mpsc::channel(4);
    tokio::task::spawn_blocking(move || {
        let mut out = BufWriter::with_capacity(CHUNK_BYTES / 4, Chunks { sender: chunks.clone(), patience });
        let written = write(&mut out).and_then(|()| out.flush());
        // A plain drop would flush the buffer, and so send its contents after the error.
        drop(out.into_parts());
        written.or_else(|why| chunks.blocking_send(Err(why))).ok();
    });
    ReceiverStream::new(stream)
}

#[cfg(test)]
mod tests {
    use tokio_stream::StreamExt;

    use super::*;

    #[tokio::test]
    async fn a_reader_that_stalls_frees_the_report_and_then_finds_an_error_at_its_end() {
        let (report, freed) = tokio::sync::oneshot::channel::<()>();
        let stream = streamed_within(Duration::from_millis(1), move |out| {
            let _held = report;
            (0..100).try_for_each(|_| out.write_all(&vec![0; CHUNK_BYTES]))
        });
        freed.await.unwrap_err();
        let mut chunks: Vec<_> = stream.collect().await;
        assert!(chunks.pop().unwrap().unwrap_err().to_string().contains("was not read"));
        assert!(chunks.len() < 100 && chunks.iter().all(Result::is_ok));
    }
}
