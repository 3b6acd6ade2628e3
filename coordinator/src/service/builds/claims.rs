//! Tracks which node is to supply each build, and which nodes wait for it. No I/O.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use hipsweep_proto::builds::BuildKey;

/// A claim expires after its limit, so that no node waits for ever on one that is slow or stuck.
const COMPILE_LIMIT: Duration = Duration::from_secs(120);
const UPLOAD_LIMIT: Duration = Duration::from_secs(5);

/// No fleet has this many compilers. Beyond this many claims, nodes compile without one.
const MAX_CLAIMS: usize = 1 << 15;

/// All offers are forgotten once there are this many.
const MAX_OFFERS: usize = 1 << 18;

/// Identifies one agent's build stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId(pub u64);

struct BuildClaim {
    holder: NodeId,
    until: Instant,
    waiters: HashSet<NodeId>,
}

#[derive(Debug, PartialEq)]
pub enum ClaimDecision {
    Compile,
    Wait(Duration),
    /// Wait for this node, which must be asked to upload the build from its cache.
    Fetch(NodeId, Duration),
}

#[derive(Default)]
pub struct BuildClaims {
    claims: HashMap<BuildKey, BuildClaim>,
    offers: HashMap<BuildKey, NodeId>,
}

impl BuildClaims {
    pub fn want(&mut self, node: NodeId, key: BuildKey, now: Instant) -> ClaimDecision {
        if let Some(claim) = self.claims.get_mut(&key).filter(|claim| claim.holder != node && claim.until > now) {
            claim.waiters.insert(node);
            return ClaimDecision::Wait(claim.until - now);
        }
        let mut waiters = self.settle(key);
        if self.claims.len() >= MAX_CLAIMS {
            return ClaimDecision::Compile;
        }
        let (holder, limit, decision) = match self.offers.remove(&key).filter(|supplier| *supplier != node) {
            Some(supplier) => (supplier, UPLOAD_LIMIT, ClaimDecision::Fetch(supplier, UPLOAD_LIMIT)),
            None => (node, COMPILE_LIMIT, ClaimDecision::Compile),
        };
        waiters.insert(node);
        waiters.remove(&holder);
        self.claims.insert(key, BuildClaim { holder, until: now + limit, waiters });
        decision
    }

    pub fn offer(&mut self, node: NodeId, key: BuildKey) {
        if self.offers.len() >= MAX_OFFERS {
            self.offers.clear();
        }
        self.offers.insert(key, node);
    }

    /// Ends a claim, whichever node holds it, and returns the nodes that waited for it.
    pub fn settle(&mut self, key: BuildKey) -> HashSet<NodeId> {
        self.claims.remove(&key).map(|claim| claim.waiters).unwrap_or_default()
    }

    /// Ends a node's claim or its wait. If the node held the claim, returns the nodes that were waiting for it.
    pub fn release(&mut self, node: NodeId, key: BuildKey) -> HashSet<NodeId> {
        let Some(claim) = self.claims.get_mut(&key) else { return HashSet::new() };
        claim.waiters.remove(&node);
        if claim.holder == node { self.settle(key) } else { HashSet::new() }
    }

    /// Drops all of a node's claims, waits and offers. Returns each ended claim with the nodes that waited for it.
    pub fn leave(&mut self, node: NodeId) -> Vec<(BuildKey, HashSet<NodeId>)> {
        self.offers.retain(|_, supplier| *supplier != node);
        let ended = self.claims.extract_if(|_, claim| {
            claim.waiters.remove(&node);
            claim.holder == node
        });
        ended.map(|(key, claim)| (key, claim.waiters)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: BuildKey = [7; 32];
    const NODES: [NodeId; 3] = [NodeId(0), NodeId(1), NodeId(2)];

    #[test]
    fn a_claim_that_runs_out_goes_to_one_waiter_and_its_first_holder_cannot_end_it() {
        let (mut claims, start, [stuck, heir, other]) = (BuildClaims::default(), Instant::now(), NODES);
        assert_eq!(claims.want(stuck, KEY, start), ClaimDecision::Compile);
        for waiter in [heir, other] {
            assert_eq!(claims.want(waiter, KEY, start + COMPILE_LIMIT / 4), ClaimDecision::Wait(COMPILE_LIMIT * 3 / 4));
        }
        assert_eq!(claims.want(heir, KEY, start + COMPILE_LIMIT), ClaimDecision::Compile);
        assert!(claims.release(stuck, KEY).is_empty() && claims.leave(stuck).is_empty());
        assert_eq!(claims.release(heir, KEY), [other].into());
    }

    #[test]
    fn an_offer_is_tried_once_and_goes_with_its_node() {
        let (mut claims, now, [warm, cold, gone]) = (BuildClaims::default(), Instant::now(), NODES);
        claims.offer(warm, KEY);
        assert_eq!(claims.want(cold, KEY, now), ClaimDecision::Fetch(warm, UPLOAD_LIMIT));
        assert_eq!(claims.release(warm, KEY), [cold].into());
        assert_eq!(claims.want(cold, KEY, now), ClaimDecision::Compile);

        claims.offer(gone, [8; 32]);
        claims.leave(gone);
        assert_eq!(claims.want(cold, [8; 32], now), ClaimDecision::Compile);
    }
}
