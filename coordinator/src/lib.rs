//! The coordinator: plans sweeps, shards them over agents, stores what comes back and reports on it.
//!
//! Internal to hipsweep, with no stable API.

mod app;
mod cli;
mod client;
mod engine;
mod gate;
mod launch;
mod plan;
mod record;
mod report;
mod schedule;
mod search;
mod service;
mod spec;
mod stats;
mod store;

pub use cli::{command, main};
