//! Limits how many builds run at once, and tries again those that are killed from outside, as by the OOM killer.

use std::sync::atomic::{AtomicU32, Ordering};

use tokio::sync::{Semaphore, SemaphorePermit};

/// How many times a killed build is tried. The last attempt runs with no other build beside it.
const ATTEMPTS: u32 = 4;

/// An error that may come from an outside kill, and not from the code that was built.
pub trait Killable {
    fn was_killed(&self) -> bool;
    fn prefaced(self, preface: &str) -> Self;
}

pub struct Throttle {
    slots: Semaphore,
    total: u32,
    kills: AtomicU32,
}

/// The right to run one build. The semaphore is never closed, so the option is always `Some`.
pub struct Permit<'a>(#[expect(dead_code, reason = "it is only held")] Option<SemaphorePermit<'a>>);

impl Throttle {
    pub fn new(at_once: usize) -> Self {
        let total = at_once.clamp(1, u16::MAX.into());
        Self { slots: Semaphore::new(total), total: total as u32, kills: AtomicU32::new(0) }
    }

    pub async fn permit(&self) -> Permit<'_> {
        self.permit_for_share(0.0).await
    }

    /// Waits for a permit for a build that needs this share of the machine's memory.
    pub async fn permit_for_share(&self, share: f64) -> Permit<'_> {
        // One kill may be an accident, but each further kill halves how many builds run at once.
        let halvings = self.kills.load(Ordering::Relaxed).saturating_sub(1);
        self.take(2_u32.saturating_pow(halvings).max((share * f64::from(self.total)).ceil() as u32)).await
    }

    async fn take(&self, slots: u32) -> Permit<'_> {
        Permit(self.slots.acquire_many(slots.min(self.total)).await.ok())
    }

    pub fn has_room(&self) -> bool {
        self.slots.available_permits() > 0
    }

    /// Restores full concurrency, since the next sweep's builds may need less memory.
    pub fn forget_kills(&self) {
        self.kills.store(0, Ordering::Relaxed);
    }

    /// Runs `attempt`, and retries it if it is killed. Waits for a permit first, unless it is given one.
    pub async fn run<T, E: Killable, F: Future<Output = Result<T, E>>>(
        &self,
        mut permit: Option<Permit<'_>>,
        attempt: impl Fn() -> F,
    ) -> Result<T, E> {
        for _ in 1..ATTEMPTS {
            let _permit = match permit.take() {
                Some(permit) => permit,
                None => self.permit().await,
            };
            match attempt().await {
                Err(why) if why.was_killed() => {
                    self.kills.fetch_add(1, Ordering::Relaxed);
                    tracing::warn!(
                        "a compiler was killed from outside, perhaps for want of memory, so it is run again"
                    );
                }
                outcome => return outcome,
            }
        }
        let _alone = self.take(self.total).await;
        let preface = format!(
            "the compiler was killed {ATTEMPTS} times, the last with no other beside it, probably for want of memory"
        );
        attempt().await.map_err(|why| if why.was_killed() { why.prefaced(&preface) } else { why })
    }
}

#[cfg(test)]
mod tests {
    use std::cell::{Cell, RefCell};

    use futures_util::future::join_all;

    use super::*;

    impl Killable for String {
        fn was_killed(&self) -> bool {
            true
        }

        fn prefaced(self, preface: &str) -> Self {
            preface.into()
        }
    }

    #[tokio::test]
    async fn builds_that_are_killed_whenever_three_run_at_once_all_end_well() {
        let (throttle, running, crowds) = (Throttle::new(16), Cell::new(0), RefCell::new(Vec::new()));
        let build = || async {
            running.update(|count| count + 1);
            tokio::task::yield_now().await;
            let crowd = running.replace(running.get() - 1);
            crowds.borrow_mut().push(crowd);
            if crowd >= 3 { Err(String::new()) } else { Ok(()) }
        };
        assert!(join_all((0..16).map(|_| throttle.run(None, build))).await.iter().all(Result::is_ok));
        assert_eq!(crowds.borrow()[0], 16);

        let why = throttle.run(None, || async { Err::<(), _>(String::new()) }).await.unwrap_err();
        assert!(why.contains("killed 4 times"), "{why}");
    }
}
