//! How a sweep comes to the desk, starts, and leaves it.

use std::time::Duration;

use anyhow::Result;
use hipsweep_kernels::model::error::Place;
use hipsweep_kernels::space::refuse_too_many;
use hipsweep_proto::v1;
use hipsweep_proto::v1::coordinator_message::Message;
use itertools::Itertools;

use super::{Desk, Job};
use crate::plan::{Lane, Order};
use crate::record::{DeviceId, State, counted};
use crate::schedule::SweepId;
use crate::store::{Key, Recovered};

impl Desk {
    pub fn submit(&mut self, order: Order) -> Result<Key> {
        let (key, claim) = self.store.enqueue(&order, false)?;
        self.jobs.insert(SweepId(key.number), Job::new(key.clone(), order, claim));
        Ok(key)
    }

    /// Carries a stored sweep on from where it was.
    pub fn resume(&mut self, key: &Key, is_served: bool) -> Result<()> {
        let claim = self.store.claim(&key.id)?;
        let Recovered { mut order, lanes, devices, elapsed } = self.store.recover(key)?;
        if !is_served {
            self.store.requeue(key, false)?;
            // The command that resumes it says how many devices to wait for.
            order.placement.wait_for = 0;
        }
        let mut job = Job::new(key.clone(), order, claim);
        job.devices = devices.into_iter().map(|stored| (self.fleet.recall(&stored), stored)).collect();
        let id = job.id();
        self.jobs.insert(id, job);
        lanes.map_or(Ok(()), |lanes| self.start(id, lanes, elapsed)).inspect_err(|_| drop(self.jobs.remove(&id)))
    }

    /// Drops the sweeps that have been cancelled, and with `serves` takes up those that have been queued.
    pub fn follow_the_queue(&mut self, serves: bool) -> Result<()> {
        let unfinished = self.store.unfinished()?;
        for job in self
            .jobs
            .values_mut()
            .filter(|job| unfinished.binary_search_by_key(&job.key.number, |(key, _)| key.number).is_err())
        {
            job.state = State::Cancelled;
        }
        for (key, is_served) in unfinished {
            if serves
                && is_served
                && !self.jobs.contains_key(&SweepId(key.number))
                && !self.store.is_claimed(&key.id)
                && let Err(why) = self.resume(&key, true)
            {
                self.give_up(&key, &why)?;
            }
        }
        Ok(())
    }

    fn give_up(&mut self, key: &Key, why: &anyhow::Error) -> Result<()> {
        let why = format!("sweep {} cannot be run: {why:#}", key.id);
        self.store.give_up(key, &why)?;
        self.news.push(why);
        Ok(())
    }

    pub(super) fn start_queued(&mut self) -> Result<()> {
        for id in self.jobs.values().filter(|job| job.state == State::Queued).map(Job::id).collect_vec() {
            let Some(job) = self.jobs.get_mut(&id) else { continue };
            let lanes = match job.order.placement.lanes(self.fleet.ready().map(|(_, joined)| joined)) {
                Ok(lanes) => lanes,
                Err(wanted) => {
                    job.waits_for = Some(wanted);
                    continue;
                }
            };
            let (plan, each) = (&job.order.plan, if job.order.placement.each_device { "device" } else { "model" });
            let place = Place::whole(format!("{} on {}", plan.name, counted(lanes.len(), each)));
            if let Err(too_many) = refuse_too_many((plan.entries.len() * lanes.len()) as u64, &place) {
                job.note(&too_many.to_string());
                job.state = State::Interrupted;
                self.refusal = Some(too_many);
                continue;
            }
            self.store.lay_out(&job.key, plan, &lanes)?;
            self.start(id, lanes, Duration::ZERO)?;
        }
        Ok(())
    }

    fn start(&mut self, id: SweepId, lanes: Vec<Lane>, elapsed: Duration) -> Result<()> {
        self.jobs.entry(id).and_modify(|job| job.start(lanes, elapsed));
        self.reschedule(id)?;
        let Some(job) = self.jobs.get_mut(&id) else { return Ok(()) };
        let devices = self.fleet.ready().filter(|(device, _)| job.devices.contains_key(device)).count();
        let devices = if devices > 0 { format!(" on {}", counted(devices, "device")) } else { String::new() };
        // A build is not stored, and uses no device.
        let place = if job.order.build_only { String::new() } else { format!("{devices}; sweep {}", job.key.id) };
        let headline = format!("{}: {}{place}", job.order.plan.name, counted(job.cases(), "case"));
        job.note(&headline);
        self.news.push(headline);
        Ok(())
    }

    /// Builds a sweep's schedule from what is stored. Work that is out stays out, if it is still wanted.
    pub(super) fn reschedule(&mut self, id: SweepId) -> Result<()> {
        let Some(job) = self.jobs.get_mut(&id) else { return Ok(()) };
        let (sweep, out) = (job.schedule(&self.store)?, self.scheduler.remove(id));
        self.scheduler.add(id, sweep);
        for (device, joined) in self.fleet.willing() {
            job.admit(device, joined, &mut self.scheduler);
        }
        for held in out {
            if !self.scheduler.adopt(&held) {
                self.withdraw(held.device, vec![held.id]);
            }
        }
        Ok(())
    }

    pub(super) fn withdraw(&self, device: DeviceId, assignments: Vec<u64>) {
        if let Some(agent) = self.fleet.agent_of(device).filter(|_| !assignments.is_empty()) {
            agent.line.send(Message::Withdraw(v1::Withdraw { assignments }));
        }
    }

    pub(super) fn close_ended(&mut self) {
        for (id, job) in self.jobs.extract_if(.., |_, job| job.state.has_ended()) {
            self.scheduler.remove(id);
            for agent in self.fleet.agents.values_mut() {
                agent.benches_sent.retain(|bench| super::dispatch::sweep_of(*bench) != id);
                agent.line.send(Message::SweepEnded(v1::SweepEnded { sweep: job.key.id.clone() }));
            }
            self.ended.push(job.summary());
            self.store.release(&job.key, job.claim);
        }
        if self.jobs.is_empty() {
            self.fleet.forget_absent();
        }
    }

    /// Ends every sweep where it stands.
    pub fn interrupt(&mut self) -> Result<()> {
        self.take_stock(None);
        self.jobs.values_mut().filter(|job| !job.state.has_ended()).for_each(|job| job.state = State::Interrupted);
        let committed = self.commit();
        self.close_ended();
        committed
    }
}
