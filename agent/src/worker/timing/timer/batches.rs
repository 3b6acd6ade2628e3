//! What a timer queues on the device: its batch of launches, between marks.

use hipsweep_kernels::model::settings::Method;
use itertools::Itertools;

use super::{Timer, plain_method};
use crate::runtime::{Graph, Result};
use crate::sampling::EarlyStopCheck;
use crate::worker::launch::buffers::DeviceBuffer;
use crate::worker::verify::problem::Problem;

/// A sample this long gains nothing from a warm-up, and the delay in queueing it is lost in it.
const LONG_MICROSECONDS: f64 = 10_000.0;

impl Timer<'_> {
    pub(super) fn buffers(&self) -> impl Iterator<Item = &DeviceBuffer> {
        self.problem.buffers.iter().chain(&self.launcher.scratch)
    }

    /// Chooses the batch's size, restores every copy that it uses, whatever other cases left there, and captures it.
    pub fn size_batch(&mut self, launch_microseconds: f64) -> Result<()> {
        self.batch = self.problem.rotation().batch(self.problem.copies, launch_microseconds);
        if self.is_on_new_data {
            self.batch.launches = 1;
        }
        self.problem.restore(self.tools, &self.launcher.scratch, self.batch.launches)?;
        self.graph = None;
        if self.method == Method::Graph {
            self.graph = self.capture(self.batch.launches)?;
            self.method = self.graph.as_ref().map_or(plain_method(&self.launcher), |_| Method::Graph);
        }
        Ok(())
    }

    pub(super) fn capture(&self, launches: u32) -> Result<Option<Box<dyn Graph>>> {
        self.launcher.capture(self.tools, launches, &|| self.queue_launches(launches))
    }

    /// Checks the very graph that was timed, on other inputs at the same addresses. A launcher's host code may have
    /// put less into it than it does when it is called.
    pub fn check_graph_on(&self, other: &Problem) -> Result<()> {
        let Some(graph) = self.graph.as_ref().filter(|_| self.launcher.calls_host_code()) else { return Ok(()) };
        let launches = self.batch.launches;
        other.restore(self.tools, &self.launcher.scratch, launches)?;
        graph.replay()?;
        other
            .inspect(self.tools, &self.launcher, launches)
            .map(drop)
            .map_err(|failure| failure.within("as it was captured"))
    }

    pub(super) fn queue_launches(&self, launches: u32) -> Result<()> {
        (0..launches).try_for_each(|number| {
            self.launcher.queue(&self.problem.buffers, number)?;
            self.wait_if_synchronized()
        })
    }

    pub(super) fn wait_if_synchronized(&self) -> Result<()> {
        if self.method == Method::Synchronized { self.tools.backend.synchronize_device() } else { Ok(()) }
    }

    /// Queues `count` samples, and returns the mark at which each starts. The host keeps ahead of the device, which
    /// then has no idle time between marks.
    pub(super) fn queue_samples(&self, mut count: usize, mut early_stop: Option<EarlyStopCheck>) -> Result<Vec<usize>> {
        let (backend, launches) = (&self.tools.backend, self.batch.launches);
        let gate = backend.gate().filter(|_| self.method == Method::Gated);
        let is_back_to_back = self.graph.is_some() && !self.batch.flushes && !self.problem.rotation().restores;
        let warm_ups = usize::from(self.sample_microseconds() < LONG_MICROSECONDS);
        let (mut spans, mut next_mark) = (Vec::new(), 0);
        while spans.len() < warm_ups + count {
            let replay = spans.len();
            // The second sample keeps the device busy while the host reads the first.
            if let Some(early_stop) = early_stop.take_if(|_| replay == warm_ups + 2) {
                backend.wait_for(spans[warm_ups] + 1)?;
                if self.launch_time_from(spans[warm_ups], launches)? <= early_stop.far_behind_microseconds {
                    count = early_stop.samples_otherwise;
                }
            }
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
                    self.wait_if_synchronized()?;
                    backend.mark(start)?;
                    self.wait_if_synchronized()?;
                }
                self.graph.as_ref().map_or_else(|| self.queue_launches(launches), |graph| graph.replay())?;
                backend.mark(start + 1)
            };
            gate.map_or_else(timed, |gate| self.tools.queue_gated(gate, timed))?;
            spans.push(start);
            next_mark = start + 2;
        }
        Ok(spans.split_off(warm_ups))
    }

    /// Waits for the samples, and returns each in microseconds per launch.
    pub(super) fn read_spans(&self, marks: &[usize], launches: u32) -> Result<Vec<f64>> {
        self.tools.backend.synchronize()?;
        // If the launch gate timed out, a sample includes the host's delays.
        if self.tools.backend.gate().is_some_and(|gate| gate.take_timed_out()) {
            return Ok(Vec::new());
        }
        marks.iter().map(|&mark| self.launch_time_from(mark, launches)).try_collect()
    }

    /// Queues a probe of the clock right after `mark`, before the clock can change. Sensors show a change only a tenth
    /// of a second later.
    pub(super) fn queue_probe(&self, mark: usize) -> Result<usize> {
        self.tools.probe()?;
        self.tools.backend.mark(mark + 1).map(|()| mark)
    }

    pub(super) fn read_probe(&mut self, mark: usize) -> Result<()> {
        let time = self.tools.backend.microseconds_between(mark, mark + 1)?;
        if time.is_finite() && time > self.probe_microseconds.unwrap_or(0.0) {
            self.probe_microseconds = Some(time);
        }
        Ok(())
    }

    fn launch_time_from(&self, mark: usize, launches: u32) -> Result<f64> {
        Ok(self.tools.backend.microseconds_between(mark, mark + 1)? / f64::from(launches))
    }
}
