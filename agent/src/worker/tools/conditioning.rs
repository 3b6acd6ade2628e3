//! Puts the device in the state that timing wants: cold caches and high clocks.

use std::time::{Duration, Instant};

use bytemuck::bytes_of;

use super::sources::Tool;
use super::{TALLIES, Tools, WORD_BYTES};
use crate::runtime::Result;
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
            self.backend.mark(0)?;
            (0..64).try_for_each(|_| self.flush())?;
            self.backend.mark(1)?;
            self.backend.synchronize()?;
            let time = self.backend.microseconds_between(0, 1)?;
            if start.elapsed() >= if time < 0.99 * quickest { AT_MOST } else { AT_LEAST } {
                return Ok(());
            }
            quickest = quickest.min(time);
        }
    }
}
