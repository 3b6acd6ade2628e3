//! What only the coordinator does with a program's bench: gathers its files, and works out its sizes.

use std::path::PathBuf;

use itertools::Itertools;

use super::program::{ProgramSpec, written};
use super::{Kernel, PROGRAM_KEYS, identifier};
use crate::expr::Template;
use crate::input::builtin;
use crate::input::document::{Node, Table};
use crate::input::files::Folder;
use crate::model::error::Result;
use crate::model::value::Value;
use crate::program::output::Times;
use crate::program::package::{BlobCache, Content, Packer};
use crate::program::rocfft::{self, LIBRARY};
use crate::space::Space;

impl Kernel {
    /// Makes a kernel of `bench`, from a sweep file in `folder`. `shapes` and `params` are given if already known.
    pub fn of_program(
        bench: Table<'_>,
        folder: &Folder,
        shapes: Option<&Space>,
        params: Option<&Space>,
        blob_cache: &mut BlobCache,
    ) -> Result<Self> {
        let (command, root) = (bench.required("command")?, PathBuf::from(folder.display(".")));
        let first = written(command).next().unwrap_or_default();
        let name = bench.optional("name", Node::name)?.unwrap_or(first.rsplit('/').next().unwrap_or_default());
        let [shape_keys, param_keys] =
            [shapes, params].map(|space| space.into_iter().flat_map(Space::keys).collect_vec());
        let names_its_own =
            written(command).any(|word| rocfft::PROBLEM_FLAGS.iter().any(|flag| rocfft::is_flag(word, flag)));
        let mut is_fft = !names_its_own && (shapes.is_none() || shape_keys.contains(&"length"));

        let mut kernel =
            Self::read_program(name, bench, shape_keys.iter().map(ToString::to_string).collect(), |program| {
                if !program.libraries.is_empty() && param_keys.contains(&LIBRARY) {
                    return Err(command
                        .place
                        .error(format!("with several `--lib`, the param `{LIBRARY}` is taken; rename it")));
                }
                is_fft &= matches!(program.output.times, Times::Rocfft { .. });
                let content = Content::Program { keys: bench.to_toml(&PROGRAM_KEYS[2..]), is_fft };
                pack(bench, program, Packer::new(&root, blob_cache))?.seal(
                    name,
                    content,
                    !program.build.is_empty(),
                    bench.place,
                )
            })?;

        let is_param = |name: &str| param_keys.contains(&name) || kernel.params.keys().contains(name);
        kernel.sizes = match (bench.get("sizes"), shapes) {
            (Some(_), _) => bench.list("sizes", identifier)?,
            (None, Some(shapes)) => shapes.keys().filter(|key| is_size(shapes, key)).map(str::to_owned).collect(),
            (None, None) => kernel.free_names().filter(|name| !is_param(name)).unique().map(str::to_owned).collect(),
        };
        if is_fft {
            kernel.take_fft_shapes(command)?;
        }
        Ok(kernel)
    }

    /// Adopts the shape keys, defaults and choices of the built-in `fft`.
    fn take_fft_shapes(&mut self, command: &Node) -> Result<()> {
        let is_given = |(flag, _): &&(&str, &str)| written(command).any(|word| rocfft::is_flag(word, flag));
        if let Some((flag, key)) = rocfft::SHAPE_FLAGS.iter().find(is_given) {
            return Err(command.place.error(format!("`{flag}` is built from the shape; set its `{key}` instead")));
        }
        let fft = Self::load(
            &Folder::Builtin(PathBuf::new()),
            builtin::kernel_path("fft").unwrap_or_default(),
            &command.place,
        )?;
        (self.workload, self.sizes, self.shape_defaults) = (fft.workload, fft.sizes, fft.shape_defaults);
        self.choices.extend(fft.choices);
        Ok(())
    }
}

fn is_size(shapes: &Space, key: &str) -> bool {
    let is_count = |value: &Value| matches!(value, Value::Int(0..) | Value::Tuple(_));
    shapes.grids.iter().all(|grid| grid.axis(key).is_some_and(|axis| axis.values.iter().all(is_count)))
}

fn pack<'a>(bench: Table<'_>, program: &ProgramSpec, mut packer: Packer<'a>) -> Result<Packer<'a>> {
    bench.list("files", |node| packer.ship(node.name()?, &node.place))?;
    // Files that the command names are shipped only if there is no build, since they may be a build's stale output.
    for word in program.command.iter().filter(|_| program.build.is_empty()) {
        if let Some(path) = word.fixed().filter(|path| !path.starts_with('/') && packer.has_file(path)) {
            packer.ship(path, &word.place)?;
        }
    }
    let firsts = program.build.iter().chain([&program.command]).filter_map(|words| words.first());
    firsts.filter_map(Template::fixed).for_each(|path| packer.make_executable(path));
    Ok(packer)
}
