//! Joins the agents, the scheduler and the store, for any number of sweeps.

mod dispatch;
mod events;
pub mod fleet;
mod gate_run;
#[cfg(test)]
mod gate_simulation;
mod job;
mod jobs;
mod messages;
mod quarantine;
pub mod reports;
mod reruns;
mod snapshot;

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use hipsweep_kernels::model::error::InputError;
use hipsweep_proto::v1;
use hipsweep_proto::v1::coordinator_message::Message;
use itertools::Itertools;

pub use messages::{Event, FromAgent, FromDevice, Line, Registration};
pub use snapshot::Census;

use crate::record::{State, Summary};
use crate::schedule::{AgentId, Finding, Scheduler, SweepId};
use crate::store::{Change, Store};
use fleet::Fleet;
use job::Job;

pub struct Desk {
    pub store: Store,
    pub fleet: Fleet,
    scheduler: Scheduler,
    jobs: BTreeMap<SweepId, Job>,
    /// Whether a device's joining is worth a word.
    has_remote_agents: bool,
    /// The last report that each agent has sent since the last commit.
    unacknowledged: HashMap<AgentId, u64>,
    /// For whoever runs the desk to print or log.
    pub news: Vec<String>,
    pub ended: Vec<Summary>,
    /// Why the last sweep that could not start was refused.
    pub refusal: Option<InputError>,
    pub results_committed: u64,
    reports_ignored: u64,
}

impl Desk {
    pub fn new(store: Store, has_remote_agents: bool) -> Result<Self> {
        // No coordinator hands out an assignment a microsecond, so an earlier one's ids are all below this.
        let scheduler = Scheduler::new(jiff::Timestamp::now().as_microsecond().unsigned_abs());
        let fleet = Fleet::new(store.devices_set_aside()?);
        let (jobs, unacknowledged, news, ended, refusal, results_committed, reports_ignored) = Default::default();
        Ok(Self {
            store,
            fleet,
            scheduler,
            jobs,
            has_remote_agents,
            unacknowledged,
            news,
            ended,
            refusal,
            results_committed,
            reports_ignored,
        })
    }

    pub fn summaries(&self) -> impl Iterator<Item = Summary> {
        self.jobs.values().map(Job::summary)
    }

    /// Whether nothing can move until another device joins.
    pub fn is_stalled(&mut self) -> bool {
        self.jobs.keys().all(|id| self.scheduler.sweep(*id).is_none_or(|sweep| sweep.is_stalled()))
    }

    /// Commits what the events have brought, and then acts on it. While `held_for` is given, nothing new begins.
    pub fn step(&mut self, held_for: Option<&str>) -> Result<()> {
        if held_for.is_none() {
            self.start_queued()?;
        }
        loop {
            let findings = self.take_stock(held_for);
            self.commit()?;
            if findings.is_empty() && !self.rerun_suspects()? {
                break;
            }
            findings.into_iter().try_for_each(|(sweep, finding)| self.set_aside(sweep, finding))?;
        }
        self.close_ended();
        if held_for.is_none() {
            self.scheduler.assign().into_iter().for_each(|assigned| self.dispatch(assigned));
        }
        Ok(())
    }

    fn take_stock(&mut self, held_for: Option<&str>) -> Vec<(SweepId, Finding)> {
        let mut findings = Vec::new();
        for (id, job) in &mut self.jobs {
            if let Some(sweep) = self.scheduler.sweep(*id) {
                let found = job.absorb(sweep.take_effects());
                let is_cleared = job.referee.as_ref().is_none_or(|referee| referee.has_no_suspects);
                if sweep.is_done() && found.is_empty() && is_cleared {
                    job.state = State::Done;
                }
                findings.extend(found.into_iter().map(|finding| (*id, finding)));
                let starved = sweep.starved_lanes().map(|lane| &job.lanes[lane]).join(" and ");
                job.waits_for = (!starved.is_empty()).then(|| format!("a device: {starved}"));
            }
            job.waits_for = held_for.map(str::to_owned).or(job.waits_for.take());
        }
        findings
    }

    /// A result is acknowledged only once it is on the disk.
    fn commit(&mut self) -> Result<()> {
        let batches = self.jobs.values_mut().filter_map(Job::take_batch).collect_vec();
        // The counts now run ahead of the database, so nothing more may be written of these sweeps.
        self.store.record(&batches).inspect_err(|_| self.jobs.clear())?;
        let changes = batches.iter().flat_map(|batch| &batch.changes);
        self.results_committed += changes.filter(|change| matches!(change, Change::Result(..))).count() as u64;
        for (agent, sequence) in self.unacknowledged.drain() {
            self.fleet.agents.get(&agent).inspect(|agent| agent.line.send(Message::Ack(v1::Ack { sequence })));
        }
        Ok(())
    }

    /// Tells every sweep's owner, and whoever runs the desk.
    fn announce(&mut self, text: String) {
        self.jobs.values_mut().for_each(|job| job.note(&text));
        self.news.push(text);
    }
}
