//! Turns agents' events into the scheduler's, and its answers into commits and messages.

use anyhow::{Result, bail};
use hipsweep_proto::messages::Report as Results;
use itertools::Itertools;

use super::fleet::Fleet;
use super::progress::Progress;
use super::{Inputs, Run};
use crate::launch::Source;
use crate::report::counted;
use crate::schedule::{DeviceId, Scheduler};
use crate::service::{AgentId, Event};
use crate::store::{Outcomes, Running, Store};

/// The part of a run that exists once enough devices have joined.
struct Underway {
    models: Vec<String>,
    scheduler: Scheduler,
}

pub(super) struct Desk<'a> {
    run: &'a Run<'a>,
    pub fleet: &'a mut Fleet,
    progress: Progress,
    underway: Option<Underway>,
    outcomes: Outcomes,
}

impl<'a> Desk<'a> {
    pub fn new(run: &'a Run<'a>, fleet: &'a mut Fleet) -> Self {
        Self { run, fleet, progress: Progress::new(), underway: None, outcomes: Outcomes::default() }
    }

    pub fn start(&mut self, models: Vec<String>, cases: usize) {
        let scheduler = Scheduler::new(self.run.fields(models.len()), self.run.build_only);
        let devices = counted(self.fleet.present().count(), "device");
        self.progress.start(cases, &format!("{}: {} on {devices}", self.run.plan.name, counted(cases, "case")));
        self.underway = Some(Underway { models, scheduler });
        self.fleet.present().map(|(id, _)| id).collect_vec().into_iter().for_each(|device| self.seat(device));
    }

    pub async fn drive(&mut self, store: &mut Store, sweep: &Running, inputs: &mut Inputs) -> Result<()> {
        while let Some(Underway { models, scheduler }) = &mut self.underway {
            store.record(sweep, &std::mem::take(&mut self.outcomes))?;
            let starved = scheduler.starved_models().map(|model| &models[model]).join(" and ");
            self.progress.show(scheduler.undecided_contests(), &starved);
            if scheduler.undecided_contests() == 0 {
                break;
            }
            if scheduler.is_stalled() && matches!(self.run.source, Source::Local { .. }) {
                bail!("this machine has no {starved} left");
            }
            scheduler.assign().into_iter().for_each(|work| self.fleet.send(self.run.plan, self.run.settings, work));
            inputs.next().await?.into_iter().for_each(|(agent, event)| self.handle(agent, event));
        }
        Ok(())
    }

    /// Brings a device into the sweep, with the pulls that it made while it waited.
    fn seat(&mut self, device: DeviceId) {
        let (Some(Underway { models, scheduler }), seat) = (&mut self.underway, self.fleet.seat(device)) else {
            return;
        };
        let model = seat.joined.device.model();
        let Some(position) = models.iter().position(|known| *known == model) else {
            return self.progress.note(&format!("{} stays idle: no {model} was there at the start", seat.joined.id));
        };
        scheduler.on_joined(device, position);
        (0..seat.early_pulls).for_each(|_| scheduler.on_pulled(device));
        self.outcomes.devices.push(seat.joined.clone());
    }

    pub fn handle(&mut self, agent: AgentId, event: Event) {
        let is_remote = matches!(self.run.source, Source::Listen { .. });
        match event {
            Event::Joined { host, devices, line } => {
                for device in self.fleet.join(agent, host, devices, line) {
                    if is_remote {
                        let joined = &self.fleet.seat(device).joined;
                        self.progress.note(&format!("{} joined: {}", joined.id, joined.device.model()));
                    }
                    self.seat(device);
                }
            }
            Event::Pulled { device } => match (self.fleet.find(agent, device), &mut self.underway) {
                (Some(device), Some(underway)) => underway.scheduler.on_pulled(device),
                (Some(device), None) => self.fleet.seat(device).early_pulls += 1,
                (None, _) => {}
            },
            Event::Reported(results) => {
                if self.accept(agent, results).is_none() {
                    tracing::warn!("ignored results that were late, repeated or unasked for");
                }
            }
            Event::Notice { device, text } => {
                if let Some(device) = self.fleet.find(agent, device) {
                    self.progress.note(&format!("{}: {text}", self.fleet.seat(device).joined.id));
                }
            }
            Event::DeviceLost { device, reason } => {
                self.fleet
                    .find(agent, device)
                    .into_iter()
                    .for_each(|device| self.unseat(device, &format!("is lost: {reason}")));
            }
            Event::Left => self.fleet.leave(agent).into_iter().for_each(|device| self.unseat(device, "has left")),
        }
    }

    fn unseat(&mut self, device: DeviceId, why: &str) {
        let seat = self.fleet.seat(device);
        seat.agent = None;
        self.progress.note(&format!("{} {why}", seat.joined.id));
        self.underway.iter_mut().for_each(|underway| underway.scheduler.on_left(device));
    }

    fn accept(&mut self, agent: AgentId, Results { assignment, attempt, cases }: Results) -> Option<()> {
        let scheduler = &mut self.underway.as_mut()?.scheduler;
        let seat = Some(self.fleet.seat(scheduler.holder(assignment)?)).filter(|seat| seat.agent == Some(agent))?;
        let cases = cases.into_iter().map(|(case, result)| (case as usize, result)).collect();
        for record in scheduler.on_reported(assignment, attempt, cases).ok()? {
            self.progress.count(record.case, &record.verdict);
            self.outcomes.results.push((record.case, seat.joined.id.clone(), record.verdict));
        }
        Some(())
    }
}
