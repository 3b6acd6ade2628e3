//! What both ends of `ShareBuilds` agree on.

use crate::v1::{BuildNote, BuildWord};

pub const MAX_BUILD_BYTES: u32 = 64 << 20;

/// Pieces are small, since the coordinator holds a few for each agent of a fleet.
pub const PIECE_BYTES: usize = 64 << 10;

pub type BuildKey = [u8; 32];

impl BuildNote {
    pub fn new(key: BuildKey, word: BuildWord) -> Self {
        Self { key: key.into(), word: word.into(), ..Self::default() }
    }

    pub fn piece(key: BuildKey, size: u32, offset: u32, data: Vec<u8>) -> Self {
        Self { size, offset, data, ..Self::new(key, BuildWord::Piece) }
    }

    pub fn valid_key(&self) -> Option<BuildKey> {
        self.key.as_slice().try_into().ok()
    }

    /// Where this piece ends, if it lies inside a build of a size that may travel.
    pub fn piece_end(&self) -> Option<u32> {
        let end = self.offset.checked_add(self.data.len().try_into().ok()?)?;
        (end <= self.size && self.size <= MAX_BUILD_BYTES).then_some(end)
    }
}
