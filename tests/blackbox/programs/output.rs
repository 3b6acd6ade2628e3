//! What a program is given, and what is made of what it prints.

use serde_json::{Value as Json, json};

use super::{assert_times, assert_untimed, logged, sandbox, sweep, with_program};
use crate::support::{assert_has, repo};

const TABLE: &str = r#"output = { time = '([\d.]+) ms', unit = "ms", pass = "PASS" }"#;

/// The cases of a bench that runs each script once.
fn ran<const N: usize>(output: &str, scripts: [&str; N]) -> [Json; N] {
    let branches: String = scripts.iter().enumerate().map(|(index, script)| format!("{index}) {script};;\n")).collect();
    let keys = format!("command = ['./run.sh', '{{{{ N }}}}']\nshapes = {{ N = {{ from = 0, to = {} }} }}", N - 1);
    let sandbox =
        with_program(&format!("case $1 in\n{branches}esac"), &format!("{keys}\nrepeats = 1\nwarmup = 0\n{output}"));
    sweep(&sandbox, "--device 0").cases().try_into().unwrap()
}

#[test]
fn the_example_passes_with_its_command_and_output_kept() {
    let sandbox = sandbox();
    let cases = sandbox.sweep_on("cpu", &[&repo("examples/program/sweep.toml")]).all_pass();
    assert_eq!(cases.len(), 2);
    let case = &cases[1];
    assert!(case["command"] == "./sum --B 256 --H 4096" && case["shape"] == json!({ "B": 256, "H": 4096 }), "{case}");
    assert!(case["method"] == "program" && case["cache"].is_null() && case["max_error"].is_null(), "{case}");
    assert_has(case["output"].as_str().unwrap(), &["Check: PASS\nPerf: "]);
    let bytes = case["gbps"].as_f64().unwrap() * case["median_us"].as_f64().unwrap() * 1e3;
    assert_eq!(bytes.round(), 4.0 * 256.0 * 4096.0);
    assert_eq!(sandbox.run(&["report", "--format", "json"]).cases(), cases);
}

#[test]
fn the_output_decides_as_well_as_the_status() {
    let [good, fail, coloured, skipped, status, silent, unsure, signal] = ran(
        TABLE,
        [
            "echo PASS >&2; printf '2 ms'",
            "echo 'PASS 2 ms'; echo 'Check: -> FAIL'",
            r"printf '\033[31mFAILED\033[0m\nPASS 2 ms\n' >&2",
            "echo 'SKIPPED: too large'; echo PASS 2 ms",
            "echo PASS 2 ms; echo 'out of memory' >&2; exit 3",
            "echo PASS; echo 'usage: run'",
            "echo 2 ms",
            "echo PASS 2 ms; kill -SEGV $$",
        ],
    );
    assert_times(&good, &[2000.0]);
    assert_eq!(good["checked"], true);
    assert_untimed(&fail, "failed", &["status 0", "Check: -> FAIL"]);
    assert_untimed(&coloured, "failed", &["FAILED"]);
    assert_untimed(&skipped, "skipped", &["SKIPPED: too large"]);
    assert_untimed(&status, "failed", &["exited with status 3", "out of memory"]);
    assert_untimed(&silent, "failed", &["no time", "usage: run"]);
    assert_untimed(&unsure, "failed", &["never printed `PASS`"]);
    assert_untimed(&signal, "crashed", &["SIGSEGV"]);
    assert_eq!(status["command"], "./run.sh 4");
}

#[test]
fn exponents_are_read_and_ambiguous_or_unusable_numbers_are_not() {
    let [exponent, comma, mixed, zero] =
        ran(TABLE, ["echo PASS 1.2e+06 ms", "echo PASS 1,5 ms", "echo PASS 0 ms -4 ms 3 ms", "echo PASS 0.000 ms"]);
    assert_times(&exponent, &[1.2e9]);
    assert_untimed(&comma, "failed", &["`1,5`", "ambiguous"]);
    assert_times(&mixed, &[3000.0]);
    assert_untimed(&zero, "failed", &["no usable time"]);
}

#[test]
fn a_program_that_claims_no_check_is_not_checked() {
    let [case] = ran(r"output = { time = 't=(\S+)', unit = 'ns', fail = false }", ["echo t=500 with 0 FAILED"]);
    assert_times(&case, &[0.5]);
    assert!(case["checked"] == false && case["unchecked_reason"].is_string(), "{case}");
}

#[test]
fn perf_lines_of_both_kinds_are_read() {
    let [launch, profiler, tile, untimed, wrong] = ran(
        "output = 'perf'",
        [
            "echo 'Check: max_abs=0.01 -> PASS'; echo 'Perf: 6.125 us/launch | ~BW: 12.5 GB/s'",
            "echo 'Perf:        0.5 ms, 9 TFlops, 26 GB/s, Slow<64, 2>'; echo 'Perf: 0 ms, inf GB/s, Untimed<1>'
             echo 'Perf:    2.5e-01 ms, 52 GB/s, Quick<128,M_C4>, KBatch 2'; echo 'Best Perf: 0.25 ms, 52 GB/s'",
            "echo 'Run Gemm kernel with M=8 N=8 K=8 : 0.75 ms, 3 TFlops, 4 GB/s, '
             echo 'The GPU verification result is: correct'",
            "echo 'Perf: 0 ms, inf GB/s, Untimed<1>'",
            "echo 'Perf: 1 ms, 2 GB/s, Bad<1>'; echo 'Error: Incorrect results! out[3] != ref[3]' >&2",
        ],
    );
    assert_times(&launch, &[6.125]);
    assert_times(&profiler, &[250.0]);
    assert_eq!(profiler["tags"]["instance"], "Quick<128,M_C4>, KBatch 2");
    assert_times(&tile, &[750.0]);
    assert_eq!([&launch, &profiler, &tile].map(|case| case["checked"] == true), [true, false, true]);
    assert_untimed(&untimed, "failed", &["no usable time"]);
    assert_untimed(&wrong, "failed", &["Incorrect results"]);
}

#[test]
fn more_named_kernels_than_can_be_read_fail_their_case() {
    let named = |count| format!("seq -f 'Perf: 2 ms, 1 GB/s, Slow<%g>' {count}; echo 'Perf: 1 ms, 2 GB/s, Quick'");
    let [whole, cut, unnamed] = ran("", [&named(9999), &named(10_000), "yes 'Perf: 5 us' | head -10001"]);
    assert_times(&whole, &[1000.0]);
    assert_untimed(&cut, "failed", &["more `Perf:` lines", "10000"]);
    assert_times(&unnamed, &[5.0; 10_000]);
}

#[test]
fn a_flood_is_cut_short_in_the_record_and_hides_nothing() {
    let (lines, line) = ("yes 'a line of noise' | head -c 4000000", r"head -c 4000000 /dev/zero | tr '\0' '\377'");
    let [timed, buried, one_line] = ran(
        TABLE,
        [
            &format!("echo first; {lines} >&2; {lines}; echo PASS 7 ms"),
            &format!("echo PASS 7 ms; {lines}; echo FAIL; {lines}"),
            &format!("{line}; printf ' PASS 7 ms '; {line}"),
        ],
    );
    assert_times(&timed, &[7000.0]);
    let output = timed["output"].as_str().unwrap();
    assert!(output.len() < 9000 && output.contains("bytes left out") && output.contains("PASS 7 ms"), "{output}");
    assert_untimed(&buried, "failed", &["FAIL"]);
    assert_times(&one_line, &[7000.0]);
}

#[test]
fn a_value_is_one_argument_whatever_it_holds() {
    let keys = r#"command = ["./run.sh", "{{ word }}", "{{ '-v' if loud else '' }}", "", "--dims={{ dims }}", 7]
        env = { GREETING = "hello {{ word }}" }
        params = { word = "a b; echo $(id) `id` >> $LOG *", loud = false }
        shapes = { dims = "32x7" }"#;
    let script = r#"printf '%s\n' "$@" "$GREETING" >> "$LOG"; echo 'Perf: 1 ms'"#;
    let sandbox = with_program(script, &format!("{keys}\nrepeats = 1\nwarmup = 0"));
    let cases = sweep(&sandbox, "").exits(0).cases();
    let word = "a b; echo $(id) `id` >> $LOG *";
    let given = [word, "", "--dims=32x7", "7", &format!("hello {word}")];
    assert_eq!(logged(&sandbox), given);
    // The recorded line does the same in a shell.
    sandbox.write("log", "");
    let line = cases[0]["command"].as_str().unwrap().replace("./run.sh", "sh run.sh");
    assert!(sandbox.command("sh", &["-c", &line]).output().unwrap().status.success());
    assert_eq!(logged(&sandbox), given);
}

#[test]
fn a_shape_list_gives_a_program_the_names_that_it_reads() {
    let sandbox = with_program("", "command = ['./run.sh', '{{ M }}', '{{ N }}']\nshapes = 'list.csv'");
    sandbox.write("list.csv", "n,note,m\n2,first,1\n4,second,3\n");
    let cases = sandbox.run(&["plan", "sweep.toml", "--format=json"]).exits(0).cases();
    assert_eq!(json!([cases[0]["shape"], cases[1]["shape"]]), json!([{ "M": 1, "N": 2 }, { "M": 3, "N": 4 }]));
}

#[test]
fn flags_replace_a_programs_shapes_and_params() {
    let keys =
        "command = ['./run.sh', '{{ M }}', '{{ N }}', '{{ dtype }}', '{{ split }}']\nparams = { split = [1, 2] }";
    let sandbox = with_program("", &format!("{keys}\nshapes = {{ dtype = 'f16', M = 1, N = 2 }}"));
    let cases = sandbox.run(&["plan", "sweep.toml", "--shape=64x8", "--set=split=4", "--format=json"]).exits(0).cases();
    assert_eq!(cases.len(), 1);
    assert!(cases[0]["shape"] == json!({ "M": 64, "N": 8, "dtype": "fp16" }) && cases[0]["variant"] == "split=4");
    assert!(cases[0]["bench"] == "run.sh" && cases[0]["status"] == "planned");
}
