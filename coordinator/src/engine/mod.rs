//! The engine connects the agents, the scheduler and the store, for any number of sweeps.

mod dispatch;
mod drain;
mod events;
pub mod fleet;
mod gate_run;
mod job;
mod jobs;
mod loader;
mod loading;
mod messages;
mod quarantine;
pub mod reports;
mod searches;
mod snapshot;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Instant;

use anyhow::Result;
use hipsweep_kernels::model::error::InputError;
use hipsweep_proto::v1;
use hipsweep_proto::v1::coordinator_message::Message;
use itertools::Itertools;

pub use messages::{AgentSender, EngineEvent, FromAgent, FromDevice, Registration};
pub use snapshot::FleetSnapshot;

use crate::record::{State, SweepSummary};
use crate::schedule::{AgentId, Scheduler, SweepId};
use crate::store::{LOCK_TIMEOUT, Store, StoreChange, SweepKey, WriteBatch};
use fleet::Fleet;
use job::SweepJob;
use loader::Loader;
use loading::Loaded;

/// Where an engine's sweeps and agents come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EngineMode {
    OneLocalSweep,
    OneRemoteSweep,
    Serve,
}

pub struct Engine {
    pub store: Store,
    pub fleet: Fleet,
    scheduler: Scheduler,
    jobs: BTreeMap<SweepId, SweepJob>,
    mode: EngineMode,
    loader: Loader<(Result<Loaded>, SweepKey)>,
    /// The sweeps that the loader is working on.
    loading: HashSet<SweepId>,
    /// Changes that wait for another connection's write to end. `blocked_since` is when the wait began.
    uncommitted: Vec<WriteBatch>,
    blocked_since: Option<Instant>,
    /// The sequence number of the last report that each agent has sent since the last commit.
    unacknowledged: HashMap<AgentId, u64>,
    /// Messages for the engine's caller to print or log.
    pub notices: Vec<String>,
    pub ended: Vec<SweepSummary>,
    /// Why the last sweep that could not start was refused.
    pub refusal: Option<InputError>,
    pub results_committed: u64,
    reports_ignored: u64,
}

impl Engine {
    pub fn new(store: Store, mode: EngineMode) -> Result<Self> {
        // Ids start at the time in microseconds. No coordinator assigns that fast, so an earlier one's are all lower.
        let scheduler = Scheduler::new(jiff::Timestamp::now().as_microsecond().unsigned_abs());
        // Whoever drains a fleet's device may well want to try a sweep on that node itself.
        let drained = if mode == EngineMode::OneLocalSweep { HashSet::new() } else { store.drained()? };
        let fleet = Fleet::new(store.quarantines()?, drained);
        let (jobs, unacknowledged, notices, ended, refusal, results_committed, reports_ignored) = Default::default();
        Ok(Self {
            loader: Loader::new(&store)?,
            loading: HashSet::new(),
            uncommitted: Vec::new(),
            blocked_since: None,
            store,
            fleet,
            scheduler,
            jobs,
            mode,
            unacknowledged,
            notices,
            ended,
            refusal,
            results_committed,
            reports_ignored,
        })
    }

    pub fn summaries(&self) -> impl Iterator<Item = SweepSummary> {
        self.jobs.values().map(SweepJob::summary)
    }

    /// Whether no sweep can make progress until another device joins.
    pub fn is_stalled(&mut self) -> bool {
        let is_stalled = |job: &SweepJob| {
            self.scheduler.sweep(job.id()).is_none_or(|sweep| sweep.is_stalled()) && !job.needs_rescheduling
        };
        self.loading.is_empty() && self.jobs.values().all(is_stalled)
    }

    /// Commits the changes from recent events, and then assigns work. While `held_for` gives a reason to wait, no sweep
    /// starts and no work is assigned.
    pub fn step(&mut self, held_for: Option<&str>) -> Result<()> {
        loop {
            if held_for.is_none() {
                self.start_queued();
            }
            while let Some((loaded, key)) = self.loader.poll() {
                self.on_loaded(key, loaded)?;
            }
            self.review_jobs(held_for);
            if held_for.is_none() {
                self.advance_searches();
            }
            let has_timed_out = self.blocked_since.is_some_and(|since| since.elapsed() > LOCK_TIMEOUT);
            if !self.commit(has_timed_out)? {
                break;
            }
            self.schedule_offers();
            self.close_ended();
            self.start_loads();
            let Some((loaded, key)) = self.loader.poll() else { break };
            self.on_loaded(key, loaded)?;
        }
        if held_for.is_none() {
            self.scheduler.assign().into_iter().for_each(|assigned| self.dispatch(assigned));
        }
        Ok(())
    }

    fn review_jobs(&mut self, held_for: Option<&str>) {
        let mut findings = Vec::new();
        for (id, job) in &mut self.jobs {
            if let Some(sweep) = self.scheduler.sweep(*id) {
                let found = job.absorb(sweep.take_effects());
                if sweep.is_done() && !job.may_have_suspects() {
                    job.state = State::Done;
                }
                findings.extend(found.into_iter().map(|finding| (*id, finding)));
                let starved = sweep.starved_lanes().map(|lane| &job.lanes[lane]).join(" and ");
                job.waits_for = (!starved.is_empty()).then(|| format!("a device: {starved}"));
            }
            job.waits_for = held_for.map(str::to_owned).or(job.waits_for.take());
        }
        findings.into_iter().for_each(|(sweep, bad)| self.on_bad_device(sweep, bad));
    }

    /// Writes the pending changes, and acknowledges the reports only once they are on disk. Returns `false` if another
    /// connection holds the database and `waits` is not set.
    fn commit(&mut self, waits: bool) -> Result<bool> {
        self.uncommitted.extend(self.jobs.values_mut().filter_map(SweepJob::take_batch));
        let batches = std::mem::take(&mut self.uncommitted);
        let written = if waits { self.store.record(&batches).map(|()| true) } else { self.store.try_record(&batches) };
        // After an error the counts run ahead of the database, so nothing more may be written of these sweeps.
        if !written.inspect_err(|_| self.jobs.clear())? {
            self.uncommitted = batches;
            self.blocked_since.get_or_insert_with(Instant::now);
            return Ok(false);
        }
        self.blocked_since = None;
        let changes = batches.iter().flat_map(|batch| &batch.changes);
        self.results_committed += changes.filter(|change| matches!(change, StoreChange::Result(..))).count() as u64;
        for (agent, sequence) in self.unacknowledged.drain() {
            self.fleet.agents.get(&agent).inspect(|agent| agent.sender.send(Message::Ack(v1::Ack { sequence })));
        }
        Ok(true)
    }

    /// Adds a note to every open sweep, and a notice for the engine's caller.
    fn announce(&mut self, text: String) {
        self.jobs.values_mut().for_each(|job| job.note(&text));
        self.notices.push(text);
    }
}
