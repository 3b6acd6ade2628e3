//! A loaded candidate, checked against its code, that can be launched on any copy of its buffers.

use hipsweep_kernels::job::{Action, Arg, Artifact, Buffer, Candidate, Kernels, Launch, Role};
use hipsweep_kernels::model::outcome::FailureKind;
use hipsweep_kernels::model::settings::Blas;
use itertools::Itertools;

use super::buffers::{DeviceBuffer, require_room, stride};
use super::modules::Functions;
use crate::os::workspace::Sources;
use crate::runtime::{Function, Geometry, KernelLimits, LibraryPlan, Result};
use crate::worker::protocol::BuiltCandidate;
use crate::worker::tools::Tools;

pub struct Launcher<'a> {
    candidate: &'a Candidate,
    loaded: LoadedAction<'a>,
    pub scratch: Vec<DeviceBuffer>,
}

enum LoadedAction<'a> {
    Kernels(&'a Kernels, Functions),
    Library(Box<dyn LibraryPlan>),
}

impl<'a> Launcher<'a> {
    pub fn load(tools: &Tools, built: &'a BuiltCandidate, copies: u32, sources: &Sources) -> Result<Self> {
        let candidate = &built.candidate;
        let loaded = match (&candidate.action, &built.artifact) {
            (Action::Library { routine, path }, _) => {
                LoadedAction::Library(tools.backend.plan(routine, path.as_deref())?)
            }
            (Action::Kernels(kernels), Some(artifact)) => {
                LoadedAction::Kernels(kernels, load_kernels(tools, kernels, artifact)?)
            }
            (Action::Kernels(_) | Action::External(_), _) => {
                return Err(FailureKind::Failed.because("the kernel came without its code"));
            }
        };
        let scratch = candidate.buffers.iter().filter(|buffer| buffer.role == Role::Scratch).map(|buffer| {
            require_room(tools, 2 * stride(buffer))?;
            DeviceBuffer::new(tools, buffer, if buffer.needs_restoring() { copies } else { 1 }, sources)
        });
        Ok(Self { candidate, loaded, scratch: scratch.try_collect()? })
    }

    /// The count is a lower bound, since a library may launch any number of kernels.
    pub fn kernels_per_launch(&self) -> usize {
        self.candidate.kernels().map_or(1, |kernels| kernels.launches.len())
    }

    pub fn blas(&self) -> Option<Blas> {
        match &self.loaded {
            LoadedAction::Library(plan) => plan.blas(),
            LoadedAction::Kernels(..) => None,
        }
    }

    /// Returns an address for each of the candidate's buffers, in the candidate's order.
    fn addresses(&self, shared: &[DeviceBuffer], address: impl Fn(&DeviceBuffer) -> u64) -> Vec<u64> {
        let (mut shared, mut scratch) = (shared.iter(), self.scratch.iter());
        let next = |buffer: &Buffer| if buffer.role == Role::Scratch { scratch.next() } else { shared.next() };
        self.candidate.buffers.iter().filter_map(next).map(address).collect()
    }

    /// Queues the batch's launch with this number.
    pub fn queue(&self, shared: &[DeviceBuffer], number: u32) -> Result<()> {
        let addresses = self.addresses(shared, |buffer| buffer.address(number));
        match &self.loaded {
            LoadedAction::Kernels(kernels, functions) => launch_all(&kernels.launches, functions, &addresses),
            LoadedAction::Library(plan) => plan.queue(&addresses),
        }
    }

    /// Queues the launches that write the inputs' images, if the candidate has any.
    pub fn set_up(&self, shared: &[DeviceBuffer]) -> Result<()> {
        let LoadedAction::Kernels(kernels, functions) = &self.loaded else { return Ok(()) };
        launch_all(&kernels.setup, functions, &self.addresses(shared, |buffer| buffer.image_data().address))
    }
}

fn load_kernels(tools: &Tools, kernels: &Kernels, artifact: &Artifact) -> Result<Functions> {
    let launches = |entry| kernels.launches.iter().chain(&kernels.setup).filter(move |launch| launch.entry == entry);
    let most_shared = |entry| launches(entry).map(|launch| launch.shared_bytes).max().unwrap_or(0);
    let shared_bytes = (0..kernels.build.entries.len()).map(most_shared).collect_vec();
    let functions = tools.modules.load(&*tools.backend, artifact, &shared_bytes)?;
    for (entry, (function, name)) in functions.iter().zip(&kernels.build.entries).enumerate() {
        launches(entry)
            .try_for_each(|launch| check_limits(name, function.limits(), launch, tools.device.shared_memory_bytes))?;
        if shared_bytes[entry] > 0 {
            function.allow_shared(shared_bytes[entry])?;
        }
    }
    Ok(functions)
}

fn launch_all(launches: &[Launch], functions: &[Box<dyn Function>], addresses: &[u64]) -> Result<()> {
    let with_addresses = |arg: &Arg| {
        let mut bytes = arg.bytes.clone();
        for pointer in &arg.pointers {
            bytes[pointer.offset..][..8].copy_from_slice(&addresses[pointer.buffer].to_le_bytes());
        }
        bytes
    };
    launches.iter().try_for_each(|&Launch { entry, grid, block, shared_bytes, ref args }| {
        let args = args.iter().map(with_addresses).collect_vec();
        functions[entry].launch(Geometry { grid, block, shared_bytes }, &args.iter().map(Vec::as_slice).collect_vec())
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
