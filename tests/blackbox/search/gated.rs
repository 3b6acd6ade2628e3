//! Searches and the gate.

use super::{BOWL, GRID, bowl, search, sweep_file, winner};
use crate::support::{assert_has, words};

#[test]
fn the_baselines_winner_is_tried_first_and_unvisited_variants_are_not_missing() {
    let sandbox = bowl(GRID, "");
    search(&sandbox, "--set C=0 --set A=2,3,4 --set B=6,7,8 --label main").exits(0);
    let ran = search(&sandbox, "--budget 4 --baseline main").exits(0);
    assert!(
        ran.cases()[0]["variant"] == "A=3,B=7,C=0" && ran.json()["baseline"]["counts"]["missing"] == 0,
        "{}",
        ran.stdout
    );
    sandbox.write("bowl.sh", BOWL.replace("SCALE", "2"));
    let cases = search(&sandbox, "--budget 4 --baseline main").exits(1).cases();
    assert_eq!([&winner(&cases)["verdict"], &winner(&cases)["verdict_basis"]], ["slower", "rerun"]);
}

#[test]
fn winners_are_compared_even_where_no_variant_is_shared() {
    let sandbox = bowl(GRID, "");
    search(&sandbox, "--budget 3 --set A=3 --set B=7 --label main --out main.json").exits(0);
    let cases = search(&sandbox, "--budget 3 --set A=0 --set B=7 --baseline main --out new.json").exits(1).cases();
    assert_eq!([&winner(&cases)["verdict"], &winner(&cases)["verdict_basis"]], ["slower", "rerun"]);
    assert_has(winner(&cases)["verdict_note"].as_str().unwrap(), &["the baseline's winner, A=3,B=7"]);
    let compared = sandbox.run(&words("compare main.json new.json --format json")).exits(1);
    assert!(winner(&compared.cases())["verdict"] == "slower" && compared.json()["missing"][0].is_null());
}

#[test]
fn each_chosen_variant_is_paired_with_its_equal_in_the_base() {
    let sandbox = bowl(GRID, "");
    sandbox.write("old.sh", BOWL.replace("SCALE", "3"));
    let old = sweep_file(GRID, "base = true\ngroup = 'bowl'")
        .replace("name = 'bowl'", "name = 'old'")
        .replace("bowl.sh", "old.sh");
    sandbox.write("s.toml", sweep_file(GRID, "") + &old);
    let cases = search(&sandbox, "--budget 4").exits(0).cases();
    let new: Vec<_> = cases.iter().filter(|case| case["bench"] == "bowl").collect();
    assert!(
        cases.len() == 8
            && new.len() == 4
            && new.iter().all(|case| (case["speedup"].as_f64().unwrap() - 3.0).abs() < 1e-9),
        "{cases:?}"
    );
}
