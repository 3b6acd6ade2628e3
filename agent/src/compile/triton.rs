//! Builds the Triton kernels of a Python case, in an interpreter that lasts as long as its compile process.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use hipsweep_kernels::input::python::{ImportedFile, NamedGpu, PythonImport};
use hipsweep_kernels::job::{Artifact, Entry, PythonCase};
use hipsweep_kernels::model::arch::nominal_device;
use hipsweep_kernels::model::device::Runtime;
use hipsweep_kernels::model::outcome::{Failure, FailureKind};
use hipsweep_kernels::model::resources::Resources;
use itertools::Itertools;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::{BuildOrder, CompilerFailure, code_object, disassembler};
use crate::os::child;
use crate::os::workspace::python_of_child;
use crate::runtime::python::PythonInstallation;

pub struct TritonCompiler {
    process: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
}

#[derive(Deserialize)]
struct TritonBuild {
    kernels: Vec<TritonKernel>,
    /// What ended the function before it had made all its launches.
    stop: Option<Failure>,
}

#[derive(Deserialize)]
struct TritonKernel {
    symbol: String,
    code_object: PathBuf,
    shared_bytes: u32,
    block_threads: u32,
    registers: Option<u32>,
    stack_bytes: Option<u32>,
}

/// The first line has the versions, as reports show them.
pub fn identity() -> Result<String, CompilerFailure> {
    let PythonInstallation { versions, triton, .. } = PythonInstallation::of(&python_of_child())?;
    Ok(format!("{versions}\n{triton}"))
}

impl TritonCompiler {
    pub fn start() -> Result<Self, CompilerFailure> {
        let python = python_of_child();
        let process = python.command("_compile_process").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut process = process.map_err(|why| python.cannot_run(why))?;
        let pipes = process.stdin.take().zip(process.stdout.take());
        let (requests, replies) = pipes.ok_or_else(|| python.cannot_run("it has no pipes"))?;
        Ok(Self { process, requests, replies: BufReader::new(replies) })
    }

    pub fn if_running(mut self) -> Option<Self> {
        matches!(self.process.try_wait(), Ok(None)).then_some(self)
    }

    /// The outer error means that the interpreter has died.
    fn ask<T: DeserializeOwned>(&mut self, request: &serde_json::Value) -> Result<Result<T, Failure>, CompilerFailure> {
        let mut reply = String::new();
        // A pipe fails only if the interpreter has gone, and the reply is then empty.
        writeln!(self.requests, "{request}").and_then(|()| self.replies.read_line(&mut reply)).ok();
        serde_json::from_str(&reply).or_else(|_| {
            self.process.kill().ok();
            let status = self.process.wait()?;
            let log =
                format!("error: while importing the file or compiling with Triton, Python {}", child::ending(status));
            Err(CompilerFailure { was_killed: child::was_killed(status), ..log.into() })
        })
    }

    pub fn preload(&mut self) -> Result<(), CompilerFailure> {
        self.ask(&json!({ "do": "preload" }))?.map_err(|failure| failure.reason.into())
    }

    pub fn import(
        &mut self,
        PythonImport { path, bench, gpu }: &PythonImport,
    ) -> Result<ImportedFile, CompilerFailure> {
        let request = json!({ "do": "describe", "path": path, "bench": bench, "gpu": gpu });
        self.ask(&request)?.map_err(|failure| failure.reason.into())
    }

    pub fn compile(&mut self, order: &BuildOrder, case: &PythonCase) -> Result<Artifact, CompilerFailure> {
        let (folder, gpu) = (tempfile::tempdir()?, NamedGpu::of(&nominal_device(&order.target)?));
        let call = order.sources.python_call(case);
        let request = json!({ "do": "build", "call": call, "gpu": gpu, "folder": folder.path().to_string_lossy() });
        let built: TritonBuild = self.ask(&request)?.map_err(|failure| order.sources.as_written(&failure.reason))?;
        built.into_artifact(order, std::fs::read(folder.path().join("cache.zip"))?)
    }
}

impl TritonBuild {
    fn into_artifact(self, order: &BuildOrder, code: Vec<u8>) -> Result<Artifact, CompilerFailure> {
        let kernels = self.kernels.into_iter().map(|kernel| kernel.entry(order.runtime)).try_collect()?;
        // The worker finds the same reason to skip a case, and reports it.
        let warning = self.stop.filter(|stop| stop.kind != FailureKind::Skipped).map(|stop| {
            let why = stop.reason.lines().next().unwrap_or_default();
            format!("it is not all compiled ahead, since it cannot be called on tensors with no storage: {why}")
        });
        Ok(Artifact { code, kernels, warnings: Vec::from_iter(warning), ..Artifact::default() })
    }
}

impl TritonKernel {
    fn entry(self, runtime: Runtime) -> Result<Entry, CompilerFailure> {
        let recorded = match runtime {
            Runtime::Hip => {
                let code = std::fs::read(self.code_object)?;
                let mut kernels = code_object::amd_kernels(&code)?;
                disassembler::count_instructions(&code, &mut kernels);
                kernels.pop().unwrap_or_default().resources
            }
            // A Triton kernel has no arrays of its own, so Triton itself counts each word of the stack as a spill.
            _ => Resources {
                registers: self.registers,
                scratch_bytes: self.stack_bytes,
                spills: self.stack_bytes.map(|bytes| bytes / 4),
                ..Resources::default()
            },
        };
        // Triton's shared memory is dynamic, and so is in no code object.
        let resources =
            Resources { shared_bytes: Some(self.shared_bytes), block_threads: Some(self.block_threads), ..recorded };
        Ok(Entry { symbol: self.symbol, resources, ..Entry::default() })
    }
}
