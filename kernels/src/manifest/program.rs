//! A sweep file's bench that has a `command`: its keys, with their expressions not yet worked out.

use itertools::Itertools;

use super::{ManifestReader, identifier};
use crate::expr::{DEVICE_NAMES, Expr, Template};
use crate::input::document::{Node, NodeKind, Table};
use crate::model::error::Result;
use crate::program::output::{OutputFormat, Times};
use crate::program::{MASKS, MAX_SAMPLES, rocfft};

pub struct ProgramSpec {
    pub build: Vec<Vec<Template>>,
    pub build_params: Vec<Expr>,
    pub command: Vec<Template>,
    pub env: Vec<(String, Template)>,
    pub output: OutputFormat,
    /// The libraries of a rocfft-bench command that is given several. Each is a variant.
    pub libraries: Vec<String>,
    pub repeats: Option<u32>,
    pub warmup: Option<u32>,
}

impl ProgramSpec {
    /// The first name that `template` reads and that may differ between the cases of one build.
    pub fn unfit_for_build<'a>(&self, template: &'a Template) -> Option<&'a String> {
        let is_fit =
            |name: &str| DEVICE_NAMES.contains(&name) || self.build_params.iter().any(|own| own.source == name);
        template.exprs().flat_map(|expr| &expr.names).find(|name| !is_fit(name))
    }
}

/// A command's words as they were written.
pub(super) fn written(command: &Node) -> impl Iterator<Item = &str> {
    command.items().iter().map(|word| word.text().unwrap_or("0"))
}

fn runs(node: &Node, least: i64) -> Result<u32> {
    match node.kind {
        NodeKind::Int(count) if (least..=MAX_SAMPLES as i64).contains(&count) => Ok(count as u32),
        _ => Err(node.place.error(format!("expected a number of runs, from {least} to {MAX_SAMPLES}"))),
    }
}

impl ManifestReader<'_> {
    pub(super) fn program(&mut self, table: Table<'_>) -> Result<ProgramSpec> {
        let command = table.required("command")?;
        let mut libraries = rocfft::libraries(written(command));
        let output = OutputFormat::parse(table.get("output"), libraries.len())?;
        if libraries.len() < 2 || !matches!(output.times, Times::Rocfft { .. }) {
            libraries.clear();
        }
        let build = match table.get("build") {
            Some(steps) if steps.items().iter().any(|step| matches!(step.kind, NodeKind::List(_))) => steps.items(),
            Some(step) => std::slice::from_ref(step),
            None => table.forbid(&["build_params"], "without a `build`").map(|()| &[][..])?,
        };
        // The command is read first, since sizes that are not listed come in the order in which they are read.
        let command = self.words(command)?;
        let build_param = |node: &Node| identifier(node).and_then(|_| self.expr(node));
        let program = ProgramSpec {
            build_params: table.list("build_params", build_param)?,
            build: build.iter().map(|step| self.words(step)).try_collect()?,
            env: table.map("env", |node| self.template(node))?,
            repeats: table.optional("repeats", |node| runs(node, 1))?,
            warmup: table.optional("warmup", |node| runs(node, 0))?,
            command,
            output,
            libraries,
        };
        for word in program.build.iter().flatten() {
            if let Some(name) = program.unfit_for_build(word) {
                return Err(word.place.error(format!("`build` reads `{name}`, so `build_params` must name it")));
            }
        }
        for (name, value) in &program.env {
            if name.is_empty() || name.contains(['=', '\0']) {
                return Err(value.place.error(format!("`{name}` cannot be a variable's name")));
            }
            if MASKS.contains(&name.as_str()) || name == "CUDA_DEVICE_ORDER" {
                let why = "each case sees only its own GPU; choose GPUs with --device";
                return Err(value.place.error(format!("`env` cannot set {name}, since {why}")));
            }
        }
        Ok(program)
    }

    fn words(&mut self, node: &Node) -> Result<Vec<Template>> {
        if written(node).next().is_none_or(str::is_empty) || node.text().is_ok_and(|line| line.contains(' ')) {
            return Err(node
                .place
                .error(r#"expected a list of words, such as ["./bench", "-n", "{{ N }}"]; no shell is used"#));
        }
        node.items().iter().map(|word| self.template(word)).collect()
    }
}
