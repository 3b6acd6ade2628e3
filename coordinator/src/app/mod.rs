//! Runs sweeps: one to its end, or a queue of them for as long as `serve` is up.

mod inputs;
mod one_off;
mod progress;
mod serve;

use std::time::Duration;

pub use one_off::{OneOffRun, SweepToRun, survey};
pub use progress::ProgressDisplay;
pub use serve::serve;

/// Agents try again every second. Until all have had their chance, what they hold must not go to others.
const GRACE: Duration = Duration::from_millis(1500);
/// For the devices that a sweep ran on before the restart, which a busy network or node can delay.
const LONGEST_GRACE: Duration = Duration::from_secs(10);
const GRACE_REASON: &str = "agents to come back";

/// The desk has the calling thread, and these serve the connections.
pub fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()
}
