//! Measures a device's copy bandwidth, arithmetic rate and launch gap. Every agent does so as it starts, so it is brief.

use hipsweep_kernels::model::device::{Ceilings, Runtime};
use hipsweep_kernels::model::outcome::FailureKind;

use super::launch_gap;
use crate::runtime::Result;
use crate::worker::launch::rotation::COLD_MULTIPLE;
use crate::worker::tools::{Copies, DeviceTally, Reduction, Tools, WORD_BYTES};

const ROUNDS: usize = 4;

/// The work of one round, sized to take about a millisecond.
struct CeilingLoad {
    /// Two choices of size for the source and the target. The first that fits is used.
    copy_bytes: [u64; 2],
    copies: u32,
    multiply_add_steps: u32,
}

/// An error means that the device has faulted.
pub fn measure(tools: &Tools) -> Result<Ceilings> {
    let work = if tools.device.runtime == Runtime::Cpu {
        // Touching enough fresh pages to outgrow a CPU's caches would take longer than a short sweep.
        CeilingLoad { copy_bytes: [2 << 20; 2], copies: 1, multiply_add_steps: 1 << 14 }
    } else {
        let beyond_cache = (COLD_MULTIPLE * tools.device.last_level_cache_bytes / 2).next_multiple_of(WORD_BYTES);
        CeilingLoad { copy_bytes: [beyond_cache.max(1 << 30), beyond_cache], copies: 2, multiply_add_steps: 1 << 10 }
    };
    // A device on which kernels do nothing is not worth warming up.
    if unless_refused(multiply_add_round(tools, 1))?.is_none() {
        return Ok(Ceilings { launch_gap_us: unless_refused(launch_gap::measure(tools))?, ..Ceilings::default() });
    }
    if tools.device.runtime != Runtime::Cpu {
        unless_refused(tools.warm_up().map(Some))?;
    }
    let fp32_tflops = unless_refused(best(|_| multiply_add_round(tools, work.multiply_add_steps)))?;
    let launch_gap_us = unless_refused(launch_gap::measure(tools))?;
    Ok(Ceilings { copy_gbps: unless_refused(copy_gbps(tools, &work))?, fp32_tflops, launch_gap_us })
}

/// Turns any failure but a crash, such as too little memory, into a missing figure.
fn unless_refused<T>(outcome: Result<Option<T>>) -> Result<Option<T>> {
    outcome.or_else(|failure| if failure.kind == FailureKind::Crashed { Err(failure) } else { Ok(None) })
}

/// Returns the best rate of all the rounds, or `None` if any round gives none.
fn best(round: impl Fn(usize) -> Result<Option<f64>>) -> Result<Option<f64>> {
    (0..ROUNDS).try_fold(Some(0.0), |best, index| Ok(best.zip(round(index)?).map(|(best, rate)| rate.max(best))))
}

/// Divides `amount` by the microseconds that `queue`'s launches take.
fn rate(tools: &Tools, amount: f64, queue: impl FnOnce() -> Result<()>) -> Result<Option<f64>> {
    Ok(Some(amount / tools.microseconds_of(queue)?).filter(|rate| rate.is_finite() && *rate > 0.0))
}

fn multiply_add_round(tools: &Tools, steps: u32) -> Result<Option<f64>> {
    let (wanted, tally) = (tools.multiply_adds_in(steps), tools.fresh_tallies(1)?);
    let tflops = rate(tools, 2.0 * wanted as f64 / 1e6, || tools.multiply_add(steps, tally))?;
    let mut done = DeviceTally::default();
    tools.read_tallies(tally, std::slice::from_mut(&mut done))?;
    Ok(tflops.filter(|_| done.seen == wanted))
}

fn copy_gbps(tools: &Tools, work: &CeilingLoad) -> Result<Option<f64>> {
    let free = tools.backend.free_bytes()?;
    let Some(bytes) = work.copy_bytes.into_iter().find(|bytes| 3 * bytes <= free) else { return Ok(None) };
    let (source, target) = (tools.backend.allocate(bytes)?, tools.backend.allocate(bytes)?);
    let (source, target) = (source.address(), Copies { address: target.address(), stride: bytes, count: 1 });
    // The seed is new each time, since the target's memory may still hold an earlier measurement's data.
    tools.scramble(source, bytes, fastrand::u64(..))?;
    let gbps = best(|round| {
        // GPUs differ in how much work a thread should have.
        let copy = || tools.stream(source, target, 1 << round);
        // An untimed copy keeps the device busy while the timed ones are queued.
        copy()?;
        let moved = 2 * bytes * u64::from(work.copies);
        rate(tools, moved as f64 / 1e3, || (0..work.copies).try_for_each(|_| copy()))
    })?;
    let tally = tools.reduce(Reduction::differences(target, source, 0..0))?;
    Ok(gbps.filter(|_| tally.seen == bytes / WORD_BYTES && tally.flagged == 0))
}
