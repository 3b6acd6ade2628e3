//! Has a worker time cases, enforces its deadline, and decides which case a failure belongs to.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use hipsweep_kernels::model::outcome::{Failure, FailureKind, Measurement};
use hipsweep_kernels::model::settings::{Mode, Settings};

use super::{Supervisor, end};
use crate::os::child::Child;
use crate::worker::protocol::{TimingTask, WorkerCase, WorkerEvent, WorkerRequest};

/// The phase that the worker last announced, and the index of its case.
#[derive(Clone, Copy)]
enum WorkerPhase {
    Preparing(usize),
    Running(usize),
    Capturing(usize),
}

/// The measurements that end a task, or the one case that failed. Each comes with the index of its first case.
type Attempt = std::result::Result<(usize, Vec<Measurement>), (usize, Failure)>;

/// Like `Attempt`, but a failure comes with the phase in which it happened.
type TaskEnding = std::result::Result<(usize, Vec<Measurement>), (WorkerPhase, Failure)>;

impl Supervisor {
    /// Times `cases` together. One that fails drops out, and the rest start again. An error means the device is lost.
    pub async fn run(
        &mut self,
        mode: Mode,
        settings: Settings,
        cases: Vec<Arc<WorkerCase>>,
        notify: &dyn Fn(String),
    ) -> Result<Vec<Result<Measurement, Failure>>> {
        let known = |case: &Arc<WorkerCase>| self.broken_problems.get(&case.problem_key()).cloned().map(Err);
        let mut outcomes: Vec<_> = cases.iter().map(known).collect();
        let mut hazards_faced: HashMap<usize, Vec<String>> = HashMap::new();
        loop {
            let remaining: Vec<usize> = (0..cases.len()).filter(|&index| outcomes[index].is_none()).collect();
            if remaining.is_empty() {
                return Ok(outcomes.into_iter().flatten().collect());
            }
            let task =
                TimingTask::new(mode, settings, None, remaining.iter().map(|&index| cases[index].clone()).collect());
            let mut passes = match self.attempt(&task, notify, &|_, _| ()).await? {
                Ok((first, measurements)) => remaining[first..].iter().copied().zip(measurements).collect::<Vec<_>>(),
                Err((position, failure)) => {
                    outcomes[remaining[position]] = Some(Err(failure));
                    continue;
                }
            };
            for (index, timed) in passes.iter_mut().filter(|(_, timed)| timed.audit.is_some()) {
                if !hazards_faced.contains_key(index) {
                    match self.face_hazards(&cases[*index], settings, notify).await? {
                        Ok(warnings) => drop(hazards_faced.insert(*index, warnings)),
                        Err(failure) => outcomes[*index] = Some(Err(failure)),
                    }
                }
                timed.warnings.extend(hazards_faced.get(index).cloned().unwrap_or_default());
            }
            if passes.iter().all(|(index, _)| outcomes[*index].is_none()) {
                passes.into_iter().for_each(|(index, timed)| outcomes[index] = Some(Ok(timed)));
            }
        }
    }

    /// Runs the first of the heats, and as many more as the worker has time for. An error means the device is lost.
    pub async fn run_heats(
        &mut self,
        mut task: TimingTask,
        notify: &dyn Fn(String),
        on_heat: &dyn Fn(usize, Result<Measurement, Failure>),
    ) -> Result<()> {
        let known =
            |(index, case): (usize, &Arc<WorkerCase>)| Some((index, self.broken_problems.get(&case.problem_key())?));
        match task.cases.iter().enumerate().find_map(known) {
            Some((0, failure)) => on_heat(0, Err(failure.clone())),
            broken => {
                task.cases.truncate(broken.map_or(usize::MAX, |(index, _)| index));
                match self.attempt(&task, notify, &|index, heat| on_heat(index, Ok(heat))).await? {
                    Ok((index, last)) => last.into_iter().for_each(|heat| on_heat(index, Ok(heat))),
                    Err((index, failure)) => on_heat(index, Err(failure)),
                }
            }
        }
        Ok(())
    }

    async fn attempt(
        &mut self,
        task: &TimingTask,
        notify: &dyn Fn(String),
        on_heat: &dyn Fn(usize, Measurement),
    ) -> Result<Attempt> {
        let (mut task, mut done) = (task.clone(), 0);
        loop {
            if !self.uncapturable.is_empty() {
                task.uncapturable = task
                    .cases
                    .iter()
                    .map(|case| case.kernel.key())
                    .filter(|key| self.uncapturable.contains(key))
                    .collect();
            }
            self.needs_python |= task.cases.iter().any(|case| case.needs_python());
            let child = self.lease_worker(notify).await?;
            let (ending, survivor) = follow(child, &task, &|index, heat| on_heat(done + index, heat)).await?;
            survivor.into_iter().for_each(|child| self.keep(child));
            let ending = ending.map_err(|(phase, failure)| (phase, with_paths_as_written(&task, failure)));
            let (index, failure) = match ending {
                Ok((first, measurements)) => return Ok(Ok((done + first, measurements))),
                Err((WorkerPhase::Capturing(index), _)) if self.uncapturable.insert(task.cases[index].kernel.key()) => {
                    let finished = if task.mode == Mode::Heats { index } else { 0 };
                    task.cases.drain(..finished);
                    done += finished;
                    continue;
                }
                Err((WorkerPhase::Preparing(index), failure)) if failure.kind != FailureKind::Skipped => {
                    (index, self.note_broken_problem(&task.cases[index], failure))
                }
                Err((
                    WorkerPhase::Preparing(index) | WorkerPhase::Running(index) | WorkerPhase::Capturing(index),
                    failure,
                )) => (index, failure),
            };
            return Ok(Err((done + index, failure)));
        }
    }

    fn note_broken_problem(&mut self, case: &WorkerCase, failure: Failure) -> Failure {
        let key = case.problem_key();
        let is_certain = failure.kind != FailureKind::Crashed || !self.suspect_problems.insert(key);
        // The variant never ran, so it is neither wrong nor crashed.
        let failure = Failure { kind: FailureKind::Failed, ..failure };
        self.broken_problems.extend(is_certain.then(|| (key, failure.clone())));
        failure
    }
}

/// A traceback names the files where the agent has unpacked them.
fn with_paths_as_written(task: &TimingTask, failure: Failure) -> Failure {
    let python = task.cases.iter().filter(|case| case.needs_python());
    Failure { reason: python.fold(failure.reason, |reason, case| case.sources.as_written(&reason)), ..failure }
}

/// Sends the worker a task, and follows its events to the end. Returns the worker too, if it can take another task.
async fn follow(
    mut child: Child,
    task: &TimingTask,
    on_heat: &dyn Fn(usize, Measurement),
) -> Result<(TaskEnding, Option<Child>)> {
    let (mut phase, mut is_spent) = (WorkerPhase::Running(0), false);
    // The cases whose turn it is.
    let mut current = 0..if task.mode == Mode::Heats { 1 } else { task.cases.len() };
    // A failed send needs no handling here, since the worker then fails to answer.
    child.send(&WorkerRequest::Time(task.clone())).await.ok();
    let (failure, survivor) = loop {
        let limit = phase.limit(task.settings.timeout.unwrap_or(Duration::MAX));
        match tokio::time::timeout(limit, child.receive()).await {
            Ok(Ok(WorkerEvent::Preparing(index))) if current.contains(&index) => phase = WorkerPhase::Preparing(index),
            Ok(Ok(WorkerEvent::Running(index))) if current.contains(&index) => phase = WorkerPhase::Running(index),
            Ok(Ok(WorkerEvent::Capturing(index))) if current.contains(&index) => phase = WorkerPhase::Capturing(index),
            Ok(Ok(WorkerEvent::Spent)) => is_spent = true,
            Ok(Ok(WorkerEvent::Heat(measurement))) if current.end < task.cases.len() => {
                on_heat(current.start, measurement);
                (phase, current) = (WorkerPhase::Running(current.end), current.end..current.end + 1);
            }
            Ok(Ok(WorkerEvent::Passed(measurements))) if measurements.len() == current.len() => {
                if is_spent {
                    end(&mut child).await?;
                }
                return Ok((Ok((current.start, measurements)), (!is_spent).then_some(child)));
            }
            Ok(Ok(WorkerEvent::Failed(failure)))
                if failure.kind != FailureKind::Crashed && !is_spent && !matches!(phase, WorkerPhase::Capturing(_)) =>
            {
                break (failure, Some(child));
            }
            // After a fault, every later call to the runtime fails too.
            Ok(Ok(WorkerEvent::Failed(failure))) => {
                end(&mut child).await?;
                break (failure, None);
            }
            Ok(_) => {
                end(&mut child).await?;
                let death = FailureKind::Crashed.because(format!("the worker {}", child.cause_of_death().await));
                break (phase.blame(task, death), None);
            }
            Err(_) => {
                let hang = FailureKind::Timeout.because(format!("still running after {} s", limit.as_secs_f64()));
                end(&mut child).await?;
                break (phase.blame(task, hang), None);
            }
        }
    };
    Ok((Err((phase, failure)), survivor))
}

impl WorkerPhase {
    /// Preparing gets a longer limit, since a reference is often a plain loop, far slower than what it checks.
    fn limit(self, timeout: Duration) -> Duration {
        match self {
            Self::Running(_) => timeout,
            // A launcher may wait for ever on work that a capture only records.
            Self::Capturing(_) => timeout.min(Duration::from_secs(20)),
            Self::Preparing(_) => timeout.saturating_mul(2).saturating_add(Duration::from_secs(60)),
        }
    }

    fn blame(self, task: &TimingTask, failure: Failure) -> Failure {
        let Self::Preparing(index) = self else { return failure };
        let has_stages = task.cases[index].prepare.is_some() || task.cases[index].finish.is_some();
        failure.within(match has_stages {
            true if task.cases[index].is_python() => "the file's import, `inputs` or the reference",
            true => "[prepare], the reference or [finish]",
            false => "the reference",
        })
    }
}
