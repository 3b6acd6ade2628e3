//! Allocates space for builds in a file of bounded size, in which the newest overwrite the oldest. No I/O.

use std::collections::HashMap;

use hipsweep_proto::builds::BuildKey;

/// A build takes at least this much space, which also bounds the size of the index.
const BLOCK_BYTES: u64 = 8 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    /// The offset counted over all laps of the ring.
    start: u64,
    /// The offset in the file.
    pub position: u64,
    pub size: u32,
}

pub struct Ring {
    capacity: u64,
    head: u64,
    spans: HashMap<BuildKey, Span>,
}

impl Ring {
    /// No build may be larger than `capacity`.
    pub fn new(capacity: u64) -> Self {
        Self { capacity, head: 0, spans: HashMap::new() }
    }

    pub fn reserve(&mut self, size: u32) -> Span {
        let room = u64::from(size.max(1)).next_multiple_of(BLOCK_BYTES);
        let lap_end = self.head.next_multiple_of(self.capacity);
        if self.head + room > lap_end {
            self.head = lap_end;
            self.spans.retain(|_, span| span.start + self.capacity >= lap_end);
        }
        let span = Span { start: self.head, position: self.head % self.capacity, size };
        self.head += room;
        span
    }

    pub fn is_intact(&self, span: Span) -> bool {
        span.start + self.capacity >= self.head
    }

    pub fn insert(&mut self, key: BuildKey, span: Span) {
        self.spans.insert(key, span);
    }

    pub fn find(&self, key: BuildKey) -> Option<Span> {
        self.spans.get(&key).copied().filter(|span| self.is_intact(*span))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_is_found_is_whole_recent_builds_are_found_and_nothing_grows() {
        const BLOCKS: u64 = 16;
        for seed in 0..20 {
            let (mut random, mut ring) = (fastrand::Rng::with_seed(seed), Ring::new(BLOCKS * BLOCK_BYTES));
            let mut file = vec![0; ring.capacity as usize];
            let range = |span: Span| span.position as usize..span.position as usize + span.size as usize;
            for build in 1..=100 {
                let span = ring.reserve(random.u32(1..=4 * BLOCK_BYTES as u32));
                file[range(span)].fill(build);
                ring.insert([build; 32], span);
                for earlier in 1..=build {
                    match ring.find([earlier; 32]) {
                        Some(span) => assert!(file[range(span)] == vec![earlier; span.size as usize], "seed {seed}"),
                        None => assert!(build - earlier >= 3, "seed {seed}"),
                    }
                }
                assert!(ring.spans.len() as u64 <= 2 * BLOCKS);
            }
        }
    }
}
