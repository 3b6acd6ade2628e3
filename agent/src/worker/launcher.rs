//! A loaded program, checked against its code, that can be launched on any copy of its buffers.

use hipsweep_kernels::job::{Launch, Role};
use hipsweep_kernels::outcome::FailureKind;
use itertools::Itertools;

use super::buffers::Placed;
use super::protocol::Built;
use super::tools::Tools;
use crate::runtime::{Function, Geometry, Limits, Result};
use crate::workspace::Sources;

pub struct Launcher<'a> {
    built: &'a Built,
    functions: Vec<Box<dyn Function>>,
    pub scratch: Vec<Placed>,
}

impl<'a> Launcher<'a> {
    /// Loads the code afresh, so that no `__device__` variable remembers an earlier case.
    pub fn load(tools: &Tools, built: &'a Built, copies: u32, sources: &Sources) -> Result<Self> {
        let program = &built.program;
        let functions = tools.backend.load(&built.artifact)?;
        for (index, (function, name)) in functions.iter().zip(&program.build.entries).enumerate() {
            let launches = || program.launches.iter().filter(|launch| launch.entry == index);
            launches()
                .try_for_each(|launch| admit(name, function.limits(), launch, tools.device.shared_memory_bytes))?;
            if let Some(bytes @ 1..) = launches().map(|launch| launch.shared_bytes).max() {
                function.allow_shared(bytes)?;
            }
        }
        let scratch = program.buffers.iter().filter(|buffer| buffer.role == Role::Scratch).map(|buffer| {
            super::problem::require_room(tools, 2 * super::buffers::stride(buffer))?;
            Placed::new(tools, buffer, if buffer.needs_restoring() { copies } else { 1 }, sources)
        });
        Ok(Self { built, functions, scratch: scratch.try_collect()? })
    }

    pub fn kernels_per_launch(&self) -> usize {
        self.built.program.launches.len()
    }

    /// Queues the batch's launch with this number.
    pub fn queue(&self, shared: &[Placed], number: u32) -> Result<()> {
        let (mut shared, mut scratch) = (shared.iter(), self.scratch.iter());
        let buffers = self.built.program.buffers.iter();
        let placed =
            buffers.filter_map(|buffer| if buffer.role == Role::Scratch { scratch.next() } else { shared.next() });
        let addresses = placed.map(|buffer| buffer.address(number)).collect_vec();
        for &Launch { entry, grid, block, shared_bytes, ref args } in &self.built.program.launches {
            let args = args.iter().map(|arg| {
                let mut bytes = arg.bytes.clone();
                for pointer in &arg.pointers {
                    bytes[pointer.offset..][..8].copy_from_slice(&addresses[pointer.buffer].to_le_bytes());
                }
                bytes
            });
            let args = args.collect_vec();
            let args = args.iter().map(Vec::as_slice).collect_vec();
            self.functions[entry].launch(Geometry { grid, block, shared_bytes }, &args)?;
        }
        Ok(())
    }
}

/// HIP reports the first two of these as a device fault or not at all, and no runtime can see the third.
fn admit(name: &str, limits: &Limits, launch: &Launch, device_shared_bytes: u64) -> Result<()> {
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
    let Some(sizes) = &limits.parameter_bytes else { return Ok(()) };
    let mismatch = if sizes.len() != launch.args.len() {
        let names = launch.args.iter().map(|arg| &arg.name).join(", ");
        Some(format!("`{name}` takes {} arguments, and the manifest gives {}: {names}", sizes.len(), launch.args.len()))
    } else {
        let mut pairs = sizes.iter().zip(&launch.args).enumerate();
        pairs.find(|(_, (size, arg))| **size as usize != arg.bytes.len()).map(|(index, (size, arg))| {
            let given = format!("the manifest's `{}` is {} bytes", arg.name, arg.bytes.len());
            format!("argument {} of `{name}` is {size} bytes, and {given}", index + 1)
        })
    };
    mismatch.map_or(Ok(()), |reason| Err(FailureKind::Failed.because(reason)))
}
