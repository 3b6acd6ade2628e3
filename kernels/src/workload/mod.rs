//! The problems that vendors' libraries solve: FFTs and GEMMs.

pub mod blas;
pub mod fft;
