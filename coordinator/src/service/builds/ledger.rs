//! Decides what to send each agent, given the builds that are stored and claimed.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use hipsweep_proto::builds::BuildKey;
use hipsweep_proto::v1::BuildWord;
use tokio::sync::mpsc;

use super::claims::{BuildClaims, ClaimDecision, NodeId};
use super::ring::{Ring, Span};

const DISK_BYTES: u64 = 1 << 30;

/// Deliveries to an agent are dropped once this many are queued. The agent's own timeouts then end its waits.
const QUEUED_DELIVERIES: usize = 1 << 13;

#[derive(Clone, Copy)]
pub enum Delivery {
    /// A message with no build. The number is the seconds to wait, for `BuildWord::Wait`.
    Word(BuildKey, BuildWord, u32),
    Build(BuildKey, Span),
}

pub struct Ledger {
    pub ring: Ring,
    claims: BuildClaims,
    nodes: HashMap<NodeId, mpsc::Sender<Delivery>>,
    joined: u64,
}

impl Default for Ledger {
    fn default() -> Self {
        Self { ring: Ring::new(DISK_BYTES), claims: BuildClaims::default(), nodes: HashMap::new(), joined: 0 }
    }
}

impl Ledger {
    pub fn join(&mut self) -> (NodeId, mpsc::Receiver<Delivery>) {
        let (node, (sender, deliveries)) = (NodeId(self.joined), mpsc::channel(QUEUED_DELIVERIES));
        self.joined += 1;
        self.nodes.insert(node, sender);
        (node, deliveries)
    }

    pub fn leave(&mut self, node: NodeId) {
        self.nodes.remove(&node);
        self.claims.leave(node).into_iter().for_each(|(key, waiters)| self.reopen(key, waiters));
    }

    pub fn on_note(&mut self, node: NodeId, key: BuildKey, word: BuildWord) {
        match word {
            BuildWord::Want => {
                let answer = self.answer(node, key);
                self.deliver([node], answer);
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

    /// Records a build and sends it to its waiters. It replaces any earlier copy, which a node may have found damaged.
    pub fn stored(&mut self, key: BuildKey, span: Span) {
        self.ring.insert(key, span);
        let waiters = self.claims.settle(key);
        self.deliver(waiters, Delivery::Build(key, span));
    }

    /// Tells all waiters to compile at once. If they tried in turn, the time to find a compile error would grow with
    /// the number of nodes.
    pub fn unshared(&mut self, key: BuildKey) {
        let waiters = self.claims.settle(key);
        self.deliver(waiters, Delivery::Word(key, BuildWord::Compile, 0));
    }

    fn answer(&mut self, node: NodeId, key: BuildKey) -> Delivery {
        if let Some(span) = self.ring.find(key) {
            return Delivery::Build(key, span);
        }
        let wait = |left: Duration| Delivery::Word(key, BuildWord::Wait, left.as_secs() as u32 + 1);
        match self.claims.want(node, key, Instant::now()) {
            ClaimDecision::Compile => Delivery::Word(key, BuildWord::Compile, 0),
            ClaimDecision::Wait(left) => wait(left),
            ClaimDecision::Fetch(supplier, left) => {
                self.deliver([supplier], Delivery::Word(key, BuildWord::Upload, 0));
                wait(left)
            }
        }
    }

    /// Tells the waiters to ask again, since only they know which of them has a compiler free.
    fn reopen(&self, key: BuildKey, waiters: HashSet<NodeId>) {
        self.deliver(waiters, Delivery::Word(key, BuildWord::AskAgain, 0));
    }

    fn deliver(&self, nodes: impl IntoIterator<Item = NodeId>, delivery: Delivery) {
        for sender in nodes.into_iter().filter_map(|node| self.nodes.get(&node)) {
            sender.try_send(delivery).ok();
        }
    }
}
