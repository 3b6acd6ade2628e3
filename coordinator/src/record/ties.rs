//! Which cases cannot be told from their contest's winner.

use super::{Case, Round};

/// Whose times may be compared with the winner's.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum TieRule {
    /// Sweeps from before database format 4 keep the ties that they had, and a JSON report carries its own.
    #[default]
    Finalists,
    WinnersDevice,
}

impl TieRule {
    /// Marks the rivals whose bounds reach the winner's, or that have its very code and launches.
    pub(super) fn mark(self, mut contest: Vec<Case>) -> Vec<Case> {
        let Some(winner) = contest.iter().find(|case| case.is_best()).cloned() else { return contest };
        let (Some(best), code) = (winner.estimate(), fingerprint(&winner)) else { return contest };
        let is_comparable = |case: &Case| match self {
            Self::Finalists => case.latest().is_some_and(|latest| latest.round == Round::Final),
            Self::WinnersDevice => case.device() == winner.device(),
        };
        for case in contest.iter_mut().filter(|case| !case.is_best() && !case.variant.is_yardstick) {
            let is_same_code = code.is_some() && fingerprint(case) == code;
            case.is_tied |=
                is_comparable(case) && case.estimate().is_some_and(|own| own.low <= best.high || is_same_code);
        }
        contest
    }
}

fn fingerprint(case: &Case) -> Option<&str> {
    case.latest()?.result.facts.fingerprint.as_deref()
}
