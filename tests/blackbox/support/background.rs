//! Commands that run while a test goes on.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::NamedTempFile;

use super::{Ran, Sandbox, words};

/// Only a failing test waits this long.
const DEADLINE: Duration = Duration::from_secs(120);

fn comes_true(mut condition: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !condition() {
        if started.elapsed() > DEADLINE {
            return false;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    true
}

#[track_caller]
pub fn wait_until(what: &str, condition: impl FnMut() -> bool) {
    assert!(comes_true(condition), "gave up waiting until {what}");
}

/// Lists a sandbox's running processes. Every process that its commands start works in its folder, or below it.
pub fn processes_in(sandbox: &Sandbox) -> Vec<PathBuf> {
    let folder = sandbox.path("").canonicalize().unwrap();
    let all = std::fs::read_dir("/proc").unwrap().filter_map(|entry| Some(entry.ok()?.path()));
    all.filter(|process| process.join("cwd").read_link().is_ok_and(|cwd| cwd.starts_with(&folder))).collect()
}

/// Reads one of a process's files in `/proc`. The text is empty if the process has ended.
pub fn contents(process: &Path, file: &str) -> String {
    String::from_utf8_lossy(&std::fs::read(process.join(file)).unwrap_or_default()).into()
}

impl Sandbox {
    /// Starts a `coordinator` with this command line.
    pub fn start(&self, line: &str) -> Background {
        Background::start(&mut self.coordinator(&words(line)))
    }

    /// Starts a `coordinator` on a loopback port, and waits until it has published its access files.
    pub fn listen(&self, line: &str) -> Background {
        let mut coordinator = self.start(&format!("{line} --listen 127.0.0.1:0"));
        coordinator.wait_to_say("listening on");
        coordinator
    }

    pub fn start_agent(&self, flags: &str) -> Background {
        Background::start(&mut self.agent(flags))
    }

    /// Waits until a kernel such as `STALLING` has made the file `stalled`.
    #[track_caller]
    pub fn wait_for_a_stall(&self) {
        wait_until("something stalls", || self.path("stalled").exists());
    }
}

/// A running command. It leads its own process group, as a shell's job does, and dropping it kills that group.
pub struct Background {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Background {
    pub fn start(command: &mut Command) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        command.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap()).process_group(0);
        Self { child: command.spawn().unwrap(), stdout, stderr }
    }

    /// Starts a sweep of `k.toml`, and waits until it has published its access files.
    pub fn listening(sandbox: &Sandbox, more: &str) -> Self {
        sandbox.listen(&format!("sweep k.toml --samples 2 --format json {more}"))
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn said(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.stderr).unwrap()).into()
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    #[track_caller]
    pub fn wait_to_say(&mut self, phrase: &str) {
        comes_true(|| self.has_ended() || self.said().contains(phrase));
        super::assert_has(&self.said(), &[phrase]);
    }

    /// Signals the whole process group, as a terminal does for Ctrl-C.
    pub fn signal(&self, signal: Signal) {
        kill_process_group(Pid::from_child(&self.child), signal).unwrap();
    }

    #[track_caller]
    pub fn end(mut self) -> Ran {
        assert!(comes_true(|| self.has_ended()), "it is still running, and has said:\n{}", self.said());
        let stdout = std::fs::read_to_string(&self.stdout).unwrap();
        Ran { status: self.child.wait().unwrap().code(), stdout, stderr: self.said() }
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if !self.has_ended() {
            self.signal(Signal::KILL);
            self.child.wait().unwrap();
        }
    }
}
