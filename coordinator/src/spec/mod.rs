//! Reads what the user asked for: suites, sweep files, manifests and tasks, changed by the command line.

mod arena;
pub mod ck_reduce;
mod json;
mod overrides;
mod python;
mod shape_list;
mod sweep_file;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hipsweep_kernels::input::builtin;
use hipsweep_kernels::input::document::SavedText;
use hipsweep_kernels::input::files::{Folder, MAX_SPEC_BYTES};
use hipsweep_kernels::manifest::Kernel;
use hipsweep_kernels::model::error::{InputError, Place, Result, unknown};
use hipsweep_kernels::model::value::Row;
use hipsweep_kernels::space::{Grid, Space};
use itertools::Itertools;

pub use overrides::Overrides;
pub use python::{Importer, PythonTarget};

use shape_list::ShapeList;

use crate::record::SearchBudget;

pub struct Spec {
    pub name: String,
    pub description: String,
    pub benches: Vec<BenchSpec>,
    pub budget: Option<SearchBudget>,
}

#[derive(Clone)]
pub struct BenchSpec {
    pub name: String,
    pub group: String,
    pub is_base: bool,
    pub kernel: Arc<Kernel>,
    pub shapes: Space,
    /// A shape list that is not yet read. It replaces `shapes` once `--set`, which can override its columns, is known.
    pub list: Option<Arc<ShapeList>>,
    pub params: Space,
    pub tags: Row,
    pub library: Option<String>,
    pub place: Place,
}

impl BenchSpec {
    /// Makes a bench of the kernel, with the manifest's own shapes and params.
    fn of(kernel: Arc<Kernel>) -> Self {
        let or_one_row = |space: &Space| match space.grids.is_empty() {
            true => Space { grids: vec![Grid::empty(kernel.place.clone())] },
            false => space.clone(),
        };
        Self {
            name: kernel.name.clone(),
            group: kernel.python().and_then(|bench| bench.group.clone()).unwrap_or(kernel.name.clone()),
            is_base: false,
            tags: Row::default(),
            library: None,
            list: None,
            shapes: or_one_row(&kernel.shapes),
            params: or_one_row(&kernel.params),
            place: kernel.place.clone(),
            kernel,
        }
    }
}

fn builtins() -> Folder {
    Folder::Builtin(PathBuf::new())
}

fn current_folder() -> Folder {
    Folder::Disk(PathBuf::new())
}

fn cannot_read(folder: &Folder, path: &str, asked_at: &Place, why: std::io::Error) -> InputError {
    asked_at.error(format!("cannot read {}: {why}", folder.display(path)))
}

/// Loads a kernel. A built-in name takes precedence over a file, since a user's own program may well be called `gemm`.
fn kernel(name: &str, folder: &Folder, importer: Importer<'_>, place: &Place) -> Result<Arc<Kernel>> {
    if let Some(target) = PythonTarget::parse(name) {
        return target.kernel(folder, importer, place);
    }
    let loaded = match builtin::kernel_path(name) {
        Some(path) => Kernel::load(&builtins(), path, place),
        None if !name.contains(['.', '/']) && !folder.has_file(name) => {
            Err(place.error(unknown("built-in kernel", name, builtin::kernels().map(|(name, _)| name))))
        }
        None => Kernel::load(folder, name, place),
    };
    loaded.map(Arc::new)
}

impl Spec {
    pub fn load_all(targets: &[String], importer: Importer<'_>) -> Result<Self> {
        let specs: Vec<Self> = targets.iter().map(|target| Self::load(target, importer)).try_collect()?;
        let name = specs.iter().map(|spec| &spec.name).unique().join("+");
        let budget = specs.iter().filter_map(|spec| spec.budget).dedup().at_most_one().map_err(|all| {
            Place::command_line()
                .error(format!("one sweep has one budget, and these files give {}", all.format(" and ")))
        })?;
        let mut benches = specs.into_iter().flat_map(|spec| spec.benches).collect_vec();
        arena::disambiguate_names(&mut benches);
        Ok(Self { name, description: String::new(), benches, budget })
    }

    pub fn load(target: &str, importer: Importer<'_>) -> Result<Self> {
        let place = Place::command_line();
        if let Some(file) = PythonTarget::parse(target) {
            let benches = file.kernels(&current_folder(), importer, &place)?.into_iter().map(BenchSpec::of).collect();
            let name = Path::new(file.path).file_stem().unwrap_or_default().to_string_lossy().into();
            return Ok(Self { name, description: String::new(), benches, budget: None });
        }
        if let Some(path) = builtin::suite_path(target).or_else(|| builtin::kernel_path(target)) {
            return Self::from_file(&builtins(), path, importer, &place);
        }
        if Path::new(target).is_dir() || [".yaml", ".yml"].iter().any(|extension| target.ends_with(extension)) {
            return arena::read(Path::new(target), &place);
        }
        if [".hip", ".cu", ".cpp", ".h"].iter().any(|extension| target.ends_with(extension)) {
            let advice = "give the manifest that describes it; `coordinator init` writes one to start from";
            return Err(place.error(format!("{target} is source code: {advice}")));
        }
        if !target.contains(['.', '/']) && !Path::new(target).exists() {
            return Err(place.error(unknown("suite", target, builtin::suites().map(|(name, _)| name))));
        }
        Self::from_file(&current_folder(), target, importer, &place)
    }

    fn from_file(folder: &Folder, path: &str, importer: Importer<'_>, place: &Place) -> Result<Self> {
        let shown = folder.display(path);
        let saved =
            SavedText::of(&folder.read(path, MAX_SPEC_BYTES).map_err(|why| cannot_read(folder, path, place, why))?);
        if saved.text.trim_start().starts_with('{') || path.to_lowercase().ends_with(".json") {
            return ck_reduce::read(&shown, &saved.text).map_err(|error| saved.explain(error));
        }
        let root = saved.parse_toml(&shown)?;
        if root.entries()?.iter().any(|(key, _)| ["source", "args", "entry"].contains(&key.as_str())) {
            let kernel = Arc::new(Kernel::load(folder, path, place)?);
            let (name, description) = (kernel.name.clone(), kernel.description.clone());
            return Ok(Self { name, description, benches: vec![BenchSpec::of(kernel)], budget: None });
        }
        sweep_file::read(&root, folder, path, importer)
    }
}
