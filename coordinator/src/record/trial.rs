//! One run of one case. Every run is stored, and none is ever changed.

use hipsweep_kernels::model::outcome::CaseResult;
use serde::{Deserialize, Serialize};

use super::{CaseId, DeviceId, Round};

/// Why a case was run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TrialPurpose {
    Heat,
    Semifinal,
    Final,
    /// The case was retried, to learn whether its device caused its failure.
    Triage,
    /// The known-good kernel ran in the case's place, during its triage.
    SelfTest,
    /// The case was rerun as a suspect, for the gate.
    Rerun,
    /// The case's equal ran beside it, for the gate.
    RerunOfEqual,
    /// The case ran on each device of a search, to show how their speeds differ.
    Calibration,
}

impl From<Round> for TrialPurpose {
    fn from(round: Round) -> Self {
        match round {
            Round::Heat => Self::Heat,
            Round::Semifinal => Self::Semifinal,
            Round::Final => Self::Final,
        }
    }
}

/// A run that is kept, though it is not its case's result.
#[derive(Clone, Debug, PartialEq)]
pub struct Trial {
    pub case: CaseId,
    pub device: DeviceId,
    pub purpose: TrialPurpose,
    pub result: CaseResult,
}

/// What the triage of a failure has shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Opinion {
    /// The case passed on another device, and its triage goes on.
    PassedElsewhere,
    FailedElsewhere,
    Flaky,
    /// The case fails only on its own device, but the self-test finds no fault with that device.
    DeviceIsSound,
    /// The case kills agents, and so is not run again.
    Fatal,
}

impl Opinion {
    /// Whether the case has been seen to fail through no fault of its device.
    pub fn blames_the_case(self) -> bool {
        matches!(self, Self::FailedElsewhere | Self::Flaky | Self::Fatal)
    }

    /// `witness` names the other device.
    pub fn describe(self, witness: &str) -> String {
        match self {
            Self::PassedElsewhere => format!("passed on {witness}"),
            Self::FailedElsewhere => format!("failed on {witness} too"),
            Self::Flaky => "flaky: it fails in some runs and passes in others".into(),
            Self::DeviceIsSound => format!("passed on {witness}, but the self-test finds no fault with its own device"),
            Self::Fatal => "not run again".into(),
        }
    }
}
