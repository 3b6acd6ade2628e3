//! What a timer queues on the device: its batch of launches, between marks.

use itertools::Itertools;

use super::Timer;
use crate::runtime::Result;
use crate::worker::buffers::Placed;

/// A sample this long gains nothing from a warm-up, and the delay in queueing it is lost in it.
const LONG_MICROSECONDS: f64 = 10_000.0;

impl Timer<'_> {
    fn buffers(&self) -> impl Iterator<Item = &Placed> {
        self.problem.buffers.iter().chain(&self.launcher.scratch)
    }

    /// Restores every copy that the batch uses, whatever other cases left there, and captures the batch.
    pub(super) fn arm(&mut self) -> Result<()> {
        self.buffers().try_for_each(|buffer| buffer.restore(self.tools, 0..self.batch.launches))?;
        self.graph = None;
        if !self.gated {
            let kernels = self.batch.launches as usize * self.launcher.kernels_per_launch();
            self.graph = self.tools.backend.capture(kernels, &|| self.queue_batch())?;
        }
        Ok(())
    }

    fn queue_batch(&self) -> Result<()> {
        (0..self.batch.launches).try_for_each(|number| self.launcher.queue(&self.problem.buffers, number))
    }

    /// Queues everything before it waits for anything, so that the device never idles between two marks.
    pub(super) fn time_batches(&self, count: usize) -> Result<Vec<f64>> {
        let (backend, launches) = (&self.tools.backend, self.batch.launches);
        let gate = backend.gate().filter(|_| self.graph.is_none());
        let is_back_to_back = self.graph.is_some() && !self.batch.flushes && !self.problem.rotation().restores;
        let warm_ups = usize::from(self.sample_microseconds() < LONG_MICROSECONDS);
        let (mut spans, mut next_mark) = (Vec::new(), 0);
        for replay in 0..warm_ups + count {
            let is_last = replay + 1 == warm_ups + count;
            for buffer in self.buffers() {
                if buffer.spec.needs_restoring() {
                    buffer.restore(self.tools, 0..launches)?;
                } else if is_last && buffer.spec.data.is_none() {
                    // Poisoning every copy would leave the caches in a state that no other sample starts from.
                    buffer.restore(self.tools, launches - 1..launches)?;
                }
            }
            if self.batch.flushes {
                self.tools.flush()?;
            }
            let follows_on = is_back_to_back && replay > 0 && !is_last;
            let start = next_mark - usize::from(follows_on);
            let timed = || {
                if !follows_on {
                    backend.mark(start)?;
                }
                self.graph.as_ref().map_or_else(|| self.queue_batch(), |graph| graph.replay())?;
                backend.mark(start + 1)
            };
            gate.map_or_else(timed, |gate| self.tools.behind(gate, timed))?;
            spans.push(start);
            next_mark = start + 2;
        }
        backend.synchronize()?;
        // A gate that gave up let the host's delays into a sample.
        if gate.is_some_and(|gate| gate.take_timed_out()) {
            return Ok(Vec::new());
        }
        spans[warm_ups..].iter().map(|&start| backend.microseconds_between(start, start + 1)).try_collect()
    }
}
