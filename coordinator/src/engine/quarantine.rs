//! Takes bad devices out of service, and puts them back.

use anyhow::Result;
use hipsweep_kernels::model::error::Place;

use super::{Desk, Job};
use crate::record::{State, Status, word};
use crate::schedule::{BadDevice, Fault, SweepId};
use crate::store::Change;

impl Desk {
    /// A device that fails the self-test leaves every sweep. One whose node lacks something leaves only this sweep.
    pub(super) fn on_bad_device(
        &mut self,
        sweep: SweepId,
        BadDevice { device, witness, case, kind, fault }: BadDevice,
    ) {
        let job = self.jobs.get_mut(&sweep).filter(|job| !job.barred.contains_key(&device));
        let Some((job, seat)) = job.zip(self.fleet.seats.get_mut(&device)) else { return };
        let (status, case, witness) = (word(Status::of_failure(kind)), job.describe(case), job.name_of(witness));
        let evidence = format!("{case} gave `{status}` on it, and passed on {witness}");
        let (name, instance, index) = (&seat.joined.id, seat.instance.clone(), seat.joined.device.index);

        let (note, quarantine) = match fault {
            Fault::FailsSelfTest => {
                let reason = format!("it fails what others pass: the self-test's kernel fails on it alone; {evidence}");
                job.record(Change::Quarantine { instance: instance.clone(), index, reason: reason.clone() });
                self.fleet.set_aside.insert((instance.clone(), index), reason.clone());
                (format!("{name} is quarantined, since {reason}"), Some(reason))
            }
            Fault::LacksWhatTheSweepNeeds => {
                let exclusion =
                    format!("left out of sweep {}, since its node lacks what that needs: {evidence}", job.key.id);
                (format!("{name} is {}", seat.shunned.insert(exclusion)), None)
            }
        };
        seat.joined.set_aside = seat.joined.set_aside.take().or(quarantine.clone());

        let note = format!("{note}; its failures are tried elsewhere");
        let is_affected = |job: &&mut Job| {
            let runs_there = job.devices.contains_key(&device) && !job.order.placement.each_device;
            job.id() == sweep || (quarantine.is_some() && runs_there && job.state != State::Cancelled)
        };
        let mut affected = Vec::new();
        for job in self.jobs.values_mut().filter(is_affected) {
            job.barred.insert(device, instance.clone());
            job.amend(device, |known| known.set_aside.clone_from(&quarantine));
            job.note(&note);
            job.record(Change::RetractFailures { device: job.name_of(device), only_never_ran: quarantine.is_none() });
            (job.state, job.needs_rescheduling) = (State::Running, true);
            affected.push(job.id());
        }
        self.news.push(note);

        // No result can be taken while a schedule is rebuilt, so work that is out is run again afterwards.
        for sweep in affected {
            for held in self.scheduler.remove(sweep) {
                self.withdraw(held.device, vec![held.id]);
            }
        }
    }

    pub(super) fn restore(&mut self, name: &str) -> Result<()> {
        let refusal = |why: &str| Place::whole("--restore").error(format!("{name} {why}"));
        let found = self.fleet.seats.iter_mut().find(|(_, seat)| seat.joined.id == name && seat.agent.is_some());
        let (&device, seat) =
            found.ok_or_else(|| refusal("is not connected; `coordinator devices` lists those that are"))?;
        if seat.is_lost {
            return Err(refusal("was given up by its agent, which must be restarted").into());
        } else if seat.joined.set_aside.is_none() && seat.shunned.is_none() {
            return Err(refusal("is not in quarantine").into());
        }
        self.store.lift_quarantine(&seat.instance, seat.joined.device.index)?;
        self.fleet.set_aside.remove(&(seat.instance.clone(), seat.joined.device.index));
        (seat.joined.set_aside, seat.shunned) = (None, None);
        for job in self.jobs.values_mut() {
            job.barred.remove(&device);
            job.admit(device, &seat.joined, &mut self.scheduler);
        }
        self.announce(format!("{name} is restored"));
        Ok(())
    }
}
