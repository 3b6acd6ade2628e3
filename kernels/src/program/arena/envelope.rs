//! Schema 2's results: each command prints one line of JSON, and the task's own list of cases says what must be in it.

use std::collections::HashMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::report::{add, parse};
use super::{TaskStage, TestCase, with_distinct_shapes};
use crate::model::outcome::FailureKind;
use crate::model::value::Row;
use crate::program::filter::FilteredOutput;

pub const PHASE_VARIABLE: &str = "ARENA_EVAL_PHASE";
pub const PATTERN: &str = "^ARENA_EVAL_RESULT=(.*)";
const MISMATCH: &str = "numerical_mismatch";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TaskRole {
    Baseline,
    Candidate,
}

impl TaskRole {
    pub fn name(self) -> &'static str {
        if self == Self::Baseline { "baseline" } else { "candidate" }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskProtocol {
    pub role: TaskRole,
    /// The action that lists the task's cases.
    pub validation: TaskStage,
    /// Whether a baseline is timed even though its numbers miss the reference's.
    pub may_mismatch: bool,
}

/// What an action's commands have reported.
#[derive(Default)]
pub struct Envelope {
    pub cases: Vec<Json>,
    pub failure: Option<String>,
    /// Whether all that failed did so by a numerical mismatch.
    pub is_mismatch: bool,
}

fn id(case: &Json) -> &str {
    case["test_case_id"].as_str().unwrap_or_default()
}

impl Envelope {
    /// Adds one command's result. The error says how it breaks the protocol.
    pub fn add(
        &mut self,
        output: &FilteredOutput,
        has_succeeded: bool,
        [role, action]: [&str; 2],
    ) -> Result<(), String> {
        let lines = output.matches(PATTERN).iter().filter(|found| !found.is_stderr).collect_vec();
        let [line] = lines[..] else {
            return Err(format!("it printed {} lines of ARENA_EVAL_RESULT, and not one", lines.len()));
        };
        let result = parse(line.group(1).as_bytes())?;
        if let Some((key, wanted)) = [("protocol", "arena-eval-v1"), ("role", role), ("action", action)]
            .into_iter()
            .find(|(key, wanted)| result[key] != *wanted)
        {
            return Err(format!("its result's `{key}` is {:.80}, and not {wanted}", result[key].to_string()));
        }
        let cases = result["cases"].as_array().ok_or("its result has no `cases`")?;
        let failed = cases.iter().filter(|case| case["status"] != "PASS").collect_vec();
        let has_passed = result["status"] == "PASS";
        if has_passed != has_succeeded || (has_passed && !failed.is_empty()) {
            return Err("its result's status disagrees with its exit status or with its cases".into());
        }
        self.cases.extend(cases.iter().cloned());
        if self.cases.iter().any(|case| id(case).is_empty()) || !self.cases.iter().map(id).all_unique() {
            return Err("each of its cases needs a `test_case_id` of its own".into());
        }
        let named =
            failed.first().map(|first| format!("; failed cases: {}, the first `{:.200}`", failed.len(), id(first)));
        self.failure = (!has_passed)
            .then(|| format!("{}{}", result["reason"].as_str().unwrap_or("it failed"), named.unwrap_or_default()));
        self.is_mismatch = failed.into_iter().chain([&result]).all(|failed| failed["failure_kind"] == MISMATCH);
        Ok(())
    }

    /// Fails unless these are exactly the manifest's cases that have the check, since a runner could skip a hard one.
    pub fn require_all_of(&self, manifest: &Self, check: &str) -> Result<(), String> {
        let has_check =
            |case: &&Json| case["checks"].as_array().is_some_and(|checks| checks.iter().any(|one| one == check));
        let identity = |case: &Json| {
            ["shape", "dtype", "params"]
                .map(|key| if case[key] == serde_json::json!({}) { Json::Null } else { case[key].clone() })
        };
        let mut given: HashMap<_, _> = self.cases.iter().map(|case| (id(case), identity(case))).collect();
        if let Some(case) =
            manifest.cases.iter().filter(has_check).find(|case| given.remove(id(case)) != Some(identity(case)))
        {
            return Err(format!("it left out or changed the task's case `{:.200}`", id(case)));
        }
        match given.keys().min() {
            Some(extra) => Err(format!("`{extra:.200}` is not one of the task's cases")),
            None if self.cases.is_empty() => Err("it has no cases".into()),
            None => Ok(()),
        }
    }

    pub fn test_cases(&self, correctness: &Self) -> Result<Vec<TestCase>, String> {
        let checked = correctness.cases.iter().map(id).counts();
        let cases = self.cases.iter().map(|json| {
            let mut shape = Row::default();
            ["shape", "dtype"].into_iter().for_each(|key| add(&mut shape, key, &json[key]));
            json["params"].as_object().into_iter().flatten().for_each(|(key, value)| add(&mut shape, key, value));
            let shape = Row(shape.0.into_iter().unique_by(|(key, _)| key.clone()).collect());
            let time = match json["execution_time_ms"].as_f64() {
                _ if !checked.contains_key(id(json)) => Err("the task times it without checking it"),
                time => time.map(|milliseconds| milliseconds * 1e3).ok_or("it has no `execution_time_ms`"),
            };
            let mut case = TestCase::new(id(json), shape, time.map_err(|why| FailureKind::Failed.because(why)));
            add(&mut case.tags, "benchmark_method", &json["benchmark_method"]);
            case
        });
        with_distinct_shapes(cases.collect())
    }
}
