//! How a sweep's cases are to be run.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The most that a fixed count can be.
pub const MAX_SAMPLES: u32 = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cache {
    Cold,
    Warm,
}

/// How launches were queued between two readings of a clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// A captured graph, replayed between device events.
    Graph,
    /// Plain launches, queued behind a kernel that holds the device until all are in place.
    Gated,
    /// The host's clock, on the `cpu` runtime.
    Host,
    /// An external program's own figures.
    Program,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    /// Of one case's own run.
    pub timeout: Option<Duration>,
    /// A fixed count, instead of sampling until the interval is narrow.
    pub samples: Option<u32>,
    /// Cold on GPUs and warm on `cpu`, unless given.
    pub cache: Option<Cache>,
    /// Skips the attempt to capture a graph.
    pub gated: bool,
    /// Cuts short the heats of clear losers.
    pub stops_early: bool,
}

/// What a device does with the cases of one assignment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    /// Compiles them and no more.
    Build,
    /// Times each by itself.
    Heats,
    /// Times them interleaved, and all equally often.
    Pairs,
    /// Times them interleaved, and drops those that fall behind.
    Race,
}
