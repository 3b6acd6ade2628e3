//! AgentKernelArena tasks: folders with a `config.yaml`.

mod baseline;
mod config;
mod helpers;
mod schema2;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hipsweep_kernels::input::document::text;
use hipsweep_kernels::input::files::{Bundle, folder_of, read_within};
use hipsweep_kernels::manifest::{ExternalKind, Kernel};
use hipsweep_kernels::model::error::{Place, Result};
use hipsweep_kernels::model::terminal::print_stderr;
use hipsweep_kernels::program::arena::ArenaTask;
use hipsweep_kernels::program::arena::envelope::TaskRole;
use hipsweep_kernels::program::package::BlobCache;
use itertools::Itertools;
use walkdir::WalkDir;

use super::{BenchSpec, Spec};
use config::{Config, MAX_CONFIG_BYTES};

const CONFIG: &str = "config.yaml";
/// The arena's settings and its agents' are also named config.yaml, so a task is known by one of these keys.
const TASK_KEYS: [&str; 5] =
    ["performance_command", "correctness_command", "compile_command", "schema_version", "candidate:"];

/// The arena's own tasks lie as deep as `tasks/TYPE/SUITE/GROUP/NAME`.
const MAX_DEPTH: usize = 6;

/// Reads the tasks at `target`, which is a task's folder, its config, or a folder of tasks.
pub fn read(target: &Path, asked_at: &Place) -> Result<Spec> {
    let configs = if target.is_dir() { configs_under(target) } else { vec![target.into()] };
    if configs.is_empty() {
        let hint = "name the sweep file or the kernel manifest in it";
        return Err(asked_at.error(format!("{} is a folder with no task's {CONFIG}; {hint}", target.display())));
    }
    let mut blob_cache = BlobCache::default();
    let benches: Vec<_> =
        configs.iter().map(|config| benches(config, asked_at, &mut blob_cache)).flatten_ok().try_collect()?;
    let name =
        benches.iter().map(|bench| &bench.group).all_equal_value().map_or_else(|_| name_of(target), String::clone);
    Ok(Spec { name, description: String::new(), benches, budget: None })
}

fn configs_under(folder: &Path) -> Vec<PathBuf> {
    let (mut configs, mut walk) = (Vec::new(), WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter());
    while let Some(entry) = walk.next() {
        let entry = entry.inspect_err(|why| print_stderr(&format!("not searched for tasks: {why}")));
        let Some(entry) = entry.ok().filter(|entry| entry.file_type().is_dir()) else { continue };
        let config =
            [CONFIG, "config.yml"].map(|name| entry.path().join(name)).into_iter().find(|config| config.is_file());
        let is_hidden = entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".");
        let names_a_task = |bytes: Arc<[u8]>| TASK_KEYS.iter().any(|key| text(&bytes).contains(key));
        match config {
            _ if is_hidden => walk.skip_current_dir(),
            Some(config) if entry.depth() == 0 || read_within(&config, MAX_CONFIG_BYTES).map_or(true, names_a_task) => {
                configs.push(config);
                walk.skip_current_dir();
            }
            Some(config) => print_stderr(&format!(
                "{}: left out, since it has no task's commands or `schema_version`",
                config.display()
            )),
            None => {}
        }
    }
    configs
}

/// Names a task as the arena does, by its path from `tasks/`. A task outside such a tree is named by its folder.
fn name_of(folder: &Path) -> String {
    let folder = folder.canonicalize().unwrap_or(folder.into());
    let parts = folder.iter().map(|part| part.to_string_lossy()).collect_vec();
    let last = parts.len().saturating_sub(1);
    let tasks = parts[..last].iter().rposition(|part| part == "tasks").filter(|tasks| last - tasks < MAX_DEPTH);
    parts[tasks.map_or(last, |tasks| tasks + 1)..].join("/")
}

/// Renames different tasks that share a name, by their paths.
pub fn disambiguate_names(benches: &mut [BenchSpec]) {
    let is_task = |bench: &BenchSpec| {
        bench.kernel.external().is_some_and(|external| matches!(external.runs, ExternalKind::Task(_)))
    };
    let source = |bench: &BenchSpec| (bench.name.clone(), Path::new(&*bench.place.origin).canonicalize().ok());
    let counts = benches.iter().map(source).unique().counts_by(|(name, _)| name);
    for bench in benches.iter_mut().filter(|bench| is_task(bench) && counts[&bench.name] > 1) {
        bench.name = Path::new(&*bench.place.origin).parent().unwrap_or(Path::new("")).join("").display().to_string();
        bench.name = Some(bench.name.trim_end_matches('/')).filter(|name| !name.is_empty()).unwrap_or(".").into();
        bench.group = bench.name.clone();
        bench.name += if bench.is_base { "-base" } else { "" };
    }
}

/// A task of schema 2 has two benches: its baseline, as the base, and its candidate.
fn benches(path: &Path, asked_at: &Place, blob_cache: &mut BlobCache) -> Result<Vec<BenchSpec>> {
    let config = Config::read(path, asked_at)?;
    let folder = folder_of(path);
    let (name, helpers) = (name_of(folder), helpers::of(folder));
    let mut bench = |name: String, mut task: ArenaTask, frozen: Bundle| {
        task.skip_reason = task.skip_reason.or(helpers.clone().err());
        let replaced = helpers.clone().into_iter().flatten().chain(frozen).collect();
        Kernel::of_task(&name, task, (folder, replaced), &config.place, blob_cache)
            .map(|kernel| BenchSpec::of(Arc::new(kernel)))
    };
    if !config.has_schema_2() {
        return Ok(vec![bench(name, config.task(folder)?, Bundle::new())?]);
    }
    let [base, candidate] = [TaskRole::Baseline, TaskRole::Candidate].map(|role| schema2::task(&config, role, folder));
    let (base, candidate) = (base?, candidate?);
    if base.skip_reason.is_some() || helpers.is_err() {
        return Ok(vec![bench(name, candidate, Bundle::new())?]);
    }
    let (is_base, frozen) = (candidate.skip_reason.is_none(), baseline::frozen_files(&config, folder));
    let base = BenchSpec { is_base, group: name.clone(), ..bench(format!("{name}-base"), base, frozen)? };
    Ok(vec![base, bench(name, candidate, Bundle::new())?])
}
