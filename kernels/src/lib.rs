//! What hipsweep can run: manifests, shapes, variants and the jobs that they resolve to.
//!
//! Internal to hipsweep, with no stable API. Nothing here talks to a GPU or a network.

pub mod arch;
pub mod blas;
pub mod builtin;
pub mod device;
pub mod document;
pub mod dtype;
pub mod error;
pub mod expr;
pub mod fft;
pub mod files;
pub mod job;
pub mod manifest;
pub mod outcome;
pub mod program;
pub mod resolve;
pub mod samples;
mod series;
pub mod settings;
pub mod space;
pub mod terminal;
pub mod value;
