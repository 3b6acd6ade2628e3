//! Clear losers get fewer samples.

use std::collections::HashMap;

use serde_json::Value as Json;

use crate::support::{DOUBLING, Kernel, Sandbox, assert_has, column, with_sleep_clock, words};

/// The second shape is ten times as slow, and must not be judged by the first one's leader.
const SLEEPING: Kernel = Kernel {
    preamble: "#include <unistd.h>",
    body: "const int naps[] = {10, 30, 10, 12, 5, 10};\n  usleep(n * naps[mode]);\n  EACH out[i] = 2 * x[i];",
    modes: 6,
    shapes: "{ N = [100, 1000] }",
    ..DOUBLING
};

fn sleeping() -> Sandbox {
    let sandbox = with_sleep_clock();
    SLEEPING.write(&sandbox);
    sandbox
}

fn sweep(sandbox: &Sandbox, flags: &str) -> Vec<Json> {
    sandbox.sweep_on("cpu", &words(&format!("--device 0 {flags}"))).exits(0).cases()
}

/// With how many samples each has.
fn stopped(cases: &[Json]) -> Vec<(usize, usize)> {
    let stopped = cases.iter().enumerate().filter(|(_, case)| case["stopped_early"] == true);
    stopped.map(|(index, case)| (index, case["samples_us"].as_array().unwrap().len())).collect()
}

#[test]
fn a_variant_far_behind_its_shapes_leader_so_far_gets_three_checked_samples_and_every_view_says_so() {
    let sandbox = sleeping();
    let cases = sweep(&sandbox, "k.toml");
    assert_eq!(stopped(&cases), [1, 3, 5, 7, 9, 11].map(|index| (index, 3)));
    assert!(cases.iter().all(|case| case["checked"] == true && case["noisy"] == false));
    assert!((cases[1]["median_us"].as_f64().unwrap() - 3000.0).abs() < 1.0, "{}", cases[1]);
    assert!(cases[4]["best"] == true && cases[10]["best"] == true);

    let view = |format| sandbox.run(&["report", "--format", format]).exits(0).stdout;
    assert_eq!(stopped(serde_json::from_str::<Json>(&view("json")).unwrap()["cases"].as_array().unwrap()).len(), 6);
    assert_eq!(view("table").matches("pass, stopped early").count(), 6);
    let csv = view("csv");
    let rows = csv::Reader::from_reader(csv.as_bytes()).into_deserialize::<HashMap<String, String>>();
    assert_eq!(rows.map(|row| row.unwrap()["stopped_early"].clone()).collect::<Vec<_>>(), ["false", "true"].repeat(6));
    ["html", "markdown", "junit"].into_iter().for_each(|format| assert_has(&view(format), &["stopped early"]));
}

/// Launch after launch, each loser takes 3% less, just as much and 3% more than its time.
#[test]
fn compare_finds_that_one_unsteady_loser_among_many_is_a_tenth_slower_and_says_when_few_samples_leave_it_unsure() {
    let body = "const int time = mode < 2 ? 1000 : mode == 20 ? atoi(getenv(\"TIME\")) : 2000;
  usleep(time * (mode < 2 ? 100 : 97 + 3 * (launches++ % 3)) / 100);
  EACH out[i] = 2 * x[i];";
    let preamble = "#include <stdlib.h>\n#include <unistd.h>\n__device__ int launches;";
    let mut sandbox = with_sleep_clock();
    Kernel { preamble, body, modes: 40, ..DOUBLING }.write(&sandbox);
    for time in ["2000", "2200", "2110"] {
        sandbox = sandbox.with("TIME", time);
        let cases = sweep(&sandbox, &format!("k.toml --label t{time}"));
        assert_eq!(stopped(&cases), Vec::from_iter((2..40).map(|index| (index, 7))));
    }
    let compare = |label, status| sandbox.run(&["compare", "t2000", label, "--format", "json"]).exits(status).cases();
    assert_eq!(compare("t2200", 1)[20]["verdict"], "slower");
    let doubtful = &compare("t2110", 0)[20];
    assert_eq!(doubtful["verdict"], "unsure");
    assert_has(doubtful["verdict_note"].as_str().unwrap(), &["stopped early", "--no-early-stop"]);
}

#[test]
fn nobody_is_stopped_where_samples_are_fixed_or_every_time_is_judged() {
    let sandbox = sleeping();
    for flags in ["--no-early-stop --label full", "--samples 5", "--baseline full"] {
        let cases = sweep(&sandbox, &format!("k.toml {flags}"));
        assert!(stopped(&cases).is_empty(), "{flags}");
        assert!(cases.iter().all(|case| case["samples_us"].as_array().unwrap().len() >= 5), "{flags}");
    }
}

#[test]
fn another_groups_leader_stops_nobody() {
    let sandbox = sleeping();
    let bench = |name, modes| format!("[[bench]]\nname = '{name}'\nkernel = 'k.toml'\nparams = {{ MODE = {modes} }}\n");
    sandbox.write("two.toml", bench("quick", "[4, 0, 1]") + &bench("slow", "[0, 2, 3]"));
    let cases = sweep(&sandbox, "two.toml --shape 100");
    // The runner-up of the first has been in a final since.
    assert_eq!(stopped(&cases), [(2, 3), (5, 3)]);
}

#[test]
fn a_loser_that_goes_wrong_in_its_few_samples_is_still_caught() {
    let body = "usleep(1000 + 9000 * mode);\n  if (mode == 2 && ++launches > 3) return;\n  EACH out[i] = 2 * x[i];";
    let sandbox = with_sleep_clock();
    Kernel { preamble: "#include <unistd.h>\n__device__ int launches;", body, modes: 3, ..DOUBLING }.write(&sandbox);
    assert_eq!(
        column(&sandbox.sweep_on("cpu", &words("k.toml --device 0")).exits(1).cases(), "status"),
        ["pass", "pass", "wrong"]
    );
}

#[test]
fn a_program_far_behind_runs_three_times_unless_its_repeats_are_set() {
    let sandbox = Sandbox::new();
    let bench = "[[bench]]\ncommand = ['echo', 'Perf: {{ TIME }} us']\nwarmup = 0\nparams = { TIME = [10, 11, 50] }\n";
    sandbox.write("echo.toml", bench);
    assert_eq!(stopped(&sweep(&sandbox, "echo.toml")), [(2, 3)]);
    sandbox.write("echo.toml", format!("{bench}repeats = 5"));
    assert_eq!(sweep(&sandbox, "echo.toml")[2]["samples_us"].as_array().unwrap().len(), 5);
}

/// The small variant is wrong once, and then passes each retry at a tenth of the others' time.
#[test]
fn a_retry_does_not_set_the_time_that_heats_must_beat() {
    let preamble = "#include <fcntl.h>\n#include <unistd.h>";
    let body = "const bool is_first = mode == 1 && open(\"seen\", O_CREAT | O_EXCL, 0600) >= 0;
  usleep(mode == 1 ? 100 : 1000);
  EACH out[i] = (is_first ? 3 : 2) * x[i];";
    let sandbox = with_sleep_clock();
    Kernel { preamble, body, modes: 200, ..DOUBLING }.write(&sandbox);
    let cases = sandbox.sweep_on("cpu", &words("k.toml --device 0,1")).exits(1).cases();
    assert_eq!(cases[1]["status"], "wrong");
    assert_has(cases[1]["second_opinion"].as_str().unwrap(), &["flaky"]);
    assert_eq!(stopped(&cases), []);
}
