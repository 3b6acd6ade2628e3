//! Decides which racer is sampled next, and when sampling stops. Nothing here does I/O.
//!
//! One state machine, `Race`, serves heats, pairs and races. A `Policy` says how much is enough: one for kernels,
//! whose samples are cheap, and one for programs, whose samples each cost a process.

pub mod incumbent;
pub mod kernel;
pub mod program;
mod race;

use std::time::Duration;

use hipsweep_kernels::model::samples::Estimate;

pub use race::{Next, Race, Turn};

/// A median is settled once both ends of its interval are this close to it.
pub const SETTLED: f64 = 0.01;

/// Something that takes turns: a kernel, or a program's process.
pub trait Racer {
    /// How many independent samples the racer has: a kernel's batches, or a program's runs.
    fn taken(&self) -> usize;

    fn is_out(&self) -> bool {
        false
    }

    /// Returns a standing for each case that the racer times. One process can time several libraries.
    fn standings(&self) -> impl Iterator<Item = Standing>;
}

/// Where a case stands after a round.
#[derive(Clone, Copy)]
pub struct Standing {
    pub estimate: Estimate,
    pub taken: usize,
    pub spent: Duration,
    /// The case's time in its latest turn, divided by that in its first.
    pub drift: f64,
    /// A yardstick stays to the end of a race, and nobody is dropped for being behind it.
    pub is_yardstick: bool,
    /// Whether another process uses the device, which may slow all of a few samples alike.
    pub shares_its_device: bool,
    /// Whether one run of the program times its work many times over.
    pub takes_trials: bool,
    /// Whether the case is short of a count of runs that the user has fixed, or `None` if no count is fixed.
    pub is_short_of_its_count: Option<bool>,
}

impl Standing {
    pub fn new(estimate: Estimate, taken: usize, spent: Duration) -> Self {
        let (is_yardstick, shares_its_device, takes_trials, is_short_of_its_count) = Default::default();
        Self {
            estimate,
            taken,
            spent,
            drift: 1.0,
            is_yardstick,
            shares_its_device,
            takes_trials,
            is_short_of_its_count,
        }
    }
}

#[derive(Clone, Copy)]
pub struct RoundPlan {
    /// How many samples each racer has in all by the round's end.
    pub quota: usize,
    /// Set for a round that can show a clear loser, but is too short to settle a median.
    pub early_stop: Option<EarlyStopCheck>,
}

/// A test of a turn's first sample. If that is not far behind, no early stop is possible, so the turn goes on to
/// `samples_otherwise` samples with no second warm-up.
#[derive(Clone, Copy)]
pub struct EarlyStopCheck {
    pub far_behind_microseconds: f64,
    pub samples_otherwise: usize,
}

/// The stopping rules. `is_contested` says that a race still has more than one case level with its leader.
pub trait Policy {
    /// Gives `None` after the last round.
    fn round(&self, number: usize) -> Option<RoundPlan>;

    /// Whether the case has enough samples to be dropped from a race, or to have others dropped.
    fn can_judge(&self, case: &Standing) -> bool;

    fn is_settled(&self, case: &Standing, is_contested: bool) -> bool;

    /// Whether another round would cost the case too much, which ends the sampling for everybody.
    fn is_out_of_budget(&self, case: &Standing, is_contested: bool) -> bool;

    /// Whether to look now for signs that the device's speed has changed under a race.
    fn checks_fairness(&self, is_over: bool) -> bool;
}
