//! What a budget buys, and what the reports say of it.

use serde_json::json;

use super::{GRID, bowl, search, sweep_file, variants, winner};
use crate::support::{DOUBLING, Kernel, assert_consistent, assert_has, read, statuses, words};

#[test]
fn a_count_is_spent_on_every_shape_and_every_view_calls_it_a_search() {
    let sandbox = bowl(GRID, "shapes = { N = [1, 2] }");
    let ran = search(&sandbox, "--budget 60 --seed 1").exits(0).says(&["a search of 60 variants", "60 variants tried"]);
    let (report, cases) = (ran.json(), ran.cases());
    assert_eq!((variants(&cases).len(), cases.len()), (60, 120));
    assert!(winner(&cases)["median_us"].as_f64() <= Some(120.0) && winner(&cases)["round"] == "final", "{cases:?}");
    let summary = &report["sweep"]["search"];
    assert_eq!(
        [&summary["budget"], &summary["strategy"], &summary["seed"]],
        [&json!({ "variants": 60 }), &json!("guided"), &json!(1)]
    );
    assert_eq!(["allowed", "tried"].map(|field| summary["spaces"][0][field].as_f64()), [Some(900.0), Some(60.0)]);
    for file in ["r.txt", "r.md", "r.html"] {
        sandbox.run(&["report", "--out", file]).exits(0);
        assert_has(&read(&sandbox, file), &["a guided search", "60 of 900 variants (6.67%)"]);
    }
    sandbox.run(&words("report --format svg --out plots")).exits(0);
    assert_has(&read(&sandbox, "plots/bowl-search-progress.svg"), &["Variants tried"]);
    let bars = read(&sandbox, "plots/bowl-param-importance.svg");
    assert!(["\nA\n", "\nB\n"].iter().all(|key| bars.find(key).unwrap() < bars.find("\nC\n").unwrap()), "{bars}");
}

#[test]
fn failures_count_and_skips_do_not() {
    let sandbox = bowl(
        "{ A = { from = 0, to = 9 }, B = 7, C = [0, 9] }",
        "require = ['A % 2 == 1', 'A != device.warp_size // 9']",
    );
    let cases = search(&sandbox, "--budget 7").exits(1).cases();
    assert!(
        cases.len() == 7 && !statuses(&cases).contains(&"skipped") && statuses(&cases).contains(&"failed"),
        "{cases:?}"
    );
    let cases = search(&sandbox, "--budget 500").exits(1).cases();
    assert_eq!((cases.len(), &winner(&cases)["variant"]), (8, &json!("A=3,B=7,C=0")));
    assert_has(&sandbox.run(&["report"]).stdout, &["tried all 8 variants"]);
}

#[test]
fn where_the_device_allows_nothing_one_row_gives_the_reason() {
    let cases = search(&bowl(GRID, "require = ['A > device.warp_size']"), "--budget 5").exits(1).cases();
    assert!(statuses(&cases) == ["skipped"] && cases[0]["reason"].as_str().unwrap().contains("warp_size"), "{cases:?}");
}

#[test]
fn a_seed_repeats_a_random_search_of_explicit_rows() {
    let rows: Vec<_> = (0..50).map(|row| format!("{{ A = {}, B = {}, C = 0 }}", row % 10, row / 5)).collect();
    let sandbox = bowl(&format!("[{}]", rows.join(", ")), "");
    let [first, again, other] =
        [4, 4, 5].map(|seed| search(&sandbox, &format!("--budget 9 --search random --seed {seed}")).exits(0).cases());
    assert!(variants(&first) == variants(&again) && variants(&first) != variants(&other) && first.len() == 9);
    let kept = search(&sandbox, "--budget 3 --only A=1,*").exits(0).cases();
    assert!(kept.len() == 3 && kept.iter().all(|case| case["params"]["A"] == 1), "{kept:?}");
}

#[test]
fn named_variants_and_another_sweeps_winners_come_first() {
    let sandbox = bowl(&format!("[{GRID}, {{ name = 'shipped', A = 0, B = 0, C = 1 }}]"), "");
    search(&sandbox, "--set A=3 --set B=7 --set C=5 --only A=* --label best --out best.json").exits(0);
    for from in ["best", "best.json"] {
        let cases = search(&sandbox, &format!("--budget 3 --from {from}")).exits(0).cases();
        assert_eq!(variants(&cases)[..2], ["A=3,B=7,C=5", "shipped"]);
    }
    search(&sandbox, "--budget 3 --from best --set A=4,5").exits(2).says(&["--from best", "none of its winners"]);
}

#[test]
fn a_kernels_winner_is_audited_and_a_faulty_leader_loses() {
    let body = "EACH out[i] = 2 * x[i]; if (mode > 0) out[-1500] = 0;";
    let sandbox = Kernel { body, modes: 3, ..DOUBLING }.in_sandbox();
    sandbox.write("s.toml", "budget = 3\n[[bench]]\nkernel = 'k.toml'");
    let cases = assert_consistent(&sandbox.sweep(&["s.toml", "--audit", "all"]).exits(1).json());
    assert!(
        cases.len() == 3 && winner(&cases)["variant"] == "MODE=0" && winner(&cases)["audited"] == true,
        "{cases:?}"
    );
    let cases = assert_consistent(&sandbox.sweep(&words("s.toml --budget 1 --set MODE=0")).exits(0).json());
    assert_eq!(winner(&cases)["audited"], true);
}

#[test]
fn a_time_ends_a_search_whose_heat_hangs_and_says_which_shapes_it_missed() {
    let sandbox = bowl(GRID, "shapes = { N = [1, 2] }").with("STALL_AT", "1");
    let ran = search(&sandbox, "--budget 2s --fail-on no-winner").exits(1);
    assert!(statuses(&ran.cases()) == ["pending"; 2] && ran.json()["sweep"]["state"] == "done", "{}", ran.stdout);
    assert_has(
        &sandbox.run(&["report"]).stdout,
        &["budget of 2s", "The time ran out", "leaves 2 shapes with no winner"],
    );
    sandbox.write("go", "");
    let cases = sandbox.run(&words("resume --budget 6 --runtime cpu --format json")).exits(0).cases();
    assert_eq!((cases.len(), cases.iter().filter(|case| case["best"] == true).count()), (12, 2));
}

#[test]
fn with_many_shapes_and_a_time_only_the_leaders_run_on_all() {
    let sandbox = bowl("{ A = { from = 0, to = 9 }, B = [6, 7], C = 0 }", "shapes = { N = { from = 1, to = 40 } }");
    let cases = search(&sandbox, "--budget 1h").exits(0).cases();
    let winners: Vec<_> = cases.iter().filter(|case| case["best"] == true).cloned().collect();
    assert_eq!((winners.len(), variants(&winners)), (40, vec!["A=3,B=7,C=0"]));
    assert!(variants(&cases).len() == 20 && cases.len() <= 16 * 20 + 24 * 10, "{}", cases.len());
}

#[test]
fn a_mistake_is_refused_before_anything_runs() {
    let sandbox = bowl(GRID, "");
    for (flags, phrase) in [
        ("--budget 0", "such as 200"),
        ("--budget 10parsecs", "such as 90s"),
        ("--budget=-5m", "such as 90s"),
        ("--seed 1", "give --budget"),
        ("--budget 5 --from nothing", "no sweep has that id"),
    ] {
        search(&sandbox, flags).exits(2).says(&[phrase]);
    }
    sandbox.write("s.toml", format!("budget = 'soon'\n{}", sweep_file(GRID, "")));
    search(&sandbox, "").exits(2).says(&["s.toml:1", "such as 200"]);
    sandbox.write("s.toml", sweep_file(GRID, "") + &sweep_file("{ A = 11, B = 1, C = 1 }", ""));
    search(&sandbox, "--budget 5").exits(2).says(&["two benches named `bowl`"]);
    assert!(!sandbox.path("runs").exists());
}
