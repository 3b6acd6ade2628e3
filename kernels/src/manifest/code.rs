//! What a manifest compiles and launches, for the kernel and for its reference.

use super::shipping::Source;
use super::{ArgSpec, ManifestReader};
use crate::expr::{Expr, Template};
use crate::input::document::{Node, Table};
use crate::input::files::join;
use crate::job::{Compiler, Role, ShippedFile};
use crate::model::error::{Place, Result, unknown};
use crate::model::value::{Row, is_identifier};

pub(super) const BUILD_KEYS: [&str; 5] = ["source", "compiler", "include", "flags", "defines"];
pub(super) const LAUNCH_KEYS: [&str; 4] = ["entry", "grid", "block", "shared_bytes"];

pub struct Code {
    pub compiler: Compiler,
    pub source: Source,
    pub flags: Vec<Template>,
    /// If given, these replace the defines that the params and the shape's words would make.
    pub defines: Option<Vec<(String, Template)>>,
    pub launches: Vec<LaunchSpec>,
}

pub struct LaunchSpec {
    pub entry: Template,
    pub grid: Vec<Expr>,
    pub block: Vec<Expr>,
    pub shared_bytes: Option<Expr>,
    /// Indices into the manifest's arguments.
    pub args: Vec<usize>,
    pub when: Option<Expr>,
}

pub enum ReferenceSpec {
    Kernel { code: Code, params: Row, place: Place },
    Command { words: Vec<Template>, files: Vec<ShippedFile> },
}

impl ManifestReader<'_> {
    /// Reads what to compile and launch. A reference passes `kernel`, and inherits whatever it does not set.
    pub(super) fn code(&mut self, table: Table<'_>, kernel: Option<&Code>, args: &[ArgSpec]) -> Result<Code> {
        let compilers = [("hiprtc", Compiler::Default), ("hipcc", Compiler::Hipcc)];
        let asked = table.optional("compiler", |node| node.choice("compiler", &compilers))?;
        let path = match (table.get("source"), kernel) {
            (None, Some(kernel)) => &kernel.source.path,
            _ => table.required("source")?.text()?,
        };
        let place = table.get("source").map_or(table.place, |node| &node.place);
        let (compiler, source) = if path.ends_with(".hsaco") || path.ends_with(".co") {
            table.forbid(&["compiler", "include", "flags", "defines"], "to a ready code object")?;
            (Compiler::None, self.shipper.code_object(path, place)?)
        } else {
            let mut include = table.list("include", |node| Ok((join("", node.text()?), node.place.clone())))?;
            let inherited = kernel.iter().flat_map(|kernel| &kernel.source.include);
            include.extend(inherited.map(|folder| (folder.clone(), place.clone())));
            let inherited = kernel.map(|kernel| kernel.compiler).filter(|compiler| *compiler != Compiler::None);
            (asked.or(inherited).unwrap_or(Compiler::Default), self.shipper.source(path, include, place)?)
        };
        let flags = match (table.get("flags"), kernel) {
            (None, Some(kernel)) => kernel.flags.clone(),
            _ => table.list("flags", |node| self.flag(node))?,
        };
        let defines = table.optional("defines", |node| self.defines(node))?;
        let defines = defines.or_else(|| kernel?.defines.clone());
        let launches = if table.get("launch").is_some() {
            table.forbid(&LAUNCH_KEYS, "beside `[[launch]]` tables; put it in them")?;
            let keys = [&LAUNCH_KEYS[..], &["args", "when"]].concat();
            table.list("launch", |node| {
                let launch = node.table(&keys)?;
                self.launch(launch, launch.get("args"), args)
            })?
        } else {
            vec![self.launch(table, kernel.and(table.get("args")), args)?]
        };
        Ok(Code { compiler, source, flags, defines, launches })
    }

    fn flag(&mut self, node: &Node) -> Result<Template> {
        // A file that a flag names would neither be shipped with the sweep nor cause a rebuild when it changed.
        let reads_files = ["-I", "-include", "-isystem", "-iquote", "--include", "--pre-include", "@"];
        if node.text()?.split_whitespace().any(|flag| reads_files.iter().any(|prefix| flag.starts_with(prefix))) {
            return Err(node.place.error("a flag cannot name headers; list their folders in `include`"));
        }
        self.template(node)
    }

    fn defines(&mut self, node: &Node) -> Result<Vec<(String, Template)>> {
        let defines = node.entries()?.iter().map(|(name, value)| {
            if !is_identifier(name) {
                return Err(value.place.error(format!("`{name}` cannot be a macro's name")));
            }
            Ok((name.clone(), self.template(value)?))
        });
        defines.collect()
    }

    fn launch(&mut self, table: Table<'_>, taken: Option<&Node>, args: &[ArgSpec]) -> Result<LaunchSpec> {
        let index = |node: &Node| {
            let name = node.text()?;
            let found = args.iter().position(|arg| arg.name == name);
            found.ok_or_else(|| node.place.error(unknown("argument", name, args.iter().map(|arg| &arg.name))))
        };
        Ok(LaunchSpec {
            entry: self.template(table.required("entry")?)?,
            grid: self.dimensions(table, "grid")?,
            block: self.dimensions(table, "block")?,
            shared_bytes: self.optional_expr(table, "shared_bytes")?,
            args: match taken {
                Some(names) => names.items().iter().map(index).collect::<Result<_>>()?,
                None => (0..args.len()).collect(),
            },
            when: self.optional_expr(table, "when")?,
        })
    }

    fn dimensions(&mut self, table: Table<'_>, key: &str) -> Result<Vec<Expr>> {
        let node = table.required(key)?;
        if !(1..=3).contains(&node.items().len()) {
            return Err(node.place.error(format!("`{key}` takes one to three sizes")));
        }
        table.list(key, |node| self.expr(node))
    }

    /// Reads the reference, and the tolerance that it sets for float outputs.
    pub(super) fn reference(
        &mut self,
        node: &Node,
        kernel: &Code,
        args: &[ArgSpec],
    ) -> Result<(ReferenceSpec, Option<Expr>)> {
        let kernel_keys = [&BUILD_KEYS[..], &LAUNCH_KEYS, &["launch", "args", "params"]].concat();
        let table = node.table(&[&kernel_keys[..], &["tolerance", "command", "files"]].concat())?;
        if !args.iter().flat_map(ArgSpec::flatten).filter_map(ArgSpec::role).any(Role::is_checked) {
            return Err(node.place.error("there is a reference, but no argument is an output to compare with it"));
        }
        let tolerance = self.optional_expr(table, "tolerance")?;
        if table.get("command").is_some() {
            table.forbid(&kernel_keys, "to a reference that is a command")?;
            return Ok((self.command(table)?, tolerance));
        }
        table.forbid(&["files"], "to a reference that is a kernel")?;
        let params = Row(table.map("params", |node| Ok(node.value()?.as_param()))?);
        if let Some(name) = params.keys().find(|name| !is_identifier(name)) {
            return Err(node.place.error(format!("`{name}` cannot be a param's name")));
        }
        let first_use = self.uses.len();
        let code = self.code(table, Some(kernel), args)?;
        self.uses[first_use..].iter_mut().for_each(|used| used.local.extend(params.keys().map(str::to_owned)));
        Ok((ReferenceSpec::Kernel { code, params, place: node.place.clone() }, tolerance))
    }

    fn command(&mut self, table: Table<'_>) -> Result<ReferenceSpec> {
        let node = table.required("command")?;
        if node.items().is_empty() || node.text().is_ok_and(|line| line.contains(' ')) {
            return Err(node.place.error("`command` is a list of words, such as [\"python3\", \"reference.py\"]"));
        }
        let words = table.list("command", |node| self.template(node))?;
        let mut files = table.list("files", |node| Ok(self.shipper.file(node.text()?, &node.place)?.0))?;
        // A relative word that names a file beside the manifest is the script; an absolute one is on the node.
        for word in words.iter().filter_map(Template::fixed).filter(|word| !word.starts_with('/')) {
            if self.shipper.has_file(word) {
                files.push(self.shipper.file(word, &node.place)?.0);
            }
        }
        Ok(ReferenceSpec::Command { words, files })
    }
}
