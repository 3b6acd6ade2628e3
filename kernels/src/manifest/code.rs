//! What a manifest compiles and launches, for the kernel and for its reference.

use super::shipping::Source;
use super::{ArgKind, ArgSpec, ManifestReader};
use crate::expr::{Expr, Template};
use crate::input::document::{Node, Table};
use crate::input::files::join;
use crate::job::{Compiler, Role, ShippedFile};
use crate::model::error::{Place, Result, unknown};
use crate::model::value::{Row, is_identifier};

pub(super) const BUILD_KEYS: [&str; 5] = ["source", "compiler", "include", "flags", "defines"];
pub(super) const LAUNCH_KEYS: [&str; 5] = ["entry", "launcher", "grid", "block", "shared_bytes"];

pub struct Code {
    pub compiler: Compiler,
    pub source: Source,
    pub flags: Vec<Template>,
    /// If given, these replace the defines that the params and the shape's words would make.
    pub defines: Option<Vec<(String, Template)>>,
    pub launches: Vec<LaunchSpec>,
    /// The arguments whose data goes to their `symbol`.
    pub uploads: Vec<usize>,
}

impl Code {
    fn has_launcher(&self) -> bool {
        self.launches.iter().any(|launch| launch.is_launcher)
    }
}

/// A reference, `[prepare]` or `[finish]`, with the params that it fixes.
pub struct SharedCodeSpec {
    pub code: Code,
    pub params: Row,
    pub place: Place,
    pub title: &'static str,
}

pub struct LaunchSpec {
    pub entry: Template,
    /// Whether the entry is a host function, which has no grid and no block.
    pub is_launcher: bool,
    pub grid: Vec<Expr>,
    pub block: Vec<Expr>,
    pub shared_bytes: Option<Expr>,
    /// Indices into the manifest's arguments.
    pub args: Vec<usize>,
    pub when: Option<Expr>,
}

pub enum ReferenceSpec {
    Kernel(Box<SharedCodeSpec>),
    Command { words: Vec<Template>, files: Vec<ShippedFile> },
    Function { file: String, name: String, digest: String },
}

fn shared_code_keys() -> Vec<&'static str> {
    [&BUILD_KEYS[..], &LAUNCH_KEYS, &["launch", "args", "params"]].concat()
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
            // A file with a launcher has host code, which the runtime's own compiler does not take.
            let is_whole_file = |kernel: &Code| kernel.has_launcher() && kernel.source.path == join("", path);
            let inherited = kernel
                .map(|kernel| if is_whole_file(kernel) { Compiler::Hipcc } else { kernel.compiler })
                .filter(|compiler| *compiler != Compiler::None);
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
        let is_passed = |index: &usize| launches.iter().any(|launch: &LaunchSpec| launch.args.contains(index));
        let uploads = (0..args.len()).filter(|index| args[*index].symbol.is_some() && !is_passed(index)).collect();
        let code = Code { compiler, source, flags, defines, launches, uploads };
        if code.has_launcher() && compiler == Compiler::None {
            return Err(place.error("a ready code object has no host code, and so no `launcher`"));
        }
        Ok(code)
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
        let is_launcher = table.get("launcher").is_some();
        if is_launcher {
            table
                .forbid(&["entry", "grid", "block", "shared_bytes"], "to a `launcher`, which makes its own launches")?;
        }
        let mut taken: Vec<usize> = match taken {
            Some(names) => names.items().iter().map(index).collect::<Result<_>>()?,
            None => (0..args.len()).filter(|&index| args[index].symbol.is_none()).collect(),
        };
        taken.retain(|&index| is_launcher || !matches!(args[index].kind, ArgKind::Stream));
        Ok(LaunchSpec {
            entry: self.template(table.required(if is_launcher { "launcher" } else { "entry" })?)?,
            is_launcher,
            grid: if is_launcher { Vec::new() } else { self.dimensions(table, "grid")? },
            block: if is_launcher { Vec::new() } else { self.dimensions(table, "block")? },
            shared_bytes: self.optional_expr(table, "shared_bytes")?,
            args: taken,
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
        let kernel_keys = shared_code_keys();
        let table = node.table(&[&kernel_keys[..], &["tolerance", "command", "function", "files"]].concat())?;
        if !args.iter().flat_map(ArgSpec::flatten).filter_map(ArgSpec::role).any(Role::is_checked) {
            return Err(node.place.error("there is a reference, but no argument is an output to compare with it"));
        }
        let tolerance = self.optional_expr(table, "tolerance")?;
        if table.get("function").is_some() {
            table.forbid(&[&kernel_keys[..], &["command"]].concat(), "to a reference that is a Python function")?;
            return Ok((self.function(table)?, tolerance));
        }
        if table.get("command").is_some() {
            table.forbid(&kernel_keys, "to a reference that is a command")?;
            return Ok((self.command(table)?, tolerance));
        }
        table.forbid(&["files"], "to a reference that is a kernel")?;
        Ok((ReferenceSpec::Kernel(Box::new(self.shared_code(table, "the reference", kernel, args)?)), tolerance))
    }

    /// Reads `[prepare]` or `[finish]`.
    pub(super) fn stage(
        &mut self,
        node: &Node,
        title: &'static str,
        kernel: &Code,
        args: &[ArgSpec],
    ) -> Result<SharedCodeSpec> {
        let mut stage = self.shared_code(node.table(&shared_code_keys())?, title, kernel, args)?;
        // Another file has no reason to declare the kernel's variables.
        if stage.code.source.path != kernel.source.path {
            stage.code.uploads.clear();
        }
        Ok(stage)
    }

    fn shared_code(
        &mut self,
        table: Table<'_>,
        title: &'static str,
        kernel: &Code,
        args: &[ArgSpec],
    ) -> Result<SharedCodeSpec> {
        let params = Row(table.map("params", |node| Ok(node.value()?.as_param()))?);
        if let Some(name) = params.keys().find(|name| !is_identifier(name)) {
            return Err(table.place.error(format!("`{name}` cannot be a param's name")));
        }
        let first_use = self.uses.len();
        let code = self.code(table, Some(kernel), args)?;
        self.uses[first_use..].iter_mut().for_each(|used| used.local.extend(params.keys().map(str::to_owned)));
        Ok(SharedCodeSpec { code, params, place: table.place.clone(), title })
    }

    fn function(&mut self, table: Table<'_>) -> Result<ReferenceSpec> {
        let node = table.required("function")?;
        let named = node.text()?.rsplit_once(':').filter(|(file, name)| file.ends_with(".py") && is_identifier(name));
        let (file, name) = named.ok_or_else(|| node.place.error("`function` is written as \"reference.py:NAME\""))?;
        let mut hashes = table.list("files", |node| Ok(self.shipper.file(node.text()?, &node.place)?.0.hash))?;
        let (ShippedFile { path, hash }, _) = self.shipper.file(file, &node.place)?;
        hashes.push(hash);
        Ok(ReferenceSpec::Function { file: path, name: name.into(), digest: hashes.concat() })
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
