//! Schema 2, in which one runner serves a baseline and a candidate.

use std::path::Path;

use hipsweep_kernels::model::error::Result;
use hipsweep_kernels::program::CommandLine;
use hipsweep_kernels::program::arena::envelope::{PHASE_VARIABLE, TaskProtocol, TaskRole};
use hipsweep_kernels::program::arena::{ArenaTask, TaskStage};
use itertools::Itertools;
use serde_json::Value as Json;

use super::config::{Config, missing_copy};

fn words(config: &Config, list: &Json, key: &str) -> Result<Vec<String>> {
    match list.as_array() {
        Some(items) if !items.is_empty() => items
            .iter()
            .map(|item| if item.is_number() { Ok(item.to_string()) } else { config.string(item, key) })
            .collect(),
        _ => config.expected(key, "a command as a list of words, such as [python3, scripts/evaluate.py]"),
    }
}

fn commands(config: &Config, table: &Json, key: &str) -> Result<Vec<Vec<String>>> {
    match &table[key] {
        Json::Null => Ok(Vec::new()),
        Json::Array(lists) => lists.iter().map(|list| words(config, list, key)).collect(),
        _ => config.expected(key, "a list of commands, each a list of words"),
    }
}

/// An override's commands replace the runner's, and get no `suffix`.
fn stage(config: &Config, overridden: &Json, suffix: &[&str], phase: &str) -> Result<TaskStage> {
    let (evaluation, mut all) = (&config.values["evaluation"], commands(config, overridden, "commands")?);
    if all.is_empty() {
        all.push(
            words(config, &evaluation["runner"], "runner")?
                .into_iter()
                .chain(suffix.iter().map(|word| (*word).into()))
                .collect(),
        );
    }
    let lines = all.into_iter().map(|words| CommandLine { words, env: vec![(PHASE_VARIABLE.into(), phase.into())] });
    let timeout = config.timeout(overridden, "timeout_s")?.or(config.timeout(evaluation, "timeout_s")?);
    // The arena gives every action an hour, which some tasks need.
    Ok(TaskStage {
        lines: lines.collect(),
        timeout: timeout.or(Some(std::time::Duration::from_hours(1))),
        ..TaskStage::default()
    })
}

fn obstacle(config: &Config, role: TaskRole, folder: &Path) -> Option<String> {
    let Config { values, .. } = config;
    let mut sources = values["workspace"]["sources"].as_array().into_iter().flatten();
    if values["evaluation"]["measurement"]["kind"].as_str().is_some_and(|kind| kind != "kernel") {
        Some("it measures a server, and not a kernel".into())
    } else if role == TaskRole::Candidate && values["candidate"]["initial_state"] == "unimplemented" {
        Some("its candidate is `unimplemented`; once it is written, make its `initial_state` `implemented`".into())
    } else {
        sources.find_map(|source| {
            missing_copy(
                source["url"].as_str().or(source["image_path"].as_str())?,
                source["destination"].as_str()?,
                folder,
            )
        })
    }
}

pub fn task(config: &Config, role: TaskRole, folder: &Path) -> Result<ArenaTask> {
    let (values, platform) = (&config.values, config.platform()?);
    if values["schema_version"] != 2 {
        let skip_reason =
            Some(format!("its `schema_version` is {}, and hipsweep reads 1 and 2", values["schema_version"]));
        return Ok(ArenaTask { skip_reason, ..platform });
    }
    let skip_reason = platform.skip_reason.clone().or_else(|| obstacle(config, role, folder));
    if skip_reason.is_some() {
        return Ok(ArenaTask { skip_reason, ..platform });
    }
    let (evaluation, name) = (&values["evaluation"], role.name());
    let phase = if role == TaskRole::Baseline { "task_validation" } else { "candidate_evaluation" };
    let action = |action| stage(config, &evaluation[name][action], &[name, action], phase);
    let mut compile = action("compile")?;
    let setup = commands(config, &values["workspace"], "setup")?.into_iter().map(CommandLine::of).collect_vec();
    compile.timeout = compile.timeout.max(config.timeout(&values["workspace"], "timeout_s")?);
    compile.lines.splice(..0, setup);
    let protocol = TaskProtocol {
        role,
        validation: stage(config, &evaluation["task"], &["validate-task"], "task_validation")?,
        may_mismatch: role == TaskRole::Baseline && values["baseline"]["correctness_policy"] == "diagnostic",
    };
    Ok(ArenaTask {
        compile,
        correctness: action("correctness")?,
        performance: action("performance")?,
        protocol: Some(protocol),
        ..platform
    })
}
