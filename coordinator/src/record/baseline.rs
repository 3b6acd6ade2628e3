//! What is kept of a baseline's cases and their devices.

use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::Arc;

use hipsweep_kernels::model::outcome::Measurement;
use hipsweep_kernels::model::settings::{Blas, Cache, Method};
use hipsweep_kernels::model::value::Variant;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{BenchName, Case, JoinedDevice, Progress, Report, Status, TaggedShape};
use crate::stats::SampleSummary;

/// One case of a baseline. This type is stored, so fields are only ever added.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BaselineCase {
    pub name: Arc<BenchName>,
    pub variant: Arc<Variant>,
    pub shape: Arc<TaggedShape>,
    /// The device model, or `None` for a case from another tool's file, which names none.
    pub model: Option<Arc<str>>,
    pub only_on: Option<Arc<str>>,
    pub device: Option<Arc<DeviceIdentity>>,
    pub status: Status,
    pub timing: Option<BaselineTiming>,
    /// The case's number in the stored sweep from which it can be rerun.
    pub number: Option<usize>,
    /// Whether all the case's code is stored. A vendor's library is not, nor is a program already on the nodes.
    pub is_all_stored: bool,
    #[serde(default)]
    pub is_best: bool,
}

/// What two sweeps can use to recognise the same device.
#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct DeviceIdentity {
    pub id: String,
    pub uuid: String,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct BaselineTiming {
    pub summary: SampleSummary,
    pub method: Method,
    pub cache: Cache,
    /// Whether the device was throttled, or in use by another process.
    pub is_disturbed: bool,
    pub stopped_early: bool,
    /// Whether the summary is of one process's samples, and so shows nothing of how processes differ.
    #[serde(default)]
    pub is_one_process: bool,
    #[serde(default)]
    pub library: Option<Blas>,
}

impl From<&Measurement> for BaselineTiming {
    fn from(timed: &Measurement) -> Self {
        let Measurement { method, cache, conditions, stopped_early, library, .. } = *timed;
        let is_disturbed = conditions.throttled == Some(true) || conditions.shared == Some(true);
        let is_one_process = timed.process_medians.is_some() && timed.independent_samples().values().len() == 1;
        let mut summary =
            SampleSummary::from(if is_one_process { &timed.samples } else { timed.independent_samples() });
        summary.estimate = summary.estimate.around(timed.estimate().median);
        Self { summary, method, cache, is_disturbed, stopped_early, is_one_process, library }
    }
}

impl DeviceIdentity {
    pub fn of(joined: &JoinedDevice) -> Self {
        Self { id: joined.id.clone(), uuid: joined.device.uuid.clone() }
    }

    /// Compares by UUID where both have one, since a container's host name changes and so does a masked device's index.
    pub fn is(&self, other: &Self) -> bool {
        if self.uuid.is_empty() || other.uuid.is_empty() { self.id == other.id } else { self.uuid == other.uuid }
    }
}

/// The identities of a sweep's devices, by device id.
pub struct DeviceIdentities(HashMap<String, Arc<DeviceIdentity>>);

impl DeviceIdentities {
    pub fn new(devices: &[JoinedDevice]) -> Self {
        Self(devices.iter().map(|joined| (joined.id.clone(), Arc::new(DeviceIdentity::of(joined)))).collect())
    }

    pub fn of(&self, case: &Case) -> Option<Arc<DeviceIdentity>> {
        let id = case.device()?;
        Some(self.0.get(id).cloned().unwrap_or_else(|| Arc::new(DeviceIdentity { id: id.into(), uuid: String::new() })))
    }
}

impl BaselineCase {
    /// Reads the report's cases that ran.
    pub fn all_of(report: &Report) -> impl Iterator<Item = io::Result<Self>> {
        let identities = DeviceIdentities::new(&report.devices);
        let benches = report.provenance.iter().flat_map(|provenance| &provenance.benches);
        let has_sources: HashSet<&str> =
            benches.filter(|bench| bench.files.len() > 1).map(|bench| &*bench.name).collect();
        report.cases().filter_ok(has_run).map_ok(move |case| Self {
            device: identities.of(&case),
            status: case.status(),
            number: case.number,
            is_best: case.is_best(),
            is_all_stored: has_sources.contains(&*case.name.bench)
                && !case.variant.is_yardstick
                && case.shape.fft_token().is_none(),
            timing: case.measurement().map(BaselineTiming::from),
            name: case.name,
            variant: case.variant,
            shape: case.shape,
            model: case.model,
            only_on: case.only_on,
        })
    }

    fn as_missing(&self) -> Case {
        let case = Case::new(
            0,
            self.name.clone(),
            self.variant.clone(),
            self.shape.clone(),
            self.model.clone(),
            Progress::Pending,
        );
        Case { only_on: self.only_on.clone(), ..case }
    }

    pub fn ran_on(&self, identity: Option<&DeviceIdentity>) -> bool {
        self.device.as_deref().zip(identity).is_some_and(|(own, identity)| own.is(identity))
    }
}

pub fn has_run(case: &Case) -> bool {
    case.status() == Status::Pass || case.status().is_failure()
}

/// A baseline's cases by index, wherever they are kept. A large baseline need not fit in memory.
pub trait BaselineCases: Send + Sync {
    fn count(&self) -> usize;
    fn get(&self, index: usize) -> io::Result<BaselineCase>;
}

impl BaselineCases for Vec<BaselineCase> {
    fn count(&self) -> usize {
        self.len()
    }

    fn get(&self, index: usize) -> io::Result<BaselineCase> {
        self.as_slice().get(index).cloned().ok_or_else(|| io::ErrorKind::NotFound.into())
    }
}

/// The baseline's cases that a sweep lacks.
#[derive(Clone)]
pub struct MissingCases {
    pub among: Arc<dyn BaselineCases>,
    pub indices: Vec<usize>,
}

impl MissingCases {
    pub fn count(&self) -> usize {
        self.indices.len()
    }

    /// Reads the missing cases, with only the identity of each filled in.
    pub fn read(&self) -> impl Iterator<Item = io::Result<Case>> {
        self.indices.iter().map(|&index| Ok(self.among.get(index)?.as_missing()))
    }
}
