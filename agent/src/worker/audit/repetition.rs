//! Launches a case many times, in changing surroundings, and compares every output.

use std::time::{Duration, Instant};

use hipsweep_kernels::job::Role;
use hipsweep_kernels::model::device::Runtime;
use hipsweep_kernels::model::outcome::Failure;

use crate::runtime::{Result, Surroundings};
use crate::worker::launch::launcher::Launcher;
use crate::worker::tools::Tools;
use crate::worker::verify::problem::Problem;

/// A fault that shows once in 50 launches escapes this many less than once in 100 audits.
const LAUNCHES: u32 = 230;
/// As floats of any width these are a NaN and a large number, and as integers they are negative and positive.
const ROUNDS: [Surroundings; 2] =
    [Surroundings { dirt: 0xff, is_reversed: false }, Surroundings { dirt: 0x5b, is_reversed: true }];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    Winner,
    Tied,
    /// Time for every launch, even under a tool that slows each one down.
    Replay,
    /// One plain launch, to show an answer that was kept from other inputs.
    StaleAnswers,
}

impl Effort {
    /// The time after which no further round begins.
    fn budget(self, runtime: Runtime) -> Duration {
        Duration::from_millis(match (self, runtime) {
            (Self::StaleAnswers, _) => 0,
            (Self::Replay, _) => 30_000,
            (_, Runtime::Cpu) => 300,
            (Self::Winner, _) => 12,
            (Self::Tied, _) => 2,
        })
    }
}

/// Returns how many launches were checked. The code and its scratch are as the timing left them, and the buffers are at
/// the same addresses, so whatever a case has remembered shows.
pub fn check(tools: &Tools, problem: &Problem, launcher: &Launcher, effort: Effort) -> Result<u32> {
    launcher.fill_variables(&problem.buffers)?;
    let (started, budget) = (Instant::now(), effort.budget(tools.device.runtime));
    let (mut done, mut at_once, mut filled) = (0, 1, 0);
    // The first launch is a plain one, so that a kept answer is not blamed on shared memory.
    for (round, surroundings) in std::iter::once(None).chain(ROUNDS.map(Some).into_iter().cycle()).enumerate() {
        for buffer in problem.buffers.iter().chain(&launcher.scratch) {
            let is_due = match buffer.spec.role {
                Role::Input => at_once > filled,
                // What the last launch left would hide a read that comes before its write.
                Role::Scratch => round > 0 || buffer.spec.needs_restoring(),
                _ => true,
            };
            if is_due {
                buffer.restore(tools, 0..at_once)?;
            }
        }
        filled = filled.max(at_once);

        let launched = launcher.within(tools, surroundings, || {
            (0..at_once).try_for_each(|number| launcher.queue(&problem.buffers, number))
        });
        let context = |failure: Failure| match surroundings {
            Some(Surroundings { is_reversed: true, .. }) if tools.device.runtime == Runtime::Cpu => {
                failure.within("with dirty shared memory, and waves and blocks in reverse order")
            }
            Some(_) => failure.within("with dirty shared memory"),
            None => failure,
        };
        launched.and_then(|()| problem.inspect(tools, launcher, at_once)).map_err(context)?;
        done += at_once;
        let left = budget.saturating_sub(started.elapsed());
        if effort == Effort::StaleAnswers || (round >= ROUNDS.len() && (done >= LAUNCHES || left.is_zero())) {
            break;
        }
        // Launches that each have a copy of the outputs are checked together, which saves a wait for each.
        let affordable = left.as_secs_f64() / started.elapsed().as_secs_f64() * f64::from(done);
        let share = LAUNCHES.saturating_sub(done).min(LAUNCHES / ROUNDS.len() as u32);
        at_once = (affordable as u32).min(share).min(problem.separate_outputs()).max(1);
    }
    Ok(done)
}
