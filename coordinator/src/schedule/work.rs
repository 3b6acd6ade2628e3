//! The work that the scheduler assigns, and the effects that it asks to have stored.

use std::collections::VecDeque;
use std::ops::Range;

use hipsweep_kernels::model::outcome::{CaseResult, Outcome};
use hipsweep_kernels::model::settings::Mode;
use itertools::Itertools;

use super::SweepId;
use super::triage::{BadDevice, Triage};
use crate::record::{CaseId, DeviceId, Opinion, RacerState, Rerun, Round, StoredResult, Trial, TrialPurpose};

/// A case fails once this many agents have died while they held it. Each such death is a strike.
pub const MAX_STRIKES: u32 = 3;

pub(super) type Results = Vec<(CaseId, CaseResult)>;

/// Why some work is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Heat,
    Race,
    /// The run retries a failure that is already recorded, and its result is only evidence about that failure.
    Triage(Triage),
    /// A pair runs again for the gate, and belongs to no contest.
    Rerun,
    /// A case that has a result runs on one more device, to show a search how fast that device is.
    Calibration,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Assigned {
    pub id: u64,
    pub attempt: u32,
    pub sweep: SweepId,
    pub device: DeviceId,
    pub mode: Mode,
    pub purpose: Purpose,
    pub cases: Vec<CaseId>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Recorded {
    pub case: CaseId,
    pub device: DeviceId,
    pub latest: StoredResult,
}

/// A change to store. Effects that are stored in order let a sweep be restored to where it was.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Result(Box<Recorded>),
    /// A case's race number and its state in that race, or `None` once it has been beaten.
    Racer(CaseId, Option<(usize, RacerState)>),
    /// A round of races has ended, so none of these cases is a racer any longer.
    RoundOver(Range<CaseId>),
    Strikes(CaseId, u32),
    Trial(Box<Trial>),
    Opinion {
        case: CaseId,
        opinion: Opinion,
        witness: DeviceId,
    },
    BadDevice(BadDevice),
    /// The outcome of a gate rerun of `[equal, suspect]`.
    Rerun([CaseId; 2], DeviceId, Box<Rerun>),
}

impl Effect {
    /// Makes the effect that stores a run without making it the case's result.
    pub(super) fn trial((case, result): (CaseId, CaseResult), device: DeviceId, purpose: TrialPurpose) -> Self {
        Self::Trial(Box::new(Trial { case, device, purpose, result }))
    }
}

pub(super) struct Work {
    pub lane: usize,
    pub contest: usize,
    pub round: Round,
    pub mode: Mode,
    pub attempt: u32,
    /// How many agents have died while they held this work.
    pub strikes: u32,
    /// The cases that have yet to be reported.
    pub cases: VecDeque<CaseId>,
    pub purpose: Purpose,
}

impl Work {
    pub fn new(lane: usize, contest: usize, round: Round, mode: Mode, cases: VecDeque<CaseId>) -> Self {
        let purpose = if mode == Mode::Race { Purpose::Race } else { Purpose::Heat };
        Self { lane, contest, round, mode, attempt: 1, strikes: 0, cases, purpose }
    }

    pub fn is_divisible(&self) -> bool {
        matches!(self.mode, Mode::Heats | Mode::Build)
    }

    /// Work on its last try runs alone on its agent, so that no other case can be the cause of a death.
    pub fn is_on_last_try(&self) -> bool {
        self.strikes + 1 >= MAX_STRIKES
    }

    pub fn with(&self, cases: impl IntoIterator<Item = CaseId>) -> Self {
        Self { cases: cases.into_iter().collect(), ..*self }
    }

    /// Marks the reported cases as done, and returns their results in the work's own order. Returns `None` and changes
    /// nothing if a result was not awaited, or if indivisible work lacks one.
    pub fn mark_done(&mut self, mut results: Results) -> Option<Results> {
        let position = |case: &CaseId| self.cases.iter().position(|awaited| awaited == case);
        let fits = |result: &CaseResult| match result.outcome {
            Outcome::Pass(_) => self.mode != Mode::Build,
            Outcome::Built => self.mode == Mode::Build,
            Outcome::Failed(_) => true,
        };
        let are_awaited = results.iter().all(|(case, result)| position(case).is_some() && fits(result));
        let are_enough = if self.is_divisible() { !results.is_empty() } else { results.len() == self.cases.len() };
        if !are_awaited || !are_enough || !results.iter().map(|(case, _)| case).all_unique() {
            return None;
        }
        results.sort_by_key(|(case, _)| position(case));
        self.cases.retain(|awaited| results.iter().all(|(case, _)| case != awaited));
        Some(results)
    }
}
