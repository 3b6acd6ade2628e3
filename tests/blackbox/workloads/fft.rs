use std::collections::HashMap;

use serde_json::{Value as Json, json};

use super::{planned, table};
use crate::support::rocm::{installed, preloading_stand_in};
use crate::support::{Ran, Sandbox, assert_ends, assert_has, repo};

/// The table's array types are 0 for complex, 2 for real, and 3 and 4 for interleaved and planar Hermitian.
fn shape_of(row: &HashMap<String, String>) -> Json {
    let lengths = ["x", "y", "z"].map(|axis| row[axis].parse::<u64>().unwrap());
    json!({
        "length": lengths.iter().filter(|length| **length > 1).collect::<Vec<_>>(),
        "batch": row["batch"].parse::<u64>().unwrap(),
        "direction": if row["outlay"] == "2" { "inverse" } else { "forward" },
        "kind": if row["inlay"] == "0" { "complex" } else { "real" },
        "place": row["place"],
        "precision": row["precision"],
        "layout": if row["outlay"] == "4" { "planar" } else { "interleaved" },
    })
}

#[test]
fn the_suites_are_rocffts_tables_row_for_row() {
    let (short, full, rows) = (planned(&["fft-short"]), planned(&["fft-full"]), table("fft-cases.csv"));
    assert_eq!((short.len(), full.len(), rows.len()), (190, 274, 464));
    for (case, row) in short.iter().chain(&full).zip(&rows) {
        assert_eq!((&case["shape"], &case["tags"]["table"]), (&shape_of(row), &json!(row["table"])));
        assert_eq!(case["status"], "planned");
    }
}

#[test]
fn the_known_answers_agree_with_the_definition_of_the_dft_in_f64() {
    assert_eq!(Sandbox::new().sweep(&[&repo("tests/fixtures/dft/kernel.toml")]).all_pass().len(), 12);
}

#[test]
fn every_kind_of_transform_is_checked_or_skipped_with_the_reason() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "sweep.toml",
        "[[bench]]\nkernel = 'fft'\n[bench.shapes]\nlength = [2, 64, 97, '12x5', '3x4x6']\nbatch = 3
        direction = ['forward', 'inverse']\nkind = ['complex', 'real']\nplace = ['in', 'out']
        precision = ['half', 'single', 'double']\nlayout = ['interleaved', 'planar']",
    );
    let cases = sandbox.sweep(&["sweep.toml"]).exits(0).cases();
    assert_eq!(cases.len(), 240);
    for case in &cases {
        let is = |key: &str, word: &str| case["shape"][key] == word;
        if is("kind", "real") && is("place", "in") && is("layout", "planar") {
            assert_ends(case, "skipped", &["in place and planar"]);
        } else if is("precision", "half") {
            assert_ends(case, "skipped", &["RustFFT has no half"]);
        } else {
            assert!(case["status"] == "pass" && case["checked"] == true, "{case}");
        }
    }
}

#[test]
fn an_in_place_transform_is_still_right_after_hundreds_of_launches_and_has_rocffts_token_and_rate() {
    let args = ["fft", "--shape", "length=4x8,batch=2,kind=real", "--samples", "300"];
    let case = Sandbox::new().sweep_on("cpu", &args).all_pass().remove(0);
    let token = "real_forward_len_4_8_single_ip_batch_2_istride_10_1_R_ostride_5_1_HI_idist_40_odist_20";
    assert_eq!(case["tags"]["token"], format!("{token}_ioffset_0_0_ooffset_0_0"));
    let flops = case["gflops"].as_f64().unwrap() * case["median_us"].as_f64().unwrap() * 1e3;
    assert!((flops - 2.0 * 2.5 * 32.0 * 5.0).abs() < 1e-6, "{case}");
}

#[test]
fn a_shape_that_is_no_transform_is_refused() {
    for (shape, phrase) in [
        ("2x2x2x2", "one to three"),
        ("0", "one to three"),
        ("length=8,batch=0", "adapt"),
        ("length=8,place=inn", "`in`"),
    ] {
        Sandbox::new().run(&["plan", "fft", "--shape", shape]).exits(2).says(&[phrase]);
    }
}

#[test]
fn the_real_rocfft_plans_and_launches_the_transforms_that_shapes_describe() {
    let (Some(tree), Some(_)) = (installed("HIPSWEEP_TEST_ROCFFT"), installed("HIPSWEEP_TEST_ROCM")) else { return };
    let (sandbox, libraries) = (Sandbox::new(), tree.join("usr/lib/x86_64-linux-gnu"));
    // That rocFFT needs its own C library, and so a copy of the binary that starts with its loader.
    std::fs::copy(libraries.join("librocfft.so.0"), sandbox.path("second.so")).unwrap();
    let loader = libraries.join("ld-linux-x86-64.so.2");
    let patch =
        ["--set-interpreter", loader.to_str().unwrap(), "--output", "patched", env!("CARGO_BIN_EXE_coordinator")];
    Ran::from(sandbox.command("patchelf", &patch).output().unwrap()).exits(0);
    sandbox.write(
        "sweep.toml",
        "[[bench]]\nkernel = 'fft'\nshapes = [
          { length = '16x64', batch = 3, kind = 'real' },
          { length = 81, batch = 2, kind = 'real', place = 'out', layout = 'planar' },
          { length = 64, direction = 'inverse', place = 'out', precision = 'double' },
        ]",
    );
    sandbox.write(
        "builds.toml",
        "[[bench]]\nkernel = 'fft'\nshapes = { length = 32 }
        [[bench]]\nname = 'other'\ngroup = 'fft'\nkernel = 'fft'\nlibrary = './second.so'\nshapes = { length = 32 }
        [[bench]]\nname = 'missing'\nkernel = 'fft'\nlibrary = './none.so'\nshapes = { length = 32 }",
    );
    let settings = [("STANDIN_ISA", "gfx90a:sramecc+:xnack-"), ("ROCFFT_RTC_PROCESS", "0"), ("ROCFFT_LAYER", "2")];
    let mut sandbox = preloading_stand_in(sandbox).with("LD_LIBRARY_PATH", libraries);
    for (name, value) in
        settings.into_iter().chain([("ROCFFT_LOG_BENCH_PATH", "rocfft.log"), ("ROCFFT_RTC_CACHE_PATH", "rtc.db")])
    {
        sandbox = sandbox.with(name, value);
    }
    let sweep = |file| {
        let args = ["sweep", file, "--runtime", "hip", "--device", "0", "--format", "json"];
        Ran::from(sandbox.command(sandbox.path("patched"), &args).output().unwrap()).exits(1).cases()
    };
    // Kernels do nothing there, so each case gets as far as finding that its check did not run.
    let was_launched = |case: &Json| assert_ends(case, "failed", &["the check did not run"]);
    let read = |name| std::fs::read_to_string(sandbox.path(name)).unwrap();

    sweep("sweep.toml").iter().for_each(was_launched);
    // rocFFT logs each plan as the arguments of its own benchmark, which are row-major as ours are.
    let understood = [
        "--length 16 64 -b 3 -t 2 --precision single --itype 2 --otype 3 --istride 66 1 --ostride 33 1 --idist 1056 --odist 528",
        "--length 81 -b 2 -o -t 2 --precision single --itype 2 --otype 4 --istride 1 --ostride 1 --idist 81 --odist 41",
        "--length 64 -b 1 -o -t 1 --precision double --itype 0 --otype 0 --istride 1 --ostride 1 --idist 64 --odist 64",
    ];
    assert_has(&read("rocfft.log"), &understood);
    assert_has(&read("standin.log"), &["fft_rtc_back_len64", "fft_rtc_fwd_len81"]);

    let builds = sweep("builds.toml");
    builds[..2].iter().for_each(was_launched);
    assert_ends(&builds[2], "failed", &["none.so"]);
    assert_eq!(read("standin.log").matches("fft_rtc_fwd_len32_").count(), 2);
}
