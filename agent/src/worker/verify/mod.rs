//! A shape's right answers, and the comparison of a kernel's outputs with them.

pub mod check;
pub mod command;
pub mod problem;
mod vacuity;
