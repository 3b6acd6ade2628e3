//! Launches the kernels in `tools/`, which make data and inspect it on the device.

mod arguments;
mod conditioning;
mod reductions;
pub mod sources;

use std::cell::{Cell, OnceCell};

use bytemuck::bytes_of;
use hipsweep_kernels::job::Artifact;
use hipsweep_kernels::model::device::{Device, Runtime};
use hipsweep_kernels::model::dtype::DType;
use hipsweep_kernels::model::outcome::FailureKind;
use itertools::Itertools;

pub use arguments::{ComparisonRule, Copies, DeviceElements, DeviceTally, Recipe};
pub use reductions::Reduction;

use super::launch::modules::Modules;
use super::launch::python::PythonHost;
use crate::runtime::python::Interpreter;
use crate::runtime::{Backend, Function, Geometry, LaunchGate, Memory, Result};
use sources::Tool;

pub const WORD_BYTES: u64 = 16;

/// Tallies are zeroed this many at a time.
const TALLIES: usize = 256;

pub struct Tools {
    functions: Vec<Box<dyn Function>>,
    tallies: Box<dyn Memory>,
    next_tally: Cell<usize>,
    next_ticket: Cell<u32>,
    flush_buffer: OnceCell<Box<dyn Memory>>,
    pub modules: Modules,
    /// The failure is that of every Python case.
    pub python: Result<PythonHost>,
    pub backend: Box<dyn Backend>,
    pub device: Device,
}

impl Tools {
    pub fn load(
        backend: Box<dyn Backend>,
        device: Device,
        artifacts: &[Artifact],
        interpreter: Result<Interpreter>,
    ) -> Result<Self> {
        Ok(Self {
            functions: artifacts.iter().map(|artifact| backend.load(artifact)).flatten_ok().try_collect()?,
            // One extra tally takes the sums of flushes and probes, which are never read.
            tallies: backend.allocate(((TALLIES + 1) * size_of::<DeviceTally>()) as u64)?,
            next_tally: Cell::new(TALLIES),
            next_ticket: Cell::new(1),
            flush_buffer: OnceCell::new(),
            modules: Modules::default(),
            python: interpreter.and_then(|interpreter| PythonHost::start(interpreter, device.index, backend.stream())),
            backend,
            device,
        })
    }

    /// Returns the number of blocks for each copy, and of threads in each block.
    fn spread(&self, tool: Tool, items: u64, copies: u32) -> (u32, u32) {
        match (tool, self.device.runtime) {
            (Tool::Gate | Tool::Stamp, _) | (_, Runtime::Cpu) => (1, 1),
            _ => (items.div_ceil(1024).min((8 * self.device.compute_units).div_ceil(copies).into()).max(1) as u32, 256),
        }
    }

    fn launch(&self, tool: Tool, items: u64, copies: u32, args: &[&[u8]]) -> Result<()> {
        self.launch_over(tool, self.spread(tool, items, copies), copies, args)
    }

    fn launch_over(&self, tool: Tool, (blocks, threads): (u32, u32), copies: u32, args: &[&[u8]]) -> Result<()> {
        let geometry = Geometry { grid: [blocks, copies, 1], block: [threads, 1, 1], shared_bytes: 0 };
        let function = self.functions.get(tool as usize).ok_or(FailureKind::Failed.because("a tool is missing"))?;
        function.launch(geometry, args)
    }

    pub fn microseconds_of(&self, queue: impl FnOnce() -> Result<()>) -> Result<f64> {
        self.backend.mark(0)?;
        queue()?;
        self.backend.mark(1)?;
        self.backend.synchronize()?;
        self.backend.microseconds_between(0, 1)
    }

    /// Guard bytes are random, so that a copy that overruns two buffers at once still shows, and are never 0 or 255.
    pub fn fill_guard(&self, address: u64, len: u64, seed: u64) -> Result<()> {
        let bytes = DeviceElements { address, len, dtype: DType::Int { bytes: 1, signed: false } };
        self.generate(bytes, Recipe { seed, integers: [1, 253], ..Recipe::default() })
    }

    /// Fills the device with arithmetic, and counts what was done in the tally's `seen`.
    pub fn multiply_add(&self, steps: u32, tally: usize) -> Result<()> {
        let total = self.tally_address(tally);
        self.launch(Tool::MultiplyAdd, u64::MAX, 1, &[bytes_of(&steps), bytes_of(&1f32), bytes_of(&total)])
    }

    pub fn multiply_adds_in(&self, steps: u32) -> u64 {
        let (blocks, threads) = self.spread(Tool::MultiplyAdd, u64::MAX, 1);
        128 * u64::from(steps) * u64::from(blocks) * u64::from(threads)
    }

    /// Queues one thread that writes the device's own clock, at its start and at its end, to two words at `span`.
    pub fn stamp(&self, span: u64, readings: u32) -> Result<()> {
        self.launch(Tool::Stamp, 1, 1, &[bytes_of(&span), bytes_of(&readings)])
    }

    pub fn scramble(&self, address: u64, bytes: u64, seed: u64) -> Result<()> {
        let data = DeviceElements { address, len: bytes / 8, dtype: DType::Int { bytes: 8, signed: false } };
        self.generate(data, Recipe { seed, integers: [0, u64::MAX], ..Recipe::default() })
    }

    pub fn generate(&self, data: DeviceElements, recipe: Recipe) -> Result<()> {
        let format = data.format();
        let args = [bytes_of(&data.address), bytes_of(&data.len), bytes_of(&format), bytes_of(&recipe)];
        self.launch(Tool::Generate, data.len, 1, &args)
    }

    pub fn poison(&self, data: DeviceElements, unlike: Option<u64>) -> Result<()> {
        let (format, expected) = (data.format(), unlike.unwrap_or(0));
        let args = [bytes_of(&data.address), bytes_of(&data.len), bytes_of(&format), bytes_of(&expected)];
        self.launch(Tool::Poison, data.len, 1, &args)
    }

    /// Fills each copy from `source`, for the whole of its stride.
    pub fn copy(&self, source: u64, copies: Copies) -> Result<()> {
        let (target, words) = (copies.argument(), copies.stride / WORD_BYTES);
        self.launch(Tool::Copy, words, copies.count, &[bytes_of(&target), bytes_of(&source), bytes_of(&words)])
    }

    /// Works like `copy`, but with a grid that grows with the data, and so moves through memory in order.
    pub fn stream(&self, source: u64, copies: Copies, words_a_thread: u64) -> Result<()> {
        let (target, words) = (copies.argument(), copies.stride / WORD_BYTES);
        let is_cpu = self.device.runtime == Runtime::Cpu;
        let spread = if is_cpu { (1, 1) } else { (words.div_ceil(256 * words_a_thread) as u32, 256) };
        self.launch_over(Tool::Copy, spread, copies.count, &[bytes_of(&target), bytes_of(&source), bytes_of(&words)])
    }

    /// Holds the device at the launch gate until `queue` has queued all its work.
    pub fn queue_gated(&self, gate: &dyn LaunchGate, queue: impl FnOnce() -> Result<()>) -> Result<()> {
        let ticket = self.next_ticket.replace(self.next_ticket.get().wrapping_add(1));
        self.launch(Tool::Gate, 1, 1, &[bytes_of(&gate.address()), bytes_of(&ticket)])?;
        let queued = queue();
        gate.admit(ticket);
        queued
    }
}
