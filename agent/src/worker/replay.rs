//! Runs one case with plain launches and no timing, for a profiler or a debugger to watch.

use std::sync::Arc;

use hipsweep_kernels::model::device::Runtime;
use hipsweep_kernels::model::outcome::{Check, FailureKind};
use hipsweep_kernels::model::settings::Cache;
use itertools::Itertools;

use super::audit::{self, Hazards};
use super::describe;
use super::launch::buffers::{DeviceBuffer, GUARD_BYTES};
use super::launch::launcher::Launcher;
use super::protocol::{Hazard, WorkerCase};
use super::tools::Tools;
use super::verify::problem::{Problem, ProblemKey};
use crate::runtime::Result;

/// Each step is told before it is taken, since it may be the last thing that the process does.
pub fn run(tools: &Tools, case: &Arc<WorkerCase>, audit_seed: Option<u32>, tell: &dyn Fn(String)) -> Result<()> {
    let case = &describe::case(tools, case, &|| ())?;
    tell("making the inputs, and running the reference".into());
    let problem = Problem::prepare(tools, case, ProblemKey::of(tools, case, Cache::Warm))?;
    let launcher = Launcher::load(tools, &case.kernel, &problem.buffers, problem.copies, &case.sources)?;
    problem.restore(tools, &launcher.scratch, 1)?;
    tell("launching the case".into());
    launcher.queue(&problem.buffers, 0)?;
    tools.backend.synchronize_device()?;
    let verdict = problem.inspect(tools, &launcher, 1);
    tell(match &verdict {
        Ok(Check::Unchecked { reason }) => format!("its output is NOT CHECKED, since {reason}"),
        Ok(_) if case.judges_itself => "its output is NOT CHECKED, since it is its own reference here".into(),
        Ok(_) => "its output is right".into(),
        Err(_) => "its output fails the check".into(),
    });
    // On the CPU, an overrun would land in this process's own heap.
    let mut bare = Ok(());
    if tools.device.runtime != Runtime::Cpu {
        tell("launching it on buffers with no guards, where a memory checker can see an overrun".into());
        bare = without_guards(tools, &launcher, &problem);
    }
    verdict.and(bare)?;
    let Some(seed) = audit_seed.filter(|_| case.reference.is_some()) else { return Ok(()) };
    tell(format!("auditing it on other inputs, with the seed {seed}"));
    tell(format!("{} launches are right", audit::repeat(tools, case, &problem, &launcher, seed)?));
    hazards(tools, case, &problem, tell)
}

fn without_guards(tools: &Tools, launcher: &Launcher, problem: &Problem) -> Result<()> {
    let exact_copy = |buffer: &DeviceBuffer| {
        let (mut bytes, memory) =
            (vec![0; buffer.spec.bytes() as usize], tools.backend.allocate(buffer.spec.bytes().max(1))?);
        buffer.image().download(GUARD_BYTES, &mut bytes)?;
        memory.upload(0, &bytes).map(|()| memory)
    };
    let copies: Vec<_> = launcher.in_order(&problem.buffers).into_iter().map(exact_copy).try_collect()?;
    launcher.queue_at(&copies.iter().map(|memory| memory.address()).collect_vec())?;
    tools.backend.synchronize_device()
}

/// The fences come last, since a fault there ends the process.
fn hazards(tools: &Tools, case: &WorkerCase, problem: &Problem, tell: &dyn Fn(String)) -> Result<()> {
    let mut hazards = Hazards::default();
    let has_default_data = case.kernel.candidate.shared_buffers().any(|buffer| buffer.has_default_data);
    let all = [
        Some((Hazard::Margins, "between wide margins")),
        has_default_data.then_some((Hazard::LargeInputs, "on much larger inputs")),
        Some((Hazard::Fences, "beside unmapped memory, where a read outside a buffer faults")),
    ];
    for (hazard, how) in all.into_iter().flatten() {
        tell(format!("launching it {how}"));
        match hazards.face(tools, hazard, problem, case, &|_| ()) {
            Ok(Some(write)) if hazard == Hazard::Margins => return Err(FailureKind::Wrong.because(write)),
            Ok(warning) => warning.into_iter().for_each(|warning| tell(format!("warning: {warning}"))),
            Err(fault) if fault.kind == FailureKind::Crashed => return Err(fault),
            Err(why) => tell(format!("that could not be tried: {why}")),
        }
    }
    Ok(())
}
