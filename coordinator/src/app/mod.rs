//! Runs sweeps: one to its end, or a queue of them for as long as `serve` is up.

mod inputs;
mod one_off;
mod progress;
mod serve;

use std::time::Duration;

pub use one_off::{EarlyAgent, OneOffRun, Resumption, SweepToRun, survey};
pub use progress::ProgressDisplay;
pub use serve::serve;

/// How long work is held back after a restart. Agents redial every second, and what they hold must not be reassigned
/// before they have had the chance.
const GRACE: Duration = Duration::from_millis(1500);
/// How long to wait for the devices that a sweep ran on before the restart, which a busy network or node can delay.
const LONGEST_GRACE: Duration = Duration::from_secs(10);
const GRACE_REASON: &str = "agents to come back";

/// Builds the async runtime. The engine runs on the calling thread, and the worker threads serve the connections.
pub fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()
}
