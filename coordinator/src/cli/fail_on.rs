//! `--fail-on`: whether a finished sweep's exit status is 1.

use clap::ValueEnum;
use hipsweep_kernels::model::terminal::print_stderr;

use super::CommandOutcome;
use crate::record::{Status, Tally};

#[derive(Clone, Copy, ValueEnum)]
pub enum FailOn {
    Any,
    Regression,
    NoWinner,
}

impl FailOn {
    pub fn judge(self, tally: &Tally) -> CommandOutcome {
        let has_regressed = tally.is_gated && !tally.changes.is_clean();
        let has_failed = match self {
            Self::Any => has_regressed || !tally.is_clean(Status::Pass),
            Self::Regression if tally.is_gated => has_regressed,
            Self::Regression => {
                print_stderr("with no --baseline and no base, nothing could be a regression");
                !tally.counts.contains_key(&Status::Pass)
            }
            Self::NoWinner => tally.winnerless > 0,
        };
        if has_failed { CommandOutcome::CasesFailed } else { CommandOutcome::Good }
    }
}
