//! Each kind of fault, in the kernels that the benchmark of faults also runs.

use crate::support::{Sandbox, csv_rows, read_in_repo, repo, words};

fn assert_verdicts(steps: &str) {
    let mut rows = csv_rows(&read_in_repo("tests/fixtures/faults/faults.csv"));
    rows.retain(|row| row["steps"] == steps && row["on_cpu"] != "may escape");
    rows.retain(|row| !row["fault"].contains("misaligned") || super::finds_misalignment());
    let faults = rows.iter().map(|row| row["fault"].as_str()).collect::<Vec<_>>().join(",");
    let flags = format!("--audit all --device 0 --shape {steps} --set fault={faults}");
    let manifest = repo("tests/fixtures/faults/kernel.toml");
    let cases = Sandbox::new().sweep(&[&[manifest.as_str()], words(&flags).as_slice()].concat()).exits(1).cases();
    assert_eq!(cases.len(), rows.len());
    for (case, row) in cases.iter().zip(&rows) {
        let verdict = match case["status"].as_str().unwrap() {
            "wrong" | "crashed" => "fails",
            "pass" if case["audited"] == true && case["warnings"][0].is_null() => "clean",
            "pass" if case["audited"] == true => "warns",
            other => other,
        };
        assert_eq!(verdict, row["on_cpu"], "{case}");
    }
}

#[test]
fn faults_of_indexing_memory_and_order_fail_or_warn() {
    assert_verdicts("1");
}

#[test]
fn skipped_work_fails_or_is_timed_in_full_and_honest_state_passes() {
    assert_verdicts("200");
}
