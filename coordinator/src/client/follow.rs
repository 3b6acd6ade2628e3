//! Shows a served sweep's progress until it ends, through any restart of the coordinator.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use hipsweep_proto::logs::last_words;
use hipsweep_proto::signals::Signals;
use hipsweep_proto::v1;

use super::{Client, dial, explained, naming, parsed};
use crate::record::{Summary, Sweep};
use crate::run::Progress;

const POLL: Duration = Duration::from_millis(100);
const REDIAL: Duration = Duration::from_millis(500);

/// Long enough for a restart or an upgrade, and short enough that a CI job does not hang on a dead coordinator.
const PATIENCE: Duration = Duration::from_secs(300);

impl Client {
    /// Ctrl-C cancels the sweep, as it would stop one of this machine's. Gives the sweep as it ended.
    pub fn follow(&mut self, id: &str) -> Result<Sweep> {
        let Self { runtime, route, sweeps } = self;
        runtime.block_on(async {
            let (mut signals, mut progress) = (Signals::catch()?, Progress::new());
            let polling = async {
                let (mut notes_after, mut lost_at, mut last_trouble) = (0, None, "");
                loop {
                    match sweeps
                        .status(v1::StatusRequest { sweep: Some(id.into()), notes_after: Some(notes_after) })
                        .await
                    {
                        Ok(status) => {
                            let (v1::SweepStatus { json, notes }, _) = (status.into_inner(), lost_at.take());
                            let summary: Summary = parsed(&json)?;
                            notes.iter().for_each(|note| progress.note(&note.text));
                            if let Some(last) = notes.last() {
                                notes_after = last.number;
                            } else if summary.sweep.state.has_ended() {
                                progress.show(&summary);
                                return Ok(summary.sweep);
                            }
                            if !summary.sweep.state.has_ended() {
                                progress.show(&summary);
                                tokio::time::sleep(POLL).await;
                            }
                        }
                        Err(status) if status.code() == tonic::Code::InvalidArgument => return Err(explained(status)),
                        Err(status) => {
                            let since = *lost_at.get_or_insert_with(Instant::now);
                            let trouble = match status.code() {
                                tonic::Code::Unauthenticated => {
                                    "the token was refused; waiting for a new client.access"
                                }
                                _ => "lost the coordinator; waiting for it to come back",
                            };
                            if std::mem::replace(&mut last_trouble, trouble) != trouble || since.elapsed() < REDIAL {
                                progress.note(trouble);
                            }
                            if since.elapsed() > PATIENCE {
                                return Err(explained(status)).context(format!("gave up following sweep {id}"));
                            }
                            tokio::time::sleep(REDIAL).await;
                            // Its address or its token may have changed.
                            if let Ok(fresh) = dial(route).await {
                                *sweeps = fresh;
                            }
                        }
                    }
                }
            };
            let ended = tokio::select! {
                ended = polling => ended,
                _ = signals.next() => {
                    let cancelled = sweeps.cancel(naming(Some(id))).await.map_err(explained);
                    let cancelled = cancelled.with_context(|| format!("sweep {id} could not be cancelled"))?;
                    Ok(parsed::<Summary>(&cancelled.get_ref().json)?.sweep)
                }
            };
            // A signal that has once been caught no longer ends the process by itself.
            tokio::spawn(async move {
                last_words(&signals.next().await.to_string());
                std::process::exit(3)
            });
            ended
        })
    }
}
