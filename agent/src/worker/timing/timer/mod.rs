//! Times one case, a few checked samples at a time.

mod batches;
mod new_data;

use std::rc::Rc;
use std::time::{Duration, Instant};

use hipsweep_kernels::model::device::Runtime;
use hipsweep_kernels::model::outcome::{Check, Conditions, FailureKind, Measurement};
use hipsweep_kernels::model::samples::Samples;
use hipsweep_kernels::model::settings::{Cache, Method, Mode};

use crate::runtime::{Graph, Result};
use crate::sampling::{EarlyStopCheck, Racer, SETTLED, Standing};
use crate::telemetry::{self, run_queue};
use crate::worker::launch::launcher::Launcher;
use crate::worker::launch::rotation::{Batch, SAMPLE_MICROSECONDS};
use crate::worker::protocol::{TimingTask, WorkerCase};
use crate::worker::tools::Tools;
use crate::worker::verify::problem::Problem;

/// About what a pair of events adds to a lone launch on a GPU. It only sizes the batch, and is in no reported time.
const LONE_LAUNCH_OVERHEAD_MICROSECONDS: f64 = 2.5;

/// How many turns in a row may give no usable time before the case fails.
const MAX_EMPTY_TURNS: u32 = 3;

pub struct Timer<'a> {
    // Dropped in this order: a graph before the code and the buffers that it names.
    graph: Option<Box<dyn Graph>>,
    launcher: Launcher,
    problem: Rc<Problem>,
    tools: &'a Tools,
    /// How launches are timed. `Graph` gives way to `Gated` or `Synchronized` where capture fails.
    method: Method,
    is_yardstick: bool,
    batch: Batch,
    launch_microseconds: f64,
    may_resize: bool,
    is_on_new_data: bool,
    check: Check,
    conditions: Conditions,
    samples: Vec<f64>,
    /// The time of a launch in the first turn that gave samples.
    first_microseconds: Option<f64>,
    /// Whether each turn ends with a probe of the clock. `probe_microseconds` keeps the slowest.
    probes: bool,
    probe_microseconds: Option<f64>,
    empty_turns: u32,
    spent: Duration,
    /// How much of that a CPU gave to other processes.
    waited: Duration,
}

impl<'a> Timer<'a> {
    /// Launches the case once, checks it, and notes how long that took. Its batch is yet to be sized.
    pub fn start(
        tools: &'a Tools,
        problem: Rc<Problem>,
        case: &WorkerCase,
        task: &TimingTask,
        may_capture: bool,
    ) -> Result<Self> {
        let launcher = Launcher::load(tools, &case.kernel, &problem.buffers, problem.copies, &case.sources)?;
        let restore = || problem.restore(tools, &launcher.scratch, 1);
        if launcher.calls_host_code() {
            // A launcher's first call loads its kernels and makes its workspaces, which says nothing of the later ones.
            restore()?;
            launcher.queue(&problem.buffers, 0)?;
            tools.backend.synchronize_device()?;
            problem.inspect(tools, &launcher, 1)?;
        }
        restore()?;
        // Restoring has left the data in the caches, where it would make the launch look quicker than it will be.
        if problem.rotation().cache == Cache::Cold {
            tools.flush()?;
        }
        tools.backend.mark(0)?;
        launcher.queue(&problem.buffers, 0)?;
        tools.backend.mark(1)?;
        let mut check = problem.inspect(tools, &launcher, 1)?;
        if case.judges_itself {
            check = Check::Unchecked {
                reason: "the first variant cannot run here, which leaves this one as its own reference".into(),
            };
        }
        tools.backend.synchronize()?;
        let overhead = tools.backend.gate().map_or(0.0, |_| LONE_LAUNCH_OVERHEAD_MICROSECONDS);
        let launch_microseconds = (tools.backend.microseconds_between(0, 1)? - overhead).max(0.1);
        let method = match tools.backend.gate() {
            None => Method::Host,
            Some(_) if may_capture && !task.settings.gated && launcher.may_be_captured() => Method::Graph,
            Some(_) => plain_method(&launcher),
        };
        Ok(Self {
            graph: None,
            launcher,
            problem,
            tools,
            method,
            is_yardstick: case.is_yardstick,
            batch: Batch { launches: 1, flushes: false },
            launch_microseconds,
            may_resize: true,
            is_on_new_data: false,
            check,
            conditions: Conditions::default(),
            samples: Vec::new(),
            first_microseconds: None,
            probes: task.mode != Mode::Race && tools.device.runtime != Runtime::Cpu,
            probe_microseconds: None,
            empty_turns: 0,
            spent: Duration::ZERO,
            waited: Duration::ZERO,
        })
    }

    pub fn problem(&self) -> &Problem {
        &self.problem
    }

    pub fn launcher(&self) -> &Launcher {
        &self.launcher
    }

    pub fn needs_trial_capture(&self) -> bool {
        self.method == Method::Graph && self.launcher.calls_host_code()
    }

    /// Whether the launcher can be captured. If not, calls have failed under it, and it must be loaded afresh.
    pub fn try_capture(&self) -> Result<bool> {
        let graph = self.capture(1)?;
        self.tools.backend.synchronize().map(|()| graph.is_some())
    }

    pub fn launch_microseconds(&self) -> f64 {
        self.launch_microseconds
    }

    pub fn sample_microseconds(&self) -> f64 {
        self.launch_microseconds * f64::from(self.batch.launches)
    }

    /// Takes `count` samples, or more if the early-stop check rules out a stop. Keeps them only if the last one's
    /// output is right.
    pub fn take_turn(&mut self, count: usize, early_stop: Option<EarlyStopCheck>) -> Result<()> {
        let (started, waited_before) =
            (Instant::now(), (self.method == Method::Host).then(run_queue::waited).flatten());
        let marks = if self.is_on_new_data {
            self.queue_samples_on_new_data(count)
        } else {
            self.queue_samples(count, early_stop)
        }?;
        let probe = marks
            .last()
            .filter(|_| self.probes && !self.is_on_new_data)
            .map(|last| self.queue_probe(last + 1))
            .transpose()?;
        let check = self.problem.inspect(self.tools, &self.launcher, self.batch.launches);
        let times = self.read_spans(&marks, self.batch.launches);
        let check = check.map_err(|fault| match fault.kind {
            FailureKind::Wrong => fault.within("right on its first launch, but not on a later one"),
            _ => fault,
        })?;
        if let (Check::Passed { max_error }, Check::Passed { max_error: latest }) = (&mut self.check, check) {
            *max_error = max_error.max(latest);
        }
        self.waited += waited_before.and_then(|before| run_queue::waited()?.checked_sub(before)).unwrap_or_default();
        self.spent += started.elapsed();

        let Some(samples) = Samples::keeping_usable(times?) else {
            self.empty_turns += 1;
            return if self.empty_turns < MAX_EMPTY_TURNS { Ok(()) } else { Err(no_usable_time()) };
        };
        self.empty_turns = 0;
        // A first launch can be far slower than the rest, which leaves the batch too short to hide the gaps.
        self.launch_microseconds = samples.estimate().median;
        let better = self.problem.rotation().batch(self.problem.copies, self.launch_microseconds);
        let is_short = self.sample_microseconds() < SAMPLE_MICROSECONDS / 2.0 && better.launches > self.batch.launches;
        if std::mem::take(&mut self.may_resize) && is_short && !self.is_on_new_data {
            return self.size_batch(self.launch_microseconds);
        }
        probe.map_or(Ok(()), |mark| self.read_probe(mark))?;
        self.first_microseconds.get_or_insert(self.launch_microseconds);
        self.samples.extend(samples.values());
        Ok(())
    }

    pub fn start_over(&mut self) {
        (self.samples, self.first_microseconds, self.spent, self.waited, self.conditions) = Default::default();
    }

    /// Records the conditions, which only flag a result. A GPU that is always throttled would otherwise never give one.
    pub fn note(&mut self, conditions: Conditions) {
        self.conditions = telemetry::combined(self.conditions, conditions);
    }

    fn usable_samples(&self) -> Result<Samples> {
        Samples::keeping_usable(self.samples.iter().copied()).ok_or_else(no_usable_time)
    }

    pub fn measurement(&self, stopped_early: bool) -> Result<Measurement> {
        let samples = self.usable_samples()?;
        Ok(Measurement {
            noisy: !stopped_early && samples.estimate().spread() > SETTLED,
            stopped_early,
            probe_microseconds: self.probe_microseconds,
            launches_per_sample: self.batch.launches,
            conditions: Conditions {
                shared: self.conditions.shared.or(run_queue::was_shared(self.waited, self.spent).then_some(true)),
                ..self.conditions
            },
            library: self.launcher.blas(),
            launched: self.launcher.launched_resources(&self.tools.device).map(Box::new),
            is_on_new_data: self.is_on_new_data,
            ..Measurement::new(samples, self.method, self.problem.rotation().cache, self.check.clone())
        })
    }
}

impl Racer for Timer<'_> {
    fn taken(&self) -> usize {
        self.samples.len()
    }

    fn standings(&self) -> impl Iterator<Item = Standing> {
        self.usable_samples().into_iter().map(|samples| Standing {
            drift: self.first_microseconds.map_or(1.0, |first| self.launch_microseconds / first),
            is_yardstick: self.is_yardstick,
            shares_its_device: self.conditions.shared == Some(true),
            ..Standing::new(samples.estimate(), self.taken(), self.spent)
        })
    }
}

/// The launch gate holds only our own stream, and a launcher could work beside it or wait for it.
fn plain_method(launcher: &Launcher) -> Method {
    if launcher.calls_host_code() { Method::Synchronized } else { Method::Gated }
}

fn no_usable_time() -> hipsweep_kernels::model::outcome::Failure {
    FailureKind::Failed.because("no usable time: every interval was zero, negative, not finite or disturbed")
}
