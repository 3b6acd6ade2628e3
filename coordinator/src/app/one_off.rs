//! Runs one sweep to its end, on agents of its own.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use hipsweep_proto::signals::Signals;
use serde_json::Value as Json;

use super::inputs::Inputs;
use super::{GRACE, GRACE_REASON, Progress, runtime};
use crate::engine::{Desk, Duty, reports};
use crate::launch::Source;
use crate::plan::Order;
use crate::record::{Report, State};
use crate::store::{Key, Store};

pub enum Work {
    New(Box<Order>),
    /// With how many devices it waits for.
    Resumed(Key, usize),
}

pub struct Run<'a> {
    pub work: Work,
    pub source: Source,
    pub state: &'a Path,
}

impl Run<'_> {
    /// Hands `show` the report, even of a sweep that was cut short, and only then waits for the agents to go.
    pub fn execute<T>(self, store: Store, show: impl FnOnce(Report) -> Result<T>) -> Result<T> {
        runtime()?.block_on(async {
            let (signals, is_local) = (Signals::catch()?, self.source.is_local());
            let duty = if is_local { Duty::OneLocalSweep } else { Duty::OneRemoteSweep };
            let (mut desk, mut progress) = (Desk::new(store, duty)?, Progress::new());
            if let Work::Resumed(key, _) = &self.work {
                desk.resume(key);
                desk.finish_loads()?;
            }
            let mut inputs = Inputs::new(self.source.launch(self.state).await?, signals);
            let ended = async {
                // With no agent there will be no sweep, and nothing should be stored.
                while is_local && desk.fleet.agents.is_empty() {
                    inputs.feed(&mut desk).await.context("the sweep did not start")?;
                }
                let (key, hold) = match self.work {
                    Work::New(order) => (desk.submit(*order)?, None),
                    Work::Resumed(key, quorum) => (key, (!is_local).then_some(quorum)),
                };
                let stopped = drive(&mut desk, &mut inputs, &mut progress, hold).await;
                anyhow::Ok((key, stopped.and(desk.interrupt())))
            };
            let ended = ended.await;
            drop(progress);
            let Desk { store, fleet, .. } = desk;
            fleet.say_goodbye();
            let shown = ended.and_then(|(key, stopped)| {
                let report = reports::gated(store, Some(&key.id));
                let has_started = report.as_ref().is_ok_and(|report| report.sweep.elapsed_seconds.is_some());
                let fate = if has_started { "was not finished" } else { "did not start" };
                let stopped =
                    stopped.with_context(|| format!("the sweep {fate} (`coordinator resume {}` carries on)", key.id));
                match stopped {
                    Err(why) if !has_started => Err(why),
                    stopped => stopped.and(report.and_then(show)),
                }
            });
            inputs.dismiss(fleet).await;
            shown
        })
    }
}

/// A sweep that is resumed on remote agents is held for its `quorum` of them, and for those that still hold its work.
async fn drive(desk: &mut Desk, inputs: &mut Inputs, progress: &mut Progress, mut quorum: Option<usize>) -> Result<()> {
    let (started, mut stalled) = (Instant::now(), None);
    loop {
        quorum.take_if(|quorum| desk.fleet.ready().count() >= *quorum && started.elapsed() >= GRACE);
        let held_for = quorum.map(|quorum| if quorum > 1 { format!("{quorum} devices") } else { GRACE_REASON.into() });
        let held_for = inputs.launched.waits_for(desk.fleet.ready().count(), &mut desk.news)?.or(held_for);
        desk.step(held_for.as_deref())?;
        desk.news.drain(..).for_each(|text| progress.note(&text));
        if let Some(refusal) = desk.refusal.take() {
            return Err(refusal.into());
        }
        let summary = desk.ended.pop().or_else(|| desk.summaries().next()).context("the sweep has gone")?;
        // A local agent that has gone is either replaced, or ends the run with a better reason.
        let is_between_agents = inputs.launched.is_local() && desk.fleet.agents.is_empty();
        let lacks =
            summary.waits_for.as_ref().filter(|_| held_for.is_none() && !is_between_agents && desk.is_stalled());
        stalled = lacks.and(stalled.or_else(|| Some(Instant::now())));
        if let Some((wanted, since)) = lacks.zip(stalled)
            && since.elapsed() >= inputs.launched.patience()
        {
            let giver = if inputs.launched.is_local() { "this machine" } else { "its allocation" };
            bail!("it needs {wanted}, which {giver} cannot give");
        }
        progress.show(&summary);
        match summary.sweep.state {
            State::Queued | State::Running => inputs.feed(desk).await?,
            State::Done => return Ok(()),
            State::Cancelled | State::Interrupted => bail!("it was cancelled"),
        }
    }
}

/// The devices of an agent on this machine, once each has measured itself.
pub fn survey(source: &Source, state: &Path) -> Result<Vec<Json>> {
    runtime()?.block_on(async {
        let (signals, mut desk) = (Signals::catch()?, Desk::new(Store::in_memory()?, Duty::OneLocalSweep)?);
        let mut inputs = Inputs::new(source.launch(state).await?, signals);
        let measured = async {
            while desk.fleet.seats.is_empty()
                || desk.fleet.seats.values().any(|seat| !seat.is_measured && !seat.is_lost)
            {
                inputs.feed(&mut desk).await?;
                desk.news.drain(..).for_each(|text| hipsweep_kernels::model::terminal::complain(&text));
            }
            Ok(desk.census().devices)
        };
        let devices = measured.await;
        desk.fleet.say_goodbye();
        inputs.dismiss(desk.fleet).await;
        devices
    })
}
