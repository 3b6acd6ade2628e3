//! A task's config, and the keys of its first schema. Most keys are for the arena's agents, so unknown ones are ignored.

use std::path::Path;
use std::time::Duration;

use hipsweep_kernels::input::document::{NOT_UTF8, SavedText};
use hipsweep_kernels::input::files::read_within;
use hipsweep_kernels::model::error::{Place, Result, nearest, unknown};
use hipsweep_kernels::program::arena::{ArenaTask, TaskStage};
use itertools::Itertools;
use serde_json::Value as Json;

pub const MAX_CONFIG_BYTES: u64 = 1 << 20;

pub struct Config {
    pub values: Json,
    pub place: Place,
    saved: SavedText,
}

impl Config {
    pub fn read(path: &Path, asked_at: &Place) -> Result<Self> {
        let bytes = read_within(path, MAX_CONFIG_BYTES)
            .map_err(|why| asked_at.error(format!("cannot read {}: {why}", path.display())))?;
        let (saved, place) = (SavedText::of(&bytes), Place::file(path));
        let values = serde_saphyr::from_str(&saved.text).map_err(|why: serde_saphyr::Error| {
            let line = why.location().map(|location| location.line() as usize);
            saved.explain(Place { line, ..place.clone() }.error(format!("not valid YAML: {}", why.without_snippet())))
        })?;
        Ok(Self { values, place, saved })
    }

    /// A config with the first schema's commands is read by that schema, whatever version it states.
    pub fn has_schema_2(&self) -> bool {
        self.values["performance_command"].is_null()
            && self.values["schema_version"] != 1
            && ["schema_version", "candidate"].iter().any(|key| !self.values[key].is_null())
    }

    fn place_of(&self, key: &str) -> Place {
        let line = self.saved.text.lines().position(|line| line.trim_start().starts_with(key)).map(|index| index + 1);
        Place { line, ..self.place.clone() }
    }

    pub fn expected<T>(&self, key: &str, wanted: &str) -> Result<T> {
        Err(self.place_of(key).error(format!("`{key}` must be {wanted}")))
    }

    pub fn string(&self, item: &Json, key: &str) -> Result<String> {
        match item {
            Json::String(text) if self.saved.garbles(text) => Err(self.place_of(key).error(NOT_UTF8)),
            Json::String(text) if !text.contains('\0') => Ok(text.clone()),
            // YAML reads the command `true` as a boolean.
            Json::Bool(flag) => Ok(flag.to_string()),
            _ => self.expected(key, "a list of strings; put quotes around one that has `: ` in it"),
        }
    }

    fn strings(&self, table: &Json, key: &str) -> Result<Vec<String>> {
        let items = table[key].as_array().map_or(std::slice::from_ref(&table[key]), Vec::as_slice);
        let strings = items.iter().filter(|item| !item.is_null()).map(|item| self.string(item, key));
        strings.map_ok(|text| text.trim().to_owned()).filter_ok(|text| !text.is_empty()).collect()
    }

    pub fn timeout(&self, table: &Json, key: &str) -> Result<Option<Duration>> {
        let given = &table[key];
        let seconds = given.as_f64().or_else(|| given.as_str()?.trim().parse().ok()).filter(|seconds| *seconds > 0.0);
        match seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds.min(1e9)).ok()) {
            None if !given.is_null() => self.expected(key, "a number of seconds"),
            timeout => Ok(timeout),
        }
    }

    fn stage(&self, name: &str) -> Result<TaskStage> {
        let timeout = self.timeout(&self.values, &format!("{name}_timeout"))?;
        Ok(TaskStage {
            commands: self.strings(&self.values, &format!("{name}_command"))?,
            timeout,
            ..TaskStage::default()
        })
    }

    /// A task with no stages, and only what both schemas say of where it runs.
    pub fn platform(&self) -> Result<ArenaTask> {
        let support = &self.values["platform_support"];
        let is_skipped = support["status"].as_str().is_some_and(|status| status.trim().eq_ignore_ascii_case("skip"));
        let why = support["skip_reason"].as_str().map(|why| format!(": {}", why.trim())).unwrap_or_default();
        let required = self.strings(support, "required_arch")?;
        Ok(ArenaTask {
            archs: if required.is_empty() { self.strings(&self.values, "supported_archs")? } else { required },
            skip_reason: is_skipped.then(|| format!("its `platform_support` says to skip it{why}")),
            ..ArenaTask::default()
        })
    }

    pub fn task(&self, folder: &Path) -> Result<ArenaTask> {
        let performance = self.stage("performance")?;
        if performance.commands.is_empty() {
            let keys = self.values.as_object().into_iter().flatten().map(|(key, _)| key);
            let mut typos =
                keys.filter(|key| *key != "performance_command" && nearest(key, ["performance_command"]).is_some());
            let hint = typos.next().map(|key| unknown("key", key, ["performance_command"]));
            return Err(self.place.error(hint.unwrap_or("a task needs a `performance_command`".into())));
        }
        let platform = self.platform()?;
        Ok(ArenaTask {
            compile: self.stage("compile")?,
            correctness: self.stage("correctness")?,
            is_torch2hip: self.values["task_type"] == "torch2hip",
            skip_reason: platform.skip_reason.or_else(|| self.missing_repository(folder)),
            performance,
            ..platform
        })
    }

    fn missing_repository(&self, folder: &Path) -> Option<String> {
        let source = self.values["image_repo_path"].as_str().or(self.values["repo_url"].as_str())?;
        let name = source.trim_end_matches('/').rsplit('/').next()?.trim_end_matches(".git");
        missing_copy(source, self.values["repo_subdir"].as_str().unwrap_or(name), folder)
    }
}

/// Nothing is fetched, so a task runs only if the user has put its sources in place.
pub fn missing_copy(source: &str, inner: &str, folder: &Path) -> Option<String> {
    (!folder.join(inner).is_dir()).then(|| format!("it needs a copy of {source} in its folder, as `{inner}`"))
}
