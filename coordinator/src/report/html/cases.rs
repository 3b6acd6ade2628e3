//! Cases packed for the page, as `web/types.d.ts` describes. Values that many cases share are written once.

use hipsweep_kernels::model::outcome::Measurement;
use hipsweep_kernels::model::samples::Estimate;
use indexmap::IndexSet;
use itertools::Itertools;
use serde_json::{Value as Json, json};

use crate::record::{Case, Change, Report};
use crate::report::digest::Marks;
use crate::report::table::cause;
use crate::report::words::{clipped, significant};
use crate::report::{name_from, rerun, usage, with_twins};

/// A case's plot cannot show more samples than this distinctly.
const MAX_SAMPLES: usize = 200;

/// The most output that is kept of a program that passed. One that failed keeps all that it printed.
const MAX_OUTPUT_CHARS: usize = 400;

/// Distinct values, as JSON text.
#[derive(Default)]
pub struct DistinctValues(pub IndexSet<String>);

/// A figure is rounded here to the digits that the page shows, or the page would round it a second time.
fn to_digits(digits: usize, value: f64) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

fn time(microseconds: f64) -> f64 {
    to_digits(4, microseconds)
}

fn ratio(value: f64) -> f64 {
    format!("{value:.3}").parse().unwrap_or(value)
}

fn triple(Estimate { low, median, high }: Estimate) -> [f64; 3] {
    [low, median, high].map(ratio)
}

/// Keeps the least and the most of each stretch, in their order, so that no extreme is lost.
fn thinned(samples: &[f64]) -> Vec<f64> {
    if samples.len() <= MAX_SAMPLES {
        return samples.into();
    }
    let extremes = samples.chunks(samples.len().div_ceil(MAX_SAMPLES / 2)).flat_map(|stretch| {
        let ends = stretch.iter().position_minmax_by(|a, b| a.total_cmp(b)).into_option();
        ends.into_iter().flat_map(|(least, most)| [least.min(most), least.max(most)]).dedup().map(|at| stretch[at])
    });
    extremes.collect()
}

/// A sample's distance from the median, in units of the median's last digit.
fn packed(sample: f64, median: f64) -> Json {
    let exponent = format!("{median:e}").rsplit('e').next().and_then(|exponent| exponent.parse().ok()).unwrap_or(0);
    let units = ratio((time(sample) - median) / 10_f64.powi(exponent - 3));
    if units.fract() == 0.0 { json!(units as i64) } else { json!(units) }
}

pub fn without_nulls(mut object: Json) -> Json {
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    object
}

impl DistinctValues {
    fn index(&mut self, value: &Json) -> usize {
        self.0.insert_full(value.to_string()).0
    }

    pub fn contest(&mut self, report: &Report, contest: &[Case], panel: usize) -> Json {
        let Some(first) = contest.first() else { return Json::Null };
        json!({
            "panel": panel,
            "shape": first.shape.shape.canonical().to_string(),
            "name": first.shape.title().map(ToString::to_string),
            "words": rerun::shape_words(report, first),
            "cases": with_twins(contest).map(|(case, twin)| self.case(report, case, twin)).collect_vec(),
        })
    }

    fn case(&mut self, report: &Report, case: &Case, twin: Option<&Case>) -> Json {
        let (latest, timed) = (case.latest(), case.measurement());
        let variant = self.index(&json!({
            "bench": case.name.bench,
            "name": case.variant.name,
            "params": case.variant.params.canonical().to_string(),
            "words": rerun::variant_words(case),
        }));
        let cause =
            case.failure().map(|failure| self.index(&json!([case.status(), cause(case.status(), &failure.reason)])));
        let standing = self.index(&json!({
        "cause": cause,
        "footing": case.change.as_deref().and_then(Change::footing),
            "status": case.status(),
            "round": case.device().and(latest).map(|latest| latest.round),
            "device": case.device(),
            "best": case.is_best(),
            "marks": Marks::of(case).words().chain(case.variant.is_yardstick.then_some("vendor")).collect_vec(),
            "judgement": case.judgement(),
            "reason": case.failure().map(|failure| &failure.reason),
        }));
        let mut build = Json::from_iter(usage::of_build(&case.resources()));
        let method = json!({
                    "instructions": usage::instructions(&case.resources()),
                    "method": timed.map(|timed| timed.method),
                    "cache": timed.and_then(|timed| timed.known_cache()),
                    "launches a sample": timed.map(|timed| timed.launches_per_sample),
                    "not checked, since": case.unchecked_reason(),
                    "library": timed.and_then(|timed| Some(timed.library?.name())),
        });
        method.as_object().into_iter().flatten().for_each(|(name, value)| build[name] = value.clone());
        let (build, mut extra) = (self.index(&build), extra(case, twin));
        let launch = usage::of_launch(case, report.device_of(case).map(|joined| joined.ceilings).unwrap_or_default());
        if launch.iter().any(|(_, figure)| figure.is_some()) {
            extra["launch"] = self.index(&Json::from_iter(launch)).into();
        }
        let Some((samples, estimate)) = timed.map(|timed| timed.samples.values()).zip(case.estimate()) else {
            return json!([variant, standing, build, extra]);
        };
        let kept = thinned(samples).into_iter().map(|sample| packed(sample, time(estimate.median))).collect_vec();
        let [gbps, tflops] = [case.gbps(), case.tflops()].map(|rate| rate.map(significant));
        let error = case.max_error().map(|error| to_digits(2, error));
        let interval = timed.and_then(Measurement::interval);
        let times =
            [interval.map(|it| it.low), Some(estimate.median), interval.map(|it| it.high)].map(|known| known.map(time));
        json!([variant, standing, build, extra, times, gbps, tflops, error, samples.len(), kept])
    }
}

/// The fields that only some cases have.
fn extra(case: &Case, twin: Option<&Case>) -> Json {
    let (change, pairing) = (case.change.as_deref(), case.pairing());
    let transcript = case.latest().and_then(|latest| latest.result.facts.transcript.as_deref());
    let output_limit = if case.failure().is_some() { usize::MAX } else { MAX_OUTPUT_CHARS };
    let state = case.measurement().map(|timed| timed.conditions).unwrap_or_default();
    let conditions = [
        state.clock_mhz.map(|clock| format!("{clock} MHz")),
        state.memory_clock_mhz.map(|clock| format!("memory {clock} MHz")),
        state.temperature_c.map(|heat| format!("{heat:.0} °C")),
        state.power_w.map(|power| format!("{power:.0} W")),
    ];
    let unless_empty = |text: String| Some(text).filter(|text| !text.is_empty());
    let opinion = case.latest().and_then(|latest| latest.second_opinion.as_ref());
    without_nulls(json!({
        "twin": twin.map(|twin| name_from(case, twin)),
        "share": case.share().map(ratio),
        "base": pairing.map(|(base, _)| &base.bench),
        "speedup": change.and_then(|change| change.speedup).or(pairing.map(|(_, speedup)| speedup)).map(triple),
        "baseline": change.and_then(|change| change.baseline_us).map(time),
    "turns": change.and_then(|change| change.rerun_us).map(|times| times.map(time)),
        "basis": change.filter(|change| change.speedup.is_some()).map(|change| change.basis),
        "note": change.and_then(|change| change.note.as_ref()).or(opinion),
        "command": transcript.map(|transcript| &transcript.command),
        "output": transcript.map(|transcript| clipped(&transcript.output, output_limit)),
        "audit": case.audit().map(|audit| format!("{} launches checked, with the seed {}", audit.launches, audit.seed)),
        "tags": unless_empty(case.shape.tags.to_string()),
        "warnings": unless_empty(case.warnings().join("\n")),
        "conditions": unless_empty(conditions.into_iter().flatten().join(", ")),
    }))
}
