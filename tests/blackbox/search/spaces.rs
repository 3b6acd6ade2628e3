//! Spaces that are too large to list, and that rules cut down.

use crate::support::{Sandbox, column, statuses, words};

fn with_rules(rules: &str) -> Sandbox {
    of_params("ABCDEFGH", rules)
}

/// Each letter is a param with ten values.
fn of_params(letters: &str, rules: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let params: String = letters.chars().map(|key| format!("{key} = {{ from = 1, to = 10 }}\n")).collect();
    let bench = "name = 'sparse'\ncommand = ['echo', 'Perf: {{ A }} us/launch']\nshapes = { N = [3, 5] }";
    sandbox.write("s.toml", format!("[[bench]]\n{bench}\nrequire = [{rules}]\n[bench.params]\n{params}"));
    sandbox
}

const ALL_EQUAL: &str = "'G == H', 'A == B and B == C and C == D', 'E == F', 'F == G', 'D == E'";

#[test]
fn a_hundred_million_combinations_with_ten_valid_ones_run() {
    let ran = with_rules(ALL_EQUAL).sweep(&["s.toml", "--shape", "N=3"]).exits(0);
    let cases = ran
        .says(&["Of 100,000,000 combinations, the rules leave 10.", "90.000%  G == H", "99.900%  A == B and"])
        .cases();
    assert_eq!(statuses(&cases), ["pass"; 10]);
    assert!(cases[0]["best"] == true && cases[0]["variant"] == "A=1,B=1,C=1,D=1,E=1,F=1,G=1,H=1", "{}", cases[0]);
}

#[test]
fn a_variant_that_some_shape_or_device_may_allow_keeps_its_skipped_rows() {
    let sandbox = with_rules(&format!("'A != 2', 'N // (A - 2) != 0', {ALL_EQUAL}, 'H < device.warp_size // 9'"));
    let cases = sandbox.run(&words("plan s.toml --arch gfx942 --format json")).exits(0).cases();
    let [planned, skipped] = ["planned", "skipped"];
    assert_eq!(
        cases[..6].iter().map(|case| case["params"]["A"].as_i64().unwrap()).collect::<Vec<_>>(),
        [1, 3, 4, 5, 6, 7]
    );
    assert_eq!(column(&cases, "status"), [[planned; 4].as_slice(), &[skipped; 2], &[planned; 5], &[skipped]].concat());
}

#[test]
fn a_space_that_the_rules_leave_too_large_or_empty_is_refused() {
    with_rules("'A == B'").run(&words("plan s.toml")).exits(2).says(&[
        "s.toml",
        "20,000,000 cases",
        "1,000,000",
        "--budget",
    ]);
    with_rules("'A > 5', 'A + B < 7'").run(&words("plan s.toml")).exits(2).says(&["leave 0", "100.000%  A + B < 7"]);
}

#[test]
fn a_trillion_combinations_with_one_in_a_million_allowed_are_searched_and_one_case_can_be_run_again() {
    let sandbox = of_params("ABCDEFGHIJKL", "'A == B', 'C == D', 'E + F == 11', 'G == H', 'I == J', 'K == L'");
    let plan = sandbox.run(&words("plan s.toml --budget 5 --format json")).exits(0);
    let space = &plan.says(&["Of 1,000,000,000,000 combinations, the rules leave 1,000,000."]).json()["sweep"]["search"]
        ["spaces"][0];
    assert!(space["allowed"] == 1e6 && space["exact"] == true, "{space}");
    let cases = sandbox.sweep(&words("s.toml --budget 5 --shape N=3")).exits(0).cases();
    assert!(statuses(&cases) == ["pass"; 5] && cases.iter().all(|case| case["params"]["K"] == case["params"]["L"]));
    let again =
        sandbox.sweep(&["s.toml", "--case", "sparse", cases[4]["variant"].as_str().unwrap(), "N=3"]).exits(0).cases();
    assert_eq!(column(&again, "variant"), column(&cases[4..], "variant"));
}

#[test]
fn a_rule_that_reads_every_param_gives_an_estimate() {
    let sandbox = of_params("ABCDEFGH", "'(A + B + C + D + E + F + G + H) % 10 == 0'");
    let plan =
        sandbox.run(&words("plan s.toml --budget 5 --format json")).exits(0).says(&["the rules leave about"]).json();
    let space = &plan["sweep"]["search"]["spaces"][0];
    assert!((space["allowed"].as_f64().unwrap() / 1e7 - 1.0).abs() < 0.1 && space["exact"] == false, "{space}");
}

#[test]
fn plan_gives_a_small_spaces_size_too_and_keeps_its_skipped_rows() {
    let plan = of_params("AB", "'A < B', 'B < device.warp_size // 8'")
        .run(&words("plan s.toml --arch gfx942 --format json"))
        .exits(0);
    assert_eq!(plan.says(&["Of 100 combinations, the rules leave 21."]).cases().len(), 200);
}
