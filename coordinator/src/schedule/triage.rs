//! Tells a bad device from a bad case. Each failure is run again elsewhere; if it passes there, it goes back and forth.
//! A bad device fails it every time and the others never do, which a flaky kernel is very unlikely to imitate.

use std::collections::{BTreeMap, VecDeque};

use hipsweep_kernels::model::outcome::{CaseResult, FailureKind, Outcome};

use super::AgentId;
use super::work::Work;
use crate::record::{CaseId, DeviceId};

/// A kernel that fails half its runs at random gets through this many by turns once in 128 times.
const CONVINCING_RUNS: u32 = 7;

/// Each of these runs lasts the whole time limit.
const CONVINCING_TIMEOUTS: u32 = 3;

#[derive(Clone, Copy)]
pub(super) struct Inquiry {
    pub suspect: DeviceId,
    pub kind: FailureKind,
    /// Even ones are elsewhere, and odd ones on the suspect.
    pub runs: u32,
}

/// What another run of a failed case showed, and on which device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opinion {
    Confirmed(DeviceId),
    Passed(DeviceId),
    Flaky,
    /// It kills agents, and so is not run again.
    Fatal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Finding {
    pub device: DeviceId,
    pub case: CaseId,
    pub kind: FailureKind,
    /// Where the case last passed.
    pub witness: DeviceId,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Venue {
    On(DeviceId),
    Off(DeviceId),
    /// An agent's devices share their builds.
    OffItsAgent(DeviceId),
}

/// One lane's.
#[derive(Default)]
pub(super) struct Inquiries {
    waiting: BTreeMap<Venue, VecDeque<Work>>,
    under_way: usize,
    flaky_cases: u32,
}

type Devices = BTreeMap<DeviceId, AgentId>;

impl Venue {
    fn suits(self, device: DeviceId, devices: &Devices) -> bool {
        match self {
            Self::On(suspect) => device == suspect,
            Self::Off(suspect) => device != suspect,
            Self::OffItsAgent(suspect) => devices.get(&device) != devices.get(&suspect),
        }
    }
}

impl Inquiries {
    pub fn queue(&mut self, work: Work) {
        let Some(Inquiry { suspect, kind, runs }) = work.inquiry else { return };
        let venue = match kind {
            _ if runs % 2 == 1 => Venue::On(suspect),
            FailureKind::CompileError => Venue::OffItsAgent(suspect),
            _ => Venue::Off(suspect),
        };
        let queue = self.waiting.entry(venue).or_default();
        // One that has come some way may settle all the others.
        if runs > 0 { queue.push_front(work) } else { queue.push_back(work) }
    }

    pub fn take(&mut self, device: DeviceId, devices: &Devices) -> Option<Work> {
        let (&venue, queue) = self.waiting.iter_mut().find(|(venue, _)| venue.suits(device, devices))?;
        let work = queue.pop_front();
        if queue.is_empty() {
            self.waiting.remove(&venue);
        }
        self.under_way += 1;
        work
    }

    /// Whether any can be run. The others wait for a device to join, but hold nothing up.
    pub fn has_queued(&self, devices: &Devices) -> bool {
        self.waiting.keys().any(|venue| devices.keys().any(|device| venue.suits(*device, devices)))
    }

    pub fn are_under_way(&self) -> bool {
        self.under_way > 0
    }

    /// It is not worth a third agent.
    pub fn on_lost(&mut self, work: Work) {
        self.under_way -= 1;
        if !work.is_on_last_try() {
            self.queue(work);
        }
    }

    pub fn on_result(
        &mut self,
        work: &Work,
        device: DeviceId,
        (case, result): (CaseId, CaseResult),
    ) -> (Option<Opinion>, Option<Finding>) {
        self.under_way -= 1;
        let Some(Inquiry { suspect, kind, runs }) = work.inquiry else { return (None, None) };
        let has_passed = match result.outcome {
            Outcome::Failed(failure) if failure.kind == FailureKind::Skipped => return (None, None),
            Outcome::Failed(_) => false,
            Outcome::Pass(_) | Outcome::Built => true,
        };
        if has_passed == (device == suspect) {
            self.flaky_cases += u32::from(runs > 0);
            return (Some(if runs == 0 { Opinion::Confirmed(device) } else { Opinion::Flaky }), None);
        }
        // The more flaky cases there have been, the likelier it is that one of them imitates a bad device.
        let least = if kind == FailureKind::Timeout { CONVINCING_TIMEOUTS } else { CONVINCING_RUNS };
        if has_passed && runs + 1 >= least + 2 * (1 + self.flaky_cases).ilog2() {
            return (None, Some(Finding { device: suspect, case, kind, witness: device }));
        }
        self.queue(Work { inquiry: Some(Inquiry { suspect, kind, runs: runs + 1 }), ..work.with([case]) });
        ((runs == 0).then_some(Opinion::Passed(device)), None)
    }
}
