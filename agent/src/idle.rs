//! Knows how long the agent has had nothing to do.

use std::cell::Cell;
use std::time::{Duration, Instant};

pub struct Idle {
    busy_devices: Cell<usize>,
    since: Cell<Instant>,
}

pub struct Busy<'a>(&'a Idle);

impl Idle {
    pub fn from_now() -> Self {
        Self { busy_devices: Cell::new(0), since: Cell::new(Instant::now()) }
    }

    pub fn busy(&self) -> Busy<'_> {
        self.busy_devices.update(|count| count + 1);
        Busy(self)
    }

    pub async fn has_lasted(&self, limit: Duration) {
        while self.busy_devices.get() > 0 || self.since.get().elapsed() < limit {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }
}

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        self.0.busy_devices.update(|count| count - 1);
        self.0.since.set(Instant::now());
    }
}
