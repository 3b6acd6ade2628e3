//! What was stored of a case before its sweep was interrupted.

use hipsweep_kernels::model::outcome::FailureKind;
use serde::{Deserialize, Serialize};

use super::{CaseId, DeviceId};
use crate::stats::Heat;

#[derive(Clone, Debug)]
pub struct RecoveredCase {
    pub case: CaseId,
    pub base: Option<CaseId>,
    pub result: Option<(DeviceId, RecoveredResult)>,
    /// The case's race number and its state in that race, if it is racing.
    pub racer: Option<(usize, RacerState)>,
    pub strikes: u32,
}

#[derive(Clone, Copy, Debug)]
pub enum RecoveredResult {
    Passed { heat: Heat, is_best: bool },
    Failed { kind: FailureKind, never_ran: bool, is_triaged: bool },
}

/// Where a racer stands in its contest's current round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RacerState {
    Waiting,
    Qualified,
    Fell,
}
