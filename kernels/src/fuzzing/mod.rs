//! What the crate's seeded fuzz tests share.

use fastrand::Rng;

/// The number of rounds to run. `HIPSWEEP_FUZZ_ROUNDS` multiplies the usual count, for a long run.
pub fn rounds(usual: usize) -> usize {
    usual * std::env::var("HIPSWEEP_FUZZ_ROUNDS").map_or(1, |factor| factor.parse().unwrap())
}

/// `seed`, with a few stretches replaced by a random byte, by another stretch of it, or by one of `pieces`.
pub fn mutated(random: &mut Rng, seed: &str, pieces: &[&str]) -> Vec<u8> {
    let mut bytes = seed.as_bytes().to_vec();
    for _ in 0..random.usize(1..5) {
        let start = random.usize(..=bytes.len());
        let end = bytes.len().min(start + random.usize(..4));
        let piece = match random.u8(..4) {
            0 => vec![random.u8(..)],
            1 => seed.bytes().skip(random.usize(..seed.len())).take(random.usize(..40)).collect(),
            _ => random.choice(pieces).unwrap().as_bytes().into(),
        };
        bytes.splice(start..end, piece);
    }
    bytes
}
