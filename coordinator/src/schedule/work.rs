//! What the scheduler hands out, and what it asks to have stored.

use std::collections::VecDeque;
use std::ops::Range;

use hipsweep_kernels::model::outcome::{CaseResult, Outcome};
use hipsweep_kernels::model::settings::Mode;
use itertools::Itertools;

use super::SweepId;
use super::triage::{Finding, Inquiry, Opinion};
use crate::record::{CaseId, DeviceId, Rerun, Round, Stage, Verdict};

/// A case fails once this many agents have died while they held it.
pub const MAX_STRIKES: u32 = 3;

pub(super) type Results = Vec<(CaseId, CaseResult)>;

#[derive(Clone, Debug, PartialEq)]
pub struct Assigned {
    pub id: u64,
    pub attempt: u32,
    pub sweep: SweepId,
    pub device: DeviceId,
    pub mode: Mode,
    pub cases: Vec<CaseId>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Recorded {
    pub case: CaseId,
    pub device: DeviceId,
    pub verdict: Verdict,
}

/// Stored in order, these let a sweep be restored to where it was.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Result(Box<Recorded>),
    /// With its race's number. Nothing for one that has been beaten.
    Racer(CaseId, Option<(usize, Stage)>),
    /// None of these cases is a racer any longer.
    RoundOver(Range<CaseId>),
    Strikes(CaseId, u32),
    Opinion(CaseId, Opinion),
    BadDevice(Finding),
    /// Of a suspect's equal, and the suspect.
    Rerun([CaseId; 2], DeviceId, Box<Rerun>),
}

pub(super) struct Work {
    pub lane: usize,
    pub contest: usize,
    pub round: Round,
    pub mode: Mode,
    pub attempt: u32,
    /// How many agents have died while they held it.
    pub strikes: u32,
    /// Those not yet reported.
    pub cases: VecDeque<CaseId>,
    /// Its result is only evidence about a failure that is already recorded.
    pub inquiry: Option<Inquiry>,
    /// A pair that is run again for the gate, and belongs to no contest.
    pub is_rerun: bool,
}

impl Work {
    pub fn new(lane: usize, contest: usize, round: Round, mode: Mode, cases: VecDeque<CaseId>) -> Self {
        Self { lane, contest, round, mode, attempt: 1, strikes: 0, cases, inquiry: None, is_rerun: false }
    }

    pub fn is_divisible(&self) -> bool {
        matches!(self.mode, Mode::Heats | Mode::Build)
    }

    /// Such work runs with its agent to itself, so that a death cannot be another case's doing.
    pub fn is_on_last_try(&self) -> bool {
        self.strikes + 1 >= MAX_STRIKES
    }

    pub fn with(&self, cases: impl IntoIterator<Item = CaseId>) -> Self {
        Self { cases: cases.into_iter().collect(), ..*self }
    }

    /// The results in the work's own order. Nothing, and no change, unless all were awaited and none is missing.
    pub fn tick_off(&mut self, mut results: Results) -> Option<Results> {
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
