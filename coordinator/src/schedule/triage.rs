//! Tells a bad device from a bad case.
//!
//! A failed case is run again on another device, the witness. If it passes there, it is run on both sides in fresh
//! workers, since a kernel may depend on what earlier ones left behind. Even then only a kernel that is known to be
//! good can condemn the suspect device, so no kernel of a user's can cost the fleet a GPU.

use std::collections::{BTreeMap, VecDeque};

use hipsweep_kernels::model::outcome::{Failure, FailureKind, Outcome};

use super::work::{Purpose, Work};
use super::{AgentId, Capabilities};
use crate::record::{CaseId, DeviceId, Opinion};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Triage {
    suspect: DeviceId,
    /// The device on which the case last passed.
    witness: Option<DeviceId>,
    kind: FailureKind,
    never_ran: bool,
    pub step: TriageStep,
}

/// The runs of one triage, in order. Most triages end after the first, which is why that one restarts no worker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TriageStep {
    Witness,
    FreshWitness,
    FreshSuspect,
    SelfTest,
    /// The self-test runs on a witness, to show that the self-test itself works on this model.
    Control,
}

impl TriageStep {
    pub fn is_self_test(self) -> bool {
        matches!(self, Self::SelfTest | Self::Control)
    }
}

/// A device that is to be given no more work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BadDevice {
    pub device: DeviceId,
    pub witness: DeviceId,
    pub case: CaseId,
    pub kind: FailureKind,
    pub fault: Fault,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    FailsSelfTest,
    /// The device is sound, but its node cannot build or start the case.
    LacksWhatTheSweepNeeds,
}

/// What one triage run shows.
pub(super) enum Conclusion {
    None,
    /// An opinion on the failure, and the witness that it rests on.
    Opinion(Opinion, DeviceId),
    BadDevice(BadDevice),
}

impl Triage {
    pub fn begin(suspect: DeviceId, kind: FailureKind, never_ran: bool) -> Self {
        Self { suspect, witness: None, kind, never_ran, step: TriageStep::Witness }
    }

    fn placement(self) -> RetryPlacement {
        let side = match self.step {
            TriageStep::FreshSuspect | TriageStep::SelfTest => RetrySide::Suspect,
            _ if self.never_ran => RetrySide::OtherAgent,
            _ => RetrySide::OtherDevice,
        };
        RetryPlacement { needs_no_capability: self.step == TriageStep::Witness, suspect: self.suspect, side }
    }

    /// Returns what this run shows, and the next step if there is one. `failure` is `None` for a pass.
    fn advance(self, case: CaseId, device: DeviceId, failure: Option<&Failure>) -> (Conclusion, Option<TriageStep>) {
        use TriageStep::{Control, FreshSuspect, FreshWitness, SelfTest, Witness};
        let witness = self.witness.unwrap_or(device);
        let opinion = |opinion| Conclusion::Opinion(opinion, witness);
        let bad =
            |fault| Conclusion::BadDevice(BadDevice { device: self.suspect, witness, case, kind: self.kind, fault });
        // A witness that can at least start the case has what the suspect lacks, and the truer failure.
        let got_further = self.never_ran && failure.is_some_and(|failure| !failure.never_ran);
        match (self.step, failure.map(|failure| failure.kind)) {
            (Witness, Some(_)) if got_further => (Conclusion::None, Some(FreshSuspect)),
            (Witness, Some(_)) => (opinion(Opinion::FailedElsewhere), None),
            (Witness, None) => (opinion(Opinion::PassedElsewhere), Some(FreshWitness)),
            (FreshWitness, Some(_)) | (FreshSuspect, None) => (opinion(Opinion::Flaky), None),
            (FreshWitness, None) => (Conclusion::None, Some(FreshSuspect)),
            (FreshSuspect, Some(_)) => (Conclusion::None, Some(SelfTest)),
            (SelfTest, Some(FailureKind::Wrong | FailureKind::Crashed | FailureKind::Timeout)) => {
                (Conclusion::None, Some(Control))
            }
            (Control, None) => (bad(Fault::FailsSelfTest), None),
            (SelfTest, _) if self.never_ran => (bad(Fault::LacksWhatTheSweepNeeds), None),
            (SelfTest, _) | (Control, Some(_)) => (opinion(Opinion::DeviceIsSound), None),
        }
    }
}

/// Where a retry may run. Triages past their first step sort first, since one of them may settle all the others.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct RetryPlacement {
    needs_no_capability: bool,
    suspect: DeviceId,
    side: RetrySide,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum RetrySide {
    Suspect,
    OtherDevice,
    /// A device of another agent, since one agent's devices share their builds and their installed programs.
    OtherAgent,
}

pub(super) type LaneDevices = BTreeMap<DeviceId, (AgentId, Capabilities)>;

impl RetryPlacement {
    fn suits(self, device: DeviceId, devices: &LaneDevices) -> bool {
        let Some((agent, capabilities)) = devices.get(&device) else { return false };
        let is_on_its_side = match self.side {
            RetrySide::Suspect => device == self.suspect,
            RetrySide::OtherDevice => device != self.suspect,
            RetrySide::OtherAgent => devices.get(&self.suspect).is_none_or(|(suspects, _)| suspects != agent),
        };
        is_on_its_side && (self.needs_no_capability || capabilities.triage)
    }
}

/// The retries of one lane's failures.
#[derive(Default)]
pub(super) struct TriageQueue {
    waiting: BTreeMap<RetryPlacement, VecDeque<Work>>,
    under_way: usize,
}

impl TriageQueue {
    pub fn queue(&mut self, work: Work) {
        if let Purpose::Triage(triage) = work.purpose {
            self.waiting.entry(triage.placement()).or_default().push_front(work);
        }
    }

    pub fn take(&mut self, device: DeviceId, devices: &LaneDevices) -> Option<Work> {
        let (&placement, queue) = self.waiting.iter_mut().find(|(placement, _)| placement.suits(device, devices))?;
        let work = queue.pop_front();
        if queue.is_empty() {
            self.waiting.remove(&placement);
        }
        self.under_way += 1;
        work
    }

    /// Whether any retry can run now. Retries that wait for a suitable device to join do not hold up the sweep.
    pub fn has_queued(&self, devices: &LaneDevices) -> bool {
        self.waiting.keys().any(|placement| devices.keys().any(|device| placement.suits(*device, devices)))
    }

    pub fn are_under_way(&self) -> bool {
        self.under_way > 0
    }

    /// Requeues a lost retry, unless two agents have died running it.
    pub fn on_lost(&mut self, work: Work) {
        self.under_way -= 1;
        if !work.is_on_last_try() {
            self.queue(work);
        }
    }

    pub fn on_result(
        &mut self,
        work: &Work,
        triage: Triage,
        case: CaseId,
        device: DeviceId,
        outcome: &Outcome,
    ) -> Conclusion {
        self.under_way -= 1;
        let failure = match outcome {
            Outcome::Failed(failure) if failure.kind == FailureKind::Skipped => return Conclusion::None,
            Outcome::Failed(failure) => Some(failure),
            Outcome::Pass(_) | Outcome::Built => None,
        };
        let (conclusion, next) = triage.advance(case, device, failure);
        if let Some(step) = next {
            let witness = Some(device).filter(|device| *device != triage.suspect).or(triage.witness);
            self.queue(Work { purpose: Purpose::Triage(Triage { step, witness, ..triage }), ..work.with([case]) });
        }
        conclusion
    }
}
