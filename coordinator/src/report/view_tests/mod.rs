//! What the HTML, the plots, Markdown and JUnit make of results that no real run can be made to give.

mod made_up;
mod winners;

use hipsweep_kernels::model::outcome::{FailureKind, Outcome};
use itertools::Itertools;

use super::Format;
use super::digest::Digest;
use super::plot::Spot;
use crate::record::{Baseline, BaselineCase, Case, Judgement, MissingCases, Report, Round, State};
use made_up::{changed, edited, report, timed, winning, written};

#[track_caller]
fn assert_in_order(text: &str, phrases: &[&str]) {
    phrases.iter().fold(text, |rest, phrase| rest.split_once(phrase).unwrap_or_else(|| panic!("{phrase}\n{text}")).1);
}

fn overall(cases: Vec<Case>) -> String {
    let digest = Digest::of(&report(cases), |_, _| Ok(())).unwrap();
    digest.panels[0].overall().map(|best| format!("{}: {}", best.variant, best.summary)).unwrap()
}

fn failing(case: Case, reason: &str) -> Case {
    edited(case, |latest| latest.result = FailureKind::Wrong.because(reason).into())
}

/// Each plot's file name, drawing and spots.
fn plots(report: &Report) -> Vec<(String, String, Vec<Spot>)> {
    let digest = Digest::of(report, |_, _| Ok(())).unwrap();
    let drawn = super::plot::all(report, &digest, super::plot::Screen::Monitor)
        .map(|plot| (plot.file_stem(), plot.svg().unwrap()));
    drawn.map(|(name, (svg, spots))| (name, svg, spots)).collect()
}

#[test]
fn the_best_overall_need_not_win_most_shapes() {
    let shape = |size, a, b| [timed(size, "spiky", a), timed(size, "steady", b)];
    let [[a1, b1], [a2, b2], [a3, b3]] = [shape(1, 10.0, 11.0), shape(2, 10.0, 11.0), shape(3, 50.0, 10.0)];
    let cases = vec![winning(a1), b1, winning(a2), b2, a3, winning(b3)];
    // The cube root of 1.1 × 1.1 is 1.0656.
    assert_eq!(
        overall(cases.clone()),
        "steady: Wins 1 of 3 shapes; 6.6% behind the winners on average, in their finals."
    );

    let mut with_a_heat = cases.clone();
    with_a_heat[1] = edited(cases[1].clone(), |latest| latest.round = Round::Heat);
    assert_in_order(&overall(with_a_heat.clone()), &["steady", "about 10.66 µs, which counts heats"]);
    assert!(!overall(with_a_heat).contains('%'));

    let mut with_a_failure = cases;
    with_a_failure[1] = failing(with_a_failure[1].clone(), "off by one");
    assert_in_order(&overall(with_a_failure), &["spiky: Wins 2 of 3"]);
}

fn all_missing(baseline: &Report) -> MissingCases {
    let cases: Vec<_> = BaselineCase::all_of(baseline).try_collect().unwrap();
    MissingCases { indices: (0..cases.len()).collect(), among: std::sync::Arc::new(cases) }
}

fn against_a_baseline() -> Report {
    let mut report = report(vec![
        changed(winning(timed(1000, "quicker", 1.0)), Judgement::Faster, 2.0),
        changed(timed(1000, "a_little_worse", 11.0), Judgement::Slower, 10.0),
        changed(timed(1000, "much_worse", 20.0), Judgement::Slower, 10.0),
        changed(failing(timed(1000, "broken", 1.0), "off by one"), Judgement::NewlyFailing, 3.0),
        changed(timed(1000, "unmoved", 5.0), Judgement::Same, 5.0),
    ]);
    let missing = all_missing(&made_up::report(vec![timed(7, "dropped", 1.0)]));
    report.baseline = Some(Baseline {
        name: "main".into(),
        threshold_percent: 5.0,
        geometric_mean: Some(0.976),
        missing,
        notes: Vec::new(),
    });
    report
}

#[test]
fn markdown_leads_with_the_worst_changes() {
    let text = written(&against_a_baseline(), Format::Markdown);
    let order = ["1 newly failing, 2 slower, 1 faster, 1 same", "0.976×", "broken", "much_worse", "0.500×"];
    assert_in_order(&text, &[&order[..], &["a_little_worse", "quicker", "dropped", "Best overall"]].concat());
    assert!(!text.contains("unmoved"));
}

#[test]
fn a_winner_is_not_shown_alone_when_others_are_level_with_it() {
    let cases = vec![winning(timed(1, "first", 1.0)), timed(1, "level", 1.005), timed(1, "behind", 1.5)];
    assert_in_order(&written(&report(cases), Format::Markdown), &["each shape", "first", "tied with 1 other |"]);
}

#[test]
fn junit_fails_what_got_slower() {
    let text = written(&against_a_baseline(), Format::Junit);
    assert_in_order(
        &text,
        &[r#"tests="6" failures="3""#, "much_worse", r#"type="slower""#, "0.500× its speed", "dropped", "<skipped"],
    );
}

#[test]
fn a_gate_that_paired_nothing_fails_in_every_view() {
    let mut added = changed(winning(timed(1, "new", 1.0)), Judgement::Added, 1.0);
    added.change.as_mut().unwrap().speedup = None;
    let mut unpaired = report(vec![added]);
    unpaired.baseline = against_a_baseline().baseline;
    for format in [Format::Markdown, Format::Junit, Format::Html] {
        assert!(written(&unpaired, format).contains("The gate fails"));
        assert!(!written(&against_a_baseline(), format).contains("The gate fails"));
    }
    assert_in_order(&written(&unpaired, Format::Junit), &[r#"tests="3" failures="1""#, r#"name="gate""#, "<failure"]);
}

#[test]
fn the_baseline_lies_where_its_time_puts_it() {
    // The winner took as long in the baseline as its rival takes now.
    let winner = changed(winning(timed(1_000_000, "a", 5.0)), Judgement::Faster, 10.0);
    let (_, svg, spots) = plots(&report(vec![winner, timed(1_000_000, "b", 10.0)])).remove(0);
    let (x, y, ..) = spots.iter().find(|spot| spot.3 == 1).unwrap();
    let ring = svg.lines().rfind(|line| line.contains("<circle") && line.contains(r#"fill="none""#)).unwrap();
    assert!(ring.contains(&format!(r#"cx="{x}" cy="{y}""#)), "{ring}");
}

#[test]
fn doubtful_times_and_unfinished_sweeps_are_marked_in_every_view() {
    let case = edited(winning(timed(1000, "only", 1.0)), |latest| {
        let Outcome::Pass(timed) = &mut latest.result.outcome else { panic!() };
        (timed.noisy, timed.conditions.throttled, timed.conditions.shared) = (true, Some(true), Some(true));
    });
    let mut report = report(vec![case]);
    report.sweep.state = State::Interrupted;
    let views = [Format::Markdown, Format::Junit].map(|format| written(&report, format));
    for view in views.into_iter().chain(plots(&report).into_iter().map(|(_, svg, _)| svg)) {
        assert_in_order(&view, &["sweep was interrupted", "noisy, throttled, shared"]);
    }
}

#[test]
fn markdown_fits_a_comment_whatever_the_names() {
    let cases = (1..2000).flat_map(|size| {
        let name = |end: &str| "|<".repeat(500) + end;
        let mut winner = changed(winning(timed(size, &name("a"), 2.0)), Judgement::Slower, 1.0);
        winner.model = Some(format!("{size}{}", name("")).into());
        [winner, failing(timed(size, &name("b"), 1.0), &name(&"x".repeat(size)))]
    });
    let mut report = report(cases.collect());
    report.baseline = against_a_baseline().baseline;
    report.baseline.as_mut().unwrap().missing = all_missing(&report);
    let text = written(&report, Format::Markdown);
    assert!(text.len() < 65_536 && text.matches("more; `--format html` has all").count() == 5, "{}", text.len());
}

#[test]
fn plots_take_any_time_and_any_size() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..40 {
        let cases = (0..random.usize(1..4)).flat_map(|_| {
            let size = random.usize(..) >> random.u32(1..64);
            let [a, b] = [(); 2].map(|()| 10_f64.powi(random.i32(-300..300) >> random.u32(0..8)));
            [winning(timed(size, "a", a)), timed(size, "b", b)]
        });
        for (name, svg, _) in plots(&report(cases.collect())) {
            assert!(svg.len() < 100_000 && !svg.contains("NaN") && !svg.contains("inf"), "{name}: {svg}");
        }
    }
}

#[test]
fn a_plot_of_many_cases_is_no_larger_than_its_pixels_call_for() {
    let cases = (1..=20_000).flat_map(|size| [winning(timed(size, "a", 1.0)), timed(size, "b", 2.0)]);
    let drawn = plots(&report(cases.collect()));
    assert_eq!(drawn.iter().map(|plot| &plot.0).collect_vec(), ["axpy-throughput", "axpy-roofline", "axpy-heat-map"]);
    assert!(drawn.iter().all(|(_, svg, _)| svg.len() < 100_000));
}

#[test]
fn a_programs_history_is_given_no_cache_state() {
    let program = edited(timed(1, "program", 1.0), |latest| {
        let Outcome::Pass(timed) = &mut latest.result.outcome else { panic!() };
        timed.method = hipsweep_kernels::model::settings::Method::Program;
    });
    let sweep = report(Vec::new()).sweep;
    let timings =
        [timed(1, "kernel", 1.0), program].map(|case| super::html::history::entry(&sweep, &case)["timing"].take());
    assert_eq!(timings, ["cold, graph", "program"]);
}
