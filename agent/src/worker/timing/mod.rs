//! Timing on the device: one case's samples, several cases in turns, and the device's ceilings.

pub mod ceilings;
mod launch_gap;
pub mod sampler;
pub mod timer;
