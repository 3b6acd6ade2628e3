//! Takes bad devices out of service.

use super::{Engine, SweepJob};
use crate::record::{State, Status, word};
use crate::schedule::{BadDevice, Fault, SweepId};
use crate::store::StoreChange;

impl Engine {
    /// Quarantines a device that fails the self-test. A device whose node lacks something leaves only this sweep.
    pub(super) fn on_bad_device(
        &mut self,
        sweep: SweepId,
        BadDevice { device, witness, case, kind, fault }: BadDevice,
    ) {
        let job = self.jobs.get_mut(&sweep).filter(|job| !job.left_out.contains_key(&device));
        let Some((job, member)) = job.zip(self.fleet.members.get_mut(&device)) else { return };
        let (status, case, witness) = (word(Status::of_failure(kind)), job.describe(case), job.name_of(witness));
        let fared = if matches!(fault, Fault::FailsSelfTest) { "passed" } else { "ran" };
        let evidence = format!("{case} gave `{status}` on it, and {fared} on {witness}");
        let (name, instance, index) = (&member.joined.id, member.instance.clone(), member.joined.device.index);

        let (note, quarantine) = match fault {
            Fault::FailsSelfTest => {
                let reason = format!("it fails what others pass: the self-test's kernel fails on it alone; {evidence}");
                job.record(StoreChange::Quarantine { instance: instance.clone(), index, reason: reason.clone() });
                self.fleet.quarantine.insert((instance.clone(), index), reason.clone());
                (format!("{name} is quarantined, since {reason}"), Some(reason))
            }
            Fault::LacksWhatTheSweepNeeds => {
                let exclusion =
                    format!("left out of sweep {}, since its node lacks what that needs: {evidence}", job.key.id);
                (format!("{name} is {}", member.exclusion_reason.insert(exclusion)), None)
            }
        };
        member.joined.quarantine = member.joined.quarantine.take().or(quarantine.clone());

        let note = format!("{note}; its failures are tried elsewhere");
        let is_affected = |job: &&mut SweepJob| {
            let runs_there = job.devices.contains_key(&device) && !job.submission.placement.each_device;
            job.id() == sweep || (quarantine.is_some() && runs_there && job.state != State::Cancelled)
        };
        let mut affected = Vec::new();
        for job in self.jobs.values_mut().filter(is_affected) {
            job.left_out.insert(device, instance.clone());
            job.amend(device, |known| known.quarantine.clone_from(&quarantine));
            job.note(&note);
            job.record(StoreChange::RetractFailures {
                device: job.name_of(device),
                only_never_ran: quarantine.is_none(),
            });
            job.state = State::Running;
            affected.push(job.id());
        }
        self.notices.push(note);

        affected.into_iter().for_each(|sweep| self.reschedule(sweep));
    }
}
