//! Runs a case where a fault that is harmless elsewhere shows: beside unmapped memory, and on very large inputs.

use itertools::Itertools;

use crate::runtime::{FencedMemory, Result};
use crate::worker::launch::buffers::{ALIGNMENT, DeviceBuffer};
use crate::worker::launch::launcher::Launcher;
use crate::worker::protocol::{Hazard, WorkerCase};
use crate::worker::tools::{Copies, Reduction, Tools};
use crate::worker::verify::check::require_seen;
use crate::worker::verify::problem::{InputDraw, Problem};

const MARGIN_BYTES: u64 = 32 << 20;
/// `expf` overflows from 89 up, and this is within fp16 and fp8.
const LARGE_SCALE: f64 = 200.0;

/// What the cases of one final share.
#[derive(Default)]
pub struct Hazards {
    fenced: Vec<Box<dyn FencedMemory>>,
    /// The problem with large inputs, and whether it has been solved.
    large: Option<(Problem, bool)>,
}

fn placed_bytes(buffer: &DeviceBuffer) -> u64 {
    buffer.spec.bytes().next_multiple_of(ALIGNMENT)
}

/// Launches the case with each of its buffers at the address given.
fn launch_at(
    tools: &Tools,
    launcher: &Launcher,
    buffers: &[&DeviceBuffer],
    addresses: &[u64],
    running: &dyn Fn(bool),
) -> Result<()> {
    for (buffer, &address) in buffers.iter().zip(addresses) {
        tools.copy(buffer.image_data().address, Copies { address, stride: placed_bytes(buffer), count: 1 })?;
    }
    tools.backend.synchronize()?;
    running(true);
    launcher.queue_at(addresses)?;
    tools.backend.synchronize_device().map(|()| running(false))
}

impl Hazards {
    pub fn face(
        &mut self,
        tools: &Tools,
        hazard: Hazard,
        problem: &Problem,
        case: &WorkerCase,
        running: &dyn Fn(bool),
    ) -> Result<Option<String>> {
        let launcher = Launcher::load(tools, &case.kernel, &problem.buffers, 1, &case.sources)?;
        let buffers = launcher.in_order(&problem.buffers);
        match hazard {
            Hazard::Fences => self.between_fences(tools, &launcher, &buffers, running).map(|()| None),
            Hazard::Margins => between_margins(tools, &launcher, &buffers, running),
            Hazard::LargeInputs => self.on_large_inputs(tools, &launcher, problem, case, running),
        }
    }

    fn between_fences(
        &mut self,
        tools: &Tools,
        launcher: &Launcher,
        buffers: &[&DeviceBuffer],
        running: &dyn Fn(bool),
    ) -> Result<()> {
        let fitting = buffers
            .iter()
            .zip(&self.fenced)
            .take_while(|(buffer, memory)| placed_bytes(buffer) <= memory.range().end - memory.range().start);
        self.fenced.truncate(fitting.count());
        for buffer in &buffers[self.fenced.len()..] {
            self.fenced.push(tools.backend.allocate_fenced(placed_bytes(buffer))?);
        }
        let ranges = self.fenced.iter().map(|memory| memory.range());
        let (starts, ends): (Vec<_>, Vec<_>) =
            ranges.zip(buffers).map(|(range, buffer)| (range.start, range.end - placed_bytes(buffer))).unzip();
        [ends, starts].iter().try_for_each(|addresses| launch_at(tools, launcher, buffers, addresses, running))
    }

    fn on_large_inputs(
        &mut self,
        tools: &Tools,
        launcher: &Launcher,
        problem: &Problem,
        case: &WorkerCase,
        running: &dyn Fn(bool),
    ) -> Result<Option<String>> {
        let (large, is_solved) = match self.large.take().filter(|(large, _)| large.key == problem.key) {
            Some(known) => self.large.insert(known),
            None => {
                self.large.insert((problem.with_inputs(tools, case, InputDraw { seed: 0, scale: LARGE_SCALE })?, false))
            }
        };
        large.restore(tools, &launcher.scratch, 1)?;
        launcher.fill_variables(&large.buffers)?;
        running(true);
        launcher.queue(&large.buffers, 0)?;
        tools.backend.synchronize_device()?;
        running(false);

        let outputs = large.buffers.iter().filter(|buffer| buffer.spec.role.is_checked()).collect_vec();
        let written = |buffer: &&DeviceBuffer| Reduction::summary(buffer.first_copy_data(), f64::INFINITY, 1.0);
        let finite_counts = tools
            .reduce_all(&outputs.iter().map(written).collect_vec())?
            .into_iter()
            .map(|tally| tally.flagged)
            .collect_vec();
        if outputs.iter().zip(&finite_counts).all(|(buffer, finite)| *finite == buffer.spec.len) {
            return Ok(None);
        }
        // The reference runs only now, since it may take far longer than the rest of the audit.
        if !std::mem::replace(is_solved, true) {
            large.solve(tools, case)?;
        }
        let mut answers = large.answers().zip(finite_counts);
        let overflowed = answers
            .find(|((buffer, answer), finite)| answer.finite_count == buffer.spec.len && *finite < buffer.spec.len);
        Ok(overflowed.map(|((buffer, _), _)| {
            format!(
                "with inputs of up to {LARGE_SCALE}, `{}` overflows or has a NaN, and the reference does not",
                buffer.spec.name
            )
        }))
    }
}

/// Describes a write into a margin, if there is one.
fn between_margins(
    tools: &Tools,
    launcher: &Launcher,
    buffers: &[&DeviceBuffer],
    running: &dyn Fn(bool),
) -> Result<Option<String>> {
    let pattern = tools.backend.allocate(MARGIN_BYTES)?;
    tools.fill_guard(pattern.address(), MARGIN_BYTES, 1)?;
    let memory: Vec<_> =
        buffers.iter().map(|buffer| tools.backend.allocate(placed_bytes(buffer) + 2 * MARGIN_BYTES)).try_collect()?;
    let margins = buffers.iter().zip(&memory).flat_map(|(buffer, memory)| {
        [0, MARGIN_BYTES + placed_bytes(buffer)].map(|offset| {
            (buffer, offset, Copies { address: memory.address() + offset, stride: MARGIN_BYTES, count: 1 })
        })
    });
    margins.clone().try_for_each(|(.., margin)| tools.copy(pattern.address(), margin))?;
    launch_at(
        tools,
        launcher,
        buffers,
        &memory.iter().map(|memory| memory.address() + MARGIN_BYTES).collect_vec(),
        running,
    )?;
    for (buffer, offset, margin) in margins {
        let difference = Reduction::differences(margin, pattern.address(), 0..0);
        let (words, tally) = (difference.words(), tools.reduce(difference)?);
        if require_seen(tally, words)?.flagged > 0 {
            return Ok(Some(buffer.describe_overrun((offset + tally.worst_position()) as i64 - MARGIN_BYTES as i64)));
        }
    }
    Ok(None)
}
