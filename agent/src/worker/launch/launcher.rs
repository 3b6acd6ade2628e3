//! A loaded candidate, checked against its code, that can be launched on any copy of its buffers.

use std::rc::Rc;
use std::sync::Arc;

use hipsweep_kernels::job::{Action, Arg, Artifact, Buffer, Candidate, EntryKind, Kernels, Launch, Role};
use hipsweep_kernels::model::device::Device;
use hipsweep_kernels::model::outcome::FailureKind;
use hipsweep_kernels::model::resources::Resources;
use hipsweep_kernels::model::settings::Blas;
use itertools::Itertools;

use super::buffers::{DeviceBuffer, require_room, stride};
use super::modules::Functions;
use super::python::PythonFunction;
use crate::os::workspace::Sources;
use crate::runtime::{Capture, Function, Geometry, Graph, KernelLimits, LibraryPlan, Result, Surroundings};
use crate::worker::protocol::BuiltCandidate;
use crate::worker::tools::Tools;

pub struct Launcher {
    candidate: Candidate,
    loaded: LoadedAction,
    pub scratch: Vec<DeviceBuffer>,
}

enum LoadedAction {
    Kernels(Box<Kernels>, Functions, Arc<Artifact>),
    Library(Box<dyn LibraryPlan>),
    Python(Rc<PythonFunction>),
}

impl Launcher {
    /// Loads the code, and fills its variables from the images of the `shared` buffers.
    pub fn load(
        tools: &Tools,
        built: &BuiltCandidate,
        shared: &[DeviceBuffer],
        copies: u32,
        sources: &Sources,
    ) -> Result<Self> {
        let candidate = &built.candidate;
        let loaded = match (&candidate.action, &built.artifact) {
            (Action::Library { routine, path }, _) => {
                LoadedAction::Library(tools.backend.plan(routine, path.as_deref())?)
            }
            (Action::Python(call), _) => {
                LoadedAction::Python(tools.python.clone()?.load(call, &candidate.buffers, sources)?)
            }
            (Action::Kernels(kernels), Some(artifact)) => {
                LoadedAction::Kernels(kernels.clone().into(), load_kernels(tools, kernels, artifact)?, artifact.clone())
            }
            (Action::Kernels(_) | Action::External(_), _) => {
                return Err(FailureKind::Failed.because("the kernel came without its code"));
            }
        };
        let scratch = candidate.buffers.iter().filter(|buffer| buffer.role == Role::Scratch).map(|buffer| {
            require_room(tools, 2 * stride(buffer))?;
            DeviceBuffer::new(tools, buffer, if buffer.needs_restoring() { copies } else { 1 }, sources)
        });
        let launcher = Self { candidate: candidate.clone(), loaded, scratch: scratch.try_collect()? };
        launcher.fill_variables(shared).map(|()| launcher)
    }

    pub fn fill_variables(&self, shared: &[DeviceBuffer]) -> Result<()> {
        let LoadedAction::Kernels(kernels, functions, _) = &self.loaded else { return Ok(()) };
        let addresses = self.addresses(shared, |buffer| buffer.image_data().address);
        kernels.uploads.iter().try_for_each(|upload| {
            let buffer = upload.args[0].pointers[0].buffer;
            let filled = functions[upload.entry].fill(addresses[buffer], self.candidate.buffers[buffer].bytes());
            filled.map_err(|failure| failure.within(&format!("`{}`", kernels.build.entries[upload.entry])))
        })
    }

    /// Whether a launch runs the user's host code, which may do more than queue work.
    pub fn calls_host_code(&self) -> bool {
        self.python().is_some() || self.candidate.kernels().is_some_and(|kernels| kernels.build.has_launcher())
    }

    fn python(&self) -> Option<&Rc<PythonFunction>> {
        if let LoadedAction::Python(function) = &self.loaded { Some(function) } else { None }
    }

    /// Seeds the launches that make their own data.
    pub fn seed(&self, seed: u64) -> Result<()> {
        self.python().map_or(Ok(()), |function| function.seed(seed))
    }

    /// Copies results that the launches have allocated for themselves into the outputs.
    pub fn collect(&self) -> Result<()> {
        self.python().map_or(Ok(()), |function| function.collect())
    }

    /// Records the `launches` launches that `queue` makes, or returns `None` if they cannot be replayed.
    pub fn capture(
        &self,
        tools: &Tools,
        launches: u32,
        queue: &dyn Fn() -> Result<()>,
    ) -> Result<Option<Box<dyn Graph>>> {
        // The count is a lower bound, since a library may launch any number of kernels.
        let least_nodes = launches as usize * self.candidate.kernels().map_or(1, |kernels| kernels.launches.len());
        let capture = || tools.backend.capture(Capture { least_nodes, is_strict: self.calls_host_code() }, queue);
        self.python().map_or_else(capture, |function| function.capture(capture))
    }

    fn functions(&self) -> &[Box<dyn Function>] {
        match &self.loaded {
            LoadedAction::Kernels(_, functions, _) => functions,
            LoadedAction::Library(_) | LoadedAction::Python(_) => &[],
        }
    }

    /// Whether the launches so far have shown nothing that a graph would get wrong.
    pub fn may_be_captured(&self) -> bool {
        self.functions().iter().all(|function| function.may_be_captured())
    }

    /// The resources of the kernels that a library has launched, if it can name them all.
    pub fn launched_resources(&self, device: &Device) -> Option<Resources> {
        let LoadedAction::Kernels(_, functions, artifact) = &self.loaded else { return None };
        let used = functions.iter().flat_map(|function| function.launched_kernels()).map(|(symbol, launch)| {
            let kernel = artifact.kernels.iter().find(|kernel| kernel.symbol == symbol)?;
            Some(kernel.resources.launched(device, Some(launch.grid), launch.block, launch.shared_bytes))
        });
        used.collect::<Option<Vec<_>>>()?.into_iter().reduce(Resources::max)
    }

    pub fn blas(&self) -> Option<Blas> {
        match &self.loaded {
            LoadedAction::Library(plan) => plan.blas(),
            LoadedAction::Kernels(..) | LoadedAction::Python(_) => None,
        }
    }

    /// Whether a launch can leave anything for the next, besides its outputs.
    pub fn may_keep_answers(&self) -> bool {
        self.python().is_some()
            || !self.scratch.is_empty()
            || matches!(&self.loaded, LoadedAction::Kernels(.., artifact) if artifact.has_variables)
    }

    /// Describes the first misaligned access of any launch so far, where the runtime can see them.
    pub fn misalignment(&self) -> Option<String> {
        let place = self.functions().iter().find_map(|function| function.misaligned_access())?;
        Some(format!(
            "{place}: an access is not aligned to its type, which faults on NVIDIA's GPUs and may be slow on AMD's"
        ))
    }

    /// Runs `queue` in an audit's surroundings, as far as the runtime has them.
    pub fn within(
        &self,
        tools: &Tools,
        surroundings: Option<Surroundings>,
        queue: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        surroundings.map_or(Ok(()), |surroundings| tools.dirty_shared_memory(surroundings.dirt))?;
        self.functions().iter().for_each(|function| function.surround(surroundings));
        let queued = queue();
        self.functions().iter().for_each(|function| function.surround(None));
        queued
    }

    /// All of the candidate's buffers, in its own order.
    pub fn in_order<'a>(&'a self, shared: &'a [DeviceBuffer]) -> Vec<&'a DeviceBuffer> {
        let (mut shared, mut scratch) = (shared.iter(), self.scratch.iter());
        let next = |buffer: &Buffer| if buffer.role == Role::Scratch { scratch.next() } else { shared.next() };
        self.candidate.buffers.iter().filter_map(next).collect()
    }

    fn addresses(&self, shared: &[DeviceBuffer], address: impl Fn(&DeviceBuffer) -> u64) -> Vec<u64> {
        self.in_order(shared).into_iter().map(address).collect()
    }

    /// Queues the batch's launch with this number.
    pub fn queue(&self, shared: &[DeviceBuffer], number: u32) -> Result<()> {
        self.queue_at(&self.addresses(shared, |buffer| buffer.address(number)))
    }

    pub fn queue_at(&self, addresses: &[u64]) -> Result<()> {
        match &self.loaded {
            LoadedAction::Kernels(kernels, functions, _) => {
                launch_all(kernels, &kernels.launches, functions, addresses)
            }
            LoadedAction::Library(plan) => plan.queue(addresses),
            LoadedAction::Python(function) => function.queue(addresses),
        }
    }

    /// Queues the launches that write the inputs' images, if the candidate has any.
    pub fn set_up(&self, shared: &[DeviceBuffer]) -> Result<()> {
        let LoadedAction::Kernels(kernels, functions, _) = &self.loaded else { return Ok(()) };
        launch_all(kernels, &kernels.setup, functions, &self.addresses(shared, |buffer| buffer.image_data().address))
    }
}

fn load_kernels(tools: &Tools, kernels: &Kernels, artifact: &Artifact) -> Result<Functions> {
    let launches = |entry| kernels.launches.iter().chain(&kernels.setup).filter(move |launch| launch.entry == entry);
    let most_shared = |entry| launches(entry).map(|launch| launch.shared_bytes).max().unwrap_or(0);
    let shared_bytes = (0..kernels.build.entries.len()).map(most_shared).collect_vec();
    let functions = tools.modules.load(&*tools.backend, artifact, &shared_bytes)?;
    let named = functions.iter().zip(&kernels.build.entries).enumerate();
    for (entry, (function, named)) in named.filter(|(_, (_, named))| named.kind == EntryKind::Kernel) {
        launches(entry).try_for_each(|launch| {
            check_limits(&named.name, function.limits(), launch, tools.device.shared_memory_bytes)
        })?;
        if shared_bytes[entry] > 0 {
            function.allow_shared(shared_bytes[entry])?;
        }
    }
    Ok(functions)
}

fn launch_all(
    kernels: &Kernels,
    launches: &[Launch],
    functions: &[Box<dyn Function>],
    addresses: &[u64],
) -> Result<()> {
    let with_addresses = |arg: &Arg| {
        let mut bytes = arg.bytes.clone();
        for pointer in &arg.pointers {
            bytes[pointer.offset..][..8].copy_from_slice(&addresses[pointer.buffer].to_le_bytes());
        }
        bytes
    };
    launches.iter().try_for_each(|&Launch { entry, grid, block, shared_bytes, ref args }| {
        let args = args.iter().map(with_addresses).collect_vec();
        let launched = functions[entry]
            .launch(Geometry { grid, block, shared_bytes }, &args.iter().map(Vec::as_slice).collect_vec());
        match &kernels.build.entries[entry] {
            named if named.kind == EntryKind::Kernel => launched,
            named => launched.map_err(|failure| failure.within(&format!("`{named}`"))),
        }
    })
}

/// Checks a launch against its limits beforehand, since HIP reports a broken limit as a device fault, or not at all.
fn check_limits(name: &str, limits: &KernelLimits, launch: &Launch, device_shared_bytes: u64) -> Result<()> {
    let threads: u32 = launch.block.iter().product();
    if threads > limits.block_threads {
        let most = format!("`{name}` allows {} by its __launch_bounds__ or its registers", limits.block_threads);
        return Err(FailureKind::Skipped.because(format!("needs {threads} threads a block, and {most}")));
    }
    let (fixed, dynamic) = (u64::from(limits.static_shared_bytes), u64::from(launch.shared_bytes));
    if fixed + dynamic > device_shared_bytes {
        let needs = format!("needs {} bytes of shared memory ({fixed} static, {dynamic} dynamic)", fixed + dynamic);
        return Err(FailureKind::Skipped.because(format!("{needs}, and the device allows {device_shared_bytes}")));
    }
    limits.parameter_bytes.as_ref().map_or(Ok(()), |sizes| launch.match_parameters(name, sizes))
}
