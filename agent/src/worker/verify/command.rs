//! A reference that is a command: inputs go to files, and the answers come back in files.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, UNIX_EPOCH};

use hipsweep_kernels::job::{Buffer, ReferenceCommand, Role};
use hipsweep_kernels::model::outcome::{Failure, FailureKind};
use itertools::Itertools;
use rustix::process::Signal;

use crate::os::digest::digest;
use crate::os::workspace::Sources;
use crate::runtime::Result;
use crate::runtime::folders::entries;
use crate::worker::launch::buffers::{DeviceBuffer, GUARD_BYTES};

fn failed(why: impl std::fmt::Display) -> Failure {
    FailureKind::Failed.because(why.to_string())
}

/// Each audit has new inputs, so an agent that kept every answer would fill its disk.
const KEPT_FOR: Duration = Duration::from_secs(3600);

/// This file is made anew each time that its answers are asked for, so its date is that of their last use.
const LOCK: &str = "lock";

fn remove_unused(answers: PathBuf) {
    let is_unused = |entry: &PathBuf| {
        let Ok(lock) = File::open(entry.join(LOCK)) else { return false };
        let age = lock.metadata().and_then(|lock| lock.modified()).ok().and_then(|used| used.elapsed().ok());
        age > Some(KEPT_FOR) && lock.try_lock().is_ok()
    };
    // What cannot be removed is tried again next time.
    entries(answers).filter(is_unused).for_each(|entry| drop(std::fs::remove_dir_all(entry)));
}

/// The folder in which the command has run.
pub struct Answers {
    folder: PathBuf,
}

impl Answers {
    /// Runs the command, unless one of this agent's workers has done so on the same inputs.
    /// `making` stands for whatever besides the buffers' specs decides their data.
    pub fn get(
        command: &ReferenceCommand,
        buffers: &[DeviceBuffer],
        making: &impl serde::Serialize,
        sources: &Sources,
    ) -> Result<Self> {
        let specs =
            buffers.iter().map(|buffer| Buffer { tolerance: 0.0, scale: None, max_wrong: 0.0, ..buffer.spec.clone() });
        let all = std::env::temp_dir().join("answers");
        let entry = all.join(digest(&(command, specs.collect_vec(), making)).to_string());
        let (folder, lock) = (
            entry.join("files"),
            std::fs::create_dir_all(&entry).and_then(|()| File::create(entry.join(LOCK))).map_err(failed)?,
        );
        lock.lock().map_err(failed)?;
        remove_unused(all);
        // A failure is remembered for this bench only, since its cause may be mended before the next sweep.
        let failure_file = entry.join(digest(sources).to_string());
        if let Ok(failure) = postcard::from_bytes(&std::fs::read(&failure_file).unwrap_or_default()) {
            return Err(failure);
        }
        if !folder.exists() {
            let attempt = tempfile::tempdir().map_err(failed)?;
            run(attempt.path(), command, buffers, sources, true)
                .inspect_err(|why| drop(std::fs::write(failure_file, postcard::to_stdvec(why).unwrap_or_default())))?;
            std::fs::rename(attempt.path(), &folder).map_err(failed)?;
        }
        Ok(Self { folder })
    }

    pub fn upload(&self, buffer: &DeviceBuffer) -> Result<()> {
        let (spec, path) = (&buffer.spec, file_of(&self.folder, buffer));
        let file =
            path.metadata().ok().filter(|file| spec.role != Role::InOut || file.modified().ok() != Some(UNIX_EPOCH));
        let written = file.ok_or_else(|| failed(format!("it wrote no {}.bin", spec.name)))?.len();
        if written != spec.bytes() {
            let wanted = format!("{} elements of {} are {}", spec.len, spec.dtype, spec.bytes());
            return Err(failed(format!("it wrote {written} bytes to {}.bin, and {wanted}", spec.name)));
        }
        buffer.upload_to_first_copy(&std::fs::read(path).map_err(failed)?)
    }
}

fn file_of(folder: &Path, buffer: &DeviceBuffer) -> PathBuf {
    folder.join(format!("{}.bin", buffer.spec.name))
}

fn run(
    folder: &Path,
    command: &ReferenceCommand,
    buffers: &[DeviceBuffer],
    sources: &Sources,
    is_first: bool,
) -> Result<()> {
    let mut words = command.words.clone();
    for file in &command.files {
        // A file from outside the manifest's folder keeps only its name, so that it stays inside this one.
        let is_outside = file.path.starts_with('/') || file.path.starts_with("../");
        let name = if is_outside { file.path.rsplit('/').next().unwrap_or_default() } else { &file.path };
        words.iter_mut().filter(|word| **word == file.path).for_each(|word| *word = format!("./{name}"));
        let place = |path: &Path| {
            std::fs::create_dir_all(path.parent().unwrap_or(folder))?;
            let mut copy = OpenOptions::new().write(true).create(true).truncate(true).mode(0o700).open(path)?;
            copy.write_all(&std::fs::read(sources.locate(&file.path))?)
        };
        place(&folder.join(name)).map_err(failed)?;
    }
    for buffer in buffers {
        // A file left from a run by hand may have been shipped under this name. Usually there is none to remove.
        std::fs::remove_file(file_of(folder, buffer)).ok();
    }
    for buffer in buffers.iter().filter(|buffer| buffer.spec.role.is_read()) {
        let mut bytes = vec![0; buffer.spec.bytes() as usize];
        buffer.image().download(GUARD_BYTES, &mut bytes)?;
        // The date shows later whether the command wrote an `inout`, or only left the input there.
        let written = File::create(file_of(folder, buffer))
            .and_then(|mut file| file.write_all(&bytes).and(file.set_modified(UNIX_EPOCH)));
        written.map_err(failed)?;
    }

    let (program, arguments) = words.split_first().ok_or_else(|| failed("the command is empty"))?;
    let mut process = std::process::Command::new(program);
    let output = process.args(arguments).current_dir(folder).stdin(Stdio::null()).output();
    let output = output.map_err(|why| Failure::to_start(format!("cannot run `{program}`: {why}")))?;
    // That SIGTERM was meant for the agent, which finishes its case before it exits, so the command is run again.
    if is_first && output.status.signal() == Some(Signal::TERM.as_raw()) {
        return run(folder, command, buffers, sources, false);
    }
    if !output.status.success() {
        let printed = String::from_utf8_lossy(if output.stderr.is_empty() { &output.stdout } else { &output.stderr });
        let printed = printed.lines().tail(8).map(|line| line.chars().take(300).collect::<String>()).join("\n");
        return Err(failed(format!(
            "`{}` {}\n{printed}",
            command.words.join(" "),
            crate::os::child::ending(output.status)
        )));
    }
    for input in buffers.iter().filter(|buffer| buffer.spec.role == Role::Input) {
        // Only the answers are needed from here on. The command may have removed an input itself.
        std::fs::remove_file(file_of(folder, input)).ok();
    }
    Ok(())
}
