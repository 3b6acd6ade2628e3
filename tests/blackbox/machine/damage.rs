//! Damage to the database that SQLite does not notice.

use rusqlite::Connection;

use crate::support::{Sandbox, assert_has, words};

const SWEEP: &str = r#"[[bench]]
name = "p"
command = ["sh", "-c", "echo Perf: 5.{{ N }} us/launch; echo PASS"]
shapes = { N = { from = 1, to = 12 } }
bytes = "N"
repeats = 1
warmup = 0"#;

fn with_two_sweeps() -> (Sandbox, [String; 2]) {
    let sandbox = Sandbox::new();
    sandbox.write("p.toml", SWEEP);
    let reports = ["--label old", "--label new --baseline old"].map(|flags| {
        sandbox.run(&words(&format!("sweep p.toml --runtime cpu --device 0 --format json {flags}"))).exits(0).stdout
    });
    (sandbox, reports)
}

#[test]
fn zeros_in_any_page_give_an_error_or_the_same_report() {
    let (sandbox, [_, report]) = with_two_sweeps();
    let (whole, mut errors) = (std::fs::read(sandbox.path("state/hipsweep.db")).unwrap(), 0);
    for (end, length) in (4096..=whole.len()).step_by(4096).flat_map(|end| [(end, 256), (end, 12)]) {
        let (damaged, mut bytes) = (Sandbox::new(), whole.clone());
        bytes[end - length..end].fill(0);
        damaged.write("state/hipsweep.db", bytes);
        let ran = damaged.run(&words("report --format json"));
        assert!(
            if ran.status == Some(0) { ran.stdout == report } else { ran.stderr.contains("hipsweep.db") },
            "{length} before {end}: {ran:?}"
        );
        errors += usize::from(ran.status != Some(0));
    }
    assert!(errors >= 10, "{errors}");
}

#[test]
fn a_damaged_sweep_is_refused_and_can_be_deleted_while_the_others_are_read() {
    for damage in [
        "DELETE FROM results WHERE sweep = 1 AND number = 3",
        "DELETE FROM results WHERE sweep = 1 AND number = 3; UPDATE sweeps SET seal = NULL",
        "UPDATE results SET best = 0 WHERE sweep = 1",
        "DELETE FROM trials WHERE sweep = 1 AND number = 3",
        "DROP TRIGGER trials_never_change; UPDATE trials SET samples_us = '[1.0]' WHERE sweep = 1",
        "UPDATE sweeps SET counts = '' WHERE number = 1",
    ] {
        let (sandbox, [_, new]) = with_two_sweeps();
        Connection::open(sandbox.path("state/hipsweep.db")).unwrap().execute_batch(damage).unwrap();
        for line in ["report old", "compare old new", "sweep p.toml --runtime cpu --baseline old"] {
            sandbox.run(&words(line)).exits(3).says(&["damaged"]);
        }
        assert_has(&sandbox.run(&["list"]).exits(0).stdout, &["new"]);
        sandbox.run(&words("delete old")).exits(0);
        assert_eq!(sandbox.run(&words("report new --format json")).exits(0).stdout, new, "{damage}");
    }
}
