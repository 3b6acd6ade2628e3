//! `prune`, `delete`, `backup` and the filters of `list`, with no `serve`.

use rusqlite::Connection;

use crate::support::{Sandbox, assert_has, edit, words};

const SWEEP: &str = "[[bench]]\nname = \"p\"\ncommand = [\"echo\", \"Perf: 5 us/launch PASS\"]\nparams = { V = [1, 2, 3] }\nrepeats = 7\nwarmup = 0";

fn sweep(sandbox: &Sandbox, flags: &str) -> crate::support::Ran {
    sandbox.run(&words(&format!("sweep p.toml --runtime cpu --device 0 --format json {flags}")))
}

fn listed(sandbox: &Sandbox, flags: &str) -> Vec<String> {
    let list = sandbox.run(&words(&format!("list --format json {flags}"))).exits(0).json();
    list["sweeps"].as_array().unwrap().iter().map(|sweep| sweep["id"].as_str().unwrap().into()).collect()
}

#[test]
fn prune_spares_what_labels_stand_for_and_list_filters() {
    let sandbox = Sandbox::new();
    sandbox.write("p.toml", SWEEP);
    for flags in ["", "--label main", "--label main", "--label main", ""] {
        sweep(&sandbox, &format!("--limit 1 {flags}")).exits(0);
    }
    let aged = "UPDATE sweeps SET started = '2020-01-01T00:00:00Z' WHERE number < 5; UPDATE sweeps SET state = 'cancelled' WHERE number = 4";
    Connection::open(sandbox.path("state/hipsweep.db")).unwrap().execute_batch(aged).unwrap();
    let all = listed(&sandbox, "");
    assert_eq!(listed(&sandbox, "--since 1d --name p*"), all[..1]);
    assert_eq!(listed(&sandbox, "--label ma* --status done,running --limit 1"), all[2..3]);
    assert_has(&sandbox.run(&words("list --user nobody-at-all")).exits(0).stdout, &["no sweep matches"]);

    for age in ["3m", "1y6m"] {
        sandbox.run(&["prune", "--older-than", age]).exits(2).says(&["minutes or months"]);
    }
    assert_has(
        &sandbox.run(&words("prune --older-than 90d --dry-run")).exits(0).stdout,
        &["2 sweeps would be deleted, and 2 spared"],
    );
    assert_eq!(listed(&sandbox, ""), all);
    sandbox.run(&words("backup before.db")).exits(0);
    sandbox.run(&words("prune --older-than 90d")).exits(0);
    assert_eq!(listed(&sandbox, ""), all[..3]);
    sandbox.write("restored/hipsweep.db", std::fs::read(sandbox.path("before.db")).unwrap());
    assert_eq!(listed(&sandbox, "--state restored"), all);
}

#[test]
fn verdicts_outlive_their_baseline_and_a_search_that_needs_it_is_not_extended() {
    let sandbox = Sandbox::new();
    sandbox.write("p.toml", SWEEP);
    sweep(&sandbox, "--label main").exits(0);
    edit(&sandbox, "p.toml", "Perf: 5", "Perf: 9");
    let gated = sweep(&sandbox, "--baseline main --budget 2").exits(1).stdout;
    assert_has(&gated, &["slower", "rerun"]);
    sandbox.run(&words("delete main")).exits(0);
    assert_eq!(sandbox.run(&words("report --format json")).exits(0).stdout, gated);
    sandbox.run(&words("resume --budget 3 --runtime cpu")).exits(2).says(&["baseline has been deleted"]);
}
