//! A scratch folder in which to run the binaries, and ways to read what they print.

mod background;
pub mod fake;
mod files;
mod kernel;
pub mod released;
mod report;
pub mod rocm;
mod stand_ins;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value as Json;
use tempfile::TempDir;

pub use background::{Background, contents, processes_in, wait_until};
pub use files::{edit, files_in, follow_page, language_manifests, read, read_in_repo};
pub use kernel::{DOUBLING, Kernel, STALLING};
pub use report::{assert_consistent, column, csv_rows, statuses, with};
pub use stand_ins::{stand_in, with_sleep_clock};

/// A path in the repository.
pub fn repo(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

/// A scratch folder with its own state, locks and temporary files.
/// Builds are cached across tests, unless a test says otherwise.
pub struct Sandbox {
    folder: TempDir,
    env: Vec<(String, OsString)>,
    binaries: PathBuf,
}

impl Sandbox {
    pub fn new() -> Self {
        let binaries = Path::new(env!("CARGO_BIN_EXE_agent")).parent().unwrap().into();
        let sandbox = Self { folder: tempfile::tempdir().unwrap(), env: Vec::new(), binaries };
        let [state, locks, temporary] = ["state", "locks", "tmp"].map(|name| sandbox.path(name));
        std::fs::create_dir(&temporary).unwrap();
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache");
        let sandbox = sandbox.with("HIPSWEEP_STATE", state).with("HIPSWEEP_LOCK_DIR", locks);
        sandbox.with("TMPDIR", temporary).with("HIPSWEEP_CACHE_DIR", cache)
    }

    /// Sets a variable for every later command.
    pub fn with(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.into(), value.as_ref().into()));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn command(&self, program: impl AsRef<OsStr>, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(args).envs(self.env.iter().cloned()).current_dir(&self.folder).stdin(Stdio::null());
        command
    }

    pub fn coordinator(&self, args: &[&str]) -> Command {
        self.command(self.binaries.join("coordinator"), args)
    }

    pub fn agent(&self, flags: &str) -> Command {
        self.command(self.binaries.join("agent"), &words(flags))
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        self.coordinator(args).output().unwrap().into()
    }

    /// Runs a sweep on `runtime`, with its report as JSON.
    pub fn sweep_on(&self, runtime: &str, args: &[&str]) -> Ran {
        self.run(&[&["sweep", "--runtime", runtime, "--format", "json"], args].concat())
    }

    /// Runs a short sweep on the `cpu` runtime, for tests that are not about timing.
    pub fn sweep(&self, args: &[&str]) -> Ran {
        self.sweep_on("cpu", &[&["--samples", "2"], args].concat())
    }
}

/// Splits a command line that has no spaces inside its words.
pub fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

/// Hides every GPU, so that `auto` behaves alike on all machines.
pub fn without_gpus() -> Sandbox {
    Sandbox::new().with("ROCR_VISIBLE_DEVICES", "").with("HIP_VISIBLE_DEVICES", "").with("CUDA_VISIBLE_DEVICES", "")
}

/// A command that has ended.
#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code(), stdout, stderr }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that standard error has each of `phrases`.
    #[track_caller]
    pub fn says(self, phrases: &[&str]) -> Self {
        assert_has(&self.stderr, phrases);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Json {
        serde_json::from_str(&self.stdout).unwrap_or_else(|why| panic!("{why}\n{}\n{}", self.stdout, self.stderr))
    }

    #[track_caller]
    pub fn cases(&self) -> Vec<Json> {
        self.json()["cases"].as_array().unwrap().clone()
    }

    /// Asserts that the sweep succeeded and that every case was checked and passed.
    #[track_caller]
    pub fn all_pass(self) -> Vec<Json> {
        let cases = self.exits(0).cases();
        cases.iter().for_each(|case| assert!(case["status"] == "pass" && case["checked"] == true, "{case}"));
        cases
    }
}

#[track_caller]
pub fn assert_has(text: &str, phrases: &[&str]) {
    phrases.iter().for_each(|phrase| assert!(text.contains(phrase), "`{phrase}` is not in:\n{text}"));
}

/// Asserts a case's status, and that its reason has each of `phrases`.
#[track_caller]
pub fn assert_ends(case: &Json, status: &str, phrases: &[&str]) {
    assert_eq!(case["status"], status, "{case}");
    assert_has(case["reason"].as_str().unwrap_or_default(), phrases);
}
