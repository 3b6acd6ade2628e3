//! How many copies of the buffers there are, and how many launches make a sample.

use hipsweep_kernels::model::settings::Cache;

/// Cold launches cycle through this many times the last-level cache.
pub const COLD_MULTIPLE: u64 = 3;

/// A sample's target length, of which the gap between two replays is about 1%. Shorter samples are noisier, so more
/// would be needed.
pub const SAMPLE_MICROSECONDS: f64 = 200.0;

const MAX_LAUNCHES: u32 = 256;

/// About how many bytes a GPU moves in one sample. Buffers that need restoring serve one launch each, so a sample needs
/// this many bytes of copies.
const SAMPLE_BYTES: u64 = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rotation {
    pub cache: Cache,
    pub cache_bytes: u64,
    /// The total size of one copy of every buffer.
    pub bytes: u64,
    /// How many of those bytes a launch brings into the caches. A gather, say, reads little of its table.
    pub touched_bytes: u64,
    /// Whether a launch spoils a buffer for the next one.
    pub restores: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Batch {
    pub launches: u32,
    /// Whether the caches are flushed before each sample.
    pub flushes: bool,
}

impl Rotation {
    pub fn copies(&self, most_that_fit: u64) -> u32 {
        let (bytes, cold_bytes) = (self.bytes.max(1), COLD_MULTIPLE * self.cache_bytes);
        let wanted = match (self.cache, self.restores) {
            (Cache::Cold, false) => {
                cold_bytes.div_ceil(self.touched_bytes.max(1)).min(cold_bytes.max(SAMPLE_BYTES).div_ceil(bytes))
            }
            (Cache::Cold, true) => cold_bytes.max(SAMPLE_BYTES).div_ceil(bytes),
            (Cache::Warm, false) => 1,
            (Cache::Warm, true) => self.cache_bytes / 2 / bytes,
        };
        wanted.min(most_that_fit).clamp(1, MAX_LAUNCHES.into()) as u32
    }

    pub fn batch(&self, copies: u32, launch_microseconds: f64) -> Batch {
        // The cast saturates, and takes a NaN to zero.
        let wanted = ((SAMPLE_MICROSECONDS / launch_microseconds).ceil() as u32).clamp(1, MAX_LAUNCHES);
        let evicts_itself = u64::from(copies) * self.touched_bytes >= COLD_MULTIPLE * self.cache_bytes;
        match (self.cache, self.restores) {
            (Cache::Warm, false) => Batch { launches: wanted, flushes: false },
            (Cache::Warm, true) => Batch { launches: wanted.min(copies), flushes: false },
            // A batch is whole cycles of the copies, so that none is reused early where one replay meets the next.
            (Cache::Cold, false) if evicts_itself && 3 * wanted >= copies => Batch {
                launches: ((wanted + copies / 2) / copies).clamp(1, MAX_LAUNCHES / copies) * copies,
                flushes: false,
            },
            (Cache::Cold, _) => Batch { launches: wanted.min(copies), flushes: true },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cold_launch_never_meets_a_copy_that_could_be_cached_or_spoiled() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..20_000 {
            let (cache_bytes, bytes) = (1 << random.u32(20..29), random.u64(..1 << 36) >> random.u32(..36));
            let cache = if random.bool() { Cache::Cold } else { Cache::Warm };
            let touched_bytes = bytes >> random.u32(..4);
            let rotation = Rotation { cache, cache_bytes, bytes, touched_bytes, restores: random.bool() };
            let fit = random.u64(1..400);
            let copies = rotation.copies(fit);
            let time = [0.0, -1.0, f64::NAN, 10f64.powf(random.f64() * 6.0 - 1.0)][random.usize(..8).min(3)];
            let batch = rotation.batch(copies, time);

            assert!((1..=fit).contains(&copies.into()) && (1..=MAX_LAUNCHES).contains(&batch.launches));
            if rotation.restores || batch.flushes {
                assert!(batch.launches <= copies, "{rotation:?} {batch:?}");
            } else if cache == Cache::Cold {
                assert!(u64::from(copies) * touched_bytes >= 3 * cache_bytes && batch.launches.is_multiple_of(copies));
            }
        }
    }
}
