//! Passes builds between agents, by key. The builds are kept in one unnamed file, which is gone when the process ends.

mod claims;
mod ledger;
mod ring;

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::{Arc, Once, OnceLock};

use hipsweep_proto::builds::{BuildKey, PIECE_BYTES};
use hipsweep_proto::v1::{BuildNote, BuildWord};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Status, Streaming};

use super::{Replies, invalid};
use claims::NodeId;
use ledger::{Delivery, Ledger};
use ring::Span;

type Outgoing = mpsc::Sender<Result<BuildNote, Status>>;

pub struct BuildExchange {
    folder: PathBuf,
    /// The file is created for the first build, so that a local sweep has none.
    file: OnceLock<io::Result<File>>,
    ledger: Mutex<Ledger>,
    disk_warning: Once,
}

struct Upload {
    key: BuildKey,
    span: Span,
    received: u32,
}

impl BuildExchange {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, file: OnceLock::new(), ledger: Mutex::default(), disk_warning: Once::new() }
    }

    /// Serves one agent's stream.
    pub fn serve_stream(self: Arc<Self>, incoming: Streaming<BuildNote>) -> Replies<BuildNote> {
        let ((node, deliveries), (outgoing, replies)) = (self.ledger.lock().join(), mpsc::channel(1));
        tokio::spawn(async move {
            let ended = tokio::select! {
                ended = self.listen(node, incoming) => ended,
                _ = self.deliver(deliveries, &outgoing) => Ok(()),
            };
            self.ledger.lock().leave(node);
            if let Err(status) = ended {
                outgoing.send(Err(status)).await.ok();
            }
        });
        Box::pin(ReceiverStream::new(replies))
    }

    async fn listen(self: &Arc<Self>, node: NodeId, mut incoming: Streaming<BuildNote>) -> Result<(), Status> {
        let mut upload = None;
        while let Some(note) = incoming.message().await? {
            let key = note.valid_key().ok_or_else(|| invalid("a build's key has 32 bytes"))?;
            match note.word() {
                BuildWord::Piece => upload = self.store(upload, key, note).await?,
                word => self.ledger.lock().on_note(node, key, word),
            }
        }
        Ok(())
    }

    /// Writes one piece, and returns the upload if it is unfinished. An upload that cannot be stored is dropped, and so
    /// are its later pieces.
    async fn store(
        self: &Arc<Self>,
        upload: Option<Upload>,
        key: BuildKey,
        piece: BuildNote,
    ) -> Result<Option<Upload>, Status> {
        let end =
            piece.piece_end().ok_or_else(|| invalid("a build is at most 64 MiB, and its pieces lie inside it"))?;
        let span = match upload {
            _ if piece.offset == 0 => self.ledger.lock().ring.reserve(piece.size),
            Some(Upload { key: begun, span, received })
                if (begun, span.size, received) == (key, piece.size, piece.offset) =>
            {
                span
            }
            _ => return Ok(None),
        };
        let write = move |file: &File| file.write_all_at(&piece.data, span.position + u64::from(piece.offset));
        if self.on_disk(span, write).await.is_none() {
            self.ledger.lock().unshared(key);
        } else if end == span.size {
            self.ledger.lock().stored(key, span);
        } else {
            return Ok(Some(Upload { key, span, received: end }));
        }
        Ok(None)
    }

    /// Sends an agent its deliveries. Each piece is read from disk only when the agent has room for it.
    async fn deliver(self: &Arc<Self>, mut deliveries: mpsc::Receiver<Delivery>, outgoing: &Outgoing) -> Option<()> {
        loop {
            let (key, span) = match deliveries.recv().await? {
                Delivery::Build(key, span) => (key, span),
                Delivery::Word(key, word, seconds) => {
                    outgoing.send(Ok(BuildNote { seconds, ..BuildNote::new(key, word) })).await.ok()?;
                    continue;
                }
            };
            for offset in (0..span.size).step_by(PIECE_BYTES) {
                let room = outgoing.reserve().await.ok()?;
                let read = move |file: &File| {
                    let mut data = vec![0; PIECE_BYTES.min((span.size - offset) as usize)];
                    file.read_exact_at(&mut data, span.position + u64::from(offset)).map(|()| data)
                };
                let Some(data) = self.on_disk(span, read).await else {
                    room.send(Ok(BuildNote::new(key, BuildWord::Compile)));
                    break;
                };
                room.send(Ok(BuildNote::piece(key, span.size, offset, data)));
            }
        }
    }

    /// Runs `work` on the file. Returns `None` if newer builds have overwritten the span, or if the disk fails.
    async fn on_disk<T: Send + 'static>(
        self: &Arc<Self>,
        span: Span,
        work: impl FnOnce(&File) -> io::Result<T> + Send + 'static,
    ) -> Option<T> {
        if !self.ledger.lock().ring.is_intact(span) {
            return None;
        }
        let builds = self.clone();
        let done = tokio::task::spawn_blocking(move || {
            let warn = |why: &io::Error| {
                let folder = builds.folder.display();
                builds.disk_warning.call_once(|| {
                    tracing::warn!("cannot keep builds in {folder}, so each node compiles its own: {why}")
                });
            };
            let file = builds.file.get_or_init(|| tempfile::tempfile_in(&builds.folder));
            work(file.as_ref().map_err(warn).ok()?).inspect_err(warn).ok()
        });
        done.await.ok()?
    }
}
