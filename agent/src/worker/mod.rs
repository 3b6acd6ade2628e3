//! The worker process: the only one that touches a device.

mod audit;
mod context;
mod describe;
mod launch;
pub mod protocol;
pub mod replay;
mod timing;
mod tools;
mod verify;

use std::io;

use hipsweep_kernels::model::outcome::Failure;

pub use tools::{Tools, sources as tool_sources};

use crate::os::child::Parent;
use crate::os::workspace::python_of_child;
use crate::runtime::python::{self, HostedPython, Interpreter};
use crate::runtime::{self, Driver};
use crate::telemetry::{self, Monitor};
use context::DeviceContext;
use protocol::{HazardEvent, OpenDevice, OpenedDevice, WorkerEvent, WorkerRequest};

pub fn run(hosts_python: bool) -> io::Result<()> {
    let hosted = hosts_python.then(|| HostedPython::find(python_of_child()).inspect(HostedPython::adopt_library_path));
    runtime::signals::survive_termination();
    // Kernels often crash here, and a core dump would hold every buffer.
    let no_cores = rustix::process::Rlimit { current: Some(0), maximum: Some(0) };
    rustix::process::setrlimit(rustix::process::Resource::Core, no_cores)?;

    let parent = Parent::connect()?;
    let wanted: OpenDevice = parent.receive()?;
    let why = match hosted.zip(wanted.runtimes.first()) {
        // Python ends the process once the worker has nothing more to do.
        Some((Ok(hosted), runtime)) => python::host(hosted, &runtime.to_string(), &mut |interpreter| {
            drop(serve(&parent, &wanted, Ok(interpreter)));
        }),
        Some((Err(why), _)) => why,
        None => "the worker was started without Python".into(),
    };
    serve(&parent, &wanted, Err(Failure::to_start(why)))
}

fn serve(parent: &Parent, wanted: &OpenDevice, interpreter: Result<Interpreter, Failure>) -> io::Result<()> {
    let (driver, opened) = match open(wanted) {
        Ok(found) => found,
        Err(why) => return parent.send(&Err::<OpenedDevice, _>(why)),
    };
    // Starting a device takes a while, which the agent spends registering and compiling.
    parent.send(&Ok::<_, String>(&opened))?;
    let device = opened.device.clone();
    let monitor = std::thread::Builder::new().spawn(move || Monitor::open(&device))?;
    let backend = driver.start(opened.device.index);
    let monitor = monitor.join().map_err(|_| io::Error::other("the sensors could not be opened"))?;
    let artifacts: Vec<_> = parent.receive()?;
    let tools = match backend.and_then(|backend| Tools::load(backend, opened.device, &artifacts, interpreter)) {
        Ok(tools) => tools,
        Err(failure) => return parent.send(&Err::<(), _>(failure)),
    };
    parent.send(&Ok::<_, Failure>(()))?;

    let mut context = DeviceContext::new(&tools, monitor);
    loop {
        // If the parent has gone, the thread that watches it is about to end this process.
        let announce = |event: WorkerEvent| drop(parent.send(&event));
        match parent.receive()? {
            WorkerRequest::Time(task) => {
                let outcome = context.run_task(&task, &announce);
                if tools.modules.is_spent() {
                    announce(WorkerEvent::Spent);
                }
                parent.send(&outcome.map_or_else(WorkerEvent::Failed, WorkerEvent::Passed))
            }
            WorkerRequest::Hazard(hazard, case, cache) => {
                let running = |is| drop(parent.send(&HazardEvent::IsRunning(is)));
                parent.send(&HazardEvent::Done(context.face(hazard, &case, cache, &running)))
            }
            WorkerRequest::PreloadTriton => {
                tools.python.iter().for_each(|python| python.preload_triton());
                parent.send(&())
            }
            WorkerRequest::Ceilings => parent.send(&context.ceilings()),
            WorkerRequest::Watch => parent
                .send(&context.release_memory().during(|| drop(parent.send(&())), |time| parent.sends_within(time))),
        }?;
    }
}

pub fn open(OpenDevice { runtimes, index }: &OpenDevice) -> Result<(Box<dyn Driver>, OpenedDevice), String> {
    let mut passed_over = Vec::new();
    for &runtime in runtimes {
        match runtime::driver(runtime) {
            Err(why) => passed_over.push(format!("{runtime}: {why}")),
            Ok(driver) => {
                let default_devices = driver.default_devices();
                let mut device = driver
                    .describe(index.or(default_devices.first().copied()).unwrap_or(0))
                    .map_err(|why| format!("{runtime}: {why}"))?;
                device.firmware_version = telemetry::firmware_version(&device);
                let opened = OpenedDevice { device, default_devices, passed_over };
                return Ok((driver, opened));
            }
        }
    }
    Err(format!("no GPU was found\n  {}", passed_over.join("\n  ")))
}
