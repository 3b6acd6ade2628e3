//! What earlier releases stored and spoke. Each fixture was made by the release whose format it has.

mod databases;
mod files;
mod protocol;

use rusqlite::Connection;
use serde_json::Value as Json;

use crate::support::{Sandbox, read_in_repo};

/// A sandbox with a database of this format, on which the statements in `then` have been run.
fn with_format(format: u32, then: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("state/hipsweep.db", "");
    let dump = read_in_repo(&format!("tests/fixtures/format{format}/database.sql"));
    Connection::open(sandbox.path("state/hipsweep.db")).unwrap().execute_batch(&(dump + then)).unwrap();
    sandbox
}

/// Asserts that every value in the fixture is still there. Fields may have been added.
#[track_caller]
fn assert_keeps_fixture(now: &Json, fixture: &str) {
    assert_keeps(now, &read_in_repo(&format!("tests/fixtures/{fixture}")).parse().unwrap());
}

#[track_caller]
fn assert_keeps(now: &Json, then: &Json) {
    match then {
        Json::Object(fields) => {
            fields.iter().for_each(|(field, then)| assert_keeps(now.get(field).expect(field), then))
        }
        Json::Array(items) => {
            assert_eq!(now.as_array().unwrap().len(), items.len());
            items.iter().enumerate().for_each(|(index, then)| assert_keeps(&now[index], then));
        }
        _ => assert_eq!(now, then),
    }
}
