//! Buffers and loaded code on the device, and launches over them.

pub mod buffers;
pub mod launcher;
pub mod modules;
pub mod python;
pub mod rotation;
