//! Several launches as one case.

use super::manifest::{Manifest, N, OUT, X, kernel, only};
use crate::support::assert_ends;

const SCRATCH: &str = "{ name = 'between', type = 'f32', role = 'scratch', len = 'N' }";

fn launch(entry: &str, from: &str, to: &str, when: &str) -> String {
    format!("{{ entry = '{entry}', args = ['{to}', '{from}', 'n'], grid = 2, block = 64, when = '{when}' }}")
}

fn launching(launches: &[String]) -> Manifest {
    let source = [
        kernel("copy", "out[i] = x[i];"),
        kernel("negate", "out[i] = -x[i];"),
        kernel("add", "out[i] += x[i];"),
        kernel("overrun", "out[i] = out[i + 1] = x[i];"),
        kernel("dawdle", "for (volatile int turn = 0; turn < 50000; turn = turn + 1) out[i] = x[i];"),
    ];
    let manifest = Manifest::of(&source.concat()).without(&["entry", "grid", "block"]).args(&[OUT, X, SCRATCH, N]);
    manifest.set("launch", &format!("[{}]", launches.join(", ")))
}

#[test]
fn launches_run_in_the_order_written() {
    let [first, second] = [launch("negate", "x", "between", "true"), launch("negate", "between", "out", "true")];
    launching(&[first.clone(), second.clone()]).sweep().all_pass();
    assert_ends(&launching(&[second, first]).failure(), "wrong", &["`out`: 100 of 100"]);
}

#[test]
fn a_condition_picks_launches_by_shape_and_by_param() {
    let manifest = launching(&[launch("copy", "x", "out", "true"), launch("negate", "x", "out", "SPOIL and N > 50")]);
    let cases = manifest.set("params", "{ SPOIL = [false, true] }").set("shapes", "{ N = [10, 100] }").sweep().cases();
    let statuses: Vec<_> = cases.iter().map(|case| case["status"].clone()).collect();
    assert_eq!(statuses, ["pass", "pass", "pass", "wrong"]);
}

#[test]
fn a_launch_that_is_left_out_is_not_compiled_or_held_to_limits() {
    let absent = "{ entry = 'absent', grid = 'N // 0', block = 4096, when = 'N > 100' }".into();
    launching(&[launch("copy", "x", "out", "true"), absent]).sweep().all_pass();
}

#[test]
fn a_case_with_no_launch_left_is_skipped() {
    assert_ends(&launching(&[launch("copy", "x", "out", "N > 100")]).failure(), "skipped", &["`when`"]);
}

#[test]
fn the_time_covers_every_launch() {
    let [before, after] = ["SLOW == 1", "SLOW == 2"].map(|when| launch("dawdle", "x", "between", when));
    let manifest = launching(&[before, launch("copy", "x", "out", "true"), after]);
    let cases = manifest.set("params", "{ SLOW = [0, 1, 2] }").sweep().all_pass();
    // The least sample, since a busy machine can only add to a time.
    let least = |index: usize| {
        let samples = cases[index]["samples_us"].as_array().unwrap().iter();
        samples.map(|sample| sample.as_f64().unwrap()).fold(f64::INFINITY, f64::min)
    };
    assert!(least(1) > 3.0 * least(0) && least(2) > 3.0 * least(0), "{cases:?}");
}

#[test]
fn scratch_with_data_is_restored_before_each_sequence() {
    let zeros = "{ name = 'between', type = 'f32', role = 'scratch', len = 'N', constant = 0 }";
    let manifest = launching(&[launch("add", "x", "between", "true"), launch("copy", "between", "out", "true")]);
    manifest.clone().args(&[OUT, X, zeros, N]).sweep().all_pass();
    assert_eq!(manifest.failure()["status"], "wrong", "scratch without data is poison, and not zeros");
}

#[test]
fn writing_past_scratch_is_wrong_though_the_output_is_right() {
    let manifest = launching(&[launch("overrun", "x", "between", "true"), launch("copy", "x", "out", "true")]);
    assert_ends(&manifest.failure(), "wrong", &["`between` was written out of bounds", "between[100]"]);
}

#[test]
fn each_launchs_arguments_are_checked() {
    let all_four = "{ entry = 'negate', grid = 2, block = 64 }".into();
    let case = only(launching(&[launch("copy", "x", "out", "true"), all_four]).sweep().exits(1).cases());
    assert_ends(&case, "failed", &["`negate` takes 3 arguments", "gives 4: out, x, between, n"]);
}

#[test]
fn mistakes_in_launches_are_refused_before_anything_runs() {
    launching(&[launch("copy", "x", "betwen", "true")]).is_refused(&["did you mean `between`"]);
    launching(&[launch("copy", "x", "out", "true or SPLITS")]).is_refused(&["unknown name `SPLITS`"]);
    launching(&[launch("copy", "x", "out", "true")]).set("block", "[64]").is_refused(&["`block`", "`[[launch]]`"]);
}
