//! Runs one sweep to its end: joins the agents, the scheduler and the store.

mod desk;
mod fleet;
mod progress;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use hipsweep_kernels::error::Place;
use hipsweep_kernels::settings::Settings;
use hipsweep_kernels::space::refuse_too_many;
use itertools::Itertools;
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::launch::{Launched, Source};
use crate::plan::Plan;
use crate::record::{Report, State};
use crate::schedule::Field;
use crate::service::{AgentId, Event, Events};
use crate::store::Store;
use desk::Desk;
use fleet::Fleet;

const EVENTS_A_COMMIT: usize = 1000;
const TICK: Duration = Duration::from_millis(250);
const GOODBYE_LIMIT: Duration = Duration::from_secs(2);

pub struct Run<'a> {
    pub plan: &'a Plan,
    pub settings: Settings,
    pub label: Option<&'a str>,
    pub build_only: bool,
    pub source: Source,
    pub state: &'a Path,
}

/// Everything that the run waits for.
struct Inputs {
    events: Events,
    launched: Launched,
    /// Not SIGHUP: a handler would undo `nohup`, and dying of it loses nothing and leaves nothing.
    signals: [Signal; 2],
}

impl Inputs {
    /// The events that have come, or none after a tick. An error ends the sweep.
    async fn next(&mut self) -> Result<Vec<(AgentId, Event)>> {
        let (mut batch, [interrupt, terminate]) = (Vec::new(), &mut self.signals);
        tokio::select! {
            biased;
            _ = interrupt.recv() => Err(anyhow!("interrupted")),
            _ = terminate.recv() => Err(anyhow!("terminated")),
            1.. = self.events.recv_many(&mut batch, EVENTS_A_COMMIT) => Ok(batch),
            () = self.launched.exhausted() => Err(anyhow!("the agent on this machine has stopped")),
            () = tokio::time::sleep(TICK) => Ok(Vec::new()),
        }
    }
}

impl Run<'_> {
    /// Hands `show` the report, even of a sweep that was cut short, and only then waits for the agents to go.
    pub fn execute<T>(&self, mut store: Store, show: impl FnOnce(Report) -> Result<T>) -> Result<T> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
        runtime.block_on(async {
            let started = Instant::now();
            let signals = [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?];
            let (launched, events) = self.source.launch(self.state, self.plan.blobs()).await?;
            let (mut inputs, mut fleet) = (Inputs { events, launched, signals }, Fleet::default());
            let ended = self.sweep(&mut store, &mut inputs, &mut fleet, started).await;
            fleet.say_goodbye();
            let shown = ended.and_then(|(id, stopped)| {
                let shown =
                    store.into_report(Some(&id)).and_then(|report| show(report.context("the sweep is not stored")?));
                let stopped = stopped.context("the sweep was not finished");
                stopped.and(shown)
            });
            tokio::join!(inputs.launched.stop(), fleet.until_empty(&mut inputs.events, GOODBYE_LIMIT));
            shown
        })
    }

    /// Gives the sweep's id, and why it stopped if it was not finished.
    async fn sweep(
        &self,
        store: &mut Store,
        inputs: &mut Inputs,
        fleet: &mut Fleet,
        started: Instant,
    ) -> Result<(String, Result<()>)> {
        let mut desk = Desk::new(self, fleet);
        while desk.fleet.present().count() < self.source.quorum() {
            let events = inputs.next().await.context("the sweep did not start")?;
            events.into_iter().for_each(|(agent, event)| desk.handle(agent, event));
        }
        let models = desk.fleet.present().map(|(_, seat)| seat.joined.device.model()).unique().collect_vec();
        let cases = self.plan.entries.len() * models.len();
        refuse_too_many(cases as u64, &Place::whole(format!("{} on {} models", self.plan.name, models.len())))?;
        let sweep = store.begin(self.plan, &models, self.settings, self.label)?;
        desk.start(models, cases);

        let stopped = desk.drive(store, &sweep, inputs).await;
        drop(desk);
        let (id, state) = (sweep.id.clone(), if stopped.is_ok() { State::Done } else { State::Interrupted });
        let ended = store.end(sweep, state, started.elapsed());
        Ok((id, stopped.and(ended)))
    }

    fn fields(&self, models: usize) -> Vec<Field> {
        let fields = (0..models).cartesian_product(&self.plan.contests).map(|(model, contest)| {
            let first = model * self.plan.entries.len();
            let shifted = |entries: &std::ops::Range<usize>| first + entries.start..first + entries.end;
            Field {
                model,
                yardstick: contest.yardstick.map(|entry| first + entry),
                singles: shifted(&contest.singles),
                pairs: contest.pairs.iter().map(shifted).collect(),
            }
        });
        fields.collect()
    }
}
