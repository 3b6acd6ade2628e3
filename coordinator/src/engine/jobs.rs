//! Submits, starts and closes the engine's sweeps.

use anyhow::Result;
use hipsweep_kernels::model::error::Place;
use hipsweep_kernels::space::refuse_too_many;
use hipsweep_proto::v1;
use hipsweep_proto::v1::coordinator_message::Message;
use itertools::Itertools;

use super::loading::Start;
use super::{Engine, EngineMode, SweepJob};
use crate::plan::Submission;
use crate::record::{DeviceId, State, counted};
use crate::schedule::SweepId;
use crate::store::SweepKey;

impl Engine {
    pub fn submit(&mut self, submission: Submission) -> Result<SweepKey> {
        let (key, claim) = self.store.enqueue(&submission, false)?;
        self.jobs.insert(SweepId(key.number), SweepJob::new(key.clone(), submission, claim));
        Ok(key)
    }

    /// Drops the sweeps that have been cancelled. In a server, also loads those that have been queued.
    pub fn follow_the_queue(&mut self) -> Result<()> {
        let unfinished = self.store.unfinished()?;
        for job in self
            .jobs
            .values_mut()
            .filter(|job| unfinished.binary_search_by_key(&job.key.number, |(key, _)| key.number).is_err())
        {
            job.state = State::Cancelled;
        }
        for (key, is_served) in unfinished {
            let id = SweepId(key.number);
            let is_taken_up = self.jobs.contains_key(&id) || self.loading.contains(&id);
            if self.mode == EngineMode::Serve && is_served && !is_taken_up && !self.store.is_claimed(&key.id) {
                self.resume(&key);
            }
        }
        Ok(())
    }

    pub(super) fn start_queued(&mut self) {
        let queued = self.jobs.values().filter(|job| job.state == State::Queued && !self.loading.contains(&job.id()));
        for id in queued.map(SweepJob::id).collect_vec() {
            let Some(job) = self.jobs.get_mut(&id) else { continue };

            let (able, too_old): (Vec<_>, Vec<_>) =
                self.fleet.ready().partition(|(device, _)| self.scheduler.understands(*device, job.dialect));
            let lanes = match job.submission.placement.lanes(able.into_iter().map(|(_, joined)| joined)) {
                Ok(lanes) => lanes,
                Err(wanted) => {
                    let upgrade = if too_old.is_empty() {
                        ""
                    } else {
                        " with a newer agent, since this sweep uses what older ones lack"
                    };
                    job.waits_for = Some(wanted + upgrade);
                    continue;
                }
            };
            let (plan, each) =
                (&job.submission.plan, if job.submission.placement.each_device { "device" } else { "model" });
            let place = Place::whole(format!("{} on {}", plan.name, counted(lanes.len(), each)));
            if let Err(too_many) =
                refuse_too_many((plan.entries.listed().len().max(plan.contests.len()) * lanes.len()) as u64, &place)
            {
                job.note(&too_many.to_string());
                job.state = State::Interrupted;
                self.refusal = Some(too_many);
                continue;
            }
            job.waits_for = None;
            self.load_schedule(id, Some(Start { lanes, elapsed: None }));
        }
    }

    pub(super) fn withdraw(&self, device: DeviceId, assignments: Vec<u64>) {
        if let Some(agent) = self.fleet.agent_of(device).filter(|_| !assignments.is_empty()) {
            agent.sender.send(Message::Withdraw(v1::Withdraw { assignments }));
        }
    }

    pub(super) fn close_ended(&mut self) {
        for (id, job) in self.jobs.extract_if(.., |id, job| job.state.has_ended() && !self.loading.contains(id)) {
            self.scheduler.remove(id);
            for agent in self.fleet.agents.values_mut() {
                agent.benches_sent.retain(|bench| super::dispatch::sweep_of(*bench) != id);
                agent.sender.send(Message::SweepEnded(v1::SweepEnded { sweep: job.key.id.clone() }));
            }
            self.ended.push(job.summary());
            self.store.release(&job.key, job.claim);
            let is_served = self.mode == EngineMode::Serve;
            self.loader.start_chore(&mut self.store, move |store| {
                store.seal(&job.key).unwrap_or_else(|why| tracing::debug!("sweep {} has no seal: {why:#}", job.key.id));
                // Any other command empties the log as it exits.
                if is_served {
                    store.empty_the_log();
                }
            });
        }
        if self.jobs.is_empty() {
            self.fleet.forget_absent();
        }
    }

    /// Commits every sweep's progress, and ends the unfinished ones as interrupted.
    pub fn interrupt(&mut self) -> Result<()> {
        self.loading.clear();
        self.review_jobs(None);
        self.jobs.values_mut().filter(|job| !job.state.has_ended()).for_each(|job| job.state = State::Interrupted);
        let committed = self.commit(true).map(drop);
        self.close_ended();
        committed
    }
}
