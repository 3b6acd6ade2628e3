//! Builds to and from other nodes, through the coordinator. With no connection, all of this does nothing.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use blake3::Hash;
use hipsweep_proto::builds::{MAX_BUILD_BYTES, PIECE_BYTES};
use hipsweep_proto::tls::Client;
use hipsweep_proto::v1::{BuildNote, BuildWord};
use parking_lot::Mutex;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::watch;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::Status;

use super::cache::{Cache, Sealed};

/// The tools are wanted before the agent has dialled, and are worth sharing too.
const FIRST_CONNECTION_LIMIT: Duration = Duration::from_secs(2);

/// A compiler stands idle until the coordinator answers.
const ANSWER_LIMIT: Duration = Duration::from_secs(15);

/// Past this, offers are forgotten and made again.
const REMEMBERED_OFFERS: usize = 1 << 17;

pub enum Verdict {
    Built(Arc<Sealed>),
    Compile,
    AskAgain,
}

enum Answer {
    Wait(Duration),
    Final(Verdict),
}

#[derive(Default)]
pub struct Exchange {
    /// Never, for a local sweep's agent.
    enabled_at: OnceLock<Instant>,
    /// Nothing until the first connection.
    link: watch::Sender<Option<Weak<Link>>>,
}

/// One stream. Dropping it wakes every inquiry.
struct Link {
    outgoing: UnboundedSender<BuildNote>,
    inquiries: Mutex<HashMap<Hash, UnboundedSender<Answer>>>,
    offered: Mutex<HashSet<Hash>>,
}

/// Dropping it gives up the claim or the wait.
pub struct Inquiry {
    key: Hash,
    link: Weak<Link>,
    answers: UnboundedReceiver<Answer>,
}

impl Exchange {
    pub fn enable(&self) {
        self.enabled_at.get_or_init(Instant::now);
    }

    pub async fn first_connection(&self) {
        if let Some(&enabled_at) = self.enabled_at.get() {
            timeout_at(enabled_at + FIRST_CONNECTION_LIMIT, self.link.subscribe().wait_for(Option::is_some)).await.ok();
        }
    }

    fn link(&self) -> Option<Arc<Link>> {
        self.link.borrow().as_ref()?.upgrade()
    }

    /// At most one for a key at a time.
    pub fn inquire(&self, key: Hash) -> Option<Inquiry> {
        let (link, (answerer, answers)) = (self.link()?, unbounded_channel());
        link.inquiries.lock().insert(key, answerer);
        link.say(key, BuildWord::Want);
        Some(Inquiry { key, link: Arc::downgrade(&link), answers })
    }

    /// Says that the cache has a build, once on each stream, and waits for nothing.
    pub fn offer(&self, key: Hash) {
        let Some(link) = self.link() else { return };
        let mut offered = link.offered.lock();
        if offered.len() >= REMEMBERED_OFFERS {
            offered.clear();
        }
        if offered.insert(key) {
            link.say(key, BuildWord::Have);
        }
    }

    /// With nothing for a build that failed.
    pub fn publish(&self, key: Hash, sealed: Option<&Sealed>) {
        match (self.link(), sealed) {
            (Some(link), Some(sealed)) => link.upload(key, sealed),
            (Some(link), None) => link.say(key, BuildWord::Unshared),
            (None, _) => {}
        }
    }

    /// One stream, to its end.
    pub async fn attend(&self, mut client: Client, cache: &Cache) -> Result<(), Status> {
        if self.enabled_at.get().is_none() {
            return Ok(());
        }
        let (outgoing, queued) = unbounded_channel();
        let link = Arc::new(Link { outgoing, inquiries: Mutex::default(), offered: Mutex::default() });
        self.link.send_replace(Some(Arc::downgrade(&link)));
        let mut incoming = client.share_builds(UnboundedReceiverStream::new(queued)).await?.into_inner();
        let mut arriving = Vec::new();
        while let Some(note) = incoming.message().await? {
            let Some(key) = note.valid_key().map(Hash::from) else { continue };
            let answer = match note.word() {
                BuildWord::Wait => Some(Answer::Wait(Duration::from_secs(note.seconds.into()))),
                BuildWord::Compile => Some(Answer::Final(Verdict::Compile)),
                BuildWord::AskAgain => Some(Answer::Final(Verdict::AskAgain)),
                BuildWord::Piece => assemble(&mut arriving, note).map(Answer::Final),
                BuildWord::Upload => {
                    match cache.read(key).await {
                        Some(sealed) => link.upload(key, &sealed),
                        None => link.say(key, BuildWord::Release),
                    }
                    None
                }
                _ => None,
            };
            answer.and_then(|answer| link.inquiries.lock().get(&key)?.send(answer).ok());
        }
        Ok(())
    }
}

/// Nothing while more pieces are to come. One that is missing or misplaced shows when the seal is tested.
fn assemble(arriving: &mut Vec<u8>, piece: BuildNote) -> Option<Verdict> {
    let Some(end) = piece.piece_end() else { return Some(Verdict::Compile) };
    arriving.truncate(piece.offset as usize);
    arriving.extend(piece.data);
    (end == piece.size).then(|| Verdict::Built(Arc::new(Sealed(std::mem::take(arriving)))))
}

impl Link {
    fn say(&self, key: Hash, word: BuildWord) {
        self.outgoing.send(BuildNote::new(key.into(), word)).ok();
    }

    fn upload(&self, key: Hash, Sealed(bytes): &Sealed) {
        let Ok(size @ 1..=MAX_BUILD_BYTES) = u32::try_from(bytes.len()) else {
            return self.say(key, BuildWord::Unshared);
        };
        for (offset, data) in (0..size).step_by(PIECE_BYTES).zip(bytes.chunks(PIECE_BYTES)) {
            self.outgoing.send(BuildNote::piece(key.into(), size, offset, data.into())).ok();
        }
    }
}

impl Inquiry {
    /// Calls `on_wait` if another node has the claim.
    pub async fn verdict(&mut self, mut on_wait: impl FnMut()) -> Verdict {
        let (mut patience, mut after_silence) = (ANSWER_LIMIT, Verdict::Compile);
        loop {
            match timeout(patience, self.answers.recv()).await {
                Ok(Some(Answer::Final(verdict))) => return verdict,
                Ok(Some(Answer::Wait(left))) => (patience, after_silence) = (left, Verdict::AskAgain),
                Ok(None) => return Verdict::AskAgain,
                Err(_) => return after_silence,
            }
            on_wait();
        }
    }
}

impl Drop for Inquiry {
    fn drop(&mut self) {
        if let Some(link) = self.link.upgrade() {
            link.inquiries.lock().remove(&self.key);
            link.say(self.key, BuildWord::Release);
        }
    }
}
