//! A case, as a JSON report has it.

use hipsweep_kernels::model::error::{Place, Result};
use hipsweep_kernels::model::outcome::{Check, Conditions, Measurement, Outcome, Resources};
use hipsweep_kernels::model::samples::Samples;
use hipsweep_kernels::model::settings::{Cache, Method};
use hipsweep_kernels::model::value::Row;
use serde::{Deserialize, Deserializer};

use crate::gate::files::{result, timed};
use crate::record::rows::parse_row;
use crate::record::{Round, Status, Verdict};

#[derive(Deserialize)]
pub struct Entry {
    pub bench: String,
    pub group: Option<String>,
    pub kernel: Option<String>,
    pub variant: String,
    #[serde(default, deserialize_with = "row")]
    pub params: Row,
    #[serde(deserialize_with = "row")]
    pub shape: Row,
    #[serde(default, deserialize_with = "row")]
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
    samples_us: Option<Vec<f64>>,
    launches_per_sample: Option<u32>,
    noisy: Option<bool>,
    stopped_early: Option<bool>,
    method: Option<Method>,
    cache: Option<Cache>,
    tflops: Option<f64>,
    gbps: Option<f64>,
    best: Option<bool>,
    pub tied: Option<bool>,
    pub yardstick: Option<bool>,
    share: Option<f64>,
    #[serde(flatten)]
    resources: Resources,
    #[serde(flatten)]
    conditions: Conditions,
}

fn row<'de, D: Deserializer<'de>>(json: D) -> std::result::Result<Row, D::Error> {
    let row = parse_row(Deserialize::deserialize(json)?);
    row.ok_or_else(|| serde::de::Error::custom("expected an object of numbers, words and lists of sizes"))
}

impl Entry {
    pub fn take_verdict(&mut self, is_on_cpu: bool, place: &Place) -> Result<Option<Verdict>> {
        let outcome = match self.status.failure_kind() {
            Some(kind) => Outcome::Failed(kind.because(self.reason.take().unwrap_or_default())),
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
        let mut result = result(outcome, work(self.tflops, 1e6));
        (result.facts.bytes, result.facts.resources) = (work(self.gbps, 1e3), self.resources);
        let verdict = Verdict::of(result, self.round.unwrap_or(Round::Heat));
        Ok(Some(Verdict { best: self.best == Some(true), share: self.share, ..verdict }))
    }

    /// Where the file does not say how it was timed, that was the default for its device.
    fn take_measurement(&mut self, is_on_cpu: bool) -> Option<Measurement> {
        let samples = self.samples_us.take().and_then(Samples::keeping_usable);
        let mut timed = timed(samples.or_else(|| Samples::keeping_usable(self.median_us))?);
        let (method, cache) = if is_on_cpu { (Method::Host, Cache::Warm) } else { (Method::Graph, Cache::Cold) };
        (timed.method, timed.cache) = (self.method.unwrap_or(method), self.cache.unwrap_or(cache));
        timed.launches_per_sample = self.launches_per_sample.unwrap_or(1);
        timed.stopped_early = self.stopped_early == Some(true);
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
