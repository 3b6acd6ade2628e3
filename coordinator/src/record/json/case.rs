//! A case's entry in a JSON report.

use hipsweep_kernels::model::error::{Place, Result};
use hipsweep_kernels::model::outcome::{
    CaseResult, Check, Conditions, Facts, Failure, Measurement, Outcome, PassedAudit,
};
use hipsweep_kernels::model::resources::Resources;
use hipsweep_kernels::model::samples::Samples;
use hipsweep_kernels::model::settings::{Blas, Cache, Method};
use hipsweep_kernels::model::value::Row;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::record::rows::{self, parse_row};
use crate::record::{Basis, Case, Judgement, Round, Status, StoredResult};

/// A report that is read needs only each case's identity, status and time, so the other fields are optional.
#[derive(Serialize, Deserialize)]
pub struct CaseJson {
    pub bench: String,
    pub group: Option<String>,
    pub kernel: Option<String>,
    pub variant: String,
    #[serde(default, serialize_with = "write_row", deserialize_with = "read_row")]
    pub params: Row,
    #[serde(serialize_with = "write_row", deserialize_with = "read_row")]
    pub shape: Row,
    #[serde(default, serialize_with = "write_row", deserialize_with = "read_row")]
    pub tags: Row,
    pub model: Option<String>,
    pub device: Option<String>,
    pub status: Status,
    reason: Option<String>,
    checked: Option<bool>,
    unchecked_reason: Option<String>,
    max_error: Option<f64>,
    round: Option<Round>,
    median_us: Option<f64>,
    #[serde(skip_deserializing)]
    low_us: Option<f64>,
    #[serde(skip_deserializing)]
    high_us: Option<f64>,
    samples_us: Option<Vec<f64>>,
    process_medians_us: Option<Vec<f64>>,
    launches_per_sample: Option<u32>,
    noisy: Option<bool>,
    stopped_early: Option<bool>,
    method: Option<Method>,
    cache: Option<Cache>,
    tflops: Option<f64>,
    #[serde(skip_deserializing)]
    gflops: Option<f64>,
    gbps: Option<f64>,
    best: Option<bool>,
    pub tied: Option<bool>,
    pub yardstick: Option<bool>,
    library: Option<Blas>,
    share: Option<f64>,
    #[serde(flatten, skip_deserializing)]
    comparisons: Comparisons,
    #[serde(flatten)]
    resources: Resources,
    #[serde(flatten)]
    conditions: Conditions,
    #[serde(skip_deserializing)]
    second_opinion: Option<String>,
    #[serde(skip_deserializing)]
    command: Option<String>,
    #[serde(skip_deserializing)]
    output: Option<String>,
    warnings: Option<Vec<String>>,
    audited: Option<bool>,
    audit_seed: Option<u32>,
    audit_launches: Option<u32>,
}

/// How a case compares with other cases. These fields are not read back, but computed again.
#[derive(Default, Serialize)]
struct Comparisons {
    same_as: Option<String>,
    base: Option<String>,
    speedup: Option<f64>,
    speedup_low: Option<f64>,
    speedup_high: Option<f64>,
    #[serde(rename = "verdict")]
    judgement: Option<Judgement>,
    verdict_basis: Option<Basis>,
    verdict_note: Option<String>,
    baseline_us: Option<f64>,
}

impl Comparisons {
    fn of(case: &Case, same_as: Option<String>) -> Self {
        let change = case.change.as_deref();
        let pairing = case.pairing().filter(|_| change.is_none_or(|change| change.basis == Basis::Base));
        let speedup = change.map_or(pairing.map(|(_, speedup)| speedup), |change| change.speedup);
        Self {
            same_as,
            base: pairing.map(|(base, _)| base.bench.clone()),
            speedup: speedup.map(|speedup| speedup.median),
            speedup_low: speedup.map(|speedup| speedup.low),
            speedup_high: speedup.map(|speedup| speedup.high),
            judgement: change.map(|change| change.judgement),
            verdict_basis: change.map(|change| change.basis),
            verdict_note: change.and_then(|change| change.note.clone()),
            baseline_us: change.and_then(|change| change.baseline_us),
        }
    }
}

fn write_row<S: Serializer>(row: &Row, json: S) -> std::result::Result<S::Ok, S::Error> {
    rows::row(row).serialize(json)
}

fn read_row<'de, D: Deserializer<'de>>(json: D) -> std::result::Result<Row, D::Error> {
    let row = parse_row(Deserialize::deserialize(json)?);
    row.ok_or_else(|| serde::de::Error::custom("expected an object of numbers, words and lists of sizes"))
}

impl CaseJson {
    /// `same_as` names an earlier case that has the same code and launches.
    pub fn of(case: &Case, same_as: Option<String>) -> Self {
        let (latest, timed) = (case.latest(), case.measurement());
        let (interval, tflops) = (timed.and_then(Measurement::interval), case.tflops());
        let transcript = latest.and_then(|latest| latest.result.facts.transcript.as_ref());
        Self {
            bench: case.name.bench.clone(),
            group: Some(case.name.group.clone()),
            kernel: Some(case.name.kernel.clone()),
            variant: case.variant.name.clone(),
            params: case.variant.params.canonical(),
            shape: case.shape.shape.canonical(),
            tags: case.shape.tags.clone(),
            model: case.model.as_deref().map(str::to_owned),
            device: case.device().map(str::to_owned),
            status: case.status(),
            reason: case.failure().map(|failure| failure.reason.clone()),
            checked: Some(case.is_checked()),
            unchecked_reason: case.unchecked_reason().map(str::to_owned),
            max_error: case.max_error(),
            round: case.device().and(latest).map(|latest| latest.round),
            median_us: case.median_us(),
            low_us: interval.map(|interval| interval.low),
            high_us: interval.map(|interval| interval.high),
            samples_us: Some(timed.map_or(Vec::new(), |timed| timed.samples.values().to_vec())),
            process_medians_us: timed.and_then(|timed| Some(timed.process_medians.as_ref()?.values().to_vec())),
            launches_per_sample: timed.map(|timed| timed.launches_per_sample),
            noisy: Some(timed.is_some_and(|timed| timed.noisy)),
            stopped_early: Some(timed.is_some_and(|timed| timed.stopped_early)),
            method: timed.map(|timed| timed.method),
            cache: timed.and_then(Measurement::known_cache),
            tflops,
            gflops: tflops.map(|tflops| tflops * 1e3).filter(|gflops| gflops.is_finite()),
            gbps: case.gbps(),
            best: Some(case.is_best()),
            tied: Some(case.is_tied),
            yardstick: Some(case.variant.is_yardstick),
            library: timed.and_then(|timed| timed.library),
            share: case.share(),
            comparisons: Comparisons::of(case, same_as),
            resources: case.resources(),
            conditions: timed.map(|timed| timed.conditions).unwrap_or_default(),
            second_opinion: latest.and_then(|latest| latest.second_opinion.clone()),
            command: transcript.map(|transcript| transcript.command.clone()),
            output: transcript.map(|transcript| transcript.output.clone()),
            warnings: Some(case.warnings().to_vec()),
            audited: Some(case.audit().is_some()),
            audit_seed: case.audit_seed(),
            audit_launches: case.audit().map(|audit| audit.launches),
        }
    }

    /// Takes the case's result out of the entry, or returns `None` if the case has not run.
    pub fn take_result(&mut self, is_on_cpu: bool, place: &Place) -> Result<Option<StoredResult>> {
        let outcome = match self.status.failure_kind() {
            Some(kind) => Outcome::Failed(Failure {
                audit_seed: self.audit_seed,
                ..kind.because(self.reason.take().unwrap_or_default())
            }),
            None if self.status == Status::Pass => {
                Outcome::Pass(self.take_measurement(is_on_cpu).ok_or_else(|| {
                    let (bench, variant, shape) = (&self.bench, &self.variant, &self.shape);
                    place.error(format!(
                        "{bench} {variant} on {shape} is a pass with no usable `samples_us` or `median_us`"
                    ))
                })?)
            }
            None => return Ok(None),
        };
        let work = |rate: Option<f64>, per_microsecond: f64| Some(rate? * self.median_us? * per_microsecond);
        let (flops, bytes) = (work(self.tflops, 1e6), work(self.gbps, 1e3));
        let warnings = self.warnings.take().unwrap_or_default();
        let facts = Facts { flops, bytes, warnings, resources: self.resources, ..Facts::default() };
        let latest = StoredResult::of(CaseResult { outcome, facts }, self.round.unwrap_or(Round::Heat));
        Ok(Some(StoredResult { best: self.best == Some(true), share: self.share, ..latest }))
    }

    /// If the file does not say how the case was timed, the default for its device is assumed.
    fn take_measurement(&mut self, is_on_cpu: bool) -> Option<Measurement> {
        let samples = self.samples_us.take().and_then(Samples::keeping_usable);
        let mut timed = Measurement::from_file(samples.or_else(|| Samples::keeping_usable(self.median_us))?);
        timed.process_medians = self.process_medians_us.take().and_then(Samples::keeping_usable);
        let (method, cache) = if is_on_cpu { (Method::Host, Cache::Warm) } else { (Method::Graph, Cache::Cold) };
        (timed.method, timed.cache) = (self.method.unwrap_or(method), self.cache.unwrap_or(cache));
        timed.audit = self.audit_seed.zip(self.audit_launches).map(|(seed, launches)| PassedAudit { seed, launches });
        timed.launches_per_sample = self.launches_per_sample.unwrap_or(1);
        (timed.stopped_early, timed.library) = (self.stopped_early == Some(true), self.library);
        (timed.noisy, timed.conditions) = (self.noisy == Some(true), self.conditions);
        match (self.max_error, self.unchecked_reason.take()) {
            (Some(max_error), _) => timed.check = Check::Passed { max_error },
            (None, Some(reason)) => timed.check = Check::Unchecked { reason },
            (None, None) if self.checked == Some(true) => timed.check = Check::Reported,
            (None, None) => {}
        }
        Some(timed)
    }
}
