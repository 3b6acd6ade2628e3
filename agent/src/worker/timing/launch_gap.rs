//! Measures the time that a GPU spends between kernels that are queued back to back, which every sample includes.

use hipsweep_kernels::model::samples::Samples;
use itertools::Itertools;

use crate::runtime::{Capture, Result};
use crate::worker::tools::Tools;

const LAUNCHES: usize = 64;
const ROUNDS: usize = 5;
/// This many readings take some microseconds, in which the device has fetched the next launch.
const READINGS: u32 = 256;

/// The device's clock at a kernel's first instruction and at its last.
type ClockSpan = [u64; 2];

/// Returns the gap in microseconds, or `None` if the kernel's readings of the clock make no sense.
pub fn measure(tools: &Tools) -> Result<Option<f64>> {
    let backend = &tools.backend;
    let Some(gate) = backend.gate() else { return Ok(None) };
    let mut spans = [ClockSpan::default(); LAUNCHES];
    let memory = backend.allocate(size_of_val(&spans) as u64)?;
    memory.upload(0, bytemuck::cast_slice(&spans))?;
    let mut addresses = (memory.address()..).step_by(size_of::<ClockSpan>());
    let addresses = addresses.by_ref().take(LAUNCHES).collect_vec();
    let queue = || addresses.iter().try_for_each(|&span| tools.stamp(span, READINGS));
    let graph = backend.capture(Capture { least_nodes: LAUNCHES, is_strict: false }, &queue)?;
    let batch = || graph.as_ref().map_or_else(queue, |graph| graph.replay());
    // An untimed batch keeps the device busy while the timed one is queued.
    let timed = || batch().and_then(|()| backend.mark(0)).and_then(|()| batch()).and_then(|()| backend.mark(1));

    let mut gaps = Vec::new();
    for _ in 0..ROUNDS {
        if graph.is_some() { timed() } else { tools.queue_gated(gate, timed) }?;
        memory.download(0, bytemuck::cast_slice_mut(&mut spans))?;
        let Some(share) = share_between(&spans) else { return Ok(None) };
        let period = backend.microseconds_between(0, 1)? / LAUNCHES as f64;
        gaps.extend((!gate.take_timed_out()).then_some(share * period));
    }
    Ok(Samples::keeping_usable(gaps).map(|gaps| gaps.estimate().median))
}

/// The share of a period in which no kernel ran. As a ratio, it needs no knowledge of the clock's rate.
fn share_between(spans: &[ClockSpan]) -> Option<f64> {
    let ticks = spans.last()?[0].checked_sub(spans.first()?[0]).filter(|ticks| *ticks > 0)?;
    let between = spans.iter().tuple_windows().map(|(earlier, later)| later[0].saturating_sub(earlier[1]) as f64);
    spans.as_flattened().is_sorted().then(|| between.sum::<f64>() / ticks as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_readings_that_advance_in_order_give_a_share() {
        assert_eq!(share_between(&[[100, 170], [200, 280], [300, 999]]), Some(0.25));
        assert_eq!(share_between(&[[0, 0]; 3]), None);
        assert_eq!(share_between(&[[100, 210], [200, 280]]), None);
    }
}
