//! Runs one sweep to its end, on agents of its own.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use hipsweep_proto::options::DeviceOptions;
use hipsweep_proto::signals::Signals;
use serde_json::Value as Json;
use tokio::runtime::Runtime;

use super::inputs::Inputs;
use super::{GRACE, GRACE_REASON, ProgressDisplay, runtime};
use crate::engine::{Engine, EngineMode, reports};
use crate::launch::{AgentSource, Launched};
use crate::plan::Submission;
use crate::record::{Report, SearchBudget, State};
use crate::service::Events;
use crate::store::{Store, SweepKey, create_folder};

pub enum SweepToRun {
    New(Box<Submission>),
    Resumed(Resumption),
}

pub struct Resumption {
    pub key: SweepKey,
    /// A search's new budget.
    pub budget: Option<SearchBudget>,
    /// The number of devices to wait for.
    pub quorum: usize,
}

impl Resumption {
    fn load(&self, engine: &mut Engine) -> Result<()> {
        self.budget.map_or(Ok(()), |budget| engine.store.extend(&self.key, budget))?;
        engine.resume(&self.key);
        engine.finish_loads()
    }
}

/// A local agent that starts while its sweep is still being planned. It is stopped if no sweep takes it.
pub struct EarlyAgent {
    launched: Option<(Launched, Events)>,
    runtime: Arc<Runtime>,
}

impl EarlyAgent {
    pub fn launch(devices: DeviceOptions, state: &Path) -> Result<Self> {
        // The agent would otherwise make the folder for its cache, and leave it open to other users.
        create_folder(state)?;
        let runtime = Arc::new(runtime()?);
        let launched = runtime.block_on(AgentSource::Local { devices, build_for: None }.launch(state))?;
        Ok(Self { launched: Some(launched), runtime })
    }
}

impl Drop for EarlyAgent {
    fn drop(&mut self) {
        if let Some((launched, _events)) = self.launched.take() {
            self.runtime.block_on(launched.stop());
        }
    }
}

pub struct OneOffRun<'a> {
    pub work: SweepToRun,
    pub source: AgentSource,
    /// The source's agent, if it has been launched already.
    pub early_agent: Option<EarlyAgent>,
    pub state: &'a Path,
}

impl OneOffRun<'_> {
    /// Runs the sweep and passes its report to `show`, even if it was cut short, before waiting for agents to leave.
    pub fn execute<T>(mut self, store: Store, show: impl FnOnce(Report) -> Result<T>) -> Result<T> {
        let runtime =
            self.early_agent.as_ref().map_or_else(|| runtime().map(Arc::new), |agent| Ok(agent.runtime.clone()))?;
        runtime.block_on(async {
            let (signals, is_local) = (Signals::catch()?, self.source.is_local());
            let mode = if is_local { EngineMode::OneLocalSweep } else { EngineMode::OneRemoteSweep };
            let (mut engine, mut progress) = (Engine::new(store, mode)?, ProgressDisplay::new());
            // A new budget takes a search's winners back, so it waits until this machine is known to have a device.
            let loads_later = |resumption: &Resumption| is_local && resumption.budget.is_some();
            if let SweepToRun::Resumed(resumption) = &self.work
                && !loads_later(resumption)
            {
                resumption.load(&mut engine)?;
            }
            let launched = match self.early_agent.as_mut().and_then(|agent| agent.launched.take()) {
                Some(launched) => launched,
                None => self.source.launch(self.state).await?,
            };
            let mut inputs = Inputs::new(launched, signals);
            let ended = async {
                // With no agent there will be no sweep, and nothing should be stored or changed.
                while is_local && engine.fleet.agents.is_empty() {
                    inputs.feed(&mut engine).await.context("the sweep did not start")?;
                }
                let (key, hold) = match self.work {
                    SweepToRun::New(submission) => (engine.submit(*submission)?, None),
                    SweepToRun::Resumed(resumption) => {
                        if loads_later(&resumption) {
                            resumption.load(&mut engine)?;
                        }
                        (resumption.key, (!is_local).then_some(resumption.quorum))
                    }
                };
                let stopped = drive(&mut engine, &mut inputs, &mut progress, hold).await;
                anyhow::Ok((key, stopped.and(engine.interrupt())))
            };
            let ended = ended.await;
            drop(progress);
            let Engine { store, fleet, .. } = engine;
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

/// Steps the engine until the sweep ends. A sweep that is resumed on remote agents first waits for `quorum` devices,
/// and for the agents that still hold its work.
async fn drive(
    engine: &mut Engine,
    inputs: &mut Inputs,
    progress: &mut ProgressDisplay,
    mut quorum: Option<usize>,
) -> Result<()> {
    let (started, mut stalled) = (Instant::now(), None);
    loop {
        quorum.take_if(|quorum| engine.fleet.ready().count() >= *quorum && started.elapsed() >= GRACE);
        let held_for = quorum.map(|quorum| if quorum > 1 { format!("{quorum} devices") } else { GRACE_REASON.into() });
        let held_for = inputs.launched.waits_for(engine.fleet.ready().count(), &mut engine.notices)?.or(held_for);
        engine.step(held_for.as_deref())?;
        engine.notices.drain(..).for_each(|text| progress.note(&text));
        if let Some(refusal) = engine.refusal.take() {
            return Err(refusal.into());
        }
        let summary = engine.ended.pop().or_else(|| engine.summaries().next()).context("the sweep has gone")?;
        // A local agent that has gone is either replaced, or ends the run with a better reason.
        let is_between_agents = inputs.launched.is_local() && engine.fleet.agents.is_empty();
        let lacks =
            summary.waits_for.as_ref().filter(|_| held_for.is_none() && !is_between_agents && engine.is_stalled());
        stalled = lacks.and(stalled.or_else(|| Some(Instant::now())));
        if let Some((wanted, since)) = lacks.zip(stalled)
            && since.elapsed() >= inputs.launched.patience()
        {
            let giver = if inputs.launched.is_local() { "this machine" } else { "its allocation" };
            bail!("it needs {wanted}, which {giver} cannot give");
        }
        progress.show(&summary);
        match summary.sweep.state {
            State::Queued | State::Running => inputs.feed(engine).await?,
            State::Done => return Ok(()),
            State::Cancelled | State::Interrupted => bail!("it was cancelled"),
        }
    }
}

/// Starts an agent on this machine, and lists its devices once each has been measured.
pub fn survey(source: &AgentSource, state: &Path) -> Result<Vec<Json>> {
    runtime()?.block_on(async {
        let (signals, mut engine) = (Signals::catch()?, Engine::new(Store::in_memory()?, EngineMode::OneLocalSweep)?);
        let mut inputs = Inputs::new(source.launch(state).await?, signals);
        let measured = async {
            while engine.fleet.members.is_empty()
                || engine.fleet.members.values().any(|member| !member.is_measured && !member.is_lost)
            {
                inputs.feed(&mut engine).await?;
                engine.notices.drain(..).for_each(|text| hipsweep_kernels::model::terminal::print_stderr(&text));
            }
            Ok(engine.snapshot().devices)
        };
        let devices = measured.await;
        engine.fleet.say_goodbye();
        inputs.dismiss(engine.fleet).await;
        devices
    })
}
