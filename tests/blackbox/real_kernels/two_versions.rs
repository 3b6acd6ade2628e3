//! Pairs of an old and a new kernel, and their speed-ups.

use serde_json::Value as Json;

use super::manifest::{Manifest, kernel};
use crate::support::{Ran, Sandbox, assert_ends, assert_has, with_sleep_clock};

/// A copy that takes `turns` times 100 µs.
fn taking(turns: &str) -> Manifest {
    let copy = kernel("copy", &format!("if (i == 0) usleep(100 * ({turns})); out[i] = x[i];"));
    Manifest::of(&format!("#include <unistd.h>\n{copy}"))
}

fn versions(old: &Manifest, new: &Manifest) -> Sandbox {
    let sandbox = with_sleep_clock();
    old.save(&sandbox, "old");
    new.save(&sandbox, "new");
    sandbox
}

fn sweep_file(group: &str) -> String {
    let bench = |name| format!("[[bench]]\nname = '{name}'\nkernel = '{name}/kernel.toml'\n{group}\n");
    format!("{}base = true\n{}", bench("old"), bench("new"))
}

fn against(sandbox: &Sandbox, more: &[&str]) -> Ran {
    sandbox.sweep_on("cpu", &[&["new/kernel.toml", "--against", "old/kernel.toml", "--samples", "9"], more].concat())
}

fn find<'a>(cases: &'a [Json], bench: &str, variant: &str) -> &'a Json {
    cases.iter().find(|case| case["bench"] == bench && case["variant"] == variant).unwrap()
}

#[track_caller]
fn assert_speedup(case: &Json, base: &str, expected: f64) {
    assert_eq!(case["base"], base, "{case}");
    let [low, median, high] = ["speedup_low", "speedup", "speedup_high"].map(|key| case[key].as_f64().unwrap());
    assert!((median / expected - 1.0).abs() < 1e-3 && low <= median && median <= high, "{case}");
}

#[test]
fn each_variant_is_measured_against_its_equal_in_the_base() {
    let with_modes = |turns| taking(turns).set("params", "{ MODE = [1, 2] }");
    let sandbox = versions(&with_modes("MODE == 1 ? 100 : 1"), &with_modes("MODE == 1 ? 1 : 100"));
    sandbox.write("sweep.toml", sweep_file("group = 'copy'"));
    let cases = sandbox.sweep_on("cpu", &["sweep.toml", "--samples", "9"]).exits(1).cases();
    assert_eq!(["MODE=1", "MODE=2"].map(|variant| &find(&cases, "new", variant)["verdict"]), ["faster", "slower"]);
    assert_speedup(find(&cases, "new", "MODE=1"), "old", 100.0);
    assert_speedup(find(&cases, "new", "MODE=2"), "old", 0.01);
    assert!(find(&cases, "old", "MODE=1")["speedup"].is_null());
    assert_eq!(cases.iter().filter(|case| case["best"] == true).count(), 1);

    let table = sandbox.run(&["report"]).stdout;
    assert_has(&table, &["against old, interleaved", "speed-up", "95% interval", "new MODE=1"]);
    assert_has(&sandbox.run(&["report", "--format", "junit"]).stdout, &["slower than its base: 0.010× its speed"]);
}

#[test]
fn the_threshold_and_fail_on_decide_whether_a_slower_version_fails() {
    let sandbox = versions(&taking("1"), &taking("100"));
    against(&sandbox, &["--fail-on", "regression"]).exits(1).says(&["rerunning 1 suspect"]);
    assert_eq!(find(&sandbox.run(&["report", "--format", "json"]).cases(), "copy", "default")["verdict"], "slower");
    against(&sandbox, &["--fail-on", "no-winner"]).exits(0);
    against(&sandbox, &["--threshold", "1e7"]).exits(0);
}

#[test]
fn every_value_of_a_new_param_is_paired_with_one_old_variant() {
    let new = taking("TURNS").set("params", "{ TILE = [1, 2], TURNS = [1, 2] }");
    let cases = against(&versions(&taking("200").set("params", "{ TILE = 1 }"), &new), &[]).all_pass();
    let bases: Vec<_> = cases.iter().filter(|case| case["bench"] == "copy-base").map(|case| &case["variant"]).collect();
    assert_eq!(bases, ["TILE=1", "TILE=2"], "the old kernel runs with the new one's values");
    assert_eq!(cases.len(), 6);
    for case in cases.iter().filter(|case| case["bench"] == "copy") {
        assert_speedup(case, "copy-base", 200.0 / case["params"]["TURNS"].as_f64().unwrap());
    }
}

#[test]
fn a_pair_takes_turns_on_one_device() {
    // Each launch appends its version's letter to a file named after its worker, which serves one device.
    let logging = |letter: char| {
        let headers = "#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n";
        let log = format!(
            "if (i == 0) {{ char name[999]; snprintf(name, 999, \"%s/%d\", getenv(\"TURNS\"), getpid()); \
             FILE* file = fopen(name, \"a\"); fputc('{letter}', file); fclose(file); }} out[i] = x[i];"
        );
        Manifest::of(&format!("{headers}{}", kernel("copy", &log)))
    };
    let sandbox = versions(&logging('o'), &logging('n'));
    let folder = sandbox.path("turns");
    std::fs::create_dir(&folder).unwrap();
    let sandbox = sandbox.with("TURNS", &folder);
    against(&sandbox, &[]);
    let logs = std::fs::read_dir(folder).unwrap().map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap());
    let changes: Vec<_> = logs.map(|log| log.matches("on").count() + log.matches("no").count()).collect();
    assert!(!changes.is_empty() && changes.iter().all(|count| *count >= 4), "{changes:?}");
}

#[test]
fn the_old_kernel_follows_the_command_lines_shapes() {
    let sandbox = versions(&taking("100"), &taking("1"));
    let cases = against(&sandbox, &["--shape", "70", "--shape", "300"]).all_pass();
    let sizes: Vec<_> = cases.iter().map(|case| case["shape"]["N"].clone()).collect();
    assert_eq!(sizes, [70, 70, 300, 300]);
    cases.iter().filter(|case| case["bench"] == "copy").for_each(|case| assert_speedup(case, "copy-base", 100.0));
}

#[test]
fn a_wrong_version_has_no_speed_up_and_does_not_cost_the_other_its_time() {
    let (right, wrong) = (taking("100"), Manifest::with_body(""));
    for (sandbox, good, bad) in
        [(versions(&right, &wrong), "copy-base", "copy"), (versions(&wrong, &right), "copy", "copy-base")]
    {
        let cases = against(&sandbox, &[]).exits(1).cases();
        assert_ends(find(&cases, bad, "default"), "wrong", &["never written"]);
        assert_eq!(find(&cases, "copy", "default")["verdict"] == "newly_failing", bad == "copy");
        assert_eq!(find(&cases, good, "default")["best"], true);
        assert!(cases.iter().all(|case| case["speedup"].is_null()), "{cases:?}");
    }
}

#[test]
fn a_param_that_only_the_old_kernel_has_does_not_prevent_a_pair() {
    let sandbox = versions(&taking("TURNS").set("params", "{ TURNS = 100 }"), &taking("1"));
    assert_speedup(find(&against(&sandbox, &[]).all_pass(), "copy", "default"), "copy-base", 100.0);
}

#[test]
fn a_base_with_nothing_in_its_group_is_refused() {
    let sandbox = versions(&Manifest::copying(), &Manifest::copying());
    sandbox.write("sweep.toml", sweep_file(""));
    sandbox.run(&["plan", "sweep.toml"]).exits(2).says(&["sweep.toml:1", "group"]);
}

#[test]
fn a_second_base_is_refused() {
    let sandbox = versions(&Manifest::copying(), &Manifest::copying());
    sandbox.write("sweep.toml", sweep_file("group = 'copy'"));
    sandbox.run(&["plan", "sweep.toml", "--against", "old/kernel.toml"]).exits(2).says(&["a base already"]);
    sandbox.write("sweep.toml", sweep_file("group = 'copy'") + "base = true\n");
    sandbox.run(&["plan", "sweep.toml"]).exits(2).says(&["has a base already"]);
}
