//! Runs a task: one case by itself, or several in turns.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hipsweep_kernels::model::device::{Ceilings, Runtime};
use hipsweep_kernels::model::outcome::{FailureKind, Measurement};
use hipsweep_kernels::model::settings::{Cache, Mode};
use itertools::Itertools;

use super::audit::{Auditor, Hazards};
use super::describe;
use super::protocol::{Hazard, TimingTask, WorkerCase, WorkerEvent};
use super::timing::ceilings;
use super::timing::sampler::Sampler;
use super::timing::timer::Timer;
use super::tools::Tools;
use super::verify::problem::{Problem, ProblemKey};
use crate::runtime::{Result, usage};
use crate::sampling::incumbent::Incumbent;
use crate::telemetry::Monitor;

/// After a pause this long, a GPU's clocks may have dropped.
const PAUSE: Duration = Duration::from_millis(200);

/// How long heats follow one another with no new request, before others may have a turn on the device. It is less than
/// `PAUSE`, so that two agents can share a GPU without warming it up each time.
const HEATS_AT_A_STRETCH: Duration = Duration::from_millis(150);

struct MemoryUse {
    free_on_device: u64,
    resident: u64,
}

impl MemoryUse {
    fn of(tools: &Tools) -> Self {
        Self { free_on_device: tools.backend.free_bytes().unwrap_or(0), resident: usage::resident_bytes() }
    }

    fn growth_since(&self, before: &Self) -> u64 {
        before.free_on_device.saturating_sub(self.free_on_device).max(self.resident.saturating_sub(before.resident))
    }
}

/// A device, with what the last task left on it.
pub struct DeviceContext<'a> {
    tools: &'a Tools,
    monitor: Monitor,
    problems: Vec<Rc<Problem>>,
    hazards: Hazards,
    last_busy: Option<Instant>,
}

impl<'a> DeviceContext<'a> {
    pub fn new(tools: &'a Tools, monitor: Monitor) -> Self {
        Self { tools, monitor, problems: Vec::new(), hazards: Hazards::default(), last_busy: None }
    }

    pub fn ceilings(&mut self) -> Result<Ceilings> {
        let ceilings = ceilings::measure(self.tools)?;
        // Measuring warmed the device up, so a sweep that starts at once needs no other warm-up.
        self.last_busy = ceilings.fp32_tflops.map(|_| Instant::now());
        self.monitor.resume();
        Ok(ceilings)
    }

    /// Frees the device's memory for an external program, and returns the monitor with which to watch it.
    pub fn release_memory(&mut self) -> &mut Monitor {
        self.problems.clear();
        self.hazards = Hazards::default();
        self.tools.modules.forget();
        &mut self.monitor
    }

    /// Runs a task. Returns the measurements of all the cases, or of the last heat that ran, or else the first failure.
    pub fn run_task(&mut self, task: &TimingTask, announce: &dyn Fn(WorkerEvent)) -> Result<Vec<Measurement>> {
        if task.mode != Mode::Heats {
            return self.time_together(task, 0..task.cases.len(), Incumbent::default(), announce);
        }
        let (started, mut leader) = (Instant::now(), task.incumbent);
        for (index, case) in task.cases.iter().enumerate() {
            let incumbent = leader.as_mut().filter(|_| !case.is_yardstick);
            let heat = self.time_together(
                task,
                index..index + 1,
                incumbent.as_deref().copied().unwrap_or_default(),
                announce,
            )?;
            incumbent.into_iter().zip(&heat).for_each(|(incumbent, heat)| incumbent.note(heat.samples.estimate()));
            if index + 1 == task.cases.len() || started.elapsed() >= HEATS_AT_A_STRETCH || self.tools.modules.is_spent()
            {
                return Ok(heat);
            }
            heat.into_iter().map(WorkerEvent::Heat).for_each(announce);
        }
        Ok(Vec::new())
    }

    pub fn face(
        &mut self,
        hazard: Hazard,
        case: &Arc<WorkerCase>,
        cache: Option<Cache>,
        running: &dyn Fn(bool),
    ) -> Result<Option<String>> {
        let case = &describe::case(self.tools, case, &|| ())?;
        let key = ProblemKey::of(self.tools, case, self.cache_mode(cache));
        let problem = self.problem(key).map_or_else(|| Problem::prepare(self.tools, case, key).map(Rc::new), Ok)?;
        self.problems = vec![problem.clone()];
        self.hazards.face(self.tools, hazard, &problem, case, running)
    }

    fn cache_mode(&self, chosen: Option<Cache>) -> Cache {
        chosen.unwrap_or(if self.tools.device.runtime == Runtime::Cpu { Cache::Warm } else { Cache::Cold })
    }

    /// Times the cases, and finds out whether a Python exception has left the device unusable.
    fn time_together(
        &mut self,
        task: &TimingTask,
        cases: Range<usize>,
        incumbent: Incumbent,
        announce: &dyn Fn(WorkerEvent),
    ) -> Result<Vec<Measurement>> {
        let described = describe::task(self.tools, task, cases.clone(), announce);
        let outcome = described.and_then(|task| self.time_described(&task, cases.clone(), incumbent, announce));
        if outcome.is_err() && task.cases[cases].iter().any(|case| case.needs_python()) {
            // A thread that the case has left would fault in another's time. And a missing Python may since be installed.
            if self.tools.python.as_ref().map_or(true, |python| python.has_threads()) {
                self.tools.modules.note_lost(u64::MAX);
            }
            self.tools.backend.synchronize_device()?;
        }
        outcome
    }

    fn time_described(
        &mut self,
        task: &TimingTask,
        cases: Range<usize>,
        incumbent: Incumbent,
        announce: &dyn Fn(WorkerEvent),
    ) -> Result<Vec<Measurement>> {
        let is_cpu = self.tools.device.runtime == Runtime::Cpu;
        let cache = self.cache_mode(task.settings.cache);
        self.hazards = Hazards::default();
        let keys =
            cases.clone().map(|index| (index, ProblemKey::of(self.tools, &task.cases[index], cache))).collect_vec();
        self.problems.retain(|problem| keys.iter().any(|(_, key)| *key == problem.key));
        let inherited = !self.problems.is_empty();

        for &(index, key) in &keys {
            if self.problem(key).is_none() {
                announce(WorkerEvent::Preparing(index));
                self.problems.push(Rc::new(Problem::prepare(self.tools, &task.cases[index], key)?));
            }
        }
        if !is_cpu && self.last_busy.is_none_or(|busy| busy.elapsed() > PAUSE) {
            self.tools.warm_up()?;
            self.monitor.resume();
        }
        let is_library = |case: &WorkerCase| case.kernel.code().is_some_and(|(_, artifact)| artifact.is_library);
        let may_leak = task.cases[cases.clone()].iter().any(|case| case.is_python() || is_library(case));
        let before = may_leak.then(|| MemoryUse::of(self.tools));
        let outcome = self.time(task, &keys, incumbent, announce);
        // A worker whose Python has failed is found out by its next case.
        self.tools.python.iter().for_each(|python| drop(python.release_memory()));
        before
            .into_iter()
            .for_each(|before| self.tools.modules.note_lost(MemoryUse::of(self.tools).growth_since(&before)));
        self.last_busy = Some(Instant::now());

        if outcome.as_ref().is_err_and(|failure| failure.kind == FailureKind::Wrong) {
            // Loaded code is dropped, since a wild store can reach it as well as the data.
            self.tools.modules.forget();
            if !self.is_intact()? {
                self.problems.clear();
                // An earlier case may have done the damage, so this one is judged again on fresh data.
                if inherited {
                    return self.time_described(task, cases, incumbent, announce);
                }
            }
        }
        outcome
    }

    fn problem(&self, key: ProblemKey) -> Option<Rc<Problem>> {
        self.problems.iter().find(|problem| problem.key == key).cloned()
    }

    fn is_intact(&self) -> Result<bool> {
        self.problems.iter().try_fold(true, |intact, problem| Ok(intact && problem.is_intact(self.tools)?))
    }

    /// Each key comes with its case's index.
    fn time(
        &mut self,
        task: &TimingTask,
        keys: &[(usize, ProblemKey)],
        incumbent: Incumbent,
        announce: &dyn Fn(WorkerEvent),
    ) -> Result<Vec<Measurement>> {
        let mut timers = Vec::new();
        for (index, problem) in keys.iter().filter_map(|&(index, key)| Some((index, self.problem(key)?))) {
            announce(WorkerEvent::Running(index));
            let case = &task.cases[index];
            let may_capture = task.uncapturable.is_empty() || !task.uncapturable.contains(&case.kernel.key());
            let mut timer = Timer::start(self.tools, problem.clone(), case, task, may_capture)?;
            if timer.needs_trial_capture() {
                announce(WorkerEvent::Capturing(index));
                if !timer.try_capture()? {
                    drop(timer);
                    timer = Timer::start(self.tools, problem, case, task, false)?;
                }
                announce(WorkerEvent::Running(index));
            }
            timers.push(timer);
        }
        let cases = keys.iter().map(|(index, _)| &*task.cases[*index]).collect_vec();
        let announce_timer = |event: fn(usize) -> WorkerEvent, timer: usize| announce(event(keys[timer].0));
        let mut auditor = Auditor::new(self.tools, task, &cases, &announce_timer);
        loop {
            let (timers, announce) = (&mut timers, &|timer| announce_timer(WorkerEvent::Running, timer));
            let sampler = Sampler { timers, mode: task.mode, incumbent, monitor: &mut self.monitor, announce };
            let mut measurements = sampler.time(task.settings.samples)?;
            if auditor.confirms(timers, &mut measurements)? {
                return Ok(measurements);
            }
            timers.iter_mut().for_each(Timer::start_over);
        }
    }
}
