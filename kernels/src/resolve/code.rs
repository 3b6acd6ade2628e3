//! What a case compiles: its launches' entries, its flags and its defines.

use itertools::Itertools;

use super::{ResolvedCase, Result, Unresolved};
use crate::expr::Template;
use crate::job::{Action, Arg, Build, Candidate, Compiler, EntryKind, EntryName, Kernels, Launch};
use crate::manifest::Code;
use crate::model::device::Runtime;
use crate::model::value::{Value, is_identifier};

impl ResolvedCase<'_> {
    pub(super) fn candidate(&self, code: &Code) -> Result<Candidate> {
        let (buffers, args) = self.arguments()?;
        Ok(Candidate { buffers, action: Action::Kernels(self.kernels(code, &args)?) })
    }

    pub(super) fn kernels(&self, code: &Code, args: &[Arg]) -> Result<Kernels> {
        let other_runtime = self.device.map(|device| device.runtime).filter(|runtime| *runtime != Runtime::Hip);
        if let (Some(runtime), Compiler::None) = (other_runtime, code.compiler) {
            return Err(Unresolved::Skipped(format!("a ready .hsaco needs the hip runtime, not {runtime}")));
        }
        let mut entries = Vec::new();
        let mut launches = Vec::new();
        for spec in &code.launches {
            if spec.when.as_ref().map_or(Ok(true), |condition| self.truth(condition))? {
                launches.push(self.launch(spec, args, &mut entries)?);
            }
        }
        if launches.is_empty() {
            return Err(Unresolved::Skipped("no launch's `when` holds".into()));
        }
        let mut uploads = Vec::new();
        for (spec, data) in code.uploads.iter().filter_map(|&index| self.kernel().args.get(index).zip(args.get(index)))
        {
            let Some(symbol) = &spec.symbol else { continue };
            uploads.push(Launch::call(
                self.entry(symbol, "symbol", EntryKind::Variable, &mut entries)?,
                vec![data.clone()],
            ));
        }
        let mut build = self.build(code, entries)?;
        // Only hipcc can build a whole file's device code by itself.
        if build.has_launcher() || (code.compiler == Compiler::Hipcc && other_runtime.is_some()) {
            build.compiler = Compiler::Library;
        }
        Ok(Kernels { build, launches, setup: Vec::new(), uploads })
    }

    fn build(&self, code: &Code, entries: Vec<EntryName>) -> Result<Build> {
        let flags: Vec<String> = code.flags.iter().map(|flag| self.text(flag)).try_collect()?;
        let defines = match &code.defines {
            _ if code.compiler == Compiler::None => Vec::new(),
            Some(table) => {
                table.iter().map(|(name, value)| Ok((name.clone(), self.one_line(value)?))).collect::<Result<_>>()?
            }
            None => self.automatic_defines(),
        };
        let flags = flags.join(" ").replace("-D ", "-D").split_whitespace().map(str::to_owned).collect_vec();
        let mut flagged = flags.iter().filter_map(|flag| flag.strip_prefix("-D")?.split('=').next());
        if let Some(name) = flagged.find(|name| defines.iter().any(|(own, _)| own == name)) {
            let clash = format!("a flag defines `{name}`, which a param defines too");
            return Err(self.kernel().place.error(clash).into());
        }
        Ok(Build {
            compiler: code.compiler,
            source: code.source.path.clone(),
            digest: code.source.digest.clone(),
            include: code.source.include.clone(),
            flags,
            defines,
            entries,
            python: None,
        })
    }

    /// Renders a template on one line, so that it can be pasted into a line of C++.
    pub(super) fn one_line(&self, template: &Template) -> Result<String> {
        Ok(self.text(template)?.replace(['\n', '\r'], " ").trim().to_owned())
    }

    /// The defines for the params and the shape's words. Its numbers are left out, so that one build serves every size.
    fn automatic_defines(&self) -> Vec<(String, String)> {
        let words = self.shape.iter().filter(|(_, value)| matches!(value, Value::Word(_) | Value::Bool(_)));
        let defines = self.params.iter().chain(words).flat_map(|(name, value)| match value {
            Value::Int(_) | Value::Float(_) => vec![(name.to_owned(), value.to_string())],
            Value::Bool(flag) => vec![(name.to_owned(), u8::from(*flag).to_string())],
            Value::Word(_) | Value::Tuple(_) => {
                let spellings = [value.clone(), value.canonical()].map(|word| (format!("{name}_{word}"), "1".into()));
                spellings.into_iter().dedup().collect()
            }
        });
        defines.filter(|(name, _)| is_identifier(name)).collect()
    }
}
