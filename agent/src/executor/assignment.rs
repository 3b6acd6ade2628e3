//! An assignment that a device has accepted.

use std::sync::Arc;

use hipsweep_kernels::model::settings::{Mode, Settings};
use hipsweep_proto::messages::Assignment;
use hipsweep_proto::v1;
use tokio_util::sync::CancellationToken;

use super::fair_share::Account;
use super::step::{Prepared, Preparing};

/// All of an assignment but its cases.
#[derive(Clone)]
pub struct AssignmentHeader {
    /// The assignment's identity as it is sent to the coordinator, with `cases` left empty.
    pub held: v1::Held,
    pub account: Account,
    pub mode: Mode,
    pub settings: Settings,
    /// The contest, given only if its clear losers may stop early.
    pub contest: Option<u64>,
    /// The yardstick's case, if there is one. The heats that follow it are measured against it.
    pub yardstick: Option<u64>,
    pub withdrawn: CancellationToken,
    pub is_search: bool,
}

pub struct ActiveAssignment {
    pub header: AssignmentHeader,
    /// The cases not yet reported.
    pub cases: Vec<Preparing>,
}

impl ActiveAssignment {
    pub fn new(assignment: Assignment, cases: Vec<Preparing>) -> Self {
        let Assignment { id, attempt, device, mode, settings, sweep, owner, contest, entrants, triage, is_search } =
            assignment;
        let account = Account { owner, sweep: sweep.clone() };
        let held = v1::Held {
            assignment: id,
            attempt,
            sweep,
            device,
            mode: v1::Mode::from(mode).into(),
            cases: Vec::new(),
            triage: triage.into(),
        };
        let yardstick = entrants.iter().find(|entrant| entrant.variant.is_yardstick).map(|entrant| entrant.case);
        let contest = contest.filter(|_| mode == Mode::Heats && settings.stops_early && settings.samples.is_none());
        let withdrawn = CancellationToken::new();
        Self {
            header: AssignmentHeader { held, account, mode, settings, contest, yardstick, withdrawn, is_search },
            cases,
        }
    }

    pub fn held(&self) -> v1::Held {
        v1::Held { cases: self.cases.iter().map(|case| case.id).collect(), ..self.header.held.clone() }
    }

    pub fn runs_python(&self) -> bool {
        self.header.mode != Mode::Build && self.cases.iter().any(|case| case.is_python)
    }

    /// Returns the cases that can run now. Pairs and races wait until all are built. Heats run as they are built,
    /// except that a leading yardstick goes first.
    pub fn ready(&self) -> Option<Vec<Arc<Prepared>>> {
        let first = self.cases.first()?;
        let built: Vec<_> = self.cases.iter().filter_map(Preparing::finished).collect();
        let is_ready = match self.header.mode {
            Mode::Pairs | Mode::Race => built.len() == self.cases.len(),
            _ if Some(first.id) == self.header.yardstick => first.finished().is_some(),
            Mode::Heats | Mode::Build => !built.is_empty(),
        };
        is_ready.then_some(built)
    }
}
