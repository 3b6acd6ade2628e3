//! The files that serve as baselines.

use serde_json::json;

use super::{assert_near, case, report, verdicts, with};
use crate::support::{Ran, Sandbox, assert_has, files_in, words};

const HEADER: &str = "#Timestamp: 2026-01-02 03:04:05\n#\n\
    #   lengthx,    lengthy,    lengthz,      batch, device, inlay, outlay, place, precision,       label,     GFLOPS\n";

fn token(length: u32) -> String {
    format!(
        "complex_forward_len_{length}_single_ip_batch_1_istride_1_CI_ostride_1_CI_idist_{length}_odist_{length}\
         _ioffset_0_0_ooffset_0_0"
    )
}

fn trials(length: u32, milliseconds: f64) -> String {
    let times = [1.0, 0.99, 1.01, 0.995, 1.005, 1.002, 0.998].map(|scale| format!("{:e}", scale * milliseconds));
    format!("{}\t7\t{}\n", token(length), times.join("\t"))
}

fn table(rows: &[(u32, &str)]) -> String {
    let row = |(length, gflops): &(u32, &str)| {
        format!("{length:11},  1,  1,  1,  0,  0,  0,  in,  single,  ref,  {gflops},\n")
    };
    HEADER.to_owned() + &rows.iter().map(row).collect::<String>()
}

fn compare(sandbox: &Sandbox, base: &str, new: &str) -> Ran {
    sandbox.run(&["compare", base, new, "--format", "json"])
}

#[test]
fn rocfft_perf_folders_pair_by_token_and_a_tokens_last_row_wins() {
    let sandbox = Sandbox::new();
    sandbox.write("out0/a.dat", format!("# title: a\n{}{}{}", trials(64, 9.0), trials(64, 0.002), trials(128, 0.004)));
    sandbox.write("out0/b.dat", format!("# title: b\n{}{}", trials(256, 0.008), trials(512, 0.01)));
    sandbox.write("out0/a.mdat", "token\tmedian_sample\n");
    sandbox.write("out1/a.dat", format!("{}{}{}\t0\n", trials(256, 0.01), trials(64, 0.002), token(512)));
    let ran = compare(&sandbox, "out0", "out1").exits(1);
    assert_eq!(verdicts(&ran), ["slower", "same", "newly_failing"]);
    assert_near(&ran.cases()[0]["baseline_us"], 8.0);
    assert_eq!(ran.json()["missing"][0]["tags"]["token"], token(128));
}

#[test]
fn a_failed_row_of_a_table_does_not_shift_the_rest() {
    let sandbox = Sandbox::new();
    sandbox
        .write("ref.csv", table(&[(64, "10.000"), (128, "100.000"), (256, "1.2e+06"), (512, "400.000"), (2, "0.002")]));
    sandbox.write("new.csv", table(&[(128, "99.000"), (256, "1200000.000"), (512, "320.000"), (2, "0.001")]));
    let ran = compare(&sandbox, "ref.csv", "new.csv").exits(1);
    assert_eq!(verdicts(&ran), ["same", "same", "slower", "none"]);
    assert_near(&ran.cases()[2]["speedup"], 0.8);
    assert_near(&ran.cases()[0]["baseline_us"], 5.0 * 128.0 * 7.0 / 100.0 / 1e3);
    assert_eq!(ran.json()["missing"][0]["shape"]["length"], json!([64]));
}

#[test]
fn a_transform_that_a_table_lists_twice_is_not_missing() {
    let sandbox = Sandbox::new();
    sandbox.sweep(&["fft", "--shape", "64", "--label", "new"]).exits(0);
    sandbox.write("ref/first.csv", table(&[(64, "10.000")]));
    sandbox.write("ref/second.csv", table(&[(64, "20.000")]).replace("1,  0,  0,  0,", "1,  1,  0,  0,"));
    let ran = compare(&sandbox, "ref", "new");
    assert_near(&ran.cases()[0]["baseline_us"], 5.0 * 64.0 * 6.0 / 20.0 / 1e3);
    assert_eq!(ran.json()["missing"], json!([]));
}

#[test]
fn a_sweep_of_transforms_pairs_with_both_of_rocffts_formats() {
    let sandbox = Sandbox::new();
    let real = ["--set", "kind=real", "--set", "direction=inverse", "--set", "place=out", "--set", "batch=20"];
    sandbox.sweep(&["fft", "--shape", "64", "--label", "complex"]).exits(0);
    sandbox.sweep(&[&["fft", "--shape", "8x8", "--label", "real"], &real[..]].concat()).exits(0);
    sandbox.write("out0/a.dat", trials(64, 1e-9));
    sandbox.write("tables/f7.csv", format!("{HEADER}8, 8, 1, 20, 0, 3, 2, out, single, ref, 100.000,\n"));
    for (base, new, microseconds) in [("out0", "complex", 1e-6), ("tables", "real", 20.0 * 2.5 * 64.0 * 6.0 / 1e5)] {
        let ran = compare(&sandbox, base, new);
        assert_near(&ran.cases()[0]["baseline_us"], microseconds);
        assert_has(&ran.json()["baseline"]["notes"].to_string(), &["name no model"]);
    }
}

#[test]
fn what_hipsweep_writes_for_rocffts_tools_reads_back_as_the_same_times() {
    let sandbox = Sandbox::new();
    let kinds = ["--set", "kind=real,complex", "--set", "direction=forward,inverse", "--label", "ours"];
    sandbox.sweep(&[&["fft", "--shape", "64", "--shape", "8x16"], &kinds[..]].concat()).exits(0);
    sandbox.run(&["report", "--format", "rocfft-perf", "--out", "out0"]).exits(0);
    let cases = compare(&sandbox, "out0", "ours").exits(0).cases();
    assert_eq!(cases.len(), 8);
    cases.iter().for_each(|case| assert_near(&case["speedup"], 1.0));
}

#[test]
fn a_table_of_tiny_transforms_keeps_enough_digits_to_be_a_baseline() {
    let sandbox = Sandbox::new();
    let shapes = "shapes = { length = [2, 4, 64, 4096] }";
    sandbox.write("tiny.toml", format!("[[bench]]\ncommand = ['./run.sh']\noutput = 'rocfft-bench'\n{shapes}"));
    let sweep = |milliseconds: f64, flags: &str| {
        let times = format!("{milliseconds} ").repeat(20);
        sandbox.write("run.sh", format!("#!/bin/sh\necho 'Execution gpu time: {times}ms'"));
        sandbox.run(&words(&format!("sweep tiny.toml --runtime cpu {flags}")))
    };
    sweep(0.005, "--format rocfft-table --out ref").exits(0);
    let written = std::fs::read_to_string(&files_in(&sandbox, "ref")[0]).unwrap();
    let rates = written.lines().filter(|line| !line.starts_with('#')).map(|row| row.rsplit(',').nth(1).unwrap().trim());
    assert_eq!(Vec::from_iter(rates), ["0.002000", "0.008000", "0.3840", "49.152"]);

    let ran = sweep(0.01, "--baseline ref --format json").exits(1);
    assert_eq!(verdicts(&ran), ["slower"; 4]);
    ran.cases().iter().for_each(|case| assert_near(&case["baseline_us"], 5.0));
}

#[test]
fn a_low_rate_counts_if_it_was_written_with_enough_digits() {
    let sandbox = Sandbox::new();
    let rows = [(2, "0.019"), (4, "0.02"), (8, "0.0019"), (16, "0.0020"), (32, "1E-05"), (64, "1.25E-05"), (128, "3")];
    sandbox.write("ref.csv", table(&rows));
    let ran = compare(&sandbox, "ref.csv", "ref.csv").exits(0);
    assert_eq!(verdicts(&ran), ["none", "same", "none", "same", "none", "same", "same"]);
    assert_near(&ran.cases()[5]["baseline_us"], 5.0 * 64.0 * 6.0 / 1.25e-5 / 1e3);
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let sandbox = Sandbox::new();
    let utf16 =
        |text: &str| [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let (table, json) = (table(&[(64, "12.500")]), report(&[case("a", 3.0)]));
    let trimmed = report(&[with(case("a", 3.0), json!({ "samples_us": null, "unheard_of": [1] }))]);
    let saved = [table.replace(',', ";"), table.replace(',', "\t").to_uppercase(), format!("Nightly\n\n{table},,,\n")];
    for (clean, saved) in [(&table, &saved[..]), (&json, &[trimmed]), (&trials(64, 0.5), &[])] {
        sandbox.write("clean", clean);
        let windows = [format!("\u{feff}{}", clean.replace('\n', "\r\n")).into_bytes(), utf16(clean)];
        for bytes in saved.iter().map(|text| text.clone().into_bytes()).chain(windows) {
            sandbox.write("saved", bytes);
            assert_near(&compare(&sandbox, "saved", "clean").exits(0).cases()[0]["speedup"], 1.0);
        }
    }
}

#[test]
fn a_bad_file_is_refused_with_its_line_and_the_cause() {
    let sandbox = Sandbox::new();
    let (good, timeless) = (report(&[case("a", 3.0)]), json!({ "samples_us": [0, -1], "median_us": null }));
    sandbox.write("good.json", &good);
    for (content, phrases) in [
        (good[..good.len() / 2].to_owned(), ["bad:1", "not a hipsweep report"]),
        (good.replace("\"pass\"", "\"fine\""), ["bad:1", "`fine`"]),
        (r#"{ "format": 2, "cases": {} }"#.into(), ["format 2", "upgrade"]),
        (report(&[with(case("a", 3.0), timeless)]), ["saxpy a on N=1024", "no usable"]),
        ("[".repeat(100_000), ["bad:1", "not a hipsweep report"]),
        (String::new(), ["bad", "no results"]),
        ("bench,group,kernel\n".into(), ["bad:1", "expected a JSON report"]),
        (format!("# title: a\n{}\t3\t0.1\t0.2\n", token(64)), ["bad:2", "3 times, but has 2"]),
        (format!("{}\t1\t0,25\n", token(64)), ["bad:1", "`0,25`"]),
        (table(&[(64, "1,5")]), ["bad:4", "12 values"]),
        (table(&[(64, "inf")]), ["bad:4", "GFLOPS is `inf`"]),
        (table(&[(0, "1.0")]), ["bad:4", "`length`"]),
        (table(&[(64, "1.0")]).replace("single", "quad"), ["bad:4", "precision is `quad`"]),
    ] {
        sandbox.write("bad", content);
        compare(&sandbox, "bad", "good.json").exits(2).says(&phrases);
    }
}
