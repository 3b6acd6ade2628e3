//! The JSON that a task's runner writes, in all its forms.

use std::sync::LazyLock;

use itertools::Itertools;
use regex_lite::{Captures, Regex};
use serde_json::Value as Json;

use super::{MAX_TEST_CASES, TestCase, with_distinct_shapes};
use crate::input::document::text;
use crate::model::outcome::{Failure, FailureKind};
use crate::model::value::{Row, Value};

/// The keys that hold a time in milliseconds, in the arena's order of preference.
const TIME_KEYS: [&str; 9] = [
    "device_time_ms",
    "gpu_time_ms",
    "kernel_time_ms",
    "cuda_event_time_ms",
    "cuda_graph_time_ms",
    "execution_time_ms",
    "execution_time",
    "time_ms",
    "time",
];
const HOST_KEYS: [&str; 5] = ["host_time_ms", "wall_time_ms", "elapsed_time_ms", "total_time_ms", "end_to_end_time_ms"];
const THROUGHPUT: &str = "bytes_per_second_gs";
const TAG_KEYS: [&str; 6] = ["op_name", "benchmark_method", "ori_time", "ref_time", "speedup", THROUGHPUT];

/// Python writes `NaN` and `Infinity`, which JSON lacks. Strings are matched so as to be left alone.
static NOT_FINITE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|(NaN|-?Infinity)"#).ok());

pub(super) fn parse(bytes: &[u8]) -> Result<Json, String> {
    let text = text(bytes);
    let quote =
        |found: &Captures<'_>| found.get(1).map_or(found[0].to_owned(), |word| format!("\"{}\"", word.as_str()));
    let parsed = serde_json::from_str(&text).or_else(|why| match &*NOT_FINITE {
        Some(pattern) => serde_json::from_str(&pattern.replace_all(&text, quote)),
        None => Err(why),
    });
    parsed.map_err(|why| format!("it is not valid JSON: {why}"))
}

fn number(json: &Json) -> Option<f64> {
    json.as_f64().or_else(|| json.as_str()?.trim().parse().ok())
}

fn word(json: &Json) -> String {
    format!("{:.300}", json.as_str().map_or_else(|| json.to_string(), str::to_owned))
}

/// Why a report, or one of its test cases, says that it has no result.
fn failure(json: &Json) -> Option<Failure> {
    let said = |key: &str| Some(&json[key]).filter(|it| !it.is_null() && **it != "" && **it != false).map(word);
    let status = said("status").unwrap_or_default().to_lowercase();
    let kind = match ["correct", "passed", "success"].iter().any(|key| json[key] == false) {
        _ if status.starts_with("skip") => FailureKind::Skipped,
        true => FailureKind::Wrong,
        false if status.contains("fail") || status.contains("error") || said("error").is_some() => FailureKind::Failed,
        false => return None,
    };
    let verdict = if kind == FailureKind::Skipped { "skipped" } else { "failed" };
    let why = said("error").or_else(|| said("message")).map(|why| format!(": {why}")).unwrap_or_default();
    Some(kind.because(format!("the task's report marks it as {verdict}{why}")))
}

/// The reason for which a correctness report fails its task, if it does.
pub fn report_says_failed(bytes: &[u8]) -> Option<String> {
    failure(&parse(bytes).ok()?).filter(|failure| failure.kind != FailureKind::Skipped).map(|failure| failure.reason)
}

/// A test case's time, or `None` if it has no key that a time could be under.
fn milliseconds(case: &Json, is_torch2hip: bool) -> Option<Result<f64, String>> {
    let under = |key: &&str| {
        let time = number(&case[key])?;
        // For the two keys that name no unit, the arena multiplies a value of 1000 or more by 1000.
        Some(if time >= 1000.0 && ["execution_time", "time"].contains(key) { time * 1000.0 } else { time })
    };
    let own = is_torch2hip.then_some("opt_time");
    if let Some(time) = own.iter().chain(&TIME_KEYS).chain(&["opt_time"]).find_map(under) {
        return Some(Ok(time));
    }
    if let Some(key) = HOST_KEYS.iter().find(|key| case.get(key).is_some()) {
        return Some(Err(format!("the task's report has only `{key}`, which is the host's time and not the kernel's")));
    }
    let timing = &case["timing_ms"];
    let timing = [&timing["mean"], &timing["median"], &timing["min"], timing].into_iter().find_map(number);
    // One over GB/s is the milliseconds that a megabyte takes.
    timing.or_else(|| number(&case[THROUGHPUT]).map(f64::recip)).map(Ok)
}

/// Adds a JSON value to a row. What is not a flag, a number or a list of sizes is kept as text.
pub(super) fn add(row: &mut Row, key: &str, json: &Json) {
    let value = match json {
        Json::Null => return,
        Json::Bool(flag) => Value::Bool(*flag),
        Json::Number(given) => {
            given.as_i64().map(Value::Int).or(given.as_f64().map(Value::Float)).unwrap_or(Value::Int(0))
        }
        Json::Array(items) if !items.is_empty() && items.iter().all(Json::is_i64) => {
            Value::Tuple(items.iter().filter_map(Json::as_i64).collect())
        }
        _ => Value::Word(word(json)),
    };
    row.0.push((key.into(), value));
}

fn shape(case: &Json) -> Row {
    let mut shape = Row::default();
    for key in ["params", "shape", "shapes"] {
        match &case[key] {
            _ if !shape.0.is_empty() => break,
            Json::Object(entries) => entries.iter().for_each(|(key, json)| add(&mut shape, key, json)),
            other => add(&mut shape, key, other),
        }
    }
    shape
}

fn test_case(json: &Json, id: &str, time: Option<Result<f64, String>>) -> TestCase {
    let time = time.unwrap_or_else(|| Err("the task's report has no time for it".into()));
    let time = failure(json).map_or(time.map_err(|why| FailureKind::Failed.because(why)), Err);
    let id = json.get("test_case_id").filter(|id| !id.is_null()).map_or(id.into(), word);
    let mut case = TestCase::new(&id, shape(json), time.map(|milliseconds| milliseconds * 1e3));
    TAG_KEYS.iter().filter(|key| !json[key].is_array()).for_each(|key| add(&mut case.tags, key, &json[key]));
    if number(&json[THROUGHPUT]).is_some_and(|rate| case.microseconds == Ok(rate.recip() * 1e3)) {
        case.tags.set("time_per", Value::Word("MB".into()));
    }
    case
}

/// Reads a report that is a single object. It has one time, or one under each key of its own that ends in `_ms`.
fn lone(report: &Json, is_torch2hip: bool) -> Vec<TestCase> {
    let time = milliseconds(report, is_torch2hip);
    let entries = report.as_object().into_iter().flatten().filter(|(key, _)| !HOST_KEYS.contains(&key.as_str()));
    let own = entries.filter_map(|(key, json)| Some((key.strip_suffix("_ms")?, number(json)?))).collect_vec();
    if matches!(time, Some(Ok(_))) || own.is_empty() || own.len() > 16 {
        return Vec::from_iter(
            (time.is_some() || failure(report).is_some()).then(|| test_case(report, "test_case_0", time)),
        );
    }
    own.into_iter().map(|(id, time)| test_case(report, id, Some(Ok(time)))).collect()
}

/// A performance report's test cases, of which there may be none.
pub fn read_report(bytes: &[u8], is_torch2hip: bool) -> Result<Vec<TestCase>, String> {
    let report = parse(bytes)?;
    let Some(listed) = report.as_array().or(report["test_cases"].as_array()).filter(|listed| !listed.is_empty()) else {
        return with_distinct_shapes(lone(&report, is_torch2hip));
    };
    let cases = listed.iter().take(MAX_TEST_CASES + 1).enumerate();
    let cases =
        cases.map(|(index, case)| test_case(case, &format!("test_case_{index}"), milliseconds(case, is_torch2hip)));
    let mut cases = cases.collect_vec();
    // If the report failed but blames none of its test cases, they all fail.
    if let Some(failure) = failure(&report).filter(|_| cases.iter().all(|case| case.microseconds.is_ok())) {
        cases.iter_mut().for_each(|case| case.microseconds = Err(failure.clone()));
    }
    with_distinct_shapes(cases)
}
