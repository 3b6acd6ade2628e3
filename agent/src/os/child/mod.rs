//! Child processes that are this same binary, and the socket to each.

mod frame;
mod parent;
mod reaping;

use std::collections::VecDeque;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use hipsweep_kernels::input::python::INTERPRETER_VARIABLE;
use itertools::Itertools;
use rustix::process::{self, Pid, Signal};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::task::JoinHandle;

pub use parent::Parent;
pub use reaping::{adopt_orphans, reap_all};

use super::device_lock::DeviceLease;
use super::workspace::Workspace;
use crate::runtime::signals::deferring_termination;
use frame::{body_for, frame};

/// How long to wait for a killed process, which can take seconds to release a GPU.
pub const EXIT_LIMIT: Duration = Duration::from_secs(10);
/// How long to wait before blaming a case for a killed child. Slurm kills a job's processes one by one, children first,
/// so the agent may be next.
pub const JOB_TEARDOWN_TIME: Duration = Duration::from_secs(1);
/// Matches the messages by which a compiler's driver or `make` reports that its own child was killed; its exit status
/// does not show that. Each form begins with the tool's name, so that a diagnostic quoting a user's source cannot
/// match.
pub const KILLED_CHILD: &str = concat!(
    r"^[^:\s]+ ?: (?:fatal |internal compiler )?error: (?:Killed signal terminated program|Killed \(program",
    r"|unable to execute command: Killed|\S+ terminated with signal 9\b)",
    r"|^nvcc error *: .* died due to signal 9\b",
    r"|^g?make(?:\[\d+\])?: \*\*\* .* (?:Killed|Error 137)$",
);
const STDERR_TAIL_BYTES: usize = 2000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ChildRole {
    Worker { hosts_python: bool },
    Compile,
    Keeper,
    Probe,
}

impl ChildRole {
    pub fn flag(self) -> &'static str {
        match self {
            Self::Worker { hosts_python: false } => "--as-worker",
            Self::Worker { hosts_python: true } => "--as-python-worker",
            Self::Compile => "--as-compiler",
            Self::Keeper => "--as-keeper",
            Self::Probe => "--as-probe",
        }
    }
}

/// A child process. Dropping it kills the child and whatever that has started.
pub struct Child {
    role: ChildRole,
    process: tokio::process::Child,
    group: Pid,
    socket: tokio::net::UnixStream,
    stderr_tail: JoinHandle<VecDeque<u8>>,
    /// If the child is dropped while it holds a lease, the GPU stays locked until the child has been reaped.
    pub lease: Option<DeviceLease>,
}

/// How a child ended, with what it last printed.
pub struct Death {
    description: String,
    pub was_killed: bool,
}

impl std::fmt::Display for Death {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.description)
    }
}

impl Child {
    pub fn spawn(role: ChildRole, workspace: &Workspace) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        // This path still works after the binary on disk has been replaced.
        let mut command = tokio::process::Command::new("/proc/self/exe");
        if role != ChildRole::Keeper {
            // Headers found through these would be in no build's key, so an edit to one would go unnoticed.
            command.env_remove("CPATH").env_remove("CPLUS_INCLUDE_PATH");
        }
        command.envs(workspace.interpreter.iter().map(|path| (INTERPRETER_VARIABLE, path)));
        if matches!(role, ChildRole::Worker { .. }) {
            // A worker has one stream. CUDA's default of eight channels doubles a context's setup and teardown.
            command.env("CUDA_DEVICE_MAX_CONNECTIONS", "1");
        }
        command
            .arg0(std::env::args_os().next().unwrap_or_default())
            .arg(role.flag())
            .env("TMPDIR", workspace.temporary())
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .process_group(0);
        // SIGTERM is meant to end a keeper, and its program.
        let mut process =
            if role == ChildRole::Keeper { command.spawn() } else { deferring_termination(|| command.spawn()) }?;
        let mut stderr = process.stderr.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let stderr_tail = tokio::spawn(async move {
            let (mut kept, mut chunk) = (VecDeque::new(), [0; 4096]);
            while let Ok(count @ 1..) = stderr.read(&mut chunk).await {
                kept.extend(&chunk[..count]);
                kept.drain(..kept.len().saturating_sub(STDERR_TAIL_BYTES));
            }
            kept
        });
        ours.set_nonblocking(true)?;
        let group = process.id().and_then(|id| Pid::from_raw(id.cast_signed())).ok_or(io::ErrorKind::NotFound)?;
        Ok(Self { role, process, group, socket: tokio::net::UnixStream::from_std(ours)?, stderr_tail, lease: None })
    }

    /// Returns `None` if the child has died. A kill from outside while it was idle must not fail its next task.
    pub fn if_running(mut self) -> Option<Self> {
        matches!(self.process.try_wait(), Ok(None)).then_some(self)
    }

    pub async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.socket.write_all(&frame(message)?).await
    }

    pub async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let mut header = [0; 4];
        self.socket.read_exact(&mut header).await?;
        let mut body = body_for(header)?;
        self.socket.read_exact(&mut body).await?;
        postcard::from_bytes(&body).map_err(io::Error::other)
    }

    pub async fn exchange<T: DeserializeOwned>(&mut self, message: &impl Serialize) -> io::Result<T> {
        self.send(message).await?;
        self.receive().await
    }

    fn kill_group(&self) {
        // The group's id stays taken while it has a member, and a child is dropped soon after it has been reaped.
        process::kill_process_group(self.group, Signal::KILL).ok();
    }

    /// Kills the child and waits for it. Returns `None` if it is stuck in the driver and will not die.
    pub async fn kill(&mut self) -> Option<ExitStatus> {
        self.kill_group();
        tokio::time::timeout(EXIT_LIMIT, self.process.wait()).await.ok()?.ok()
    }

    /// Reports how a child whose socket has closed ended, and what it last printed.
    pub async fn cause_of_death(mut self) -> Death {
        let status = self.kill().await;
        let was_killed = status.is_some_and(was_killed);
        if was_killed {
            tokio::time::sleep(JOB_TEARDOWN_TIME).await;
        }
        let ending = status.map_or("stopped answering".into(), ending);
        let printed = tokio::time::timeout(Duration::from_secs(1), &mut self.stderr_tail).await;
        let printed = Vec::from(printed.ok().and_then(Result::ok).unwrap_or_default());
        let printed = String::from_utf8_lossy(&printed);
        let last_lines = printed.lines().filter(|line| !line.trim().is_empty()).tail(4);
        Death { description: std::iter::once(&*ending).chain(last_lines).join("\n"), was_killed }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // A keeper must outlive its program, which it kills when the socket closes.
        if self.role != ChildRole::Keeper {
            self.kill_group();
        }
        reaping::reap_group(self.group, self.lease.take());
    }
}

/// Whether a signal from outside ended the process, or the command that a shell ran for it.
pub fn was_killed(status: ExitStatus) -> bool {
    let signal = status.signal().or(status.code().map(|code| code - 128));
    [Signal::KILL, Signal::TERM].iter().any(|fatal| signal == Some(fatal.as_raw()))
}

pub fn ending(status: ExitStatus) -> String {
    let Some(number) = status.signal() else { return format!("exited with status {}", status.code().unwrap_or(0)) };
    let meaning = match Signal::from_named_raw(number) {
        Some(Signal::SEGV) => "SIGSEGV, an illegal memory access",
        Some(Signal::BUS) => "SIGBUS, an illegal memory access",
        Some(Signal::ABORT) => "SIGABRT, an abort",
        Some(Signal::FPE) => "SIGFPE, a division by zero",
        Some(Signal::ILL) => "SIGILL, a trap or an illegal instruction",
        Some(Signal::KILL) => "SIGKILL, from outside or for want of memory",
        _ => return format!("died of signal {number}"),
    };
    format!("died of {meaning}")
}
