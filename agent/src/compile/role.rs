//! The main loop of a compile process.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io;
use std::process::Command;

use hipsweep_kernels::job::{Artifact, Compiler, EntryKind};
use hipsweep_kernels::model::device::Runtime;
use regex_lite::Regex;

use super::triton::{self, TritonCompiler};
use super::{
    BuildOrder, CompileRequest, CompilerFailure, Toolchain, code_object, diagnosis, disassembler, hipcc, host, nvcc,
    rtc,
};
use crate::os::child::{self, KILLED_CHILD, Parent};
use crate::runtime::gpu::rtc::Rtc;
use crate::runtime::usage;

/// Compilers run at a lower priority than workers, whose launches must not wait for a core.
const NICENESS: i32 = 10;

pub fn run() -> io::Result<()> {
    crate::runtime::signals::shield_from_termination();
    // Compiling works at any priority, so a refusal does not matter.
    rustix::process::nice(NICENESS).ok();
    let parent = Parent::connect()?;
    let mut compilers = Compilers::default();
    loop {
        match parent.receive()? {
            CompileRequest::Identify(toolchain) => parent.send(&compilers.identify(toolchain))?,
            CompileRequest::Compile(order) => {
                let earlier_peak = usage::peak_child_bytes();
                let built = compilers.build(&order).map_err(|why| explained(why, &order));
                // The peak is of all this process's builds, so it is this one's only if it has grown.
                let peak = Some(usage::peak_child_bytes()).filter(|peak| *peak > earlier_peak);
                parent.send(&built.map(|artifact| (artifact, peak)))?;
            }
            CompileRequest::Import(file) => parent.send(&compilers.in_python(|triton| triton.import(&file)))?,
            CompileRequest::StartInterpreter => parent.send(&compilers.in_python(TritonCompiler::preload))?,
        }
    }
}

fn explained(failure: CompilerFailure, order: &BuildOrder) -> CompilerFailure {
    if failure.was_killed || order.build.python.is_some() {
        failure
    } else {
        CompilerFailure { log: diagnosis::explain(&failure.log, order), ..failure }
    }
}

#[derive(Default)]
struct Compilers {
    loaded: HashMap<Runtime, Rtc>,
    triton: Option<TritonCompiler>,
}

impl Compilers {
    fn rtc(&mut self, runtime: Runtime) -> Result<&Rtc, CompilerFailure> {
        Ok(match self.loaded.entry(runtime) {
            Entry::Occupied(loaded) => loaded.into_mut(),
            Entry::Vacant(missing) => missing.insert(Rtc::load(runtime)?),
        })
    }

    fn identify(&mut self, Toolchain { runtime, compiler }: Toolchain) -> Result<String, CompilerFailure> {
        match (compiler, runtime) {
            (Compiler::None, _) => Ok(String::new()),
            (Compiler::Triton, _) => triton::identity(),
            (Compiler::Hipcc, _) => hipcc::identity(),
            (Compiler::Library, Runtime::Hip) => Ok(hipcc::identity()? + &super::platform::describe()),
            (Compiler::Library, Runtime::Cuda) => nvcc::identity(),
            (_, Runtime::Cpu) => host::identity(),
            (Compiler::Default, _) => Ok(rtc::identity(self.rtc(runtime)?, runtime)),
        }
    }

    /// An interpreter that has died is replaced by the next request.
    fn in_python<T>(
        &mut self,
        request: impl FnOnce(&mut TritonCompiler) -> Result<T, CompilerFailure>,
    ) -> Result<T, CompilerFailure> {
        let running = self.triton.take().and_then(TritonCompiler::if_running);
        request(self.triton.insert(running.map_or_else(TritonCompiler::start, Ok)?))
    }

    fn build(&mut self, order: &BuildOrder) -> Result<Artifact, CompilerFailure> {
        if let Some(case) = &order.build.python {
            return self.in_python(|triton| triton.compile(order, case));
        }
        let mut artifact = self.compile(order).or_else(|failure| match order.for_vector_constructors() {
            Some(newer) if !failure.was_killed => self.compile(&newer),
            _ => Err(failure),
        })?;
        for (entry, named) in artifact.entries.iter_mut().zip(&order.build.entries) {
            entry.kind = named.kind.clone();
            artifact.has_variables |= named.kind == EntryKind::Variable;
        }
        if order.runtime == Runtime::Hip && artifact.is_library {
            let code = code_object::in_library(&artifact.code, &order.target).unwrap_or_default();
            disassembler::count_instructions(code, &mut artifact.kernels);
        } else if order.runtime == Runtime::Hip {
            disassembler::count_instructions(&artifact.code, &mut artifact.entries);
        }
        Ok(artifact)
    }

    fn compile(&mut self, order: &BuildOrder) -> Result<Artifact, CompilerFailure> {
        match (order.build.compiler, order.runtime) {
            (Compiler::None, _) => Ok(hipcc::ready(order)?),
            (Compiler::Hipcc, _) => hipcc::compile(order),
            (Compiler::Library, Runtime::Hip) => hipcc::compile_library(order),
            (Compiler::Library, Runtime::Cuda) => nvcc::compile(order),
            (_, Runtime::Cpu) => host::compile(order),
            (Compiler::Default | Compiler::Triton, runtime) => rtc::compile(self.rtc(runtime)?, order),
        }
    }
}

/// Runs a compiler, and returns its standard output. The error holds its log.
pub(super) fn output_of(command: &mut Command) -> Result<String, CompilerFailure> {
    printed_by(command).map(|(output, _)| output)
}

/// Runs a compiler, and returns its standard output and its log.
pub(super) fn printed_by(command: &mut Command) -> Result<(String, String), CompilerFailure> {
    let name = command.get_program().display().to_string();
    let output = command.env("LC_ALL", "C").output().map_err(|why| format!("cannot run `{name}`: {why}"))?;
    let log = String::from_utf8_lossy(&output.stderr);
    if output.status.success() {
        return Ok((String::from_utf8_lossy(&output.stdout).into_owned(), log.into_owned()));
    }
    let reports_a_kill = Regex::new(KILLED_CHILD).is_ok_and(|kill| log.lines().any(|line| kill.is_match(line)));
    let was_killed = child::was_killed(output.status) || reports_a_kill;
    if was_killed {
        std::thread::sleep(child::JOB_TEARDOWN_TIME);
    }
    let ending = format!("error: `{name}` {}", child::ending(output.status));
    let log =
        if output.status.code().is_some() && !log.trim().is_empty() { log.into() } else { format!("{ending}\n{log}") };
    Err(CompilerFailure { was_killed, ..log.into() })
}
