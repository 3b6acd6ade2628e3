//! Timing on the device: one case's samples, several cases in turns, and the device's ceilings.

pub mod ceilings;
pub mod sampler;
pub mod timer;
