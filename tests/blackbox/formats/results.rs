//! Results in other tools' formats.

use serde_json::{Value as Json, json};

use super::{files, read};
use crate::support::{Sandbox, assert_has, csv_rows, read_in_repo, repo};

fn arena_reports(sandbox: &Sandbox) -> [Json; 3] {
    sandbox.run(&["report", "--format", "arena", "--out", "build"]).exits(0);
    let report = |name| serde_json::from_str(&read(sandbox, &format!("build/{name}_report.json"))).unwrap();
    ["compile", "correctness", "performance"].map(report)
}

fn figure(case: &Json, field: &str) -> f64 {
    case[field].as_f64().unwrap()
}

#[test]
fn winners_and_arena_reports_have_each_shapes_best() {
    let sandbox = Sandbox::new();
    let cases = sandbox.sweep(&["silu", "--limit", "2", "--shape", "2x64", "--shape", "3x80"]).all_pass();
    let best: Vec<&Json> = cases.iter().filter(|case| case["best"] == true).collect();

    sandbox.run(&["report", "--format", "winners", "--out", "winners.csv"]).exits(0);
    let text = read(&sandbox, "winners.csv");
    assert_has(
        &text,
        &[
            "group,model,B,H,bench,variant,BLOCK,VEC,UNROLL,median_us,vendor_us,share,tflops,gbps,checked,arch,compute_units\n",
        ],
    );
    let rows = csv_rows(&text);
    let [compile, correctness, performance] = arena_reports(&sandbox);
    assert_eq!(compile, json!({ "status": "ok", "error": null }));
    assert_eq!(correctness, json!({ "status": "ok", "error": null, "num_shapes": 2 }));
    let tests = performance["test_cases"].as_array().unwrap();
    assert_eq!((best.len(), rows.len(), tests.len()), (2, 2, 2));
    for ((best, row), test) in best.iter().zip(rows).zip(tests) {
        assert_eq!(
            [&row["H"], &row["UNROLL"]],
            [&best["shape"]["H"].to_string(), &best["params"]["UNROLL"].to_string()]
        );
        let in_four_digits = format!("{:.3e}", figure(best, "median_us")).parse::<f64>();
        assert_eq!((row["median_us"].parse(), &*row["vendor_us"]), (in_four_digits, ""));
        assert_eq!(
            (&test["params"], figure(test, "execution_time_ms")),
            (&best["shape"], figure(best, "median_us") / 1e3)
        );
    }
    let again = sandbox.run(&["plan", "silu", "--limit", "1", "--shapes", "winners.csv", "--format", "json"]);
    assert_eq!(super::shapes(again), ["2 64", "3 80"]);
    sandbox.run(&["report", "--format", "rocfft-perf", "--out", "none"]).exits(2).says(&["no timed FFT"]);
}

#[test]
fn arena_reports_fail_at_the_stage_that_a_case_did() {
    let sandbox = Sandbox::new();
    let manifest = read_in_repo("examples/saxpy/kernel.toml");
    sandbox.write("kernel.toml", &manifest);
    sandbox.write("saxpy.hip", "this is not C++");
    sandbox.sweep(&["kernel.toml", "--limit", "1", "--shape", "64"]).exits(1);
    let [compile, correctness, performance] = arena_reports(&sandbox);
    assert!(compile["status"] == "fail" && correctness["status"] == "fail", "{compile}");
    assert_has(compile["error"].as_str().unwrap(), &["N=64", "saxpy.hip"]);
    assert_eq!(performance, json!({ "test_cases": [] }));

    sandbox.write("saxpy.hip", std::fs::read(repo("examples/saxpy/saxpy.hip")).unwrap());
    sandbox.write("kernel.toml", manifest.split("[reference]").next().unwrap());
    sandbox.sweep(&["kernel.toml", "--limit", "1", "--shape", "64"]).exits(0);
    let [compile, correctness, performance] = arena_reports(&sandbox);
    assert!(compile["status"] == "ok" && correctness["status"] == "fail", "{correctness}");
    assert_has(correctness["error"].as_str().unwrap(), &["not checked"]);
    assert_eq!(performance["test_cases"][0]["checked"], false);
}

const FFTS: &str = "name = 'mine'
[[bench]]
kernel = 'fft'
tags = { table = 'short_f6' }
shapes = [
  { length = [9, 27], kind = 'real', layout = 'planar', place = 'out' },
  { length = '8x4', batch = 20, kind = 'real', direction = 'inverse', precision = 'double' },
  { length = 16, direction = 'inverse' },
]";

#[test]
fn ffts_are_written_as_rocfft_perf_and_the_table_suite_write_them() {
    let sandbox = Sandbox::new();
    sandbox.write("sweep.toml", FFTS);
    let cases = sandbox.sweep(&["sweep.toml"]).all_pass();

    sandbox.run(&["report", "--format", "rocfft-perf", "--out", "out0"]).exits(0);
    let tags = [
        "1D_single_backward_complex_in-place",
        "1D_single_forward_real_out-of-place",
        "2D_double_backward_real_in-place",
    ];
    assert_eq!(files(&sandbox, "out0")[..3], tags.map(|tag| format!("mine_{tag}.dat")));
    assert_has(&read(&sandbox, "out0/specs.txt"), &[cases[0]["model"].as_str().unwrap()]);
    let rows = cases[..2].iter().map(|case| {
        let times =
            case["samples_us"].as_array().unwrap().iter().map(|time| format!("\t{}", time.as_f64().unwrap() / 1e3));
        format!("{}\t2{}\n", case["tags"]["token"].as_str().unwrap(), times.collect::<String>())
    });
    let meant = format!("# title: mine_{}\n{}", tags[1], rows.collect::<String>());
    assert_eq!(read(&sandbox, &format!("out0/mine_{}.dat", tags[1])), meant);

    sandbox.run(&["report", "--format", "rocfft-table", "--out", "tables"]).exits(0);
    assert_eq!(files(&sandbox, "tables"), ["short_f6.csv", "short_f6_inverse.csv"]);
    let table = read(&sandbox, "tables/short_f6.csv");
    assert_has(
        &table,
        &[
            "#Timestamp: 2",
            "\n#   lengthx,    lengthy,    lengthz,      batch, device, inlay, outlay, place, precision,       label,     GFLOPS\n",
        ],
    );
    let rows: Vec<&str> = table.lines().filter(|line| !line.starts_with('#')).collect();
    assert_eq!(rows.len(), 3);
    let (device, gflops) =
        (cases[2]["device"].as_str().unwrap().rsplit('/').next().unwrap(), figure(&cases[2], "gflops"));
    let decimals = (3..).find(|decimals| gflops * 10_f64.powi(*decimals) >= 1e3).unwrap() as usize;
    assert_eq!(
        rows[2],
        format!(
            "          8,          4,          1,         20,      {device},     3,      2,    in,    double,       short,{gflops:11.decimals$},"
        )
    );
    let listed = sandbox.run(&["plan", "fft", "--shapes", "tables/short_f6.csv", "--format", "json"]).exits(0).cases();
    assert!(listed.iter().map(|case| &case["shape"]).eq(cases[..3].iter().map(|case| &case["shape"])));
}

#[test]
fn rivals_get_a_run_folder_each() {
    let sandbox = Sandbox::new();
    let bench = |name| format!("[[bench]]\nname = '{name}'\ngroup = 'g'\nkernel = 'fft'\nshapes = {{ length = 8 }}\n");
    sandbox.write("two.toml", bench("../old") + &bench("new"));
    sandbox
        .run(&["sweep", "two.toml", "--runtime", "cpu", "--samples", "2", "--format", "rocfft-perf", "--out", "runs"])
        .exits(0);
    assert_eq!(files(&sandbox, "runs"), ["_._old", "new"]);
    assert_eq!(files(&sandbox, "runs/new"), ["specs.txt", "two_1D_single_forward_complex_in-place.dat"]);
}
