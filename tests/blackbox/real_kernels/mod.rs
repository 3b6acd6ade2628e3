//! Kernels as users write them.
