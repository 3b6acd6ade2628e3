//! AgentKernelArena tasks: folders with a `config.yaml`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use hipsweep_kernels::input::document::text;
use hipsweep_kernels::input::files::read_within;
use hipsweep_kernels::manifest::{ExternalKind, Kernel};
use hipsweep_kernels::model::error::{Place, Result, nearest, unknown};
use hipsweep_kernels::program::arena::{ArenaTask, TaskStage};
use hipsweep_kernels::program::package::BlobCache;
use itertools::Itertools;
use serde_json::Value as Json;
use walkdir::WalkDir;

use super::{BenchSpec, Spec};

const CONFIG: &str = "config.yaml";
const MAX_CONFIG_BYTES: u64 = 1 << 20;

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
    let benches: Vec<_> = configs.iter().map(|config| bench(config, asked_at, &mut blob_cache)).try_collect()?;
    let name = benches.iter().exactly_one().map_or_else(|_| name_of(target), |only| only.name.clone());
    Ok(Spec { name, description: String::new(), benches, budget: None })
}

fn configs_under(folder: &Path) -> Vec<PathBuf> {
    let (mut configs, mut walk) =
        (Vec::new(), WalkDir::new(folder).max_depth(MAX_DEPTH).follow_links(true).sort_by_file_name().into_iter());
    while let Some(entry) = walk.next() {
        let Some(entry) = entry.ok().filter(|entry| entry.file_type().is_dir()) else { continue };
        let config = entry.path().join(CONFIG);
        let is_hidden = entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".");
        // The arena's settings and its agents' are also named config.yaml, so a task is known by its command.
        let names_a_command = |bytes: Arc<[u8]>| text(&bytes).contains("performance_command");
        let is_task = !is_hidden
            && config.is_file()
            && (entry.depth() == 0 || read_within(&config, MAX_CONFIG_BYTES).map_or(true, names_a_command));
        if is_task || is_hidden {
            walk.skip_current_dir();
        }
        configs.extend(is_task.then_some(config));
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
    }
}

fn bench(path: &Path, asked_at: &Place, blob_cache: &mut BlobCache) -> Result<BenchSpec> {
    let bytes = read_within(path, MAX_CONFIG_BYTES)
        .map_err(|why| asked_at.error(format!("cannot read {}: {why}", path.display())))?;
    let (text, place) = (text(&bytes), Place::file(path));
    let values = serde_saphyr::from_str(&text).map_err(|why: serde_saphyr::Error| {
        let line = why.location().map(|location| location.line() as usize);
        Place { line, ..place.clone() }.error(format!("not valid YAML: {}", why.without_snippet()))
    })?;
    let folder = path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
    let task = Config { values, text: &text, place: &place }.task(folder)?;
    Ok(BenchSpec::of(Arc::new(Kernel::of_task(&name_of(folder), task, folder, &place, blob_cache)?)))
}

/// A task's config. Most of its keys are for the arena's agents, so unknown keys are ignored.
struct Config<'a> {
    values: Json,
    text: &'a str,
    place: &'a Place,
}

impl Config<'_> {
    fn expected<T>(&self, key: &str, wanted: &str) -> Result<T> {
        let line = self.text.lines().position(|line| line.trim_start().starts_with(key)).map(|index| index + 1);
        Err(Place { line, ..self.place.clone() }.error(format!("`{key}` must be {wanted}")))
    }

    fn strings(&self, table: &Json, key: &str) -> Result<Vec<String>> {
        let items = table[key].as_array().map_or(std::slice::from_ref(&table[key]), Vec::as_slice);
        let string = |item: &Json| match item {
            Json::String(text) if !text.contains('\0') => Ok(text.trim().to_owned()),
            // YAML reads the command `true` as a boolean.
            Json::Bool(flag) => Ok(flag.to_string()),
            _ => self.expected(key, "a list of strings; put quotes around one that has `: ` in it"),
        };
        items.iter().filter(|item| !item.is_null()).map(string).filter_ok(|text| !text.is_empty()).collect()
    }

    fn stage(&self, name: &str) -> Result<TaskStage> {
        let key = format!("{name}_timeout");
        let given = &self.values[&key];
        let seconds = given.as_f64().or_else(|| given.as_str()?.trim().parse().ok()).filter(|seconds| *seconds > 0.0);
        let timeout = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds.min(1e9)).ok());
        if timeout.is_none() && !given.is_null() {
            return self.expected(&key, "a number of seconds");
        }
        Ok(TaskStage { commands: self.strings(&self.values, &format!("{name}_command"))?, timeout })
    }

    fn task(&self, folder: &Path) -> Result<ArenaTask> {
        let performance = self.stage("performance")?;
        if performance.commands.is_empty() {
            let keys = self.values.as_object().into_iter().flatten().map(|(key, _)| key);
            let mut typos =
                keys.filter(|key| *key != "performance_command" && nearest(key, ["performance_command"]).is_some());
            let hint = typos.next().map(|key| unknown("key", key, ["performance_command"]));
            return Err(self.place.error(hint.unwrap_or("a task needs a `performance_command`".into())));
        }
        let required = self.strings(&self.values["platform_support"], "required_arch")?;
        Ok(ArenaTask {
            compile: self.stage("compile")?,
            correctness: self.stage("correctness")?,
            is_torch2hip: self.values["task_type"] == "torch2hip",
            archs: if required.is_empty() { self.strings(&self.values, "supported_archs")? } else { required },
            skip_reason: self.skip_reason(folder),
            performance,
        })
    }

    fn skip_reason(&self, folder: &Path) -> Option<String> {
        let support = &self.values["platform_support"];
        if support["status"].as_str().is_some_and(|status| status.trim().eq_ignore_ascii_case("skip")) {
            let why = support["skip_reason"].as_str().map(|why| format!(": {}", why.trim())).unwrap_or_default();
            return Some(format!("its `platform_support` says to skip it{why}"));
        }
        let source = self.values["image_repo_path"].as_str().or(self.values["repo_url"].as_str())?;
        let name = source.trim_end_matches('/').rsplit('/').next()?.trim_end_matches(".git");
        let inner = self.values["repo_subdir"].as_str().unwrap_or(name);
        (!folder.join(inner).is_dir()).then(|| format!("it needs a copy of {source} in its folder, as `{inner}`"))
    }
}
