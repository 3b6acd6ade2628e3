//! One shape's variants, ranked, with its winner.

use hipsweep_kernels::model::outcome::Measurement;
use hipsweep_kernels::model::samples::Estimate;
use hipsweep_kernels::model::settings::Method;
use hipsweep_kernels::model::terminal::on_one_line;
use itertools::{Itertools, chain};

use super::{ShapeNames, TextTable, statuses, under_shared};
use crate::record::{Basis, Case, Report, Round, word};
use crate::report::short_names::ShortNames;
use crate::report::with_twins;
use crate::report::words::{figure, time, time_unit, yardstick_name};

struct RankedRow<'a> {
    case: &'a Case,
    twin: Option<&'a Case>,
    estimate: Option<Estimate>,
    round: Option<Round>,
}

/// How one table names its cases.
struct RowNames {
    variants: ShortNames,
    has_benches: bool,
}

impl RowNames {
    fn titles(&self) -> impl Iterator<Item = String> {
        chain!(["bench".into()], self.variants.titles("variant"))
    }

    fn cells(&self, case: &Case) -> impl Iterator<Item = String> {
        chain!(
            [if self.has_benches { case.name.bench.clone() } else { String::new() }],
            self.variants.cells(&case.variant.name)
        )
    }

    fn short(&self, case: &Case) -> String {
        chain!(self.has_benches.then(|| on_one_line(&case.name.bench)), [self.variants.short(&case.variant.name)])
            .join(" ")
    }
}

pub fn of(report: &Report, contest: &[Case], shapes: &ShapeNames, top: usize, width: usize) -> String {
    let lines = with_twins(contest).map(|(case, twin)| RankedRow {
        estimate: case.estimate(),
        round: case.measurement().and(case.latest()).map(|latest| latest.round),
        case,
        twin,
    });
    let median = |line: &RankedRow<'_>| line.estimate.map_or(0.0, |estimate| estimate.median);
    let lines = lines.sorted_by(|a, b| {
        (a.case.status(), a.round)
            .cmp(&(b.case.status(), b.round))
            .then(median(a).total_cmp(&median(b)))
            .then(b.case.is_best().cmp(&a.case.is_best()))
    });
    let (yardstick, lines): (Vec<_>, Vec<_>) = lines.partition(|line| line.case.variant.is_yardstick);
    let Some(first) = lines.first() else { return String::new() };

    let cache = first
        .case
        .measurement()
        .and_then(|timed| Some(format!(", {} cache", word(timed.known_cache()?))))
        .unwrap_or_default();
    let (shown, folded) = lines.split_at(if lines.len() <= top.saturating_add(2) { lines.len() } else { top });
    let names = RowNames {
        variants: ShortNames::of(shown.iter().map(|line| &line.case.variant.name)),
        has_benches: !contest.iter().map(|case| &case.name.bench).all_equal(),
    };
    let table = under_shared([&names.variants], grid(report, &names, &yardstick, shown), width);
    let mut parts = vec![shapes.heading(first.case) + &cache, table];
    if !folded.is_empty() {
        let slowest =
            folded.iter().filter_map(|line| line.estimate).map(|estimate| estimate.median).max_by(f64::total_cmp);
        let slowest = slowest.map(|slowest| format!("; the slowest took {}", time(slowest))).unwrap_or_default();
        parts.push(format!(
            "  … and {} more ({}){slowest}",
            folded.len(),
            statuses(folded.iter().map(|line| line.case))
        ));
    }
    parts.extend(speedups(&names, &lines, top, width));
    let rank = |case: &Case| {
        shown.iter().position(|line| std::ptr::eq(line.case, case)).map(|index| format!("#{}", index + 1))
    };
    let by_name = Some(winner(&lines, |case| names.short(case))).filter(|line| line.chars().count() <= width);
    parts.push(by_name.unwrap_or_else(|| winner(&lines, |case| rank(case).unwrap_or_else(|| names.short(case)))));
    parts.extend(against_yardstick(&lines, yardstick.first()));
    parts.join("\n")
}

/// Builds the ranking's table. The yardstick comes first, and has no rank.
fn grid(report: &Report, names: &RowNames, yardstick: &[RankedRow<'_>], lines: &[RankedRow<'_>]) -> TextTable {
    let is_giga = lines.first().is_some_and(|line| !line.case.shape.workload().is_quoted_in_tflops(line.case.tflops()));
    let (rate, per_tera) = if is_giga { (">GFLOP/s", 1e3) } else { (">TFLOP/s", 1.0) };
    let ranked = lines.iter().zip((1..).map(|rank: usize| rank.to_string()));
    let (unit, size) = time_unit(lines.first().and_then(|line| line.estimate).map_or(0.0, |estimate| estimate.median));
    let rows = yardstick.iter().map(|line| (line, String::new())).chain(ranked).map(
        |(RankedRow { case, twin, estimate, round }, rank)| {
            let timed = |text: &dyn Fn(Estimate) -> String| estimate.map(text).unwrap_or_default();
            let notes = [
                Some(word(case.status())),
                case.is_tied.then(|| "tied".into()),
                case.audit().map(|_| "audited".into()),
                case.unchecked_reason().map(|_| "NOT CHECKED".into()),
                case.measurement().filter(|timed| timed.noisy).map(|_| "noisy".into()),
                case.measurement().filter(|timed| timed.stopped_early).map(|_| "stopped early".into()),
                case.measurement().filter(|timed| timed.conditions.throttled == Some(true)).map(|_| "throttled".into()),
                case.measurement()
                    .filter(|timed| timed.conditions.shared == Some(true))
                    .map(|timed| if timed.method == Method::Host { "CPU shared" } else { "GPU shared" }.into()),
                case.measurement().filter(|timed| timed.method == Method::Synchronized).map(|_| "synchronized".into()),
                (!case.warnings().is_empty()).then(|| "with warnings".into()),
                case.measurement().and_then(|timed| Some(timed.library?.name().into())),
                twin.map(|twin| format!("same code as {}", names.short(twin))),
            ];
            let figures = [
                timed(&|estimate| figure(estimate.median / size)),
                case.measurement()
                    .and_then(Measurement::interval)
                    .map(|interval| format!("{}–{}", figure(interval.low / size), figure(interval.high / size)))
                    .unwrap_or_default(),
                case.gbps().map(figure).unwrap_or_default(),
                case.tflops().map(|tflops| figure(tflops * per_tera)).unwrap_or_default(),
                case.share().map(|share| format!("{:.1}%", 100.0 * share)).unwrap_or_default(),
                case.max_error()
                    .map(|error| if error == 0.0 { "0".into() } else { format!("{error:.1e}") })
                    .unwrap_or_default(),
                round.map(word).unwrap_or_default(),
                case.device().filter(|_| report.devices.len() > 1).unwrap_or_default().into(),
                notes.into_iter().flatten().join(", "),
            ];
            chain!([timed(&|_| rank.clone())], names.cells(case), figures).collect()
        },
    );
    let time = format!(">time ({unit})");
    let figures =
        [&time, ">95% interval", ">GB/s", rate, ">of BLAS", ">error", "round", "device", "status"].map(String::from);
    let has_flops = lines.iter().any(|line| line.case.tflops().is_some());
    let minor = chain!(["error"], has_flops.then_some("GB/s"), ["95% interval"]).collect();
    TextTable::from_rows(chain!([">#".into()], names.titles(), figures), rows).with_minor(minor)
}

/// Lists the speed-ups over the base. They are kept apart from the ranking, because each comes from the round in which
/// the variant and its base ran side by side.
fn speedups(names: &RowNames, lines: &[RankedRow<'_>], top: usize, width: usize) -> Option<String> {
    let pairs = lines.iter().filter_map(|line| Some((line, line.case.pairing()?))).collect_vec();
    let base = on_one_line(&pairs.first()?.1.0.bench);
    let rows = pairs.iter().take(top).map(|(line, (_, Estimate { low, median, high }))| {
        let change = line.case.change.as_ref().filter(|change| change.basis == Basis::Base);
        let verdict = change.map(|change| word(change.judgement)).unwrap_or_default();
        [names.short(line.case), format!("{median:.3}×"), format!("{low:.3}–{high:.3}"), verdict]
    });
    let how = if pairs.iter().all(|(line, _)| line.case.took_turns_with_base()) {
        "interleaved"
    } else {
        "one after the other"
    };
    let mut text = format!(
        "  against {base}, {how}:\n{}",
        TextTable::new(["variant", ">speed-up", ">95% interval", "verdict"], rows).within(width)
    );
    if let Some((least, most)) = pairs.iter().skip(top).map(|(_, (_, speedup))| speedup.median).minmax().into_option() {
        text += &format!("\n  … and {} more, from {least:.3}× to {most:.3}×", pairs.len() - top);
    }
    Some(text)
}

fn winner(lines: &[RankedRow<'_>], name: impl Fn(&Case) -> String) -> String {
    let Some((best, time_taken)) =
        lines.iter().find(|line| line.case.is_best()).and_then(|best| Some((best, best.estimate?)))
    else {
        let is_open = lines.iter().any(|line| line.case.latest().is_none() || line.estimate.is_some());
        return format!("  no winner: {}", if is_open { "no final has been run" } else { "no variant passed" });
    };
    let mut text = format!("  winner: {} at {}", name(best.case), time(time_taken.median));
    let tied = lines.iter().filter(|line| line.case.is_tied).collect_vec();
    let runner_up = lines.iter().find(|line| !line.case.is_best() && line.round == Some(Round::Final));
    text += &match (&tied[..], runner_up.and_then(|next| Some((next, next.estimate?)))) {
        ([only], _) => format!(", tied with {}", name(only.case)),
        ([first, rest @ ..], _) => format!(", tied with {} and {} more", name(first.case), rest.len()),
        ([], Some((next, time))) => format!(", {:.3}× as fast as {}", time.median / time_taken.median, name(next.case)),
        ([], None) => String::new(),
    };
    text.extend(best.case.unchecked_reason().map(|reason| format!("; NOT CHECKED, since {}", on_one_line(reason))));
    text
}

fn against_yardstick(lines: &[RankedRow<'_>], yardstick: Option<&RankedRow<'_>>) -> Option<String> {
    let share = lines.iter().find(|line| line.case.is_best())?.case.share().filter(|share| *share < 1.0)?;
    let library = yardstick_name(yardstick.and_then(|line| line.case.measurement()?.library));
    Some(format!("  {library} is faster here: {:.3}× as fast as the winner", 1.0 / share))
}
