//! The hash behind the agent's keys.

use serde::Serialize;

/// Hashes a value's postcard encoding.
pub fn digest(value: &impl Serialize) -> blake3::Hash {
    // Postcard fails only on sequences of unknown length, which derived types do not have.
    blake3::hash(&postcard::to_stdvec(value).unwrap_or_default())
}
