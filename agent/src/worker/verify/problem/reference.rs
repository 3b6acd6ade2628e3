//! Gets a problem's right answers from its reference.

use hipsweep_kernels::job::Role;
use hipsweep_kernels::model::outcome::FailureKind;
use itertools::Itertools;

use super::Problem;
use crate::runtime::Result;
use crate::worker::launch::buffers::stride;
use crate::worker::launch::launcher::Launcher;
use crate::worker::protocol::{BuiltCandidate, WorkerCase, WorkerReference};
use crate::worker::tools::{Copies, Tools};
use crate::worker::verify::check::{self, Expected};
use crate::worker::verify::command::Answers;

impl Problem {
    /// Runs the reference, if there is one.
    pub fn solve(&mut self, tools: &Tools, case: &WorkerCase) -> Result<()> {
        let Some(reference) = &case.reference else { return Ok(()) };
        self.solve_with(tools, case, reference).map_err(|failure| failure.within("the reference"))
    }

    fn solve_with(&mut self, tools: &Tools, case: &WorkerCase, reference: &WorkerReference) -> Result<()> {
        match reference {
            WorkerReference::Kernel(built) => self.run_reference(tools, case, built)?,
            WorkerReference::Command(command) => {
                let answers = Answers::get(
                    command,
                    &self.buffers,
                    &(self.seed, case.prepare.as_ref().map(|built| &built.candidate)),
                    &case.sources,
                )?;
                self.restore(tools, &[], 1)?;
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
        launcher.set_up(&self.buffers)?;
        self.restore(tools, &launcher.scratch, 1)?;
        launcher.queue(&self.buffers, 0)?;
        launcher.collect()?;
        self.finish(tools, 1)?;
        self.buffers
            .iter()
            .chain(&launcher.scratch)
            .try_for_each(|buffer| check::judge_strays(buffer, tools.reduce(check::strays(buffer, 1))?, None))
    }
}
