//! A search that is killed, or given more.

use itertools::Itertools;

use super::{GRID, bowl, search, variants, winner};
use crate::cluster::{agent, serve};
use crate::support::{read, wait_until, words};

#[test]
fn a_killed_search_goes_on_and_repeats_only_what_was_running() {
    let sandbox = bowl(GRID, "").with("STALL_AT", "12");
    let running = sandbox.start("sweep s.toml --runtime cpu --device 0 --samples 1 --budget 30");
    sandbox.wait_for_a_stall();
    let passes = || sandbox.run(&words("status --format json")).json()["sweeps"][0]["counts"]["pass"].clone();
    wait_until("the results are stored", || passes() == 11);
    let before = sandbox.run(&words("report --format json")).cases();
    drop(running);
    sandbox.write("go", "");
    let cases = sandbox.run(&words("resume --runtime cpu --device 0 --format json")).exits(0).cases();
    assert_eq!((cases.len(), &variants(&cases)[..before.len()]), (30, &variants(&before)[..]));
    let heats = read(&sandbox, "runs").lines().take(31).map(str::to_owned).collect_vec();
    assert!(heats[11] == heats[12] && heats.iter().unique().count() == 30, "{heats:?}");
}

#[test]
fn a_search_that_cannot_be_extended_for_want_of_a_device_keeps_its_winner() {
    let sandbox = bowl(GRID, "");
    let before = search(&sandbox, "--budget 6").exits(0).cases();
    sandbox.run(&words("resume --budget 12 --runtime hip --device 999")).exits(3);
    assert_eq!(winner(&sandbox.run(&words("report --format json")).cases()), winner(&before));
}

#[test]
fn a_larger_budget_extends_a_search_here_or_on_a_server() {
    let sandbox = bowl(GRID, "");
    let first = search(&sandbox, "--budget 6").exits(0).cases();
    sandbox.run(&words("resume --budget 6 --runtime cpu")).exits(2).says(&["has used 6 variants already", "new total"]);
    let second = sandbox.run(&words("resume --budget 12 --runtime cpu --format json")).exits(0).cases();
    assert_eq!((second.len(), &variants(&second)[..6]), (12, &variants(&first)[..]));

    let (_server, _agent) = (serve(&sandbox, ""), agent(&sandbox, "", &[]));
    let third = sandbox.run(&words("resume --budget 15 --format json")).exits(0).says(&["15 variants tried"]).cases();
    let least = third.iter().filter_map(|case| case["median_us"].as_f64()).fold(f64::INFINITY, f64::min);
    assert!(
        third.len() == 15
            && third.iter().filter(|case| case["best"] == true).count() == 1
            && winner(&third)["median_us"] == least
    );
    assert_eq!(sandbox.run(&words("sweep s.toml --samples 1 --budget 2 --format json")).exits(0).cases().len(), 2);
    sandbox.run(&words("sweep s.toml --samples 1 --limit 1")).exits(0);
    sandbox.run(&words("resume --budget 9")).exits(2).says(&["is not a search"]);
}
