//! Makes a `Kernel` of a program or a task, so that it is planned as any other is.

use std::path::Path;

use itertools::Itertools;

use super::program::ProgramSpec;
use crate::input::blob::Blob;

use super::{Body, Kernel, ManifestReader};
use crate::input::document::{Node, Table, text};
use crate::input::files::Bundle;
use crate::model::error::{Place, Result};
use crate::model::value::Value;
use crate::program::arena::ArenaTask;
use crate::program::package::{BlobCache, Content, MANIFEST, Manifest, Package, Packer};
use crate::program::rocfft::LIBRARY;
use crate::space::{Axis, Grid, Space};
use crate::workload::Workload;

/// The keys that only a bench with a `command` has. An agent needs all but the first two.
pub const PROGRAM_KEYS: [&str; 13] = [
    "files",
    "sizes",
    "command",
    "build",
    "build_params",
    "env",
    "output",
    "repeats",
    "warmup",
    "let",
    "require",
    "flops",
    "bytes",
];

pub struct External {
    pub package: Package,
    /// The keys of the bench's shapes. A program has no manifest of the user's to declare them.
    pub shape_keys: Vec<String>,
    pub runs: ExternalKind,
}

pub enum ExternalKind {
    Program(Box<ProgramSpec>),
    Task(Box<ArenaTask>),
}

impl Kernel {
    pub fn external(&self) -> Option<&External> {
        match &self.body {
            Body::External(external) => Some(external),
            Body::Code(_) | Body::Python(_) => None,
        }
    }

    fn of_external(
        name: &str,
        place: &Place,
        (files, package): (Bundle, Package),
        shape_keys: Vec<String>,
        runs: ExternalKind,
    ) -> Self {
        Self::bare(name, place, (MANIFEST, files), Body::External(External { package, shape_keys, runs }))
    }

    pub(super) fn read_program(
        name: &str,
        table: Table<'_>,
        shape_keys: Vec<String>,
        pack: impl FnOnce(&ProgramSpec) -> Result<(Bundle, Package)>,
    ) -> Result<Self> {
        let mut reader = ManifestReader::of_no_files();
        let program = reader.program(table)?;
        let libraries = program.libraries.iter().cloned().map(Value::Word).collect_vec();
        let (mut params, mut choices) = (Space::default(), Vec::new());
        if !libraries.is_empty() {
            let axes = vec![Axis::new(LIBRARY, libraries.clone(), table.place.clone())?];
            params.grids.push(Grid { axes, ..Grid::empty(table.place.clone()) });
            choices.push((LIBRARY.into(), libraries));
        }
        Ok(Self {
            lets: table.map("let", |node| reader.expr(node))?,
            rules: table.list("require", |node| reader.rule(node))?,
            flops: reader.optional_expr(table, "flops")?,
            bytes: reader.optional_expr(table, "bytes")?,
            uses: reader.uses,
            params,
            choices,
            ..Self::of_external(
                name,
                table.place,
                pack(&program)?,
                shape_keys,
                ExternalKind::Program(Box::new(program)),
            )
        })
    }

    /// Makes a kernel of an arena task, and ships the whole of `folder` with it. `replaced` has files to ship in place
    /// of the folder's own, or beside them.
    pub fn of_task(
        name: &str,
        task: ArenaTask,
        (folder, replaced): (&Path, Bundle),
        place: &Place,
        blob_cache: &mut BlobCache,
    ) -> Result<Self> {
        let mut packer = Packer::new(folder, blob_cache);
        if task.skip_reason.is_none() {
            packer.ship(".", place)?;
            packer.replace(replaced);
        }
        let packed = packer.seal(name, Content::Task(task.clone().into()), false, place)?;
        Ok(Self::of_external(name, place, packed, Vec::new(), ExternalKind::Task(task.into())))
    }

    /// Rebuilds a program or a task from the files that an agent received.
    pub(super) fn unpack(files: &Bundle, place: &Place) -> Result<Self> {
        let manifest =
            files.get(MANIFEST).map(Blob::bytes).transpose().map_err(|why| place.error(why))?.unwrap_or_default();
        let Manifest { name, package, content } = toml::from_str(&text(&manifest)).map_err(|why| place.error(why))?;
        let packed = (files.clone(), package);
        match content {
            Content::Task(task) => Ok(Self::of_external(&name, place, packed, Vec::new(), ExternalKind::Task(task))),
            Content::Program { keys, is_fft } => {
                let keys = Node::parse(&format!("the bench `{name}`"), keys.as_bytes())?;
                let workload = if is_fft { Workload::Fft } else { Workload::General };
                Ok(Self {
                    workload,
                    ..Self::read_program(&name, keys.table(&PROGRAM_KEYS)?, Vec::new(), |_| Ok(packed))?
                })
            }
        }
    }
}
