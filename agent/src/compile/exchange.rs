//! Shares builds with other nodes, through the coordinator. With no connection, nothing is shared.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use blake3::Hash;
use hipsweep_proto::builds::{MAX_BUILD_BYTES, PIECE_BYTES};
use hipsweep_proto::tls::SignedAgentsClient;
use hipsweep_proto::v1::{BuildNote, BuildWord};
use parking_lot::Mutex;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::watch;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::Status;

use super::cache::{BuildCache, SealedBuild};

/// How long builds wait for the first connection. The worker's tools are built before the agent has connected, and are
/// worth sharing too.
const FIRST_CONNECTION_LIMIT: Duration = Duration::from_secs(2);

/// How long to wait for the coordinator's answer, during which a compiler stands idle.
const ANSWER_LIMIT: Duration = Duration::from_secs(15);

/// Past this many offers, the record of them is cleared, and they are made again.
const REMEMBERED_OFFERS: usize = 1 << 17;

pub enum ExchangeDecision {
    Built(Arc<SealedBuild>),
    Compile,
    AskAgain,
}

enum ExchangeReply {
    Wait(Duration),
    Final(ExchangeDecision),
}

#[derive(Default)]
pub struct Exchange {
    /// When sharing was enabled. It never is for a local sweep's agent.
    enabled_at: OnceLock<Instant>,
    /// `None` until the first connection.
    link: watch::Sender<Option<Weak<ExchangeStream>>>,
}

/// One stream to the coordinator. Dropping it wakes every build query.
struct ExchangeStream {
    outgoing: UnboundedSender<BuildNote>,
    queries: Mutex<HashMap<Hash, UnboundedSender<ExchangeReply>>>,
    offered: Mutex<HashSet<Hash>>,
}

/// A request for one build. Dropping it releases this node's claim to compile the build, or ends its wait.
pub struct BuildQuery {
    key: Hash,
    link: Weak<ExchangeStream>,
    answers: UnboundedReceiver<ExchangeReply>,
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

    fn link(&self) -> Option<Arc<ExchangeStream>> {
        self.link.borrow().as_ref()?.upgrade()
    }

    /// Asks the coordinator for a build, or returns `None` with no connection. A key may have only one query at a time.
    pub fn start_query(&self, key: Hash) -> Option<BuildQuery> {
        let (link, (answerer, answers)) = (self.link()?, unbounded_channel());
        link.queries.lock().insert(key, answerer);
        link.send(key, BuildWord::Want);
        Some(BuildQuery { key, link: Arc::downgrade(&link), answers })
    }

    /// Tells the coordinator that the cache has a build, once on each stream, without waiting for an answer.
    pub fn offer(&self, key: Hash) {
        let Some(link) = self.link() else { return };
        let mut offered = link.offered.lock();
        if offered.len() >= REMEMBERED_OFFERS {
            offered.clear();
        }
        if offered.insert(key) {
            link.send(key, BuildWord::Have);
        }
    }

    /// Uploads a finished build. `sealed` is `None` if the build failed.
    pub fn publish(&self, key: Hash, sealed: Option<&SealedBuild>) {
        match (self.link(), sealed) {
            (Some(link), Some(sealed)) => link.upload(key, sealed),
            (Some(link), None) => link.send(key, BuildWord::Unshared),
            (None, _) => {}
        }
    }

    /// Exchanges builds over one stream, until it ends.
    pub async fn serve_stream(&self, mut client: SignedAgentsClient, cache: &BuildCache) -> Result<(), Status> {
        if self.enabled_at.get().is_none() {
            return Ok(());
        }
        let (outgoing, queued) = unbounded_channel();
        let link = Arc::new(ExchangeStream { outgoing, queries: Mutex::default(), offered: Mutex::default() });
        self.link.send_replace(Some(Arc::downgrade(&link)));
        let mut incoming = client.share_builds(UnboundedReceiverStream::new(queued)).await?.into_inner();
        let mut arriving = Vec::new();
        while let Some(note) = incoming.message().await? {
            let Some(key) = note.valid_key().map(Hash::from) else { continue };
            let answer = match note.word() {
                BuildWord::Wait => Some(ExchangeReply::Wait(Duration::from_secs(note.seconds.into()))),
                BuildWord::Compile => Some(ExchangeReply::Final(ExchangeDecision::Compile)),
                BuildWord::AskAgain => Some(ExchangeReply::Final(ExchangeDecision::AskAgain)),
                BuildWord::Piece => assemble(&mut arriving, note).map(ExchangeReply::Final),
                BuildWord::Upload => {
                    match cache.read(key).await {
                        Some(sealed) => link.upload(key, &sealed),
                        None => link.send(key, BuildWord::Release),
                    }
                    None
                }
                _ => None,
            };
            answer.and_then(|answer| link.queries.lock().get(&key)?.send(answer).ok());
        }
        Ok(())
    }
}

/// Appends a piece of a build, and returns `None` while more are to come. A missing or misplaced piece is caught later,
/// by the checksum.
fn assemble(arriving: &mut Vec<u8>, piece: BuildNote) -> Option<ExchangeDecision> {
    let Some(end) = piece.piece_end() else { return Some(ExchangeDecision::Compile) };
    arriving.truncate(piece.offset as usize);
    arriving.extend(piece.data);
    (end == piece.size).then(|| ExchangeDecision::Built(Arc::new(SealedBuild(std::mem::take(arriving)))))
}

impl ExchangeStream {
    fn send(&self, key: Hash, word: BuildWord) {
        self.outgoing.send(BuildNote::new(key.into(), word)).ok();
    }

    fn upload(&self, key: Hash, SealedBuild(bytes): &SealedBuild) {
        let Ok(size @ 1..=MAX_BUILD_BYTES) = u32::try_from(bytes.len()) else {
            return self.send(key, BuildWord::Unshared);
        };
        for (offset, data) in (0..size).step_by(PIECE_BYTES).zip(bytes.chunks(PIECE_BYTES)) {
            self.outgoing.send(BuildNote::piece(key.into(), size, offset, data.into())).ok();
        }
    }
}

impl BuildQuery {
    /// Waits for the coordinator's decision, and calls `on_wait` if another node has claimed the build.
    pub async fn decision(&mut self, mut on_wait: impl FnMut()) -> ExchangeDecision {
        let (mut limit, mut after_silence) = (ANSWER_LIMIT, ExchangeDecision::Compile);
        loop {
            match timeout(limit, self.answers.recv()).await {
                Ok(Some(ExchangeReply::Final(decision))) => return decision,
                Ok(Some(ExchangeReply::Wait(left))) => (limit, after_silence) = (left, ExchangeDecision::AskAgain),
                Ok(None) => return ExchangeDecision::AskAgain,
                Err(_) => return after_silence,
            }
            on_wait();
        }
    }
}

impl Drop for BuildQuery {
    fn drop(&mut self) {
        if let Some(link) = self.link.upgrade() {
            link.queries.lock().remove(&self.key);
            link.send(self.key, BuildWord::Release);
        }
    }
}
