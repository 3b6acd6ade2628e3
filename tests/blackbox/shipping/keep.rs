//! `--keep`, and what weights change.

use serde_json::{Value as Json, json};

use super::{reported, ship, timed, winning, with};
use crate::support::{DOUBLING, Kernel, assert_has, csv_rows, words};

/// Variants 1 to 3 each win a shape, and variant 0 is never far behind.
fn specialists(weights: Option<[u32; 3]>) -> Vec<Json> {
    let times = [[11.0, 10.0, 40.0, 40.0], [11.0, 40.0, 10.0, 40.0], [12.0, 40.0, 40.0, 10.0]];
    let cases = (0..3).flat_map(|shape| (0..4).map(move |id| (shape, id)));
    let case = |(shape, id): (usize, usize)| {
        let tags = weights.map_or(json!({}), |weights| json!({ "weight": weights[shape] }));
        let round = if (shape, id) == (0, 0) { "heat" } else { "final" };
        with(
            timed(1 << shape, id as u32, times[shape][id]),
            json!({ "best": id == shape + 1, "tags": tags, "round": round }),
        )
    };
    cases.map(case).collect()
}

fn kept(table: &str, column: &str) -> Vec<String> {
    csv_rows(table).iter().map(|row| row[column].clone()).collect()
}

#[test]
fn the_kept_variants_serve_all_shapes_best_and_the_loss_is_stated() {
    let sandbox = reported(&specialists(None));
    let one =
        ship(&sandbox, "--keep 1").exits(0).says(&["13.2% behind", "20.0% at worst, on M=4", "not on a final: 1"]);
    assert_eq!(kept(&one.stdout, "variant"), ["k0", "k0", "k0"]);
    assert_eq!(kept(&one.stdout, "loss"), ["0.1", "0.1", "0.2"]);
    assert_eq!(kept(&one.stdout, "from_heats"), ["true", "false", "false"]);
    assert_eq!(kept(&ship(&sandbox, "--keep 2").stdout, "variant"), ["k0", "k0", "k3"]);
    assert_eq!(kept(&ship(&sandbox, "--keep 9").says(&["every winner"]).stdout, "variant"), ["k1", "k2", "k3"]);
    assert_has(&ship(&sandbox, "--keep 1 --template header").stdout, &["11.0 us, rests on heats"]);
    ship(&sandbox, "--keep 1 --format html").exits(2).says(&["--keep", "winners"]);
}

#[test]
fn weights_decide_what_is_kept() {
    let ran = ship(&reported(&specialists(Some([1, 998, 1]))), "--keep 1")
        .exits(0)
        .says(&["0.6% behind the winners by weight"]);
    assert_eq!(kept(&ran.stdout, "variant"), ["k2", "k2", "k2"]);
    assert_eq!(kept(&ran.stdout, "weight"), ["1", "998", "1"]);
}

#[test]
fn a_variant_serves_only_where_it_passed_its_check() {
    let mut cases = specialists(None);
    cases[0] = with(cases[0].clone(), json!({ "status": "wrong", "median_us": null }));
    let ran =
        ship(&reported(&cases), "--keep 2").exits(0).says(&["k0 is in the table, but was wrong or crashed on M=1"]);
    assert_eq!(kept(&ran.stdout, "variant"), ["k1", "k0", "k0"]);
    let unchecked = with(timed(2, 1, 1.0), json!({ "max_error": null }));
    let apart = reported(&[winning(timed(1, 1, 5.0)), winning(timed(2, 2, 5.0)), unchecked]);
    ship(&apart, "--keep 1").exits(2).says(&["no set of 1 variant that passes on every shape"]);
}

#[test]
fn a_weighted_sweep_says_what_it_saves_against_its_base() {
    let sandbox = Kernel { modes: 2, ..DOUBLING }.in_sandbox();
    sandbox.write("calls.csv", "N,count\n100,1000\n200,3\n");
    let report =
        sandbox.sweep(&words("k.toml --against k.toml --shapes calls.csv --threshold 1000000")).exits(0).json();
    let winners = report["cases"].as_array().unwrap().iter().filter(|case| case["best"] == true);
    let total: f64 =
        winners.map(|case| case["median_us"].as_f64().unwrap() * case["tags"]["weight"].as_f64().unwrap()).sum();
    let saving = &report["savings"][0];
    assert_eq!(
        (&saving["against"], &saving["weight"], &saving["winners_us"]),
        (&json!("base"), &json!(1003.0), &json!(total))
    );
    for format in ["table", "markdown", "html"] {
        assert_has(
            &sandbox.run(&["report", "--format", format]).stdout,
            &["By weight, the winners take", "and the base"],
        );
    }
}

#[test]
fn kept_winners_are_not_written_under_another_formats_ending() {
    let sandbox = reported(&[winning(timed(1, 2, 5.0))]);
    ship(&sandbox, "--keep 1 --out r.json").exits(2).says(&["--keep writes CSV"]);
    ship(&sandbox, "--keep 1 --out kept.csv").exits(0);
}
