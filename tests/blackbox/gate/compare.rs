//! `coordinator compare`, on reports whose times are known.

use serde_json::{Value as Json, json};

use super::{assert_near, case, compare, saved, verdicts, with};
use crate::support::{Sandbox, assert_has, csv_rows, read};

fn failed(variant: &str, status: &str) -> Json {
    let changes = json!({ "status": status, "reason": "as planted", "median_us": null, "samples_us": [] });
    with(case(variant, 1.0), changes)
}

/// Evenly spread between -1 and 1, in no order.
fn scatter(index: usize, seed: usize) -> f64 {
    ((index + 1) * (7919 + 104_729 * seed) % 2003) as f64 / 1001.0 - 1.0
}

#[test]
fn each_case_gets_a_speed_up_an_interval_and_a_verdict() {
    let base = ["a", "b", "c", "d"].map(|variant| case(variant, 10.0));
    let new = [case("a", 10.1), case("b", 12.5), case("c", 5.0), case("d", 10.4)];
    let ran = compare(&base, &new, &[]).exits(1);
    assert_eq!(verdicts(&ran), ["same", "slower", "faster", "same"]);
    let slower = &ran.cases()[1];
    assert_near(&slower["speedup"], 0.8);
    assert_near(&slower["baseline_us"], 10.0);
    let [low, high] = ["speedup_low", "speedup_high"].map(|key| slower[key].as_f64().unwrap());
    assert!((0.76..0.78).contains(&low) && (0.82..0.84).contains(&high), "{slower}");
    assert_near(&ran.json()["baseline"]["geometric_mean"], (0.8 * 2.0 / 1.01 / 1.04f64).powf(0.25));

    assert_eq!(verdicts(&compare(&base, &new, &["--threshold", "30%"]).exits(0)), ["same", "same", "faster", "same"]);
    for bad in ["-1", "nan", "five"] {
        compare(&base, &new, &["--threshold", bad]).exits(2).says(&["expected a percentage"]);
    }
}

#[test]
fn cases_pair_by_identity_and_those_that_do_not_are_listed() {
    let tiled = |name: &str, params, shape| with(case(name, 7.0), json!({ "params": params, "shape": shape }));
    let base = [
        case("gone", 1.0),
        case("breaks", 2.0),
        case("stays", 4.0),
        failed("heals", "crashed"),
        failed("never", "wrong"),
        case("unfit", 5.0),
        tiled("A=1,B=2", json!({ "A": 1, "B": 2 }), json!({ "N": 8, "dtype": "f16" })),
    ];
    let new = [
        case("stays", 4.0),
        case("=fresh", 9.0),
        failed("breaks", "wrong"),
        case("heals", 3.0),
        failed("never", "wrong"),
        failed("unfit", "skipped"),
        tiled("B=2,A=1", json!({ "A": 1, "B": 2 }), json!({ "dtype": "fp16", "N": 8 })),
    ];
    let ran = compare(&base, &new, &[]).exits(1);
    assert_eq!(verdicts(&ran), ["same", "added", "newly_failing", "mended", "same", "none", "same"]);
    let missing: Vec<_> =
        ran.json()["missing"].as_array().unwrap().iter().map(|case| case["variant"].clone()).collect();
    assert_eq!(missing, ["gone", "unfit"]);

    let sandbox = saved(&base, &new);
    let table = sandbox.run(&["compare", "base.json", "new.json", "--out", "changes.csv"]).exits(1).stdout;
    assert_has(
        &table,
        &["missing (2)", "saxpy  gone", "added (1)", "newly failing (1)", "as planted", "geometric mean"],
    );
    let rows = csv_rows(&read(&sandbox, "changes.csv"));
    let verdict = |variant: &str| &rows.iter().find(|row| row["variant"] == variant).unwrap()["verdict"];
    assert_eq!(["'=fresh", "gone", "breaks"].map(verdict), ["added", "missing", "newly_failing"]);

    compare(&base[..3], &new[..2], &[]).exits(0);
}

#[test]
fn a_comparison_that_pairs_nothing_fails() {
    let sandbox = saved(&[case("a", 1.0)], &[case("b", 1.0)]);
    assert_has(&sandbox.run(&["compare", "base.json", "new.json"]).exits(1).stdout, &["nothing could be paired"]);
    compare(&[], &[], &[]).exits(1);
}

#[test]
fn a_difference_within_the_noise_or_the_devices_spread_is_unsure() {
    let base = ["a", "b", "c", "d", "e"].map(|variant| case(variant, 10.0));
    let elsewhere = |variant, time| with(case(variant, time), json!({ "device": "node/1" }));
    let new = [
        elsewhere("a", 12.0),
        elsewhere("b", 8.5),
        with(case("c", 11.0), json!({ "samples_us": [7.0, 9.0, 10.0, 11.0, 13.0, 14.0, 20.0] })),
        with(case("d", 12.0), json!({ "throttled": true })),
        elsewhere("e", 10.1),
    ];
    assert_eq!(verdicts(&compare(&base, &new, &[]).exits(0)), ["unsure", "unsure", "unsure", "unsure", "same"]);
    let table = saved(&base, &new).run(&["compare", "base.json", "new.json"]).stdout;
    assert_has(&table, &["4 unsure", "another device", "within the noise", "throttled"]);
    assert_eq!(verdicts(&compare(&base[..1], &[elsewhere("a", 14.0)], &[]).exits(1)), ["slower"]);
}

#[test]
fn a_sweep_on_each_device_pairs_device_with_device() {
    let on = |device: &str, time| with(case("a", time), json!({ "device": device }));
    let ran = compare(&[on("n/0", 10.0), on("n/1", 12.0)], &[on("n/1", 12.0), on("n/0", 12.0), on("n/2", 10.0)], &[]);
    assert_eq!(verdicts(&ran.exits(1)), ["same", "slower", "added"]);

    let sandbox = Sandbox::new();
    let sweep = ["silu", "--shape", "4x64", "--limit", "2", "--each-device", "--label", "main", "--out", "main.json"];
    let stored = sandbox.sweep(&sweep).exits(0).cases();
    let cases = sandbox.run(&["compare", "main", "main.json", "--format", "json"]).exits(0).cases();
    assert_eq!(cases.len(), 4);
    for (case, stored) in cases.iter().zip(stored) {
        assert_eq!([&case["baseline_us"], &case["tied"]], [&stored["median_us"], &stored["tied"]]);
    }
}

#[test]
fn unlike_cases_are_compared_only_when_asked_and_then_labelled() {
    for (changes, label) in [
        (json!({ "model": "Model B" }), "Model A against Model B"),
        (json!({ "cache": "warm" }), "cold cache against warm"),
        (json!({ "method": "gated" }), "graph timing against gated"),
    ] {
        let (base, new) = ([case("a", 10.0)], [with(case("a", 5.0), changes)]);
        let refused = compare(&base, &new, &[]).exits(1);
        assert!(refused.cases()[0]["speedup"].is_null());
        assert_has(&refused.json()["baseline"]["notes"].to_string(), &[label, "--allow-unlike"]);
        let asked = compare(&base, &new, &["--allow-unlike"]).exits(0).cases().remove(0);
        assert_eq!([&asked["verdict"], &asked["verdict_note"]], ["faster", &format!("unlike: {label}")]);
    }
}

#[test]
fn one_slowdown_is_found_among_thousands_of_drifting_cases() {
    // With 4% between runs at the most, and at 7%, which the sweep itself must show to be noise.
    for (drift, planted) in [(0.02, 1.12), (0.035, 1.25)] {
        let run =
            |seed| (0..3000).map(move |index| case(&format!("v{index}"), 10.0 * (1.0 + drift * scatter(index, seed))));
        let (base, mut new): (Vec<_>, Vec<_>) = (run(1).collect(), run(2).collect());
        new[77] = case("v77", base[77]["median_us"].as_f64().unwrap() * planted);
        let ran = compare(&base, &new, &[]).exits(1);
        let counts = &ran.json()["baseline"]["counts"];
        assert_eq!([&counts["slower"], &counts["faster"]], [1, 0], "{counts}");
        assert_eq!(verdicts(&ran)[77], "slower");
    }
}

#[test]
fn a_sweep_is_found_by_id_label_or_file_and_equals_itself() {
    let sandbox = Sandbox::new();
    let ran = sandbox.sweep(&["silu", "--shape", "4x64", "--limit", "2", "--label", "main", "--out", "main.json"]);
    let id = ran.exits(0).json()["sweep"]["id"].as_str().unwrap().to_owned();
    for [base, new] in [["main", "main.json"], ["main.json", &id]] {
        let ran = sandbox.run(&["compare", base, new, "--format", "json"]).exits(0);
        assert_eq!(verdicts(&ran), ["same"; 2]);
        assert_eq!(ran.json()["baseline"]["geometric_mean"], 1.0);
    }
    sandbox.run(&["compare", "mian", "main"]).exits(2).says(&["mian", "no such file"]);
}

#[test]
fn finalists_that_cannot_be_told_from_the_winner_are_tied() {
    let finalist = |variant, time| with(case(variant, time), json!({ "round": "final", "best": variant == "a" }));
    let cases = [finalist("a", 10.0), finalist("b", 10.05), finalist("c", 10.5), case("d", 10.0)];
    let tied: Vec<_> = compare(&cases, &cases, &[]).cases().iter().map(|case| case["tied"] == true).collect();
    assert_eq!(tied, [false, true, false, false]);
}

#[test]
fn values_that_hold_commas_keep_their_variants_apart() {
    let cases = [case("perm=0,1,2", 200.0), case("perm=0,2,1", 100.0)];
    assert_eq!(verdicts(&compare(&cases, &cases, &[]).exits(0)), ["same"; 2]);
}

#[test]
fn a_gpu_is_known_by_its_uuid_under_any_host_name() {
    let sandbox = Sandbox::new();
    for (name, uuid, time) in [("a", "GPU-1", 10.0), ("b", "GPU-1", 12.0), ("c", "GPU-2", 12.0)] {
        let (id, case) = (format!("{name}/0"), case("v", time));
        let (devices, cases) = (json!([{ "id": id, "uuid": uuid }]), [with(case, json!({ "device": id }))]);
        sandbox.write(name, json!({ "format": 1, "devices": devices, "cases": cases }).to_string());
    }
    let verdict = |new| verdicts(&sandbox.run(&["compare", "a", new, "--format", "json"])).remove(0);
    assert_eq!(["b", "c"].map(verdict), ["slower", "unsure"]);
}

#[test]
fn a_stray_slow_sample_does_not_hide_a_slowdown() {
    let samples = |samples: [u32; 7]| [with(case("a", 1.0), json!({ "samples_us": samples }))];
    compare(&samples([100, 99, 101, 100, 100, 99, 101]), &samples([170, 169, 171, 170, 170, 171, 700]), &[]).exits(1);
}

#[test]
fn an_unfinished_side_is_never_taken_for_a_whole_one() {
    let sandbox = saved(&[case("a", 1.0), case("b", 1.0)], &[]);
    sandbox.write("cut.json", super::report(&[case("a", 1.0), failed("b", "pending")]).replace("done", "interrupted"));
    sandbox.run(&["compare", "base.json", "cut.json"]).exits(3).says(&["not finished"]);
    assert_has(&sandbox.run(&["compare", "cut.json", "base.json"]).exits(0).stdout, &["baseline was not finished"]);
}

#[test]
fn a_task_that_fails_before_it_names_its_shapes_newly_fails() {
    let (whole, broken) =
        ([case("a", 1.0), case("b", 1.0)], [case("a", 1.0), with(failed("b", "wrong"), json!({ "shape": {} }))]);
    assert_eq!(verdicts(&compare(&whole, &broken, &[]).exits(1)), ["same", "newly_failing"]);
    assert_eq!(verdicts(&compare(&broken, &whole, &[]).exits(0)), ["same", "mended"]);
}

#[test]
fn a_programs_own_check_is_read_back_and_csv_spells_out_escape_codes() {
    let cases = [with(case("a\u{1b}[2J", 1.0), json!({ "max_error": null, "method": "program" }))];
    assert_eq!(compare(&cases, &cases, &[]).cases()[0]["checked"], true);
    let csv = saved(&cases, &cases).run(&["compare", "base.json", "new.json", "--format", "csv"]).stdout;
    assert!(csv.contains("[2J") && !csv.contains('\u{1b}'), "{csv}");
}
