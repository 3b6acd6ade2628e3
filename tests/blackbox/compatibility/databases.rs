//! Databases as each earlier format's release left them.

use hipsweep_proto::PROTOCOL;

use super::{assert_keeps_fixture, with_format};
use crate::support::fake::{FakeAgent, timed};
use crate::support::{Sandbox, assert_consistent, assert_has, column, statuses, words};

#[test]
fn each_reports_all_that_it_did() {
    for (format, labels, counts) in [
        (1, &["whole", "cut"][..], "4 pass, 2 wrong"),
        (2, &["whole", "cut"], "6 pass, 2 wrong"),
        (3, &["whole", "gated", "cut"], "9 pass, 2 wrong"),
    ] {
        let sandbox = with_format(format, "");
        for label in labels {
            let report = sandbox.run(&["report", label, "--format", "json"]).exits(0).json();
            assert_keeps_fixture(&report, &format!("format{format}/{label}.json"));
        }
        assert_has(&sandbox.run(&["list"]).stdout, &[counts, "interrupted", "pending"]);
    }
}

/// Format 3's database, as if its sweeps had run on this machine's model of CPU.
fn format_3_on_this_machine() -> Sandbox {
    let listed = Sandbox::new().run(&words("devices --runtime cpu --device 0 --format json")).exits(0).json();
    let model = listed["devices"][0]["model"].as_str().unwrap().replace('\'', "''");
    with_format(
        3,
        &format!(
            "UPDATE cases SET model = '{model}'; UPDATE devices SET name = replace('{model}', 'CPU: ', '');
             UPDATE sweeps SET lanes = json_array(json_array('{model}', NULL))"
        ),
    )
}

#[test]
fn format_3s_interrupted_sweep_is_finished_from_its_stored_sources_and_keeps_its_results() {
    let sandbox = format_3_on_this_machine();
    let before = sandbox.run(&words("report cut --format json")).exits(0).cases();
    let after =
        assert_consistent(&sandbox.run(&words("resume cut --runtime cpu --device 0 --format json")).exits(1).json());
    assert_eq!(statuses(&after), ["pass", "wrong", "pass", "pass"].repeat(2));
    for (before, after) in before.iter().zip(&after).take(4) {
        assert!(["samples_us", "best", "tied", "device"].iter().all(|field| before[field] == after[field]), "{after}");
    }
}

#[test]
fn format_3s_finished_sweep_serves_as_a_baseline_that_is_rerun() {
    let sandbox = format_3_on_this_machine();
    let spec = &sandbox.run(&words("report whole --format json")).json()["provenance"]["spec"];
    sandbox.write("k.toml", spec["k.toml"].as_str().unwrap());
    let slower = "#include <unistd.h>\nextern \"C\" __global__ void k(float* out, const float* x, int n, int mode) {
        usleep(50000); for (int i = 0; i < n; ++i) out[i] = 2 * x[i]; }";
    sandbox.write("k.hip", slower);
    let cases =
        sandbox.sweep_on("cpu", &words("k.toml --device 0 --set MODE=0 --shape 4 --baseline whole")).exits(1).cases();
    assert_eq!([&cases[0]["verdict"], &cases[0]["verdict_basis"]], ["slower", "rerun"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sweep_that_was_interrupted_can_be_resumed() {
    let rename = "UPDATE cases SET model = 'Fake (gfx942, 0 CUs)';";
    let with_lanes = format!("{rename} UPDATE sweeps SET lanes = json_array(json_array('Fake (gfx942, 0 CUs)', NULL))");
    for (format, rename, cases, wrong) in [(1, rename, 6, 2), (2, &with_lanes, 8, 3)] {
        let sandbox = with_format(format, rename);
        let resumed = sandbox.listen("resume cut --format json");
        let agent = FakeAgent::register(&sandbox, PROTOCOL, "node", "Fake").await.unwrap();
        agent.finish(|_| timed(&[5.0])).await;
        let ran = resumed.end().exits(1);
        let statuses = Vec::from_iter((0..cases).map(|case| if case == wrong { "wrong" } else { "pass" }));
        assert_eq!(column(&ran.cases(), "status"), statuses);
        assert_eq!(column(ran.json()["devices"].as_array().unwrap(), "id"), ["node/0", "node/0#2"]);
        assert_eq!(ran.cases().iter().filter(|case| case["best"] == true).count(), 2);
    }
}
