//! Runs one command line under a keeper.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;

use hipsweep_kernels::model::device::Device;
use hipsweep_kernels::model::outcome::{Failure, FailureKind, Transcript};
use hipsweep_kernels::program::CommandLine;
use hipsweep_kernels::program::filter::FilteredOutput;
use itertools::Itertools;
use rustix::process::{Pid, Signal, kill_process_group};

use super::keeper::{KeeperEvent, KeeperRequest, ProcessEnding};
use super::masks;
use crate::os::child::{self, Child, ChildRole, JOB_TEARDOWN_TIME};
use crate::os::device_lock::DeviceLease;
use crate::os::workspace::Workspace;

/// How long past a run's own limit to wait for a keeper, in case the keeper itself has been suspended.
const KEEPER_LIMIT: Duration = Duration::from_secs(120);

/// Where a command runs, and which GPU it sees.
#[derive(Clone, Copy)]
pub struct RunContext<'a> {
    pub workspace: &'a Workspace,
    pub device: &'a Device,
    pub folder: &'a Path,
    /// The GPU's lock, for a command that is timed.
    pub lease: Option<&'a DeviceLease>,
}

pub struct FinishedProcess {
    pub output: FilteredOutput,
    pub transcript: Box<Transcript>,
    /// `None` if the process exited with status 0.
    pub failure: Option<Failure>,
    pub status: Option<i32>,
    pub was_killed: bool,
    is_stuck: bool,
}

impl FinishedProcess {
    /// Fails if the run left a process that cannot be killed, which means that the device is lost.
    pub fn ensure_not_stuck(self) -> anyhow::Result<Self> {
        anyhow::ensure!(!self.is_stuck, "`{}` left a process that cannot be killed", self.transcript.command);
        Ok(self)
    }
}

/// Formats a command line as it would be typed into a shell.
pub(super) fn shell_quoted(CommandLine { words, env }: &CommandLine) -> String {
    let is_plain =
        |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./=,:+@%".contains(c));
    let quoted =
        |word: &String| if is_plain(word) { word.clone() } else { shlex::try_quote(word).unwrap_or_default().into() };
    let line =
        env.iter().map(|(name, value)| format!("{name}={}", quoted(value))).chain(words.iter().map(quoted)).join(" ");
    format!("{line:.8000}")
}

/// Whether a signal from outside ended the keeper, the program, or the child of a shell.
fn seems_killed(ending: &ProcessEnding) -> bool {
    let ProcessEnding::Exited(raw) = ending else { return matches!(ending, ProcessEnding::Stopped) };
    child::was_killed(ExitStatus::from_raw(*raw))
}

impl RunContext<'_> {
    /// Dropping the future kills the program and all that it has started.
    pub async fn run(self, line: &CommandLine, patterns: &[&str], limit: Option<Duration>) -> FinishedProcess {
        let mut request = KeeperRequest {
            line: line.clone(),
            folder: self.folder.into(),
            patterns: patterns.iter().map(ToString::to_string).collect(),
            limit,
        };
        request.line.env.extend(masks::only(self.device, |name| std::env::var(name).ok()));
        let (ending, output) =
            self.run_keeper(&request).await.unwrap_or_else(|ending| (ending, FilteredOutput::default()));
        let name = match &line.words[..] {
            [shell, flag, script] if shell == "sh" && flag == "-c" => script,
            words => words.first().map_or("", String::as_str),
        };
        let failure =
            |kind: FailureKind, what: &str| Some(kind.because(output.explain(&format!("`{name:.200}` {what}"))));
        let failure = match &ending {
            ProcessEnding::Exited(status) => match ExitStatus::from_raw(*status) {
                status if status.success() => None,
                status if status.signal().is_some() => failure(FailureKind::Crashed, &child::ending(status)),
                status => failure(FailureKind::Failed, &child::ending(status)),
            },
            ProcessEnding::TimedOut => failure(
                FailureKind::Timeout,
                &format!("was still running after {} s", limit.unwrap_or_default().as_secs_f64()),
            ),
            ProcessEnding::Stopped => failure(FailureKind::Failed, "was stopped from outside"),
            ProcessEnding::Prevented(why) | ProcessEnding::Lost(why) => failure(FailureKind::Failed, why),
            ProcessEnding::Stuck => failure(FailureKind::Failed, "left a process that cannot be killed"),
        };
        let transcript = Box::new(Transcript { command: shell_quoted(line), output: output.text.clone() });
        let status = if let ProcessEnding::Exited(raw) = ending { ExitStatus::from_raw(raw).code() } else { None };
        // A shell and the dynamic loader keep these two statuses for what they cannot run.
        let never_ran = matches!(ending, ProcessEnding::Prevented(_)) || matches!(status, Some(126 | 127));
        let (failure, was_killed) = (failure.map(|failure| Failure { never_ran, ..failure }), seems_killed(&ending));
        if was_killed {
            tokio::time::sleep(JOB_TEARDOWN_TIME).await;
        }
        FinishedProcess {
            output,
            transcript,
            failure,
            status,
            was_killed,
            is_stuck: matches!(ending, ProcessEnding::Stuck),
        }
    }

    async fn run_keeper(self, request: &KeeperRequest) -> Result<(ProcessEnding, FilteredOutput), ProcessEnding> {
        let mut keeper = Child::spawn(ChildRole::Keeper, self.workspace)
            .map_err(|why| ProcessEnding::Prevented(format!("could not be started: {why}")))?;
        keeper.lease = self.lease.cloned();
        let mut group = None;
        let exchange = async {
            keeper.send(request).await?;
            loop {
                match keeper.receive().await? {
                    KeeperEvent::Started(id) => group = Pid::from_raw(id),
                    KeeperEvent::Ended(ending, output) => return std::io::Result::Ok((ending, output)),
                }
            }
        };
        let limit = request.limit.map_or(Duration::MAX, |limit| limit.saturating_add(KEEPER_LIMIT));
        if let Ok(Ok(ended)) = tokio::time::timeout(limit, exchange).await {
            return Ok(ended);
        }
        // Without its keeper, the group is all that can still be found of the program.
        if let Some(group) = group {
            kill_process_group(group, Signal::KILL).ok();
        }
        Err(ProcessEnding::Lost(format!(
            "was lost, since the process that watched it {}",
            keeper.cause_of_death().await
        )))
    }
}
