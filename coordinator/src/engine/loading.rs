//! Starts the loader's tasks, and applies their results to the engine.

use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;

use super::job::Restored;
use super::{Engine, EngineMode, SweepJob, reports};
use crate::gate::Suspect;
use crate::plan::Lane;
use crate::record::{State, counted};
use crate::schedule::SweepId;
use crate::store::{FileLock, Recovered, Store, SweepKey};

pub enum Loaded {
    Sweep { recovered: Box<Recovered>, claim: Option<FileLock> },
    Schedule { restored: Box<Restored>, start: Option<Start> },
    Suspects(Vec<Suspect>),
}

/// A sweep that is about to start, or to be resumed.
pub struct Start {
    pub lanes: Vec<Lane>,
    /// The time that the sweep's earlier runs took, or `None` if its cases have yet to be laid out in lanes.
    pub elapsed: Option<Duration>,
}

impl Engine {
    /// A sweep has at most one load under way.
    fn load(&mut self, key: SweepKey, task: impl FnOnce(&mut Store, &SweepKey) -> Result<Loaded> + Send + 'static) {
        self.loading.insert(SweepId(key.number));
        self.loader.start(&mut self.store, move |store| (task(store, &key), key));
    }

    /// Starts loading a stored sweep, to continue it from where it stopped.
    pub fn resume(&mut self, key: &SweepKey) {
        let is_served = self.mode == EngineMode::Serve;
        self.load(key.clone(), move |store, key| {
            let (claim, mut recovered) = (store.claim(&key.id)?, Box::new(store.recover(key)?));
            if !is_served {
                store.requeue(key, false)?;
                // The resuming command sets its own number of devices to wait for.
                recovered.submission.placement.wait_for = 0;
            }
            Ok(Loaded::Sweep { recovered, claim })
        });
    }

    /// Has a sweep's schedule read back from the store. No result can be accepted meanwhile, so the work in flight is
    /// withdrawn.
    pub(super) fn reschedule(&mut self, id: SweepId) {
        let held = self.scheduler.remove(id);
        held.iter().for_each(|held| self.withdraw(held.device, vec![held.id]));
        if let Some(job) = self.jobs.get_mut(&id) {
            job.needs_rescheduling = true;
            job.withdrawn.extend(held.iter().map(|held| held.id));
        }
    }

    pub(super) fn load_schedule(&mut self, id: SweepId, start: Option<Start>) {
        let Some(job) = self.jobs.get_mut(&id) else { return };
        job.needs_rescheduling = false;
        let (key, request) =
            (job.key.clone(), job.schedule_request(start.as_ref().map(|start| &*start.lanes), &self.fleet));
        self.load(key, move |store, key| {
            if start.as_ref().is_some_and(|start| start.elapsed.is_none()) {
                store.lay_out(key, &request.submission.plan, &request.lanes)?;
            }
            Ok(Loaded::Schedule { restored: Box::new(request.restore(store, key)?), start })
        });
    }

    /// Starts the loads that read a running sweep back from the store. All its results must be committed first.
    pub(super) fn start_loads(&mut self) {
        let idle = self.jobs.values().filter(|job| !job.state.has_ended() && !self.loading.contains(&job.id()));
        let idle =
            idle.map(|job| (job.id(), job.key.clone(), job.needs_rescheduling, job.may_have_suspects())).collect_vec();
        for (id, key, needs_rescheduling, may_have_suspects) in idle {
            if needs_rescheduling {
                self.load_schedule(id, None);
            } else if may_have_suspects && self.scheduler.sweep(id).is_some_and(|sweep| sweep.is_done()) {
                self.load(key, |store, key| reports::suspects(store, key).map(Loaded::Suspects));
            }
        }
    }

    /// Blocks until every load has ended. Agents that reconnect must find their sweeps loaded, or lose their work.
    pub fn finish_loads(&mut self) -> Result<()> {
        while let Some((loaded, key)) = self.loader.wait() {
            self.on_loaded(key, loaded)?;
        }
        Ok(())
    }

    pub async fn a_load_ends(&self) {
        self.loader.finished().await;
    }

    pub(super) fn on_loaded(&mut self, key: SweepKey, loaded: Result<Loaded>) -> Result<()> {
        let id = SweepId(key.number);
        self.loading.remove(&id);
        match loaded {
            Ok(Loaded::Sweep { recovered, claim }) => self.adopt_recovered(key, *recovered, claim),
            Ok(Loaded::Schedule { restored, start }) => self.install_schedule(id, *restored, start),
            Ok(Loaded::Suspects(suspects)) => self.rerun(id, suspects),
            Err(why) => return self.give_up(&key, why),
        }
        Ok(())
    }

    fn adopt_recovered(&mut self, key: SweepKey, recovered: Recovered, claim: Option<FileLock>) {
        let Recovered { submission, lanes, devices, elapsed } = recovered;
        let mut job = SweepJob::new(key, submission, claim);
        job.devices = devices.into_iter().map(|stored| (self.fleet.recall(&stored), stored)).collect();
        let id = job.id();
        self.jobs.insert(id, job);

        if let Some(lanes) = lanes {
            self.load_schedule(id, Some(Start { lanes, elapsed: Some(elapsed) }));
        }
    }

    fn install_schedule(&mut self, id: SweepId, restored: Restored, start: Option<Start>) {
        let Some(job) = self.jobs.get_mut(&id) else { return };
        let is_starting = start.map(|Start { lanes, elapsed }| job.start(lanes, elapsed.unwrap_or_default())).is_some();
        let schedule = job.take_over(restored);
        // A device may have been quarantined while the schedule was loading.
        if !job.needs_rescheduling && !job.state.has_ended() {
            self.scheduler.add(id, schedule);
            for (device, joined) in self.fleet.usable_or_quarantined() {
                job.admit(device, joined, &mut self.scheduler);
            }
        }
        if is_starting {
            let devices = self.fleet.ready().filter(|(device, _)| job.devices.contains_key(device)).count();
            let headline = job.headline(devices);
            job.note(&headline);
            self.notices.push(headline);
        }
    }

    fn rerun(&mut self, id: SweepId, suspects: Vec<Suspect>) {
        let Some((job, sweep)) = self.jobs.get_mut(&id).zip(self.scheduler.sweep(id)) else { return };
        let numbers = job.numbers();
        let Some(gate_run) = &mut job.gate_run else { return };
        let pairs = suspects.into_iter().filter_map(|suspect| gate_run.pair(suspect, numbers));
        let pairs = pairs.collect_vec();
        gate_run.has_no_suspects = pairs.is_empty();
        if !pairs.is_empty() {
            let note = format!("rerunning {} beside the old version", counted(pairs.len(), "suspect"));
            job.note(&note);
            self.notices.push(note);
        }
        pairs.into_iter().for_each(|pair| sweep.rerun(pair));
    }

    /// A server takes a sweep that cannot be read out of its queue, and carries on with the others.
    fn give_up(&mut self, key: &SweepKey, why: anyhow::Error) -> Result<()> {
        if self.mode != EngineMode::Serve {
            return Err(why);
        }
        let why = format!("sweep {} cannot be run: {why:#}", key.id);
        self.store.give_up(key, &why)?;
        self.jobs.entry(SweepId(key.number)).and_modify(|job| job.state = State::Interrupted);
        self.notices.push(why);
        Ok(())
    }
}
