//! The right variants race, and fairly, even if their device slows down or speeds up meanwhile.

use hipsweep_proto::v1::case_result::Outcome;
use rustix::process::Signal;
use serde_json::Value as Json;

use crate::support::fake::{FakeAgent, timed};
use crate::support::{Background, DOUBLING, Kernel, Sandbox, column, with_sleep_clock, words};

/// The worker's clock changes pace after `$STEP` launches in all. The first two variants are level and unsteady, so
/// their race goes on after the third has dropped out.
const DRIFTING: Kernel = Kernel {
    preamble: "#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n__device__ int own_launches;",
    body: r#"char count[16];
  const int launches = getenv("LAUNCHES") ? atoi(getenv("LAUNCHES")) : 0;
  snprintf(count, sizeof count, "%d", launches + 1);
  setenv("LAUNCHES", count, 1);
  const int time = (mode == 2 ? 1018 : 1000) + 4 * (own_launches++ % 3);
  usleep(time * (launches < atoi(getenv("STEP")) ? 100 : atoi(getenv("PERCENT"))) / 100);
  EACH out[i] = 2 * x[i];"#,
    modes: 3,
    ..DOUBLING
};

fn race(step: u32, percent: u32) -> Vec<Json> {
    let sandbox = with_sleep_clock().with("STEP", step.to_string()).with("PERCENT", percent.to_string());
    DRIFTING.write(&sandbox);
    let cases = sandbox.sweep_on("cpu", &words("k.toml --device 0")).exits(0).cases();
    assert_eq!(column(&cases, "round"), ["final"; 3]);
    cases
}

fn sample_counts(cases: &[Json]) -> Vec<usize> {
    cases.iter().map(|case| case["samples_us"].as_array().unwrap().len()).collect()
}

#[test]
fn on_a_steady_device_a_racer_that_is_behind_drops_out() {
    let counts = sample_counts(&race(0, 100));
    assert!(counts[2] == 9 && counts[0] > 9 && counts[1] == counts[0], "{counts:?}");
}

/// The heats take 29 launches, and the final's first round 39 more.
#[test]
fn all_finalists_are_timed_at_one_speed_whenever_the_device_changes_it() {
    for (step, percent) in [(50, 108), (68, 108), (80, 108), (92, 108), (72, 92)] {
        let cases = race(step, percent);
        for (case, time) in cases.iter().zip([1004.0, 1004.0, 1022.0]) {
            let median = case["median_us"].as_f64().unwrap() * 100.0 / f64::from(percent);
            assert!((median - time).abs() < 5.0, "a step at {step} to {percent}%: {case}");
        }
        assert_eq!(cases[2]["best"], false);
    }
}

/// The heats take 21 runs, and the third drops out after 21 more. The others are unsteady, and so go on.
#[test]
fn a_program_that_dropped_out_does_not_win_because_the_others_slowed_down_afterwards() {
    let script = r#"echo >> "$1"; runs=$(wc -l < "$1")
time=$(( $2 - (runs > 21 && $2 < 1010) * runs % 2 * 20 )); [ "$runs" -gt 42 ] && time=$(( time * 12 / 10 ))
echo "Perf: $time us""#;
    let sandbox = Sandbox::new();
    sandbox.write("timed.sh", script);
    let bench = format!(
        "[[bench]]\ncommand = ['sh', 'timed.sh', '{}', '{{{{ TIME }}}}']\nwarmup = 0\nparams = {{ TIME = [1000, 1001, 1015] }}",
        sandbox.path("runs").display()
    );
    sandbox.write("timed.toml", bench);
    let cases = sandbox.sweep_on("cpu", &words("timed.toml --device 0")).exits(0).cases();
    assert_eq!(column(&cases, "round"), ["final"; 3]);
    assert!(cases[2]["best"] == false && cases[2]["median_us"].as_f64() > Some(1200.0), "{}", cases[2]);
}

/// The third variant's heat is as slow as its probe. The others' probes excuse nothing, and two cannot be times.
#[tokio::test(flavor = "multi_thread")]
async fn a_heat_at_a_low_clock_still_races_even_if_the_sweep_is_resumed_after_it() {
    let heats = [(100.0, 40.0), (101.0, 40.0), (120.0, 48.0), (110.0, 42.0), (105.0, f64::INFINITY), (106.0, -1.0)];
    let heat = |case| {
        let (time, probe) = heats[case as usize];
        let mut result = timed(&[time]);
        if let Some(Outcome::Pass(pass)) = &mut result.outcome {
            pass.probe_us = Some(probe);
        }
        result
    };
    let sandbox = Kernel { modes: 6, ..DOUBLING }.in_sandbox();
    let sweep = Background::listening(&sandbox, "");
    let mut agent = FakeAgent::join(&sandbox, "node").await;
    let mut work = agent.take().await;
    // A result is stored before the next assignment is given.
    while work.entrants.iter().all(|entrant| entrant.case != 5) {
        agent.answer(&work, heat);
        work = agent.take().await;
    }
    sweep.signal(Signal::INT);
    sweep.end().exits(3);

    let _resumed = sandbox.listen("resume");
    let race = FakeAgent::join(&sandbox, "node").await.run_heats(heat).await;
    assert_eq!(Vec::from_iter(race.entrants.iter().map(|entrant| entrant.case)), [0, 1, 2]);
}

#[test]
fn a_gpus_heat_is_followed_by_a_probe_that_is_no_part_of_its_time() {
    let Some(sandbox) = crate::nodes::nvidia::with_stand_in() else { return };
    for case in sandbox.sweep_on("cuda", &words("k.toml --device 0 --cache warm")).exits(0).cases() {
        assert_eq!(case["median_us"], 500.0);
    }
    let database = rusqlite::Connection::open(sandbox.path("state/hipsweep.db")).unwrap();
    assert_eq!(database.query_one("SELECT probe_us FROM trials", [], |row| row.get(0)), Ok(500.0));
}
