//! `coordinator replay`: builds a case as an agent would, and runs it here.

use std::io::Write;
use std::sync::Arc;

use anyhow::{Error, Result};
use hipsweep_kernels::job::Artifact;
use hipsweep_kernels::manifest::{PYTHON_MANIFEST, has_python_reference};
use hipsweep_kernels::model::device::Runtime;
use hipsweep_kernels::model::outcome::{Facts, Failure};
use hipsweep_kernels::model::terminal::{print_stderr, printable};
use hipsweep_proto::foreground::{CaseHere, ReplayTerms};
use hipsweep_proto::v1;

use crate::executor::bench::ReadyCase;
use crate::executor::node::NodeResources;
use crate::os::device_lock::DeviceLock;
use crate::os::workspace::Workspace;
use crate::runtime::python::{self, HostedPython, Interpreter};
use crate::worker::protocol::{OpenDevice, OpenedDevice};
use crate::worker::{self, Tools};

fn tell(text: String) {
    writeln!(std::io::stdout(), "{}", printable(&text)).ok();
}

fn needs_python(case: &v1::StoredCase) -> bool {
    let Some(bench) = &case.bench else { return false };
    let mut files = bench.files.iter().zip(&case.blobs);
    bench.manifest == PYTHON_MANIFEST
        || files.any(|(file, bytes)| file.path == bench.manifest && has_python_reference(bytes))
}

pub fn run(here: CaseHere<'_>, terms: ReplayTerms) -> Result<bool> {
    if !needs_python(&here.case) {
        let node = NodeResources::new(here.devices, here.state)?;
        return replay(node, here, &terms, Err(Failure::to_start("the case has no Python")));
    }
    let find = |workspace: &Workspace| HostedPython::find(workspace.python()).map_err(Error::msg);
    // The process may start again, and a folder that still existed then would never be removed.
    let probed = find(&Workspace::create(here.devices.interpreter.python.clone())?)?;
    probed.adopt_library_path();
    let node = NodeResources::new(here.devices, here.state)?;
    let (hosted, runtime) = (find(&node.workspace)?, here.devices.runtimes().first().map(Runtime::to_string));
    let mut waiting = Some((node, here));
    // Python's main never returns, so the outcome leaves as the exit status.
    Err(Error::msg(python::host(hosted, &runtime.unwrap_or_default(), &mut |interpreter| {
        let Some((node, here)) = waiting.take() else { return };
        let outcome =
            replay(node, here, &terms, Ok(interpreter)).inspect_err(|why| print_stderr(&format!("error: {why:#}")));
        std::process::exit(outcome.map_or(3, |has_passed| i32::from(!has_passed)));
    })))
}

fn replay(
    node: Arc<NodeResources>,
    here: CaseHere<'_>,
    terms: &ReplayTerms,
    interpreter: Result<Interpreter, Failure>,
) -> Result<bool> {
    let index = here.devices.indices().listed().and_then(|indices| indices.first().copied());
    let (driver, OpenedDevice { device, .. }) =
        worker::open(&OpenDevice::new(here.devices.runtimes(), index)).map_err(Error::msg)?;
    let elsewhere = terms
        .model
        .as_ref()
        .filter(|model| **model != device.model())
        .map(|model| format!("; the sweep ran it on {model}"));
    tell(format!("on device {}, {}{}", device.index, device.model(), elsewhere.unwrap_or_default()));
    super::runtime()?.block_on(async move {
        let lock = (device.runtime != Runtime::Cpu).then(|| DeviceLock::open(&device)).transpose()?;
        let ready = match super::prepare(&node, here.case, &device, &mut Facts::default())
            .await
            .map_err(Error::downcast::<Failure>)
        {
            Ok(ready) => ready,
            Err(why) => return Ok(has_passed(Err(why?))),
        };
        let told = std::sync::Once::new();
        let _lease = match &lock {
            Some(lock) => Some(
                lock.acquire(|holder| told.call_once(|| tell(format!("waiting for the GPU, held by {holder}"))))
                    .await?,
            ),
            None => None,
        };
        let case = match ready {
            ReadyCase::Program(program) => return program.run_in_foreground(&device, &tell).await,
            ReadyCase::Kernel(case) => case,
        };
        let artifacts: Vec<_> = node.workers.tools(&device).await?.iter().map(|tool| Artifact::clone(tool)).collect();
        // A profiler waits for every process that this one has started.
        node.pool.end_processes();
        let tools = Tools::load(driver.start(device.index)?, device, &artifacts, interpreter)?;
        let outcome = worker::replay::run(&tools, &case, terms.audit_seed, &tell);
        Ok(has_passed(
            outcome.map_err(|failure| Failure { reason: case.sources.as_written(&failure.reason), ..failure }),
        ))
    })
}

fn has_passed(outcome: Result<(), Failure>) -> bool {
    outcome.inspect_err(|failure| tell(format!("the case does not pass: {failure}"))).is_ok()
}
