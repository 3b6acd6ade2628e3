//! A database that cannot be trusted is refused, and left for its owner to rescue.

use rusqlite::Connection;

use crate::support::{DOUBLING, Sandbox, words};

const DATABASE: &str = "state/hipsweep.db";

fn with_one_sweep() -> Sandbox {
    let sandbox = DOUBLING.in_sandbox();
    sandbox.sweep(&["k.toml"]).all_pass();
    sandbox
}

fn content(sandbox: &Sandbox) -> Vec<u8> {
    std::fs::read(sandbox.path(DATABASE)).unwrap()
}

#[track_caller]
fn assert_refused_and_unchanged(sandbox: &Sandbox, phrase: &str) {
    let before = content(sandbox);
    for line in ["sweep k.toml --runtime cpu --samples 2", "report", "list"] {
        sandbox.run(&words(line)).exits(3).says(&["hipsweep.db", phrase]);
        assert!(content(sandbox) == before, "`{line}` changed the database");
    }
}

#[test]
fn a_database_from_a_newer_release_is_refused() {
    let sandbox = with_one_sweep();
    Connection::open(sandbox.path(DATABASE)).unwrap().pragma_update(None, "user_version", 999).unwrap();
    assert_refused_and_unchanged(&sandbox, "newer hipsweep");
}

#[test]
fn another_programs_database_is_refused() {
    let sandbox = DOUBLING.in_sandbox();
    sandbox.write(DATABASE, "");
    Connection::open(sandbox.path(DATABASE)).unwrap().execute_batch("CREATE TABLE recipes (name)").unwrap();
    assert_refused_and_unchanged(&sandbox, "another program");
}

#[test]
fn a_file_that_is_no_database_is_refused() {
    let sandbox = DOUBLING.in_sandbox();
    sandbox.write(DATABASE, "notes that someone saved under this name\n".repeat(200));
    assert_refused_and_unchanged(&sandbox, "not a database");
}

#[test]
fn a_truncated_database_is_refused() {
    let sandbox = with_one_sweep();
    let whole = content(&sandbox);
    sandbox.write(DATABASE, &whole[..whole.len() / 2]);
    assert_refused_and_unchanged(&sandbox, "malformed");
}

#[test]
fn a_database_with_a_whole_header_and_damaged_pages_is_refused() {
    let sandbox = with_one_sweep();
    let mut damaged = content(&sandbox);
    damaged[4096..].fill(0x55);
    sandbox.write(DATABASE, damaged);
    assert_refused_and_unchanged(&sandbox, "malformed");
}

#[test]
fn a_state_folder_that_cannot_be_made_is_named() {
    DOUBLING.sweep(&words("--state k.hip/state")).exits(3).says(&["k.hip/state"]);
}
