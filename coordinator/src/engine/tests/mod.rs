//! Drives the engine and its scheduler with simulated agents.

mod gate;
// Simulated devices ask for work by the agent's own rule.
#[path = "../../../../agent/src/executor/lookahead.rs"]
mod lookahead;
mod node;
mod properties;
mod search;
mod speedup;
mod truth;
mod world;

use std::ops::Range;

use hipsweep_kernels::model::outcome::{CaseResult, Check, Facts, Measurement, Outcome};
use hipsweep_kernels::model::samples::Samples;
use hipsweep_kernels::model::settings::{Cache, Method};

use crate::plan::ContestPlan;
use crate::record::CaseId;

fn singles(singles: Range<CaseId>) -> ContestPlan {
    ContestPlan { singles, pairs: Vec::new(), yardstick: None }
}

/// Makes a passing result of nine samples, each above `time` by a fraction of up to `noise`.
fn timed(time: f64, noise: f64, random: &mut fastrand::Rng) -> CaseResult {
    let samples = Samples::keeping_usable((0..9).map(|_| time * (1.0 + noise * random.f64()))).unwrap();
    let measurement = Measurement::new(samples, Method::Host, Cache::Warm, Check::Passed { max_error: 0.0 });
    CaseResult { outcome: Outcome::Pass(measurement), facts: Facts::default() }
}
