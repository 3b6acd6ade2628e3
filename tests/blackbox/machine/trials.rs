//! Every run is kept, and ties do not depend on who reached the final.

use rusqlite::Connection;

use crate::support::fake::{FakeAgent, timed};
use crate::support::{Background, DOUBLING, Kernel, Sandbox, assert_has, column, words};

fn trials(sandbox: &Sandbox) -> Vec<(u32, String, String)> {
    let database = Connection::open(sandbox.path("state/hipsweep.db")).unwrap();
    let mut query = database.prepare("SELECT number, purpose, status FROM trials ORDER BY number, id").unwrap();
    query.query_map([], |row| row.try_into()).unwrap().map(Result::unwrap).collect()
}

#[test]
fn a_final_and_a_retry_are_added_to_a_cases_heat_and_none_can_be_changed() {
    let sandbox = Kernel { body: "EACH out[i] = (mode == 2 ? 3 : 2) * x[i];", modes: 3, ..DOUBLING }.in_sandbox();
    sandbox.sweep(&words("k.toml --device 0,1")).exits(1);
    let listed: Vec<_> =
        trials(&sandbox).iter().map(|(case, purpose, status)| format!("{case} {purpose} {status}")).collect();
    assert_eq!(
        listed,
        ["0 heat pass", "0 final pass", "1 heat pass", "1 final pass", "2 heat wrong", "2 triage wrong"]
    );
    let changed =
        Connection::open(sandbox.path("state/hipsweep.db")).unwrap().execute("UPDATE trials SET status = 'pass'", []);
    assert_has(&changed.unwrap_err().to_string(), &["cannot be changed"]);
}

/// The final runs a fifth slower than the heats, and so reaches the third variant's heat but not the fourth's.
#[tokio::test(flavor = "multi_thread")]
async fn a_heat_that_cannot_be_told_from_the_winner_is_tied() {
    let about =
        |time: f64| timed(&[0.999, 1.0, 1.001].repeat(3).iter().map(|factor| factor * time).collect::<Vec<_>>());
    let sandbox = Kernel { modes: 4, ..DOUBLING }.in_sandbox();
    let sweep = Background::listening(&sandbox, "");
    let mut agent = FakeAgent::join(&sandbox, "node").await;
    let race = agent.run_heats(|case| about([100.0, 101.0, 120.0, 150.0][case as usize])).await;
    agent.answer(&race, |case| about([120.0, 125.0][case as usize]));
    let cases = sweep.end().exits(0).cases();
    assert_eq!(column(&cases, "round"), ["final", "final", "heat", "heat"]);
    assert_eq!(Vec::from_iter(cases.iter().map(|case| case["tied"] == true)), [false, false, true, false]);
    assert_eq!(sandbox.run(&words("report --format json")).cases(), cases);
}
