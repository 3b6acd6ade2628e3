//! Sweeps on one machine: checking, timing, faults, the cache, agents and reports.

mod agents;
mod amd;
mod bad_input;
mod checks;
mod commands;
mod compiling;
mod damage;
mod data;
mod database;
mod dying_agent;
mod early_stop;
mod examples;
mod fake_agent;
mod finals;
mod killed_compilers;
mod limits;
mod loading;
mod progress;
mod pruning;
mod references;
mod reports;
mod shared_builds;
mod silu;
mod sizes;
mod stopping;
mod trials;
