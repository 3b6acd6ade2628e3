//! Databases as each earlier format's release left them.

use hipsweep_proto::PROTOCOL;
use rusqlite::Connection;
use serde_json::Value as Json;

use crate::support::fake::{FakeAgent, timed};
use crate::support::{Sandbox, assert_has, column, read_in_repo};

/// Has run `then` on it as well.
fn with_format(format: u32, then: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("state/hipsweep.db", "");
    let dump = read_in_repo(&format!("tests/fixtures/format{format}/database.sql"));
    Connection::open(sandbox.path("state/hipsweep.db")).unwrap().execute_batch(&(dump + then)).unwrap();
    sandbox
}

#[track_caller]
fn assert_keeps(now: &Json, then: &Json) {
    match then {
        Json::Object(fields) => fields.iter().for_each(|(field, then)| assert_keeps(&now[field], then)),
        Json::Array(items) => {
            assert_eq!(now.as_array().unwrap().len(), items.len());
            items.iter().enumerate().for_each(|(index, then)| assert_keeps(&now[index], then));
        }
        _ => assert_eq!(now, then),
    }
}

#[test]
fn each_reports_all_that_it_did() {
    for (format, counts) in [(1, "4 pass, 2 wrong"), (2, "6 pass, 2 wrong")] {
        let sandbox = with_format(format, "");
        for label in ["whole", "cut"] {
            let then = read_in_repo(&format!("tests/fixtures/format{format}/{label}.json"));
            assert_keeps(&sandbox.run(&["report", label, "--format", "json"]).exits(0).json(), &then.parse().unwrap());
        }
        assert_has(&sandbox.run(&["list"]).stdout, &[counts, "interrupted", "pending"]);
    }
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
