//! Decides who is sampled next, and when sampling stops. Nothing here does I/O.

pub mod incumbent;
pub mod kernel;
pub mod program;
