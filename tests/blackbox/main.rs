//! Tests of the two real binaries, as users run them.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod architecture;
mod audits;
mod cluster;
mod compatibility;
mod explain;
mod first_use;
mod formats;
mod gate;
mod launchers;
mod machine;
mod nodes;
mod programs;
mod python;
mod real_kernels;
mod search;
mod shipping;
mod support;
mod views;
mod workloads;
