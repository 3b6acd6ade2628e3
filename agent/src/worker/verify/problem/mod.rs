//! One shape's inputs and right answers on the device, which all its variants share.

mod reference;

use hipsweep_kernels::job::{Buffer, Data};
use hipsweep_kernels::model::outcome::{Check, Failure, FailureKind};
use hipsweep_kernels::model::settings::Cache;
use itertools::Itertools;

use super::check::{self, Expected};
use super::vacuity;
use crate::runtime::Result;
use crate::worker::launch::buffers::{DeviceBuffer, require_room, stride};
use crate::worker::launch::launcher::Launcher;
use crate::worker::launch::rotation::Rotation;
use crate::worker::protocol::{BuiltCandidate, WorkerCase};
use crate::worker::tools::{Reduction, Tools};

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
    prepare: Option<Launcher>,
    finish: Option<Launcher>,
    seed: u64,
    /// Why a pass would prove nothing.
    vacuity: Option<&'static str>,
}

/// Other inputs than a shape's own.
#[derive(Clone, Copy)]
pub struct InputDraw {
    /// The shape's own seed is 0.
    pub seed: u64,
    /// The bound of the floats whose data the manifest does not state.
    pub scale: f64,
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
        let mut problem = Self::unsolved(tools, case, key, (buffers.try_collect()?, copies), 0)?;
        problem.solve(tools, case)?;
        problem.vacuity = vacuity::reason(tools, &problem, case)?;
        problem.checksums = problem.checksums(tools)?;
        Ok(problem)
    }

    /// The same problem at the same addresses with other inputs, yet to be solved. Using either spoils the other's copies.
    pub fn with_inputs(&self, tools: &Tools, case: &WorkerCase, InputDraw { seed, scale }: InputDraw) -> Result<Self> {
        let buffers = self.buffers.iter().map(|buffer| {
            let mut spec = buffer.spec.clone();
            if spec.has_default_data {
                spec.data = Some(Data::Uniform { low: -scale, high: scale });
            }
            buffer.reseeded(tools, spec, seed, &case.sources)
        });
        Self::unsolved(tools, case, self.key, (buffers.try_collect()?, self.copies), seed)
    }

    fn unsolved(
        tools: &Tools,
        case: &WorkerCase,
        key: ProblemKey,
        (buffers, copies): (Vec<DeviceBuffer>, u32),
        seed: u64,
    ) -> Result<Self> {
        let load = |stage: &Option<BuiltCandidate>, title| {
            let launcher = stage.as_ref().map(|built| Launcher::load(tools, built, &buffers, 1, &case.sources));
            launcher.transpose().map_err(|failure| failure.within(title))
        };
        let (prepare, finish) = (load(&case.prepare, "[prepare]")?, load(&case.finish, "[finish]")?);
        let problem = Self {
            key,
            copies,
            buffers,
            expected: Vec::new(),
            checksums: Vec::new(),
            prepare,
            finish,
            seed,
            vacuity: None,
        };
        let title = if case.is_python() { "`inputs`" } else { "[prepare]" };
        problem.adopt_prepared_inputs(tools).map_err(|failure| failure.within(title)).map(|()| problem)
    }

    /// How many launches in a row each write outputs of their own.
    pub fn separate_outputs(&self) -> u32 {
        self.answers().map(|(buffer, _)| buffer.used_by(0..self.copies).count).min().unwrap_or(1)
    }

    /// Whether the device did inspect the answers, which one whose kernels do nothing does not.
    pub(super) fn is_seen_whole(&self) -> bool {
        self.answers().all(|(buffer, answer)| answer.is_seen_whole(buffer))
    }

    /// Gives the first copy of each input the shape's own data, or else new data from `seed`.
    pub fn write_first_inputs(&self, tools: &Tools, seed: Option<u64>) -> Result<()> {
        let Some((prepare, new_seed)) = self.prepare.as_ref().zip(seed) else {
            return self.inputs().try_for_each(|buffer| buffer.reseed_first_copy(tools, seed));
        };
        // `[prepare]` may change its inputs in place, so it must start from data that it has not yet changed.
        if self.inputs().any(|buffer| matches!(buffer.spec.data, Some(Data::Formula(_) | Data::File(_)))) {
            return self.write_first_inputs(tools, None);
        }
        self.inputs().try_for_each(|buffer| buffer.reseed_first_copy(tools, seed))?;
        prepare.scratch.iter().try_for_each(|buffer| buffer.restore(tools, 0..1))?;
        prepare.seed(new_seed)?;
        prepare.queue(&self.buffers, 0)
    }

    fn inputs(&self) -> impl Iterator<Item = &DeviceBuffer> {
        self.buffers.iter().filter(|buffer| buffer.spec.role.is_read())
    }

    pub fn rotation(&self) -> Rotation {
        self.key.rotation
    }

    fn adopt_prepared_inputs(&self, tools: &Tools) -> Result<()> {
        let Some(launcher) = &self.prepare else { return Ok(()) };
        self.restore(tools, &launcher.scratch, 1)?;
        launcher.seed(self.seed)?;
        launcher.queue(&self.buffers, 0)?;
        for buffer in self.buffers.iter().chain(&launcher.scratch) {
            check::judge_strays(buffer, tools.reduce(check::overruns(buffer))?, None)?;
        }
        self.inputs().try_for_each(|buffer| buffer.adopt_first_copy(tools))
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

    pub fn answers(&self) -> impl Iterator<Item = (&DeviceBuffer, &Expected)> {
        self.expected.iter().map(|(index, expected)| (&self.buffers[*index], expected))
    }

    /// Restores the copies that a batch of `launches` will use.
    pub fn restore(&self, tools: &Tools, scratch: &[DeviceBuffer], launches: u32) -> Result<()> {
        self.buffers.iter().chain(scratch).try_for_each(|buffer| buffer.restore(tools, 0..launches))
    }

    /// Judges what a batch of `launches` left in the buffers.
    pub fn inspect(&self, tools: &Tools, launcher: &Launcher, launches: u32) -> Result<Check> {
        launcher.collect()?;
        self.finish(tools, launches)?;
        let mut faults: Vec<Failure> = Vec::new();
        let mut max_error: f64 = 0.0;
        let buffers = || self.buffers.iter().chain(&launcher.scratch);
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
        Ok(self.vacuity.map_or(Check::Passed { max_error }, |reason| Check::Unchecked { reason: reason.into() }))
    }

    fn checksums(&self, tools: &Tools) -> Result<Vec<u64>> {
        let images =
            self.buffers.iter().map(|buffer| Reduction::checksum(buffer.image().address(), stride(&buffer.spec)));
        let reductions = images.chain(self.answers().map(|(buffer, expected)| expected.checksum(buffer))).collect_vec();
        Ok(tools.reduce_all(&reductions)?.iter().map(|tally| tally.noted).collect())
    }

    pub fn has_the_answers_of(&self, tools: &Tools, other: &Self) -> Result<bool> {
        let answers = |checksums: &[u64]| checksums.iter().skip(self.buffers.len()).copied().collect_vec();
        Ok(answers(&self.checksums(tools)?) == answers(&other.checksums))
    }

    /// Whether the inputs and answers are as they were made. A wild store can reach them, far past any guard.
    pub fn is_intact(&self, tools: &Tools) -> Result<bool> {
        Ok(self.checksums(tools)? == self.checksums)
    }
}
