//! Finds the cases that cannot be told apart from their contest's winner.

use super::Case;

/// Which cases' times may be compared with the winner's.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum TieRule {
    /// Only finalists can tie. This rule keeps the ties of sweeps stored before database format 4, and of JSON reports,
    /// which carry their own.
    #[default]
    Finalists,
    WinnersDevice,
}

impl TieRule {
    /// Marks as tied the rivals whose interval overlaps the winner's, or that have the same code and launches.
    pub(super) fn mark(self, mut contest: Vec<Case>) -> Vec<Case> {
        let Some(winner) = contest.iter().find(|case| case.is_best()).cloned() else { return contest };
        let (Some(best), code) = (winner.estimate(), winner.fingerprint()) else { return contest };
        let is_comparable = |case: &Case| match self {
            Self::Finalists => case.is_finalist(),
            Self::WinnersDevice => case.device() == winner.device(),
        };
        // In a new sweep, a case that is not checked cannot stand beside one that is.
        let may_tie = |case: &Case| self == Self::Finalists || case.is_checked() || !winner.is_checked();
        let is_a_rival = |case: &&mut Case| !case.is_best() && !case.variant.is_yardstick && may_tie(case);
        for case in contest.iter_mut().filter(is_a_rival) {
            let is_same_code = code.is_some() && case.fingerprint() == code;
            case.is_tied |=
                is_comparable(case) && case.estimate().is_some_and(|own| own.low <= best.high || is_same_code);
        }
        contest
    }
}
