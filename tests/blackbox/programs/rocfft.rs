//! `output = "rocfft-bench"`.

use serde_json::json;

use super::{assert_times, assert_untimed, logged, sweep, with_program};
use crate::support::{column, words};

const BENCH: &str = "command = ['./run.sh']\noutput = 'rocfft-bench'";

#[test]
fn the_arguments_are_built_from_the_shape_and_every_trial_is_a_sample() {
    let script = r#"echo "$*" >> $LOG; echo '[SolToken]: 64_sp_ip_complex' >&2; echo '[TokenMatch]: FULL' >&2
        printf 'Token: as_printed\n\nExecution gpu time: 0.5 2.5e-05 1.2e+06 ms\nExecution gflops:   1 2 3\n'"#;
    let shapes = r#"shapes = [
        { length = 64 },
        { length = "8x16", batch = "adapt", direction = "inverse", layout = "planar", precision = "half" },
        { length = "2x4x6", batch = 3, kind = "real", place = "out", layout = "planar" },
        { length = 32, kind = "real", direction = "inverse", precision = "double" },
    ]"#;
    let sandbox = with_program(script, &format!("{BENCH}\n{shapes}"));
    let cases = sweep(&sandbox, "--device 0").exits(0).cases();
    let expected = [
        "--length 64 -b 1 -t 0 --precision single --itype 0 --otype 0 -N 20",
        "--length 8 16 -b 262144 -t 1 --precision half --itype 1 --otype 1 -N 20",
        "--length 2 4 6 -b 3 -t 2 -o --precision single --itype 2 --otype 4 -N 20",
        "--length 32 -b 1 -t 3 --precision double --itype 3 --otype 2 -N 20",
    ];
    let mut lines = logged(&sandbox);
    lines.dedup();
    assert_eq!(lines, expected);
    let runs = logged(&sandbox).iter().filter(|line| *line == expected[0]).count();
    assert_times(&cases[0], &[500.0, 0.025, 1.2e9].repeat(runs));
    assert_eq!(
        cases[0]["tags"],
        json!({ "token": "as_printed", "sol_token": "64_sp_ip_complex", "token_match": "FULL" })
    );
    assert!((cases[0]["gflops"].as_f64().unwrap() - 5.0 * 64.0 * 6.0 / 500e3).abs() < 1e-12);
    assert_eq!(cases[0]["checked"], false);
}

#[test]
fn what_exits_with_status_0_and_no_times_is_no_pass() {
    let script = "case $2 in
        1) printf 'Token: t\nSKIPPED: Problem size (9) exceeds usable memory on some device (1)';;
        2) echo 'HIP_V_THROWERROR: hipMalloc failed';;
        3) echo 'Token: t';;
        4) echo 'Execution gpu time: 1,5 2,5 ms';;
        esac";
    let cases =
        sweep(&with_program(script, &format!("{BENCH}\nshapes = {{ length = [1, 2, 3, 4] }}")), "").exits(1).cases();
    assert_untimed(&cases[0], "skipped", &["Problem size (9)"]);
    assert_untimed(&cases[1], "failed", &["hipMalloc"]);
    assert_untimed(&cases[2], "failed", &["no time"]);
    assert_untimed(&cases[3], "failed", &["ambiguous"]);
}

#[test]
fn each_library_is_a_variant_and_one_process_times_them_all() {
    let script =
        r#"echo "$*" >> $LOG; for time in 3 1 2; do printf '\nExecution gpu time: %s %s.5 ms\n' $time $time; done"#;
    let keys = "command = ['./run.sh', '--lib', '/a.so', '--lib=/b.so', '--lib', '/a.so', '--sequence', 1, '-N', 2]";
    let sandbox = with_program(script, &format!("{keys}\noutput = 'rocfft-bench'"));
    let cases = sweep(&sandbox, "--shape 64 --device 0").exits(0).cases();
    assert_eq!(column(&cases, "variant"), ["lib=/a.so#1", "lib=/b.so", "lib=/a.so#3"]);
    cases.iter().zip([3e3, 1e3, 2e3]).for_each(|(case, time)| assert_times(case, &[time, time + 500.0].repeat(7)));
    assert_eq!(cases[1]["best"], true);
    let line = "--lib /a.so --lib=/b.so --lib /a.so --sequence 1 -N 2 --length 64 -b 1 -t 0 --precision single --itype 0 --otype 0";
    assert_eq!(logged(&sandbox), [line; 14], "seven runs for the heats, and seven for the final");

    sandbox.write("run.sh", "#!/bin/sh\necho 'Execution gpu time: 1 ms'");
    let cases = sweep(&sandbox, "--shape 64").exits(1).cases();
    cases.iter().for_each(|case| assert_untimed(case, "failed", &["3 libraries", "times of 1"]));
}

#[test]
fn a_command_that_names_its_own_transform_gets_only_a_number_of_trials() {
    let keys = "command = ['./run.sh', '--length', '{{ N }}', '-b', 7]\noutput = 'rocfft-bench'\nshapes = { N = 96 }";
    let sandbox = with_program(r#"echo "$*" >> $LOG; echo 'Execution gpu time: 1 2 ms'"#, keys);
    assert_eq!(sweep(&sandbox, "--samples 2").exits(0).cases()[0]["shape"], json!({ "N": 96 }));
    assert_eq!(logged(&sandbox), ["--length 96 -b 7 -N 2"]);
}

#[test]
fn an_fft_suite_has_the_same_shapes_and_tags_through_a_program() {
    let sandbox = with_program("", &format!("{BENCH}\nshapes = 'fft-short'"));
    let planned = |target: &str| {
        let cases = sandbox.run(&words(&format!("plan {target} --format json"))).exits(0).cases();
        Vec::from_iter(cases.iter().map(|case| (case["shape"].clone(), case["tags"].clone())))
    };
    assert_eq!(planned("sweep.toml"), planned("fft-short"));
}
