//! The keeper: a process that runs one program, filters its output, and leaves none of its descendants alive.
//!
//! It is a subreaper, so it can still find processes that leave the program's group or session. It stops the program
//! when its socket closes, which is how it learns of an agent that has given up or been killed.

use std::cell::RefCell;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use hipsweep_kernels::program::CommandLine;
use hipsweep_kernels::program::arena::envelope::PHASE_VARIABLE;
use hipsweep_kernels::program::filter::{FilteredOutput, OutputFilter};
use hipsweep_proto::signals::Signals;
use rustix::process::{self, Pid, Resource, Rlimit, Signal, WaitOptions};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, Command};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use crate::os::child::{EXIT_LIMIT, Parent, adopt_orphans};

/// How long a process such as `tee` has, after the program has ended, to pass on the last of its output.
const GRACE: Duration = Duration::from_millis(500);

#[derive(Serialize, Deserialize)]
pub struct KeeperRequest {
    pub line: CommandLine,
    pub folder: PathBuf,
    pub patterns: Vec<String>,
    pub limit: Option<Duration>,
}

#[derive(Serialize, Deserialize)]
pub enum KeeperEvent {
    /// The program has started, in the process group with this id.
    Started(i32),
    Ended(ProcessEnding, FilteredOutput),
}

#[derive(Serialize, Deserialize)]
pub enum ProcessEnding {
    /// The program ended with this raw `wait` status.
    Exited(i32),
    TimedOut,
    /// The keeper was told to end.
    Stopped,
    /// The program could not be started, for this reason.
    Prevented(String),
    /// The keeper itself died, in this way.
    Lost(String),
    /// A process that the program started cannot be killed.
    Stuck,
}

pub fn run() -> io::Result<()> {
    adopt_orphans();
    // Core dumps are off, since one would be written to a folder that is about to be removed.
    process::setrlimit(Resource::Core, Rlimit { current: Some(0), ..process::getrlimit(Resource::Core) })?;
    let (alive, abandoned) = oneshot::channel::<()>();
    let parent = Parent::connect_with(move || drop(alive))?;
    let Ok(request) = parent.receive::<KeeperRequest>() else { return Ok(()) };
    let filter = RefCell::new(OutputFilter::new(&request.patterns).map_err(io::Error::other)?);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let ending = runtime.block_on(keep(&request, &parent, &filter, abandoned));
    let ending = ending.unwrap_or_else(|why| ProcessEnding::Prevented(format!("could not be started: {why}")));
    // The agent may have gone.
    parent.send(&KeeperEvent::Ended(ending, filter.into_inner().finish())).ok();
    Ok(())
}

async fn keep(
    request: &KeeperRequest,
    parent: &Parent,
    filter: &RefCell<OutputFilter>,
    abandoned: oneshot::Receiver<()>,
) -> io::Result<ProcessEnding> {
    let mut signals = Signals::catch()?;
    let mut program = start(request).await?;
    parent.send(&KeeperEvent::Started(program.id().unwrap_or(0).cast_signed())).ok();
    let (stdout, stderr) = (program.stdout.take(), program.stderr.take());
    let reading = async { tokio::join!(feed(stdout, false, filter), feed(stderr, true, filter)) };
    let mut reading = std::pin::pin!(futures_util::future::maybe_done(reading));
    let ending = tokio::select! {
        status = program.wait() => status.map_or(ProcessEnding::Stopped, |status| ProcessEnding::Exited(status.into_raw())),
        () = sleep(request.limit.unwrap_or(Duration::MAX)) => ProcessEnding::TimedOut,
        _ = abandoned => ProcessEnding::Stopped,
        _ = signals.next() => ProcessEnding::Stopped,
        ending = async { reading.as_mut().await; std::future::pending().await } => ending,
    };
    if matches!(ending, ProcessEnding::Exited(_)) {
        timeout(GRACE, reading.as_mut()).await.ok();
    }
    if !kill_descendants() {
        return Ok(ProcessEnding::Stuck);
    }
    // Reads what is left in the pipes. Only a process that is no descendant could hold them open now.
    timeout(EXIT_LIMIT, reading).await.ok();
    Ok(ending)
}

/// A file in the folder takes precedence over one on the `PATH`.
pub fn command(line: &CommandLine, folder: &Path) -> io::Result<Command> {
    let (name, arguments) = line.words.split_first().ok_or_else(|| io::Error::other("the command is empty"))?;
    let path = folder.join(name);
    let mut command = Command::new(if path.is_file() { path.as_os_str() } else { name.as_ref() });
    // Our variables are removed, since some of them point to the access files. The arena removes its own too.
    let is_arenas = line.env.iter().any(|(name, _)| name == PHASE_VARIABLE);
    let is_removed = |name: &[u8]| name.starts_with(b"HIPSWEEP_") || (is_arenas && name.starts_with(b"ARENA_"));
    for (name, _) in std::env::vars_os().filter(|(name, _)| is_removed(name.as_encoded_bytes())) {
        command.env_remove(name);
    }
    command.arg0(name).args(arguments).current_dir(folder).env("PWD", folder).envs(line.env.iter().cloned());
    Ok(command)
}

async fn start(KeeperRequest { line, folder, .. }: &KeeperRequest) -> io::Result<Child> {
    let mut command = command(line, folder)?;
    // The program gets its own process group, so that a script's `kill 0` spares the keeper.
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
    let started = Instant::now();
    loop {
        match command.spawn() {
            // A child that the agent forked while writing the executable keeps it open for a moment.
            Err(why) if why.kind() == io::ErrorKind::ExecutableFileBusy && started.elapsed() < EXIT_LIMIT => {
                sleep(Duration::from_millis(5)).await;
            }
            Err(why) if why.kind() == io::ErrorKind::NotFound => {
                return Err(io::Error::other(
                    match line.words.first().is_some_and(|name| folder.join(name).is_file()) {
                        true => "the interpreter that it names is missing, or its first line ends in CRLF",
                        false => "it is neither among the `files`, nor made by `build`, nor on this node",
                    },
                ));
            }
            other => return other,
        }
    }
}

async fn feed(pipe: Option<impl AsyncRead + Unpin>, is_stderr: bool, filter: &RefCell<OutputFilter>) {
    let Some(mut pipe) = pipe else { return };
    let mut chunk = vec![0; 64 << 10];
    while let Ok(count @ 1..) = pipe.read(&mut chunk).await {
        filter.borrow_mut().feed(is_stderr, &chunk[..count]);
        // A flood of output must not starve the timeout or the socket's watcher.
        tokio::task::yield_now().await;
    }
}

/// Kills descendants a generation at a time, as each one's orphans become the keeper's children. Only children are
/// signalled, since their ids cannot be reused until the keeper reaps them. Returns whether all are gone.
fn kill_descendants() -> bool {
    let deadline = Instant::now() + EXIT_LIMIT;
    while let Ok(reaped) = process::wait(WaitOptions::NOHANG) {
        if reaped.is_some() {
            continue;
        }
        if Instant::now() > deadline {
            return false;
        }
        for child in children() {
            // The child may lead no group, or may have ended.
            process::kill_process_group(child, Signal::KILL).ok();
            process::kill_process(child, Signal::KILL).ok();
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    true
}

fn children() -> impl Iterator<Item = Pid> {
    let own = std::process::id().to_string();
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(move |entry| {
        let id = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        // The name, in brackets, may hold anything. After it come the state and the parent.
        let parent = stat.rsplit(|byte| *byte == b')').next()?.split(|byte| *byte == b' ').nth(2)?;
        (parent == own.as_bytes()).then_some(id)
    })
}
