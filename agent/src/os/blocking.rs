//! Keeps slow work off the agent's one thread, which must answer the coordinator's pings and see signals.

use std::io;

/// Runs `work` on another thread. Any error comes from `work`, unless the agent is stopping.
pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> io::Result<T> + Send + 'static) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}
