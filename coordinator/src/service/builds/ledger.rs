//! What each agent is told, given what is stored and what is claimed.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use hipsweep_proto::builds::Key;
use hipsweep_proto::v1::BuildWord;
use tokio::sync::mpsc;

use super::claims::{Claims, NodeId, Ruling};
use super::ring::{Ring, Span};

const DISK_BYTES: u64 = 1 << 30;

/// An agent that reads nothing misses what comes after these, and its own limits then end its waits.
const QUEUED_PARCELS: usize = 1 << 13;

#[derive(Clone, Copy)]
pub enum Parcel {
    /// With its seconds.
    Word(Key, BuildWord, u32),
    Build(Key, Span),
}

pub struct Ledger {
    pub ring: Ring,
    claims: Claims,
    nodes: HashMap<NodeId, mpsc::Sender<Parcel>>,
    joined: u64,
}

impl Default for Ledger {
    fn default() -> Self {
        Self { ring: Ring::new(DISK_BYTES), claims: Claims::default(), nodes: HashMap::new(), joined: 0 }
    }
}

impl Ledger {
    pub fn join(&mut self) -> (NodeId, mpsc::Receiver<Parcel>) {
        let (node, (line, parcels)) = (NodeId(self.joined), mpsc::channel(QUEUED_PARCELS));
        self.joined += 1;
        self.nodes.insert(node, line);
        (node, parcels)
    }

    pub fn leave(&mut self, node: NodeId) {
        self.nodes.remove(&node);
        self.claims.leave(node).into_iter().for_each(|(key, waiters)| self.reopen(key, waiters));
    }

    pub fn hear(&mut self, node: NodeId, key: Key, word: BuildWord) {
        match word {
            BuildWord::Want => {
                let answer = self.answer(node, key);
                self.tell([node], answer);
            }
            BuildWord::Have => self.claims.offer(node, key),
            BuildWord::Release => {
                let waiters = self.claims.release(node, key);
                self.reopen(key, waiters);
            }
            BuildWord::Unshared => self.unshared(key),
            _ => {}
        }
    }

    /// It replaces any earlier one, which a node may have found damaged.
    pub fn stored(&mut self, key: Key, span: Span) {
        self.ring.insert(key, span);
        let waiters = self.claims.settle(key);
        self.tell(waiters, Parcel::Build(key, span));
    }

    /// All try at once: in turn, a fleet would take as many times longer to find a compile error as it has nodes.
    pub fn unshared(&mut self, key: Key) {
        let waiters = self.claims.settle(key);
        self.tell(waiters, Parcel::Word(key, BuildWord::Compile, 0));
    }

    fn answer(&mut self, node: NodeId, key: Key) -> Parcel {
        if let Some(span) = self.ring.find(key) {
            return Parcel::Build(key, span);
        }
        let wait = |left: Duration| Parcel::Word(key, BuildWord::Wait, left.as_secs() as u32 + 1);
        match self.claims.want(node, key, Instant::now()) {
            Ruling::Compile => Parcel::Word(key, BuildWord::Compile, 0),
            Ruling::Wait(left) => wait(left),
            Ruling::Fetch(keeper, left) => {
                self.tell([keeper], Parcel::Word(key, BuildWord::Upload, 0));
                wait(left)
            }
        }
    }

    /// Only the waiters know which of them has a compiler free.
    fn reopen(&self, key: Key, waiters: HashSet<NodeId>) {
        self.tell(waiters, Parcel::Word(key, BuildWord::AskAgain, 0));
    }

    fn tell(&self, nodes: impl IntoIterator<Item = NodeId>, parcel: Parcel) {
        for line in nodes.into_iter().filter_map(|node| self.nodes.get(&node)) {
            line.try_send(parcel).ok();
        }
    }
}
