//! Times launches that find nothing of an earlier one: new inputs, poisoned outputs and untouched scratch.

use hipsweep_kernels::model::device::Runtime;
use hipsweep_kernels::model::samples::Samples;
use hipsweep_kernels::model::settings::{Cache, Method};
use itertools::Itertools;

use super::Timer;
use crate::runtime::{Graph, Result};

const SCREENING_PAIRS: usize = 2;
const CONFIRMING_PAIRS: usize = 10;
/// Events cannot tell two lone launches apart by less than this.
const RESOLUTION_MICROSECONDS: f64 = 0.5;

impl Timer<'_> {
    /// Compares launches on new data with repeats of them. Both follow the same writes, so the caches treat them alike.
    pub fn is_quicker_on_seen_data(&self) -> Result<bool> {
        // A CPU's branch predictor honestly remembers small inputs.
        let allowed = if self.tools.device.runtime == Runtime::Cpu { 2.0 } else { 1.1 };
        let graph =
            if self.method == Method::Graph && self.launcher.calls_host_code() { self.capture(1)? } else { None };
        for pairs in [SCREENING_PAIRS, CONFIRMING_PAIRS] {
            let seeds = std::iter::repeat_with(|| fastrand::u64(..)).take(pairs);
            for (number, (seed, is_new)) in seeds.flat_map(|seed| [(seed, true), (seed, false)]).enumerate() {
                self.set_up_lone_launch(seed, is_new)?;
                self.queue_lone_launch(graph.as_deref(), 2 * number)?;
            }
            let times = self.read_spans(&(0..2 * pairs).map(|number| 2 * number).collect_vec(), 1)?;
            let [new, seen] = [0, 1].map(|first| Samples::keeping_usable(times.iter().copied().skip(first).step_by(2)));
            let Some((new, seen)) = new.zip(seen) else { return Ok(false) };
            let least = |samples: &Samples| samples.values().iter().copied().fold(f64::INFINITY, f64::min);
            let repeat = if pairs == SCREENING_PAIRS { least(&seen) } else { seen.estimate().median };
            if least(&new) <= allowed * repeat + RESOLUTION_MICROSECONDS {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn time_on_new_data(&mut self) {
        self.is_on_new_data = true;
    }

    /// Fills the first copy of each buffer. Unless `is_new`, outputs and scratch keep what the last launch left.
    fn set_up_lone_launch(&self, seed: u64, is_new: bool) -> Result<()> {
        let written = || self.buffers().filter(|buffer| !buffer.spec.role.is_read());
        for buffer in written().filter(|buffer| is_new || buffer.spec.needs_restoring()) {
            buffer.restore(self.tools, 0..1)?;
        }
        // Restoring reads an image, which displaces other data from the caches. So the writes that both kinds of
        // launch share come after it.
        written().try_for_each(|buffer| self.tools.copy(buffer.used_by(0..1).address, buffer.used_by(0..1)))?;
        // A case that can keep nothing but its outputs cannot tell whether it has seen its inputs.
        self.problem.write_first_inputs(self.tools, self.launcher.may_keep_answers().then_some(seed))
    }

    fn queue_lone_launch(&self, graph: Option<&dyn Graph>, mark: usize) -> Result<()> {
        let backend = &self.tools.backend;
        let timed = || {
            self.wait_if_synchronized()?;
            backend.mark(mark)?;
            graph.map_or_else(|| self.queue_launches(1), Graph::replay)?;
            backend.mark(mark + 1)
        };
        backend
            .gate()
            .filter(|_| self.method != Method::Synchronized)
            .map_or_else(timed, |gate| self.tools.queue_gated(gate, timed))
    }

    /// Queues samples of one launch each, and returns the mark at which each starts.
    pub(super) fn queue_samples_on_new_data(&self, count: usize) -> Result<Vec<usize>> {
        let marks = (0..count).map(|number| 2 * number).collect_vec();
        for &mark in &marks {
            self.set_up_lone_launch(fastrand::u64(..), true)?;
            if self.problem.rotation().cache == Cache::Cold {
                self.tools.flush()?;
            }
            self.queue_lone_launch(self.graph.as_deref(), mark)?;
        }
        // Only the shape's own inputs have a known answer, so a last launch on them is the one to be checked.
        self.problem.restore(self.tools, &self.launcher.scratch, 1)?;
        self.queue_launches(1).map(|()| marks)
    }
}
