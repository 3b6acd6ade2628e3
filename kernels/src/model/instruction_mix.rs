//! What a kernel's main loop is made of.

use serde::{Deserialize, Serialize};

/// The numbers of instructions of each kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct InstructionMix {
    /// If the kernel has no loop, all of it is counted.
    pub has_loop: bool,
    pub matrix: u32,
    pub vector: u32,
    pub scalar: u32,
    pub loads: u32,
    pub stores: u32,
    pub lds: u32,
    pub scratch: u32,
    pub waits: u32,
    pub barriers: u32,
    pub branches: u32,
}

impl InstructionMix {
    /// Each kind's name in a report, with its number.
    pub fn by_kind(&self) -> [(&'static str, u32); 10] {
        [
            ("matrix", self.matrix),
            ("vector", self.vector),
            ("scalar", self.scalar),
            ("global loads", self.loads),
            ("global stores", self.stores),
            ("LDS", self.lds),
            ("scratch", self.scratch),
            ("waits", self.waits),
            ("barriers", self.barriers),
            ("branches", self.branches),
        ]
    }

    pub fn total(&self) -> u64 {
        self.by_kind().into_iter().map(|(_, count)| u64::from(count)).sum()
    }
}
