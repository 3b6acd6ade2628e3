//! Reads a JSON report back. Only a case's identity, status and time are needed, so a team may trim the rest.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::sync::Arc;

use hipsweep_kernels::device::{Ceilings, Device, Runtime};
use hipsweep_kernels::error::{InputError, Place, Result};
use hipsweep_kernels::outcome::{Check, Conditions, Measurement, Outcome, Resources};
use hipsweep_kernels::samples::Samples;
use hipsweep_kernels::settings::{Cache, Method};
use hipsweep_kernels::space::refuse_too_many;
use hipsweep_kernels::value::{Row, Variant};
use indexmap::IndexSet;
use serde::{Deserialize, Deserializer};

use super::{result, timed};
use crate::record::{
    BenchName, Case, JoinedDevice, Progress, Report, Round, State, Status, Sweep, TaggedShape, Verdict,
};
use crate::report::json::{FORMAT, parse_row};

#[derive(Deserialize)]
#[serde(expecting = "a report with `format` and `cases`")]
struct File {
    format: u32,
    #[serde(default)]
    sweep: SweepEntry,
    #[serde(default)]
    devices: Vec<DeviceEntry>,
    cases: Vec<Entry>,
}

#[derive(Default, Deserialize)]
struct SweepEntry {
    id: Option<String>,
    name: Option<String>,
    label: Option<String>,
    state: Option<State>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DeviceEntry {
    id: String,
    host: String,
    index: u32,
    runtime: Option<Runtime>,
    name: Option<String>,
    model: String,
    target: Option<String>,
    arch: String,
    compute_units: u32,
    warp_size: u32,
    shared_memory_bytes: u64,
    memory_bytes: u64,
    uuid: Option<String>,
    copy_gbps: Option<f64>,
    fp32_tflops: Option<f64>,
}

#[derive(Deserialize)]
struct Entry {
    bench: String,
    group: Option<String>,
    kernel: Option<String>,
    variant: String,
    #[serde(default, deserialize_with = "row")]
    params: Row,
    #[serde(deserialize_with = "row")]
    shape: Row,
    #[serde(default, deserialize_with = "row")]
    tags: Row,
    model: Option<String>,
    device: Option<String>,
    status: Status,
    reason: Option<String>,
    checked: Option<bool>,
    unchecked_reason: Option<String>,
    max_error: Option<f64>,
    round: Option<Round>,
    median_us: Option<f64>,
    samples_us: Option<Vec<f64>>,
    launches_per_sample: Option<u32>,
    noisy: Option<bool>,
    method: Option<Method>,
    cache: Option<Cache>,
    tflops: Option<f64>,
    gbps: Option<f64>,
    best: Option<bool>,
    tied: Option<bool>,
    yardstick: Option<bool>,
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

/// One copy of each name and shape serves all the cases that have it.
fn shared<T: Hash + Eq + ?Sized>(known: &mut HashSet<Arc<T>>, value: impl Into<Arc<T>>) -> Arc<T> {
    let value = value.into();
    known.get(&value).cloned().unwrap_or_else(|| {
        known.insert(value.clone());
        value
    })
}

fn newer(format: u32, place: &Place) -> InputError {
    place.error(format!("it has format {format}, and this hipsweep reads format {FORMAT}; upgrade it"))
}

pub fn read(text: &str, place: &Place) -> Result<Report> {
    #[derive(Deserialize)]
    struct Stamp {
        format: u32,
    }
    let file: File = serde_json::from_str(text).map_err(|why| match serde_json::from_str(text) {
        Ok(Stamp { format }) if format > FORMAT => newer(format, place),
        _ => Place { line: Some(why.line()), ..place.clone() }.error(format!("not a hipsweep report: {why}")),
    })?;
    if file.format > FORMAT {
        return Err(newer(file.format, place));
    }
    refuse_too_many(file.cases.len() as u64, place)?;
    let cpus = file.devices.iter().filter(|device| device.runtime == Some(Runtime::Cpu));
    let cpus: HashSet<&str> = cpus.map(|device| device.id.as_str()).collect();
    let (mut names, mut variants, mut shapes, mut words) = Default::default();
    let (mut contests, mut copies, mut cases) = (IndexSet::new(), HashMap::new(), Vec::new());
    for mut entry in file.cases {
        let is_on_cpu = entry.device.as_deref().is_some_and(|device| cpus.contains(device));
        let verdict = entry.take_verdict(is_on_cpu, place)?;
        let Entry { bench, group, kernel, variant, params, shape, tags, model, device, status, yardstick, .. } = entry;
        let [group, kernel] = [group, kernel].map(|name| name.unwrap_or_else(|| bench.clone()));
        let [model, device] = [model, device].map(|name| name.map(|name| shared::<str>(&mut words, name)));
        let progress = match verdict {
            Some(verdict) => Progress::Decided { device, verdict: Box::new(verdict) },
            None if status == Status::Planned => Progress::Planned,
            None => Progress::Pending,
        };
        let name = shared(&mut names, BenchName { bench, group, kernel });
        let variant = shared(&mut variants, Variant { name: variant, params, is_yardstick: yardstick == Some(true) });
        let shape = shared(&mut shapes, TaggedShape { shape, tags });
        // Under --each-device a case comes once for each device, and each device has a contest of its own.
        let copy = copies.entry((name.clone(), variant.clone(), shape.clone(), model.clone())).or_insert(0_usize);
        *copy += 1;
        let contest = contests.insert_full((name.group.clone(), shape.shape.identity(), model.clone(), *copy)).0;
        cases.push(Case {
            is_tied: entry.tied == Some(true),
            ..Case::new(contest, name, variant, shape, model, progress)
        });
    }
    let is_each_device = copies.values().any(|copies| *copies > 1);
    if is_each_device {
        cases.iter_mut().for_each(|case| case.only_on = case.device().map(|device| shared::<str>(&mut words, device)));
    }
    cases.sort_by_key(|case| case.contest);
    let SweepEntry { id, name, label, state } = file.sweep;
    let named = Sweep::unstored(name.unwrap_or_else(|| place.origin.to_string()));
    let sweep = Sweep { id, label, state: state.unwrap_or(State::Done), ..named };
    let mut report = Report::new(sweep, cases);
    (report.is_each_device, report.devices) = (is_each_device, file.devices.into_iter().map(device).collect());
    Ok(report)
}

impl Entry {
    fn take_verdict(&mut self, is_on_cpu: bool, place: &Place) -> Result<Option<Verdict>> {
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

fn device(entry: DeviceEntry) -> JoinedDevice {
    let DeviceEntry { id, host, index, compute_units, warp_size, shared_memory_bytes, memory_bytes, .. } = entry;
    let device = Device {
        runtime: entry.runtime.unwrap_or(Runtime::Hip),
        name: entry.name.unwrap_or(entry.model),
        target: entry.target.unwrap_or(entry.arch),
        uuid: entry.uuid.unwrap_or_default(),
        index,
        compute_units,
        warp_size,
        shared_memory_bytes,
        memory_bytes,
        max_block_threads: 0,
        last_level_cache_bytes: 0,
        pci_address: String::new(),
        driver_version: String::new(),
        runtime_version: String::new(),
        firmware_version: String::new(),
        compiler_version: String::new(),
    };
    let ceilings = Ceilings { copy_gbps: entry.copy_gbps, fp32_tflops: entry.fp32_tflops };
    JoinedDevice { id, host, device, ceilings, set_aside: None }
}
