//! Gives a Python case its buffers, after which it is checked and timed as any other.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use hipsweep_kernels::job::{Action, Candidate, PythonCall};

use super::protocol::{BuiltCandidate, TimingTask, WorkerCase, WorkerEvent, WorkerReference};
use super::tools::Tools;
use crate::runtime::Result;

/// Returns the task with these of its cases described.
pub fn task<'a>(
    tools: &Tools,
    task: &'a TimingTask,
    cases: Range<usize>,
    announce: &dyn Fn(WorkerEvent),
) -> Result<Cow<'a, TimingTask>> {
    let mut described = Cow::Borrowed(task);
    for index in cases.filter(|index| task.cases[*index].is_python()) {
        announce(WorkerEvent::Preparing(index));
        described.to_mut().cases[index] = case(tools, &task.cases[index], &|| announce(WorkerEvent::Running(index)))?;
    }
    Ok(described)
}

/// `on_running` is called before the variant's own code runs.
pub fn case(tools: &Tools, case: &Arc<WorkerCase>, on_running: &dyn Fn()) -> Result<Arc<WorkerCase>> {
    let Some(call) = case.kernel.candidate.python() else { return Ok(case.clone()) };
    let python = tools.python.clone()?;
    python.prepare(call, &case.sources)?;
    on_running();
    let (buffers, results) = python.describe(call, case.kernel.artifact.as_deref(), &case.sources)?;
    python.release_memory()?;
    let with_buffers = |built: &BuiltCandidate| {
        let call = PythonCall { results: results.clone(), ..built.candidate.python().unwrap_or(call).clone() };
        let candidate = Candidate { buffers: buffers.clone(), action: Action::Python(Box::new(call)) };
        BuiltCandidate { candidate, artifact: None }
    };
    let reference = match &case.reference {
        Some(WorkerReference::Kernel(built)) => Some(WorkerReference::Kernel(with_buffers(built).into())),
        _ => None,
    };
    Ok(Arc::new(WorkerCase {
        kernel: with_buffers(&case.kernel),
        prepare: case.prepare.as_ref().map(with_buffers),
        finish: None,
        sources: case.sources.clone(),
        reference,
        ..**case
    }))
}
