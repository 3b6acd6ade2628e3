//! Runs a task: one case by itself, or several in turns.

use std::rc::Rc;
use std::time::{Duration, Instant};

use hipsweep_kernels::device::{Ceilings, Runtime};
use hipsweep_kernels::outcome::{FailureKind, Measurement};
use hipsweep_kernels::settings::Cache;
use itertools::Itertools;

use super::measure::Timer;
use super::problem::{Key, Problem};
use super::protocol::{Event, Task};
use super::tools::Tools;
use super::{ceilings, stopping};
use crate::runtime::Result;
use crate::telemetry::Monitor;

/// After a pause this long, a GPU's clocks may have dropped.
const PAUSE: Duration = Duration::from_millis(200);

/// Short, so that drift in clocks or temperature falls on all the cases alike.
const INTERLEAVED_TURN: usize = 3;
const LONE_TURN: usize = 64;

/// A device, with what the last task left on it.
pub struct Venue<'a> {
    tools: &'a Tools,
    monitor: Monitor,
    problems: Vec<Rc<Problem>>,
    last_busy: Option<Instant>,
}

impl<'a> Venue<'a> {
    pub fn new(tools: &'a Tools, monitor: Monitor) -> Self {
        Self { tools, monitor, problems: Vec::new(), last_busy: None }
    }

    pub fn ceilings(&mut self) -> Result<Ceilings> {
        let ceilings = ceilings::measure(self.tools)?;
        // That was a warm-up too, which a sweep that starts at once need not wait for again.
        self.last_busy = ceilings.fp32_tflops.map(|_| Instant::now());
        self.monitor.resume();
        Ok(ceilings)
    }

    /// Leaves the device's memory to a program, and gives the means to watch that.
    pub fn vacate(&mut self) -> &mut Monitor {
        self.problems.clear();
        &mut self.monitor
    }

    /// One measurement for each case, or the first failure.
    pub fn hold(&mut self, task: &Task, announce: &dyn Fn(Event)) -> Result<Vec<Measurement>> {
        let is_cpu = self.tools.device.runtime == Runtime::Cpu;
        let cache = task.settings.cache.unwrap_or(if is_cpu { Cache::Warm } else { Cache::Cold });
        let keys = task.cases.iter().map(|case| Key::of(self.tools, case, cache)).collect_vec();
        self.problems.retain(|problem| keys.contains(&problem.key));
        let inherited = !self.problems.is_empty();

        for (index, (case, &key)) in task.cases.iter().zip(&keys).enumerate() {
            if self.problem(key).is_none() {
                announce(Event::Preparing(index));
                self.problems.push(Rc::new(Problem::prepare(self.tools, case, key)?));
            }
        }
        if !is_cpu && self.last_busy.is_none_or(|busy| busy.elapsed() > PAUSE) {
            self.tools.warm_up()?;
            self.monitor.resume();
        }
        let outcome = self.time(task, &keys, announce);
        self.last_busy = Some(Instant::now());

        if outcome.as_ref().is_err_and(|failure| failure.kind == FailureKind::Wrong) && !self.is_intact()? {
            self.problems.clear();
            // An earlier case may have done the damage, so this one is judged again on fresh data.
            if inherited {
                return self.hold(task, announce);
            }
        }
        outcome
    }

    fn problem(&self, key: Key) -> Option<Rc<Problem>> {
        self.problems.iter().find(|problem| problem.key == key).cloned()
    }

    fn is_intact(&self) -> Result<bool> {
        self.problems.iter().try_fold(true, |intact, problem| Ok(intact && problem.is_intact(self.tools)?))
    }

    fn time(&mut self, task: &Task, keys: &[Key], announce: &dyn Fn(Event)) -> Result<Vec<Measurement>> {
        let mut timers = Vec::new();
        for (index, (case, problem)) in
            task.cases.iter().zip(keys.iter().filter_map(|&key| self.problem(key))).enumerate()
        {
            announce(Event::Running(index));
            timers.push(Timer::start(self.tools, problem, case, task.settings.gated)?);
        }
        let is_alone = timers.len() == 1;
        let slowest = timers.iter().map(Timer::sample_microseconds).fold(0.0, f64::max);
        let mut wanted = task.settings.samples.map_or(stopping::first_round(slowest), |count| count as usize);
        let mut field = (0..timers.len()).collect_vec();
        while !field.is_empty() {
            while field.iter().any(|&index| timers[index].sample_count() < wanted) {
                for &index in &field {
                    let missing = wanted.saturating_sub(timers[index].sample_count());
                    if missing > 0 {
                        // A lone case is announced once, so that its time limit covers all its turns.
                        if !is_alone {
                            announce(Event::Running(index));
                        }
                        timers[index].take_turn(missing.min(if is_alone { LONE_TURN } else { INTERLEAVED_TURN }))?;
                        timers[index].note(self.monitor.after_work());
                    }
                }
                // Nobody always follows the same rival.
                field.reverse();
            }
            let standings: Vec<_> = field.iter().map(|&index| timers[index].standing()).try_collect()?;
            let mut going_on = stopping::going_on(task.mode, &standings).into_iter();
            field.retain(|_| going_on.next() == Some(true) && task.settings.samples.is_none());
            wanted *= 2;
        }
        timers.iter().map(Timer::measurement).collect()
    }
}
