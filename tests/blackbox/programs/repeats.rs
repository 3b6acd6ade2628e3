//! How often programs run, and in what order.

use super::{assert_times, logged, sweep, with_program};
use crate::support::{assert_has, column};

/// Its time is the number of its run.
const COUNTING: &str = "echo >> $LOG; echo Perf: $(wc -l < $LOG) us";

#[test]
fn warm_up_runs_and_repeats_can_be_set() {
    for (keys, flags, times) in
        [("warmup = 2\nrepeats = 3", "--samples 9", &[3.0, 4.0, 5.0][..]), ("warmup = 0", "--samples 2", &[1.0, 2.0])]
    {
        let sandbox = with_program(COUNTING, &format!("command = ['./run.sh']\n{keys}"));
        assert_times(&sweep(&sandbox, flags).exits(0).cases()[0], times);
        assert_eq!(logged(&sandbox).len() as f64, *times.last().unwrap());
    }
}

/// The counts themselves depend on the machine's load, and are tested with the rule that gives them.
#[test]
fn by_default_an_unsteady_program_is_flagged_and_a_steady_one_runs_just_often_enough_for_an_interval() {
    let case = &sweep(&with_program(COUNTING, "command = ['./run.sh']"), "").exits(0).cases()[0];
    assert!(case["noisy"] == true && case["samples_us"].as_array().unwrap().len() <= 24, "{case}");
    let sandbox = with_program("echo >> $LOG; yes 'Perf: 5 us' | head -9", "command = ['./run.sh']");
    let case = &sweep(&sandbox, "").exits(0).cases()[0];
    assert_times(case, &[5.0; 7 * 9]);
    assert!(case["noisy"] == false && logged(&sandbox).len() == 7, "{case}");
}

#[test]
fn an_interval_comes_from_the_processes_medians_and_one_process_gives_none() {
    // Each process agrees with itself, and differs from the others.
    let script = "echo >> $LOG; yes \"Perf: $((100 + $(wc -l < $LOG))) us\" | head -20";
    let run = |repeats: u32| {
        let sandbox = with_program(script, &format!("command = ['./run.sh']\nwarmup = 0\nrepeats = {repeats}"));
        (sweep(&sandbox, "").exits(0).cases().remove(0), sandbox.run(&["report"]).stdout)
    };
    let (case, _) = run(7);
    assert_eq!(case["process_medians_us"], serde_json::json!([101.0, 102.0, 103.0, 104.0, 105.0, 106.0, 107.0]));
    let [low, high] = ["low_us", "high_us"].map(|end| case[end].as_f64().unwrap());
    assert!((101.0..102.0).contains(&low) && (106.0..=107.0).contains(&high), "{case}");
    let (case, table) = run(1);
    assert!(case["median_us"] == 101.0 && case["low_us"].is_null() && case["high_us"].is_null(), "{case}");
    assert!(!table.contains("101.0–"), "{table}");
}

#[test]
fn a_failure_in_any_run_ends_the_case_at_once() {
    let sandbox = with_program(
        &format!("{COUNTING}; [ $(wc -l < $LOG) -lt 2 ] || echo FAIL"),
        "command = ['./run.sh']\nrepeats = 9",
    );
    assert_eq!(sweep(&sandbox, "--device 0").exits(1).cases()[0]["status"], "failed");
    assert_eq!(logged(&sandbox).len(), 2);
}

#[test]
fn a_pair_and_its_final_run_in_turns() {
    let bench = |name, time| {
        format!("name = '{name}'\ngroup = 'g'\ncommand = ['./run.sh', '{name}', {time}]\nrepeats = 3\nwarmup = 0")
    };
    let keys = format!("{}\nbase = true\n[[bench]]\n{}", bench("A", 30), bench("B", 20));
    let sandbox = with_program("echo $1 >> $LOG; echo Perf: $2 us", &keys);
    let cases = sweep(&sandbox, "").exits(0).cases();
    // The gate then reruns a pair that differs this much, twice.
    assert_eq!(logged(&sandbox).concat(), ["ABBAAB", "BAABBA", "ABBAAB", "ABBAAB"].concat());
    assert!(cases[1]["best"] == true && cases[1]["base"] == "A" && cases[1]["speedup"] == 1.5, "{}", cases[1]);
    assert_eq!(column(&cases, "round"), ["final"; 2]);
}

#[test]
fn a_program_competes_with_a_kernel() {
    let shapes = "group = 'g'\nshapes = { B = 2, H = 64 }";
    let keys = format!("command = ['./run.sh']\n{shapes}\n[[bench]]\nkernel = 'silu'\n{shapes}");
    let cases = sweep(&with_program("echo Perf: 1e9 us; echo PASS", &keys), "--limit 1 --samples 2").exits(0).cases();
    assert_times(&cases[0], &[1e9; 2]);
    assert!(cases[0]["round"] == "final" && cases[1]["best"] == true && cases[1]["method"] == "host", "{cases:?}");
}

#[test]
fn a_program_is_not_gated_against_a_kernel_as_if_they_had_taken_turns() {
    let base = "[[bench]]\nkernel = 'silu'\ngroup = 'g'\nbase = true\nshapes = { B = 2, H = 64 }";
    let keys = format!("command = ['./run.sh']\ngroup = 'g'\nshapes = {{ B = 2, H = 64 }}\n{base}");
    let sandbox = with_program("echo Perf: 1e6 us", &keys);
    let cases = sweep(&sandbox, "--limit 1 --samples 7").exits(1).cases();
    let program = cases.iter().find(|case| case["method"] == "program").unwrap();
    assert_eq!(program["verdict"], "unsure");
    assert_has(program["verdict_note"].as_str().unwrap(), &["host timing against program"]);
    let table = sandbox.run(&["report"]).stdout;
    assert!(table.contains("nothing could be paired") && !table.contains("interleaved"), "{table}");
}

#[test]
fn a_tag_named_token_does_not_make_a_case_an_fft() {
    let keys = "command = ['./run.sh']\nflops = 2e9\ntags = { token = 'prefill' }";
    let sandbox = with_program("echo Perf: 1000 us", keys);
    assert_eq!(sweep(&sandbox, "--samples 2").exits(0).cases()[0]["tflops"], 2.0);
    let table = sandbox.run(&["report"]).stdout;
    assert!(table.contains("TFLOP/s") && !table.contains("GFLOP/s"), "{table}");
}
