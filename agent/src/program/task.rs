//! Runs an AgentKernelArena task's correctness and performance commands, in the folder where it was compiled.

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use hipsweep_kernels::input::files::{MAX_SPEC_BYTES, read_within};
use hipsweep_kernels::model::outcome::{Check, Conditions, Facts, Failure, FailureKind, Measurement, Outcome, Part};
use hipsweep_kernels::model::samples::Samples;
use hipsweep_kernels::model::settings::Settings;
use hipsweep_kernels::program::CommandLine;
use hipsweep_kernels::program::arena::envelope::{self, Envelope, TaskProtocol};
use hipsweep_kernels::program::arena::{self, ArenaTask, TaskStage, TestCase};
use hipsweep_kernels::program::filter::FilteredOutput;

use crate::os::blocking::off_thread;
use crate::os::device_lock::DeviceLease;

use super::process::{FinishedProcess, RunContext};
use crate::supervisor::Supervisor;

/// Removes stale reports, which may have been shipped with the task or written by an earlier command.
async fn remove_reports(folder: &Path) -> Result<(), Failure> {
    let paths = arena::PERFORMANCE_REPORTS.iter().chain([&arena::CORRECTNESS_REPORT]).map(|path| folder.join(path));
    let paths: Vec<_> = paths.collect();
    let removal = off_thread(move || paths.iter().filter(|path| path.is_file()).try_for_each(std::fs::remove_file));
    removal.await.map_err(|why| FailureKind::Failed.because(format!("an old report cannot be removed: {why}")))
}

/// Parses a file with `reader`, or returns `None` if there is no such file.
async fn read<T: Send + 'static>(
    path: std::path::PathBuf,
    reader: impl FnOnce(&[u8]) -> T + Send + 'static,
) -> io::Result<Option<T>> {
    off_thread(move || {
        path.is_file().then(|| read_within(&path, MAX_SPEC_BYTES).map(|bytes| reader(&bytes))).transpose()
    })
    .await
}

/// Checks and times a task under the device's lock. The outer error means that the device is lost.
pub async fn run(
    supervisor: &mut Supervisor,
    context: RunContext<'_>,
    task: &ArenaTask,
    settings: Settings,
    facts: &mut Facts,
    notify: &dyn Fn(String),
) -> Result<Result<Measurement, Failure>> {
    let mut run = TaskRun { context, task, settings, facts };
    match supervisor.watch(notify, |lease| run.both_stages(lease)).await? {
        (Ok((cases, check)), conditions) => Ok(run.record(cases, &check, conditions)),
        (Err(Stop::Failed(failure)), _) => Ok(Err(failure)),
        (Err(Stop::DeviceLost(why)), _) => Err(why),
    }
}

struct TaskRun<'a> {
    context: RunContext<'a>,
    task: &'a ArenaTask,
    settings: Settings,
    facts: &'a mut Facts,
}

/// Why a task has no result.
enum Stop {
    Failed(Failure),
    DeviceLost(anyhow::Error),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl TaskRun<'_> {
    async fn command(
        &mut self,
        lease: Option<&DeviceLease>,
        stage: &TaskStage,
        line: &CommandLine,
        patterns: &[&str],
    ) -> Result<FinishedProcess, Stop> {
        remove_reports(self.context.folder).await?;
        let ran =
            RunContext { lease, ..self.context }.run(line, patterns, stage.timeout.or(self.settings.timeout)).await;
        let ran = ran.ensure_not_stuck().map_err(Stop::DeviceLost)?;
        self.facts.transcript = Some(ran.transcript.clone());
        Ok(ran)
    }

    /// Runs one action of schema 2. Its commands share a time limit, and stop at the first that fails.
    async fn action(
        &mut self,
        lease: Option<&DeviceLease>,
        stage: &TaskStage,
        names: [&str; 2],
    ) -> Result<Envelope, Stop> {
        let (started, mut envelope) = (Instant::now(), Envelope::default());
        for (index, line) in stage.lines().enumerate() {
            let spent = if index == 0 { Duration::ZERO } else { started.elapsed() };
            let left =
                TaskStage { timeout: stage.timeout.map(|limit| limit.saturating_sub(spent)), ..TaskStage::default() };
            let FinishedProcess { output, failure, status, .. } =
                self.command(lease, &left, &line, &[envelope::PATTERN]).await?;
            match (envelope.add(&output, failure.is_none(), names), failure) {
                (added, Some(failure)) if status.is_none() || added.is_err() => {
                    return Err(failure.within(names[1]).into());
                }
                (Err(why), _) => return Err(FailureKind::Failed.because(why).within(names[1]).into()),
                _ if envelope.failure.is_some() => break,
                _ => {}
            }
        }
        Ok(envelope)
    }

    async fn all_actions(
        &mut self,
        lease: Option<&DeviceLease>,
        protocol: &TaskProtocol,
    ) -> Result<(Vec<TestCase>, Check), Stop> {
        let failed = |action| move |why: String| FailureKind::Failed.because(why).within(action);
        let (task, role) = (self.task, protocol.role.name());
        let manifest = self.action(lease, &protocol.validation, ["task", "validate-task"]).await?;
        manifest.failure.clone().map_or(Ok(()), Err).map_err(failed("validate-task"))?;
        let checked = self.action(lease, &task.correctness, [role, "correctness"]).await?;
        let check = match &checked.failure {
            None => Check::Reported,
            Some(why) if checked.is_mismatch && protocol.may_mismatch => {
                Check::Unchecked { reason: format!("the task allows its baseline to mismatch: {why:.300}") }
            }
            Some(why) if checked.is_mismatch => {
                return Err(FailureKind::Wrong.because(why).within("correctness").into());
            }
            Some(why) => return Err(failed("correctness")(why.clone()).into()),
        };
        checked.require_all_of(&manifest, "correctness").map_err(failed("correctness"))?;
        let timed = self.action(lease, &task.performance, [role, "performance"]).await?;
        let complete = timed.failure.clone().map_or_else(|| timed.require_all_of(&manifest, "performance"), Err);
        Ok((complete.and_then(|()| timed.test_cases(&checked)).map_err(failed("performance"))?, check))
    }

    async fn both_stages(&mut self, lease: Option<DeviceLease>) -> Result<(Vec<TestCase>, Check), Stop> {
        if let Some(protocol) = &self.task.protocol {
            return self.all_actions(lease.as_ref(), protocol).await;
        }
        let ArenaTask { correctness, performance, .. } = self.task;
        let mut check = Check::Unchecked { reason: "the task has no `correctness_command`".into() };
        for line in correctness.lines() {
            let ran = self.command(lease.as_ref(), correctness, &line, &arena::CORRECTNESS_PATTERNS).await?;
            let verdict = self.judge(ran).await.map_err(|why| why.within("correctness"))?;
            check = if check == Check::Reported { check } else { verdict };
        }
        let mut last = FilteredOutput::default();
        // As in the arena, the first command that times anything is the last to run.
        for line in performance.lines() {
            let FinishedProcess { output, failure, .. } =
                self.command(lease.as_ref(), performance, &line, &arena::PERFORMANCE_PATTERNS).await?;
            failure.map_or(Ok(()), |why| Err(why.within("performance")))?;
            let cases = self.test_cases(&output).await.map_err(|why| FailureKind::Failed.because(why))?;
            // If a test case has failed, a printed failure is put down to it, and the others keep their times.
            if let Some(reason) =
                arena::printed_failure(&output).filter(|_| cases.iter().all(|case| case.microseconds.is_ok()))
            {
                return Err(FailureKind::Failed.because(reason).within("performance").into());
            }
            if !cases.is_empty() {
                return Ok((cases, check));
            }
            last = output;
        }
        Err(FailureKind::Failed
            .because(last.explain("performance: it gave no time, in a report or in its output"))
            .into())
    }

    async fn judge(&self, ran: FinishedProcess) -> Result<Check, Failure> {
        if let Some(failure) = ran.failure {
            // The shell keeps the higher statuses for a command that it could not run, or that died.
            let reported_wrong = matches!(ran.status, Some(1..126));
            return Err(if reported_wrong { FailureKind::Wrong.because(failure.reason) } else { failure });
        }
        let check = arena::judge_correctness(&ran.output)?;
        match read(self.context.folder.join(arena::CORRECTNESS_REPORT), arena::report_says_failed).await {
            Ok(Some(Some(reason))) => Err(FailureKind::Wrong.because(reason)),
            _ => Ok(check),
        }
    }

    async fn test_cases(&self, output: &FilteredOutput) -> Result<Vec<TestCase>, String> {
        let is_torch2hip = self.task.is_torch2hip;
        for path in arena::PERFORMANCE_REPORTS {
            let cases =
                read(self.context.folder.join(path), move |bytes| arena::read_report(bytes, is_torch2hip)).await;
            let cases = cases.map_err(|why| why.to_string()).and_then(Option::transpose);
            if let Some(cases) =
                cases.map_err(|why| format!("cannot read {path}: {why}"))?.filter(|cases| !cases.is_empty())
            {
                return Ok(cases);
            }
        }
        arena::read_printed(output).map_err(|why| format!("cannot read the performance command's output: {why}"))
    }

    /// Stores each test case's result, which reports show in place of the task's. The task fails with the first test
    /// case that fails.
    fn record(&mut self, cases: Vec<TestCase>, check: &Check, conditions: Conditions) -> Result<Measurement, Failure> {
        let timed = |case: &TestCase| {
            let samples =
                Samples::try_from(vec![case.microseconds.clone()?]).map_err(|why| FailureKind::Failed.because(why))?;
            Ok(Measurement { conditions, ..Measurement::of_program(samples.clone(), samples, check.clone()) })
        };
        let is_skipped = |why: &Failure| why.kind == FailureKind::Skipped;
        let whole = cases
            .iter()
            .map(timed)
            .min_by_key(|it| it.as_ref().map_or_else(|why| 2 * u8::from(is_skipped(why)), |_| 1));
        let parts = cases.into_iter().map(|case| Part {
            outcome: timed(&case).map_or_else(Outcome::Failed, Outcome::Pass),
            shape: case.shape,
            tags: case.tags,
        });
        self.facts.parts = parts.collect();
        whole.unwrap_or_else(|| Err(FailureKind::Failed.because("it has no test cases")))
    }
}
