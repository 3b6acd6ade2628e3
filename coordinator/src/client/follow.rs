//! Shows a served sweep's progress until it ends, through any restart of the coordinator.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use hipsweep_proto::access::Route;
use hipsweep_proto::logs::log_fatal;
use hipsweep_proto::signals::Signals;
use hipsweep_proto::tls::Signed;
use hipsweep_proto::v1;
use hipsweep_proto::v1::sweeps_client::SweepsClient;
use tonic::Code;

use super::{Client, dial, explained, naming, parsed};
use crate::app::ProgressDisplay;
use crate::record::{Sweep, SweepSummary};

/// The poll interval is a hundredth of the time so far, within these bounds, so polling adds about 1% to a sweep.
const QUICKEST_POLL: Duration = Duration::from_millis(10);
const SLOWEST_POLL: Duration = Duration::from_millis(100);
const REDIAL: Duration = Duration::from_millis(500);

/// How long to wait for a lost coordinator: enough for a restart or an upgrade, but not so long that a CI job hangs on
/// a dead one.
const PATIENCE: Duration = Duration::from_secs(300);

impl Client {
    /// Follows a sweep to its end, and returns its final state. Ctrl-C cancels the sweep, as it stops a local one.
    pub fn follow(&mut self, id: &str) -> Result<Sweep> {
        let Self { runtime, route, sweeps } = self;
        runtime.block_on(async {
            let mut signals = Signals::catch()?;
            let mut follower = Follower { id, route, sweeps, progress: ProgressDisplay::new() };
            let ended = tokio::select! {
                ended = follower.until_ended() => ended,
                _ = signals.next() => follower.cancel().await,
            };
            // A signal that has once been caught no longer ends the process by itself.
            tokio::spawn(async move {
                log_fatal(&signals.next().await.to_string());
                std::process::exit(3)
            });
            ended
        })
    }
}

struct Follower<'a> {
    id: &'a str,
    route: &'a Route,
    sweeps: &'a mut SweepsClient<Signed>,
    progress: ProgressDisplay,
}

impl Follower<'_> {
    async fn until_ended(&mut self) -> Result<Sweep> {
        let (started, mut notes_after) = (Instant::now(), 0);
        loop {
            let v1::SweepStatus { json, notes } = self.status(notes_after).await?;
            let summary: SweepSummary = parsed(&json)?;
            notes.iter().for_each(|note| self.progress.note(&note.text));
            notes_after = notes.last().map_or(notes_after, |last| last.number);
            if !summary.sweep.state.has_ended() {
                self.progress.show(&summary);
                tokio::time::sleep((started.elapsed() / 100).clamp(QUICKEST_POLL, SLOWEST_POLL)).await;
            } else if notes.is_empty() {
                self.progress.show(&summary);
                return Ok(summary.sweep);
            }
        }
    }

    /// Fetches the sweep's status, and retries while the coordinator is unreachable or refuses the token.
    async fn status(&mut self, notes_after: i64) -> Result<v1::SweepStatus> {
        let (mut lost_at, mut last_trouble) = (None, "");
        loop {
            let request = v1::StatusRequest { sweep: Some(self.id.into()), notes_after: Some(notes_after) };
            let refusal = match self.sweeps.status(request).await {
                Ok(status) => return Ok(status.into_inner()),
                Err(refusal) => refusal,
            };
            let trouble = match refusal.code() {
                Code::InvalidArgument => return Err(explained(refusal)),
                Code::Unauthenticated => "the token was refused; waiting for a new client.access",
                _ => "lost the coordinator; waiting for it to come back",
            };
            if std::mem::replace(&mut last_trouble, trouble) != trouble {
                self.progress.note(trouble);
            }
            if lost_at.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
                return Err(explained(refusal)).context(format!("gave up following sweep {}", self.id));
            }
            tokio::time::sleep(REDIAL).await;
            // The coordinator's address or token may have changed.
            if let Ok(fresh) = dial(self.route).await {
                *self.sweeps = fresh;
            }
        }
    }

    async fn cancel(&mut self) -> Result<Sweep> {
        let cancelled = self.sweeps.cancel(naming(Some(self.id))).await.map_err(explained);
        let cancelled = cancelled.with_context(|| format!("sweep {} could not be cancelled", self.id))?;
        Ok(parsed::<SweepSummary>(&cancelled.get_ref().json)?.sweep)
    }
}
