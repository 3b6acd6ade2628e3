//! `sweep --baseline`, on a kernel that takes as long as it is told to.

use serde_json::Value as Json;

use super::verdicts;
use crate::real_kernels::manifest::{Manifest, kernel};
use crate::support::{DOUBLING, Kernel, Ran, Sandbox, assert_has, with_sleep_clock};

pub const GATE: [&str; 4] = ["--samples", "9", "--threshold", "400"];

/// Saves a kernel of three variants that sleeps for `factor` times 30 µs, and a hundred times that while the file `busy`
/// is there.
pub fn save(sandbox: &Sandbox, factor: &str) {
    let busy = sandbox.path("busy");
    let body = format!("if (i == 0) usleep(30 * ({factor}) * (access({busy:?}, F_OK) ? 1 : 100)); out[i] = x[i];");
    let manifest = Manifest::of(&format!("#include <unistd.h>\n{}", kernel("copy", &body)));
    manifest.set("params", "{ MODE = [1, 2, 3] }").save(sandbox, ".");
}

fn sweep(sandbox: &Sandbox, more: &[&str]) -> Ran {
    sandbox.sweep_on("cpu", &[&["kernel.toml"], &GATE[..], more].concat())
}

fn with_baseline(factor: &str, more: &[&str]) -> Sandbox {
    let sandbox = with_sleep_clock();
    save(&sandbox, factor);
    sweep(&sandbox, &[&["--label", "main", "--out", "main.json"], more].concat());
    sandbox
}

fn field(ran: &Ran, name: &str) -> Vec<Json> {
    ran.cases().iter().map(|case| case[name].clone()).collect()
}

#[test]
fn a_against_a_passes_and_a_planted_slowdown_fails_on_a_rerun_of_the_stored_source() {
    let sandbox = with_baseline("MODE == 3 ? 100 : 1", &[]);
    assert_eq!(verdicts(&sweep(&sandbox, &["--baseline", "main"]).exits(0)), ["same"; 3]);

    save(&sandbox, "MODE == 2 ? 100 : 1");
    let ran = sweep(&sandbox, &["--baseline", "main", "--label", "main"]).exits(1);
    assert_eq!(verdicts(&ran), ["same", "slower", "faster"]);
    assert_eq!(field(&ran, "verdict_basis")[1..], ["rerun"; 2]);

    let later = sandbox.run(&["report", "--format", "json"]).exits(0);
    assert_eq!((later.cases(), &later.json()["baseline"]), (ran.cases(), &ran.json()["baseline"]));
    assert_has(
        &sandbox.run(&["report"]).stdout,
        &["slower (1)", "copy   2 ", "against main, with a threshold of 400%"],
    );
}

#[test]
fn a_rerun_clears_what_the_machine_did_and_a_file_cannot_be_rerun() {
    let sandbox = with_baseline("MODE", &["--device", "0"]);
    sandbox.write("busy", "");
    let ran = sweep(&sandbox, &["--baseline", "main", "--device", "0"]).exits(0);
    assert_eq!((verdicts(&ran), field(&ran, "verdict_basis")), (vec!["same".into(); 3], vec!["rerun".into(); 3]));

    let ran = sweep(&sandbox, &["--baseline", "main.json", "--device", "0"]).exits(1);
    assert_eq!((verdicts(&ran), field(&ran, "verdict_basis")), (vec!["slower".into(); 3], vec!["stored".into(); 3]));
    std::fs::remove_file(sandbox.path("main.json")).unwrap();
    assert_eq!(sandbox.run(&["report", "--format", "json"]).cases(), ran.cases());
}

#[test]
fn each_case_goes_to_its_former_device_and_is_rerun_if_that_is_gone() {
    let sandbox = with_baseline("MODE", &["--device", "2"]);
    let former = sandbox.run(&["report", "--format", "json"]);
    for baseline in ["main", "main.json"] {
        let ran = sweep(&sandbox, &["--baseline", baseline, "--device", "0,1,2"]).exits(0);
        assert_eq!(field(&ran, "device"), field(&former, "device"));
    }
    let ran = sweep(&sandbox, &["--baseline", "main", "--device", "0"]).exits(0);
    assert_eq!(field(&ran, "verdict_basis"), ["rerun"; 3]);
}

#[test]
fn the_stored_figures_decide_where_the_old_source_no_longer_runs() {
    let sandbox = with_sleep_clock();
    let gone = sandbox.path("gone");
    save(&sandbox, &format!("access({gone:?}, F_OK) == 0 ? (__builtin_trap(), 0) : MODE"));
    sweep(&sandbox, &["--label", "main", "--limit", "1", "--device", "0"]).exits(0);
    sandbox.write("gone", "");
    save(&sandbox, "MODE * 300");
    let case = sweep(&sandbox, &["--baseline", "main", "--limit", "1", "--device", "0"]).exits(1).cases().remove(0);
    assert_eq!([&case["verdict"], &case["verdict_basis"], &case["status"]], ["slower", "stored", "pass"]);
    assert_has(case["verdict_note"].as_str().unwrap(), &["no rerun", "crashed"]);
}

#[test]
fn only_a_new_failure_is_a_regression() {
    let failing = |mode| format!("MODE >= {mode} ? (__builtin_trap(), 0) : 1");
    let sandbox = with_baseline(&failing(3), &[]);
    sweep(&sandbox, &["--baseline", "main"]).exits(1);
    sweep(&sandbox, &["--baseline", "main", "--fail-on", "regression"]).exits(0);
    save(&sandbox, &failing(2));
    let ran = sweep(&sandbox, &["--baseline", "main", "--fail-on", "regression"]).exits(1);
    assert_eq!(verdicts(&ran), ["same", "newly_failing", "same"]);
}

#[test]
fn a_sweep_that_pairs_with_nothing_fails_and_a_baseline_that_is_not_there_runs_nothing() {
    let sandbox = with_baseline("MODE", &[]);
    sweep(&sandbox, &["--baseline", "mian"]).exits(2).says(&["mian", "no such file"]);
    assert_eq!(sandbox.run(&["list", "--format", "json"]).stdout.matches("\"id\"").count(), 1);
    let ran = sweep(&sandbox, &["--baseline", "main", "--shape", "7"]).exits(1);
    assert_eq!((verdicts(&ran), &ran.json()["baseline"]["counts"]["missing"]), (vec!["added".into(); 3], &3.into()));
    let ran = sweep(&sandbox, &["--baseline", "main", "--cache", "cold", "--limit", "1"]).exits(1);
    assert_eq!(field(&ran, "verdict_note"), ["not compared: warm cache against cold"]);
}

const PROGRAM: &str = "[[bench]]\nname = 'p'\nfiles = ['p.sh']\ncommand = ['sh', 'p.sh', '{{ V }}']\nparams = { V = [1, 2] }\n\
                 shapes = { N = 1 }\nrepeats = 2\noutput = { time = 'took (\\S+)', unit = 'us' }\n";

#[test]
fn a_program_that_takes_a_tenth_longer_is_caught_on_each_of_two_devices() {
    let sandbox = Sandbox::new();
    sandbox.write("sweep.toml", PROGRAM);
    let sweep = |second: u32, more: &[&str]| {
        sandbox.write("p.sh", format!("if [ $1 = 1 ]; then echo took 100; else echo took {second}; fi"));
        sandbox.sweep_on("cpu", &[&["sweep.toml", "--each-device"], more].concat())
    };
    sweep(200, &["--label", "main"]).exits(0);
    assert_eq!(verdicts(&sweep(208, &["--baseline", "main"]).exits(0)), ["same"; 4]);
    let ran = sweep(220, &["--baseline", "main"]).exits(1);
    assert_eq!(verdicts(&ran), ["same", "slower", "same", "slower"]);
    assert_eq!(field(&ran, "verdict_basis"), ["stored", "rerun", "stored", "rerun"]);
    for format in ["table", "junit"] {
        let devices =
            field(&ran, "device").iter().map(|device| format!("on {}, ", device.as_str().unwrap())).collect::<Vec<_>>();
        assert_has(&sandbox.run(&["report", "--format", format]).stdout, &[&devices[0], &devices[3]]);
    }
}

#[test]
fn a_rerun_does_not_clear_a_script_whose_time_comes_from_the_node() {
    let sandbox = Sandbox::new();
    sandbox.write("sweep.toml", PROGRAM);
    sandbox.write("p.sh", format!("echo took $(cat {:?})", sandbox.path("outside")));
    let sweep = |time: &str, more: &[&str]| {
        sandbox.write("outside", time);
        sandbox.sweep_on("cpu", &[&["sweep.toml", "--device", "0", "--limit", "1"], more].concat())
    };
    sweep("100", &["--label", "main"]).exits(0);
    assert_eq!(verdicts(&sweep("120", &["--baseline", "main"]).exits(0)), ["unsure"]);
    assert_eq!(verdicts(&sweep("300", &["--baseline", "main"]).exits(1)), ["slower"]);
}

#[test]
fn a_case_that_a_busy_cpu_slows_is_marked_and_is_not_blamed() {
    // Under `CROWD`, the kernel keeps to one core, on which three threads of its own spin.
    let preamble = "#include <pthread.h>\n#include <sched.h>\n#include <stdlib.h>\n\
        static void* spin(void*) { for (volatile int turn = 0;; turn = turn + 1) {} }";
    let body = r#"if (getenv("CROWD") && !getenv("CROWDED")) {
        setenv("CROWDED", "", 1);
        cpu_set_t core; CPU_ZERO(&core); CPU_SET(sched_getcpu(), &core); sched_setaffinity(0, sizeof core, &core);
        pthread_t thread; for (int count = 0; count < 3; ++count) pthread_create(&thread, nullptr, spin, nullptr);
      }
      for (volatile int step = 0; step < 20000000; step = step + 1) {}
      EACH out[i] = 2 * x[i];"#;
    let sandbox = Kernel { preamble, body, reference: "", ..DOUBLING }.in_sandbox();
    let flags = ["k.toml", "--device", "0", "--samples", "6", "--audit", "none"];
    sandbox.sweep_on("cpu", &[&flags[..], &["--out", "quiet.json"]].concat()).exits(0);
    let case = sandbox
        .with("CROWD", "1")
        .sweep_on("cpu", &[&flags[..], &["--baseline", "quiet.json"]].concat())
        .exits(0)
        .cases()
        .remove(0);
    assert!(case["shared"] == true && case["verdict"] != "slower", "{case}");
}
