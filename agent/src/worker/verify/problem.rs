//! One shape's inputs and right answers on the device, which all its variants share.

use hipsweep_kernels::job::{Buffer, Role};
use hipsweep_kernels::model::outcome::{Check, Failure, FailureKind};
use hipsweep_kernels::model::settings::Cache;
use itertools::Itertools;

use super::check::{self, Expected};
use super::command::Answers;
use crate::runtime::Result;
use crate::worker::launch::buffers::{DeviceBuffer, require_room, stride};
use crate::worker::launch::launcher::Launcher;
use crate::worker::launch::rotation::Rotation;
use crate::worker::protocol::{BuiltCandidate, WorkerCase, WorkerReference};
use crate::worker::tools::{Copies, Reduction, Tools};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ProblemKey {
    content: blake3::Hash,
    rotation: Rotation,
}

impl ProblemKey {
    pub fn of(tools: &Tools, case: &WorkerCase, cache: Cache) -> Self {
        let candidate = &case.kernel.candidate;
        let bytes: u64 = candidate.shared_buffers().map(Buffer::bytes).sum();
        // The traffic is rounded, so that variants whose traffic differs a little still share their buffers.
        let touched = case.bytes.map(|touched| touched as u64).filter(|touched| *touched < bytes);
        let rotation = Rotation {
            touched_bytes: touched.map_or(bytes, |touched| touched.checked_ilog2().map_or(0, |log| 1 << log)),
            cache,
            cache_bytes: tools.device.last_level_cache_bytes,
            bytes,
            restores: candidate.buffers.iter().any(Buffer::needs_restoring),
        };
        Self { content: case.problem_key(), rotation }
    }
}

pub struct Problem {
    pub key: ProblemKey,
    pub copies: u32,
    pub buffers: Vec<DeviceBuffer>,
    /// The right answers, each with its index into `buffers`. The list is empty without a reference.
    expected: Vec<(usize, Expected)>,
    checksums: Vec<u64>,
    finish: Option<Launcher>,
}

impl Problem {
    pub fn prepare(tools: &Tools, case: &WorkerCase, key: ProblemKey) -> Result<Self> {
        let specs = || case.kernel.candidate.shared_buffers();
        // `[finish]` runs once on each copy, so outputs must not share one.
        let rotates = |spec: &Buffer| {
            key.rotation.cache == Cache::Cold
                || spec.needs_restoring()
                || (case.finish.is_some() && spec.role.is_checked())
        };
        let has_answer = |spec: &Buffer| case.reference.is_some() && spec.role.is_checked();
        // There must be room for an image, one copy and the answer. More copies take up to half of what is left.
        let spare = require_room(tools, specs().map(|spec| stride(spec) * (2 + u64::from(has_answer(spec)))).sum())?;
        let copy_bytes: u64 = case.kernel.candidate.buffers.iter().filter(|spec| rotates(spec)).map(stride).sum();
        let copies = key.rotation.copies(1 + spare / 2 / copy_bytes.max(1));
        let buffers =
            specs().map(|spec| DeviceBuffer::new(tools, spec, if rotates(spec) { copies } else { 1 }, &case.sources));
        let mut problem = Self {
            key,
            copies,
            buffers: buffers.try_collect()?,
            expected: Vec::new(),
            checksums: Vec::new(),
            finish: None,
        };
        if let Some(prepare) = &case.prepare {
            problem.write_inputs(tools, case, prepare).map_err(|failure| failure.within("[prepare]"))?;
        }
        if let Some(finish) = &case.finish {
            let launcher = Launcher::load(tools, finish, &problem.buffers, 1, &case.sources);
            problem.finish = Some(launcher.map_err(|failure| failure.within("[finish]"))?);
        }
        if let Some(reference) = &case.reference {
            problem.solve(tools, case, reference).map_err(|failure| failure.within("the reference"))?;
        }
        problem.checksums = problem.checksums(tools)?;
        Ok(problem)
    }

    pub fn rotation(&self) -> Rotation {
        self.key.rotation
    }

    fn write_inputs(&self, tools: &Tools, case: &WorkerCase, prepare: &BuiltCandidate) -> Result<()> {
        let launcher = Launcher::load(tools, prepare, &self.buffers, 1, &case.sources)?;
        self.buffers.iter().chain(&launcher.scratch).try_for_each(|buffer| buffer.restore(tools, 0..1))?;
        launcher.queue(&self.buffers, 0)?;
        for buffer in self.buffers.iter().chain(&launcher.scratch) {
            check::judge_strays(buffer, tools.reduce(check::overruns(buffer))?, None)?;
        }
        let mut inputs = self.buffers.iter().filter(|buffer| matches!(buffer.spec.role, Role::Input | Role::InOut));
        inputs.try_for_each(|buffer| buffer.adopt_first_copy(tools))
    }

    /// Runs `[finish]` on the copies that `launches` launches wrote.
    fn finish(&self, tools: &Tools, launches: u32) -> Result<()> {
        let Some(finish) = &self.finish else { return Ok(()) };
        let run = |copy| {
            finish.scratch.iter().try_for_each(|buffer| buffer.restore(tools, 0..1))?;
            finish.queue(&self.buffers, copy)
        };
        (0..launches.min(self.copies)).try_for_each(run).map_err(|failure| failure.within("[finish]"))
    }

    fn solve(&mut self, tools: &Tools, case: &WorkerCase, reference: &WorkerReference) -> Result<()> {
        match reference {
            WorkerReference::Kernel(built) => self.run_reference(tools, case, built)?,
            WorkerReference::Command(command) => {
                let answers = Answers::get(
                    command,
                    &self.buffers,
                    &case.prepare.as_ref().map(|built| &built.candidate),
                    &case.sources,
                )?;
                self.buffers.iter().try_for_each(|buffer| buffer.restore(tools, 0..1))?;
                self.buffers
                    .iter()
                    .filter(|buffer| buffer.spec.role.is_checked())
                    .try_for_each(|buffer| answers.upload(buffer))?;
                self.finish(tools, 1)?;
            }
        }
        for (index, buffer) in self.buffers.iter().enumerate().filter(|(_, buffer)| buffer.spec.role.is_checked()) {
            let (memory, written) = (tools.backend.allocate(stride(&buffer.spec))?, buffer.used_by(0..1));
            tools.copy(written.address, Copies { address: memory.address(), ..written })?;
            self.expected.push((index, Expected::new(tools, buffer, memory)?));
        }

        // An answer that looks like poison is either a real NaN or -1, or an element that the reference never wrote.
        // Under other poison, only the second kind changes.
        let doubtful = self.answers().filter(|(buffer, answer)| answer.has_poison && buffer.spec.role == Role::Output);
        let doubtful = doubtful.collect_vec();
        for (buffer, answer) in &doubtful {
            tools.poison(buffer.image_data(), Some(answer.data(buffer).address))?;
        }
        if let (WorkerReference::Kernel(built), false) = (reference, doubtful.is_empty()) {
            self.run_reference(tools, case, built)?;
            for (buffer, answer) in doubtful {
                let tally = tools.reduce(answer.comparison(buffer, 1))?;
                if let unwritten @ 1.. = answer.require_whole(buffer, 1, tally)?.noted {
                    return Err(FailureKind::Failed.because(format!(
                        "it left {unwritten} of the {} elements of `{}` unwritten; if that is meant, use the role `zeroed`",
                        buffer.spec.len, buffer.spec.name
                    )));
                }
            }
        }
        Ok(())
    }

    fn run_reference(&self, tools: &Tools, case: &WorkerCase, built: &BuiltCandidate) -> Result<()> {
        let launcher = Launcher::load(tools, built, &self.buffers, 1, &case.sources)?;
        let buffers = || self.buffers.iter().chain(&launcher.scratch);
        launcher.set_up(&self.buffers)?;
        buffers().try_for_each(|buffer| buffer.restore(tools, 0..1))?;
        launcher.queue(&self.buffers, 0)?;
        self.finish(tools, 1)?;
        buffers().try_for_each(|buffer| check::judge_strays(buffer, tools.reduce(check::strays(buffer, 1))?, None))
    }

    fn answers(&self) -> impl Iterator<Item = (&DeviceBuffer, &Expected)> {
        self.expected.iter().map(|(index, expected)| (&self.buffers[*index], expected))
    }

    /// Judges what a batch of `launches` left in the buffers.
    pub fn inspect(&self, tools: &Tools, scratch: &[DeviceBuffer], launches: u32) -> Result<Check> {
        self.finish(tools, launches)?;
        let mut faults: Vec<Failure> = Vec::new();
        let mut max_error: f64 = 0.0;
        let buffers = || self.buffers.iter().chain(scratch);
        let comparisons = self.answers().map(|(buffer, expected)| expected.comparison(buffer, launches));
        let reductions = comparisons.chain(buffers().map(|buffer| check::strays(buffer, launches))).collect_vec();
        let tallies = tools.reduce_all(&reductions)?;
        let errors =
            self.answers().zip(&tallies).map(|((buffer, expected), tally)| expected.judge(buffer, launches, *tally));
        let strays = buffers().zip(reductions.iter().zip(&tallies).skip(self.expected.len()));
        let strays = strays.map(|(buffer, (reduction, tally))| {
            check::judge_strays(buffer, *tally, (!self.expected.is_empty()).then(|| reduction.words()))
        });
        for verdict in errors.chain(strays.map(|verdict| verdict.map(|()| 0.0))) {
            match verdict {
                Ok(error) => max_error = max_error.max(error),
                Err(fault) if fault.kind == FailureKind::Wrong => faults.push(fault),
                Err(other) => return Err(other),
            }
        }
        if !faults.is_empty() {
            return Err(FailureKind::Wrong.because(faults.iter().join("\n")));
        }
        Ok(if self.expected.is_empty() {
            Check::Unchecked { reason: "the kernel has no reference".into() }
        } else if self.answers().all(|(_, expected)| expected.passes_zeros) {
            Check::Unchecked { reason: "an output of all zeros would pass".into() }
        } else if self.answers().all(|(_, expected)| expected.passes_untouched) {
            Check::Unchecked { reason: "a kernel that does nothing would pass".into() }
        } else {
            Check::Passed { max_error }
        })
    }

    fn checksums(&self, tools: &Tools) -> Result<Vec<u64>> {
        let images =
            self.buffers.iter().map(|buffer| Reduction::checksum(buffer.image().address(), stride(&buffer.spec)));
        let reductions = images.chain(self.answers().map(|(buffer, expected)| expected.checksum(buffer))).collect_vec();
        Ok(tools.reduce_all(&reductions)?.iter().map(|tally| tally.noted).collect())
    }

    /// Whether the inputs and answers are as they were made. A wild store can reach them, far past any guard.
    pub fn is_intact(&self, tools: &Tools) -> Result<bool> {
        Ok(self.checksums(tools)? == self.checksums)
    }
}
