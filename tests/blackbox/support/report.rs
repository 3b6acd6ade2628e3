//! Reads reports, and holds them to what the JSON format promises.

use std::collections::{HashMap, HashSet};

use serde_json::Value as Json;

pub fn column<'a>(rows: &'a [Json], field: &str) -> Vec<&'a str> {
    rows.iter().map(|row| row[field].as_str().unwrap_or_else(|| panic!("no text in `{field}` of {row}"))).collect()
}

pub fn with(mut case: Json, changes: Json) -> Json {
    case.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    case
}

pub fn statuses(cases: &[Json]) -> Vec<&str> {
    column(cases, "status")
}

pub fn csv_rows(text: &str) -> Vec<HashMap<String, String>> {
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

/// Asserts that the report of a finished sweep is consistent, and returns its cases.
#[track_caller]
pub fn assert_consistent(report: &Json) -> Vec<Json> {
    assert!(report["format"] == 1 && report["sweep"]["state"] == "done" && report["sweep"]["id"].is_string());
    let cases = report["cases"].as_array().unwrap();
    let mut contests: HashMap<String, Vec<&Json>> = HashMap::new();
    for case in cases {
        assert_case(case, report["devices"].as_array().unwrap());
        contests.entry(format!("{} {} {}", case["group"], case["shape"], case["model"])).or_default().push(case);
    }
    contests.values().for_each(|contest| assert_contest(contest));
    cases.clone()
}

fn assert_case(case: &Json, devices: &[Json]) {
    let fields = "bench group kernel variant params shape tags model device status reason checked max_error round \
                  median_us samples_us tflops gbps best yardstick";
    fields.split(' ').for_each(|field| assert!(case.get(field).is_some(), "no `{field}` in {case}"));
    assert!(devices.iter().any(|device| device["id"] == case["device"] && device["model"] == case["model"]), "{case}");
    let mut samples: Vec<f64> = serde_json::from_value(case["samples_us"].clone()).unwrap();
    if case["status"] != "pass" {
        assert!(case["status"] != "pending" && case["reason"].as_str().is_some_and(|why| !why.is_empty()), "{case}");
        assert!(["median_us", "tflops", "gbps"].iter().all(|field| case[field].is_null()), "{case}");
        return assert!(samples.is_empty() && case["best"] == false, "{case}");
    }
    samples.sort_by(f64::total_cmp);
    let median = f64::midpoint(samples[(samples.len() - 1) / 2], samples[samples.len() / 2]);
    assert!(samples[0] > 0.0 && case["median_us"] == median && case["reason"].is_null(), "{case}");
    assert!(case["yardstick"] == false || case["best"] == false, "a yardstick won: {case}");
    assert_eq!(case["checked"], case["max_error"].is_number(), "{case}");
}

fn assert_contest(contest: &[&Json]) {
    let identities: HashSet<_> = contest.iter().map(|case| (&case["bench"], &case["variant"])).collect();
    assert_eq!(identities.len(), contest.len(), "a case is listed twice: {contest:?}");
    let passed: Vec<_> = contest.iter().filter(|case| case["status"] == "pass" && case["yardstick"] == false).collect();
    let best: Vec<_> = passed.iter().filter(|case| case["best"] == true).collect();
    assert_eq!(best.len(), passed.len().min(1), "{contest:?}");
    for finalist in passed.iter().filter(|case| case["round"] == "final") {
        assert_eq!(finalist["device"], best[0]["device"], "a final was split between devices");
        assert!(finalist["median_us"].as_f64() >= best[0]["median_us"].as_f64(), "{finalist} beat the winner");
    }
    assert!(best.iter().all(|case| case["round"] == "final"), "a heat named a winner: {best:?}");
}
