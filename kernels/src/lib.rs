//! What hipsweep can run: manifests, shapes, variants and the jobs that they resolve to.
//!
//! Internal to hipsweep, with no stable API. Nothing here talks to a GPU or a network.

pub mod expr;
#[cfg(test)]
mod fuzzing;
pub mod input;
pub mod job;
pub mod manifest;
pub mod model;
pub mod program;
pub mod prune;
pub mod resolve;
pub mod space;
pub mod workload;
