//! How long this thread has waited for a core, which shows whether a CPU's time was its own.

use std::time::Duration;

/// A CPU counts as shared if its thread waited for over this share of a case's time.
const MOST_WAITING: f64 = 0.1;

/// Returns `None` where the kernel keeps no such count.
pub fn waited() -> Option<Duration> {
    let counts = std::fs::read_to_string("/proc/thread-self/schedstat").ok()?;
    counts.split(' ').nth(1)?.parse().ok().map(Duration::from_nanos)
}

pub fn was_shared(waited: Duration, spent: Duration) -> bool {
    waited > spent.mul_f64(MOST_WAITING)
}
