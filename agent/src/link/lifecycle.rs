//! Runs an agent until it must stop, then drains it and delivers its last results.

use std::pin::pin;
use std::time::{Duration, Instant};

use anyhow::Result;
use hipsweep_proto::signals::{Signalled, Signals};

use super::session::Session;
use crate::supervisor::Supervisor;

const POLL: Duration = Duration::from_millis(20);

/// How long an exiting agent waits for its results to be acknowledged. `FLUSH_TIME` then lets its last messages out.
const ACKNOWLEDGE_LIMIT: Duration = Duration::from_secs(3);
const FLUSH_TIME: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub struct LifecycleLimits {
    /// How long SIGTERM lets running cases finish.
    pub drain: Duration,
    pub idle: Duration,
}

/// Works until `connection` ends, every device is lost, a signal comes or the agent has been idle too long.
pub async fn work(
    session: &Session,
    supervisors: &mut [Supervisor],
    connection: impl Future<Output = Result<()>>,
    signals: &mut Signals,
    limits: LifecycleLimits,
) -> Result<()> {
    let serving = async {
        let mut working = pin!(session.work(supervisors));
        let allowed = tokio::select! {
            ended = &mut working => return ended,
            signal = signals.next() => if signal == Signalled::Terminate { limits.drain } else { Duration::ZERO },
            () = has_lasted(limits.idle, || session.is_idle()) => Duration::ZERO,
        };
        tracing::info!("draining");
        session.drain();
        // Cases that are still running when the time is up go to another device.
        tokio::select! {
            _ = tokio::time::timeout(allowed, working) => Ok(()),
            _ = signals.next() => Ok(()),
        }
    };
    let shutdown = async {
        let ended = serving.await;
        let acknowledged = has_lasted(Duration::ZERO, || session.outbox.is_empty());
        if tokio::time::timeout(ACKNOWLEDGE_LIMIT, acknowledged).await.is_err() {
            tracing::warn!("some results could not be delivered, so their cases will run again");
        }
        tokio::time::sleep(FLUSH_TIME).await;
        ended
    };
    tokio::select! {
        ended = connection => ended,
        ended = shutdown => ended,
    }
}

async fn has_lasted(limit: Duration, condition: impl Fn() -> bool) {
    let mut since = Instant::now();
    loop {
        if !condition() {
            since = Instant::now();
        } else if since.elapsed() >= limit {
            return;
        }
        tokio::time::sleep(POLL).await;
    }
}
