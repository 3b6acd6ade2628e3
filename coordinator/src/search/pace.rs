//! How far a search runs ahead of its results, and when its time is up.

use crate::record::SearchBudget;

/// An agent holds this many assignments for each device, at the least.
const HELD_A_DEVICE: usize = 3;

/// What a lane's devices want, and what is queued for them already.
#[derive(Clone, Copy, Default)]
pub struct Demand {
    pub devices: usize,
    pub pulls: usize,
    pub fresh_cases: usize,
}

/// How many variants may await their results, and how many are chosen together.
pub struct Pace {
    pub most_in_flight: usize,
    /// A device runs a wave's variants on one shape in one assignment, since making a shape's inputs costs several heats.
    pub wave: usize,
}

impl Pace {
    /// Every variant in flight was chosen without the others' results. So the limit is a small part of a count of
    /// variants, and grows as the results do. It is reached only if devices or compilers ask for so much.
    pub fn of(budget: SearchBudget, chosen: usize, finished: usize, shapes: usize, devices: usize) -> Self {
        let holds = devices.max(1) * HELD_A_DEVICE;
        let (most_in_flight, left) = match budget {
            SearchBudget::Variants(count) => {
                let least = (count / 5).clamp(4, 32).max(count / 8).max(devices.div_ceil(shapes));
                (least.max(finished / 2), count.saturating_sub(chosen))
            }
            SearchBudget::Seconds(_) => (finished.max(32).max(holds.div_ceil(shapes)), usize::MAX),
        };
        let longest = if shapes == 1 { 4 } else { (most_in_flight / 4).clamp(8, 16) };
        // Short waves at the end let all the devices finish together.
        let fair = most_in_flight.min(left).saturating_mul(shapes) / holds;
        Self { most_in_flight, wave: fair.min(longest).min(most_in_flight / 2).max(1) }
    }
}

/// A race takes about this many heats' time for each racer, and this many more for the inputs and the audit.
const HEATS_A_RACER: f64 = 3.0;
const HEATS_A_FINAL: f64 = 8.0;

/// Estimates a lane's finals, from each contest's seconds a heat and its number of contenders.
pub fn finals_seconds(contests: impl Iterator<Item = (f64, usize)>, devices: usize) -> f64 {
    let (mut total, mut longest) = (0.0, 0.0_f64);
    for (heat, racers) in contests.filter(|(_, racers)| *racers > 0) {
        let seconds = |racers: usize| heat * (HEATS_A_RACER * racers as f64 + HEATS_A_FINAL);
        // Many racers share devices in semifinals, and one semifinal and the final must then follow each other.
        (total, longest) = (total + seconds(racers), longest.max(seconds(racers.min(32))));
    }
    longest.max(total / devices.max(1) as f64)
}

/// When the heats must stop. The margin lets workers whose heats were cut short start again.
pub fn closing_time(budget_seconds: f64, finals_seconds: f64) -> f64 {
    0.98 * budget_seconds - (0.1 * budget_seconds).min(1.0) - finals_seconds
}
