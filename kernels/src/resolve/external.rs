//! Jobs that an external program or a task runs.

use itertools::Itertools;

use super::{ResolvedCase, Result, Unresolved};
use crate::expr::Template;
use crate::job::{Action, Candidate, Job};
use crate::manifest::{External, ExternalKind, ProgramSpec};
use crate::program::arena::ArenaTask;
use crate::program::{CommandLine, Invocation, ProgramRun, rocfft};
use crate::workload::fft::Fft;

impl ResolvedCase<'_> {
    pub(super) fn external(&self, external: &External) -> Result<Job> {
        let fft = self.kernel().workload.transform(self.shape).map(|fft| self.runnable(fft)).transpose()?;
        let invocation = match &external.runs {
            ExternalKind::Program(program) => Invocation::Program(self.program_run(program, fft.as_ref())?),
            ExternalKind::Task(task) => self.task(task)?,
        };
        let job = self.job(Candidate { buffers: Vec::new(), action: Action::External(Box::new(invocation)) })?;
        let (flops, bytes) = (fft.as_ref().map(Fft::flops), fft.as_ref().map(Fft::bytes));
        Ok(Job { flops: job.flops.or(flops), bytes: job.bytes.or(bytes), ..job })
    }

    fn program_run(&self, program: &ProgramSpec, fft: Option<&Fft>) -> Result<ProgramRun> {
        let for_build = program.env.iter().filter(|(_, value)| program.unfit_for_build(value).is_none());
        let build = program.build.iter().map(|words| self.line(words, for_build.clone())).try_collect()?;
        let build_values =
            program.build_params.iter().map(|name| self.scope_for(name).map(|scope| scope.describe(&name.source)));
        let mut command = self.line(&program.command, program.env.iter())?;
        command.words.extend(fft.into_iter().flat_map(rocfft::arguments));
        let library = self.params.get(rocfft::LIBRARY).map(ToString::to_string);
        Ok(ProgramRun {
            build,
            build_values: build_values.try_collect()?,
            command,
            output: program.output.clone(),
            series: program.libraries.iter().position(|path| Some(path) == library.as_ref()).unwrap_or(0),
            repeats: program.repeats,
            warmup: program.warmup,
        })
    }

    fn line<'t>(&self, words: &[Template], env: impl Iterator<Item = &'t (String, Template)>) -> Result<CommandLine> {
        let argument = |template: &Template| -> Result<String> {
            template.exprs().try_for_each(|expr| self.scope_for(expr).map(drop))?;
            let text = template.render_argument(&self.scope)?;
            if text.contains('\0') {
                return Err(template.place.error("no program can be given a NUL character").into());
            }
            Ok(text)
        };
        // A template that comes out empty leaves its word out, so that a flag can depend on a param.
        let word =
            |word: &Template| argument(word).map(|text| (word.fixed().is_some() || !text.is_empty()).then_some(text));
        Ok(CommandLine {
            words: words.iter().map(word).flatten_ok().try_collect()?,
            env: env.map(|(name, value)| argument(value).map(|value| (name.clone(), value))).try_collect()?,
        })
    }

    fn task(&self, task: &ArenaTask) -> Result<Invocation> {
        if let Some(reason) = &task.skip_reason {
            return Err(Unresolved::Skipped(reason.clone()));
        }
        if !task.archs.is_empty() {
            let arch = self.device.ok_or(Unresolved::NeedsDevice)?.arch();
            if !task.archs.iter().any(|wanted| wanted == arch) {
                return Err(Unresolved::Skipped(format!("the task requires {}, not {arch}", task.archs.join(" or "))));
            }
        }
        Ok(Invocation::Task(task.clone()))
    }
}
