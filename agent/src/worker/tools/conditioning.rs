//! Puts the device in the state that timing wants: cold caches and high clocks.

use std::time::{Duration, Instant};

use bytemuck::bytes_of;

use super::sources::Tool;
use super::{TALLIES, Tools, WORD_BYTES};
use crate::runtime::{Geometry, Result};
use crate::worker::launch::rotation::COLD_MULTIPLE;

impl Tools {
    fn flush_bytes(&self) -> u64 {
        (COLD_MULTIPLE * self.device.last_level_cache_bytes).max(WORD_BYTES)
    }

    /// Reads enough to push everything else out of the caches.
    pub fn flush(&self) -> Result<()> {
        let words = self.flush_bytes() / WORD_BYTES;
        let address = match self.flush_buffer.get() {
            Some(buffer) => buffer.address(),
            None => {
                let buffer = self.backend.allocate(self.flush_bytes())?;
                // Untouched pages of a CPU all map to one page of zeros, which would flush nothing.
                self.scramble(buffer.address(), words * WORD_BYTES, 0)?;
                self.flush_buffer.get_or_init(|| buffer).address()
            }
        };
        let args = [address, words, self.tally_address(TALLIES)];
        self.launch(Tool::Checksum, words, 1, &args.each_ref().map(bytes_of))
    }

    /// Fills all of a GPU's shared memory with one byte, for the next kernel to find.
    pub fn dirty_shared_memory(&self, dirt: u8) -> Result<()> {
        let Some(function) = self.functions.get(Tool::Dirty as usize).filter(|_| self.backend.gate().is_some()) else {
            return Ok(());
        };
        let shared_bytes = self.device.shared_memory_bytes as u32;
        function.allow_shared(shared_bytes)?;
        // A compute unit may hold several such blocks, and takes them in no fixed order.
        let geometry = Geometry { grid: [4 * self.device.compute_units, 1, 1], block: [256, 1, 1], shared_bytes };
        function.launch(geometry, &[&[dirt; 4], bytes_of(&(shared_bytes / 4))])
    }

    /// Queues about 40 µs of arithmetic in one block, whose time depends only on the clock.
    pub fn probe(&self) -> Result<()> {
        const STEPS: u32 = 300;
        let unread = self.tally_address(TALLIES);
        self.launch(Tool::MultiplyAdd, 1, 1, &[bytes_of(&STEPS), bytes_of(&1f32), bytes_of(&unread)])
    }

    /// Keeps a GPU busy until the same work stops getting quicker, since an idle one has low clocks.
    pub fn warm_up(&self) -> Result<()> {
        const AT_LEAST: Duration = Duration::from_millis(30);
        const AT_MOST: Duration = Duration::from_millis(500);
        let (start, mut quickest) = (Instant::now(), f64::INFINITY);
        loop {
            let time = self.microseconds_of(|| (0..64).try_for_each(|_| self.flush()))?;
            if start.elapsed() >= if time < 0.99 * quickest { AT_MOST } else { AT_LEAST } {
                return Ok(());
            }
            quickest = quickest.min(time);
        }
    }
}
