//! Sets aside a device that fails what others pass.

use anyhow::Result;
use hipsweep_kernels::model::outcome::FailureKind;

use super::{Desk, Job};
use crate::record::{State, Status, word};
use crate::schedule::{Finding, SweepId};

impl Desk {
    /// Wrong answers and faults are the device's own. Other failures may come of what one sweep needs of its node.
    pub(super) fn set_aside(&mut self, sweep: SweepId, Finding { device, case, kind, witness }: Finding) -> Result<()> {
        let Some(job) = self.jobs.get(&sweep).filter(|job| !job.barred.contains_key(&device)) else { return Ok(()) };
        let (status, case, witness) = (word(Status::of_failure(kind)), job.describe(case), job.name_of(witness));
        let reason = format!("it fails what others pass: {case} gave `{status}` every time, and passed on {witness}");
        let is_for_all = matches!(kind, FailureKind::Wrong | FailureKind::Crashed);
        let note =
            format!("{} is set aside, since {reason}; its failures are tried elsewhere", self.fleet.name(device));
        let Some(seat) = self.fleet.seats.get_mut(&device) else { return Ok(()) };
        let (instance, index) = (seat.instance.clone(), seat.joined.device.index);
        if is_for_all {
            seat.joined.set_aside = Some(reason.clone());
        } else {
            seat.shunned = Some(format!("set aside in sweep {}, since {reason}", job.key.id));
        }
        if is_for_all {
            self.store.set_aside(&instance, index, &reason)?;
            self.fleet.set_aside.insert((instance.clone(), index), reason.clone());
        }
        let is_touched = |job: &&mut Job| {
            job.id() == sweep || (is_for_all && job.devices.contains_key(&device) && !job.order.placement.each_device)
        };
        let mut touched = Vec::new();
        for job in self.jobs.values_mut().filter(is_touched) {
            job.barred.insert(device, instance.clone());
            job.amend(device, |known| known.set_aside = Some(reason.clone()));
            job.note(&note);
            job.state = State::Running;
            self.store.forget_failures(&job.key, &job.name_of(device))?;
            touched.push(job.id());
        }
        self.news.push(note);
        touched.into_iter().try_for_each(|sweep| self.reschedule(sweep))
    }
}
