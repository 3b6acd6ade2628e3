//! A baseline's cases, and how a sweep's cases find their equals among them.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::io;
use std::sync::Arc;

use hipsweep_kernels::outcome::Measurement;
use hipsweep_kernels::settings::{Cache, Method};
use hipsweep_kernels::value::Variant;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::record::{BenchName, Case, JoinedDevice, Progress, Report, Status, TaggedShape};
use crate::stats::Summary;

/// What is kept of one of a baseline's cases. It is stored, so fields are only ever added.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Former {
    pub name: Arc<BenchName>,
    pub variant: Arc<Variant>,
    pub shape: Arc<TaggedShape>,
    /// Other tools' files name none.
    pub model: Option<Arc<str>>,
    pub device: Option<Arc<Card>>,
    pub status: Status,
    pub timing: Option<Timing>,
    /// In the stored sweep from which it can be rerun.
    pub number: Option<usize>,
    /// It is not so of a vendor's library, or of a program that was already on the nodes.
    pub is_all_stored: bool,
}

/// A device, as far as two sweeps can know it to be the same one.
#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Card {
    pub id: String,
    pub uuid: String,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Timing {
    pub summary: Summary,
    pub method: Method,
    pub cache: Cache,
    /// Its device was throttled, or in use by another process.
    pub is_disturbed: bool,
}

impl From<&Measurement> for Timing {
    fn from(Measurement { samples, method, cache, conditions, .. }: &Measurement) -> Self {
        let is_disturbed = conditions.throttled == Some(true) || conditions.shared == Some(true);
        Self { summary: samples.into(), method: *method, cache: *cache, is_disturbed }
    }
}

impl Card {
    pub fn of(joined: &JoinedDevice) -> Self {
        Self { id: joined.id.clone(), uuid: joined.device.uuid.clone() }
    }

    /// An index can name another card under another mask.
    pub fn is(&self, other: &Self) -> bool {
        self.id == other.id && (self.uuid == other.uuid || self.uuid.is_empty() || other.uuid.is_empty())
    }
}

/// A sweep's devices, by id.
pub struct Cards(HashMap<String, Arc<Card>>);

impl Cards {
    pub fn new(devices: &[JoinedDevice]) -> Self {
        Self(devices.iter().map(|joined| (joined.id.clone(), Arc::new(Card::of(joined)))).collect())
    }

    pub fn of(&self, case: &Case) -> Option<Arc<Card>> {
        let id = case.device()?;
        Some(self.0.get(id).cloned().unwrap_or_else(|| Arc::new(Card { id: id.into(), uuid: String::new() })))
    }
}

impl Former {
    /// The cases that ran.
    pub fn all_of(report: &Report) -> io::Result<Vec<Self>> {
        let cards = Cards::new(&report.devices);
        let benches = report.provenance.iter().flat_map(|provenance| &provenance.benches);
        let has_sources: HashSet<&str> =
            benches.filter(|bench| bench.files.len() > 1).map(|bench| &*bench.name).collect();
        let formers = report.cases().filter_ok(has_run).map_ok(|case| Self {
            device: cards.of(&case),
            status: case.status(),
            number: case.number,
            is_all_stored: has_sources.contains(&*case.name.bench)
                && !case.variant.is_yardstick
                && token(&case.shape).is_none(),
            timing: case.measurement().map(Timing::from),
            name: case.name,
            variant: case.variant,
            shape: case.shape,
            model: case.model,
        });
        formers.collect()
    }

    pub fn as_missing(&self) -> Case {
        Case::new(0, self.name.clone(), self.variant.clone(), self.shape.clone(), self.model.clone(), Progress::Pending)
    }

    pub fn ran_on(&self, card: Option<&Card>) -> bool {
        self.device.as_deref().zip(card).is_some_and(|(own, card)| own.is(card))
    }
}

pub fn has_run(case: &Case) -> bool {
    case.status() == Status::Pass || case.status().is_failure()
}

/// Keys are hashes, since a million identities in full would take more memory than the cases.
#[derive(Default)]
pub struct Formers {
    pub cases: Vec<Former>,
    by_key: HashMap<u64, Vec<usize>>,
}

fn key(parts: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(parts)
}

/// The identity but for the model. A variant that is named after its params is the same in any order of them.
fn identity(name: &BenchName, variant: &Variant, shape: &TaggedShape) -> u64 {
    key((&name.bench, variant.name.split(',').sorted().collect_vec(), shape.shape.identity()))
}

fn on_card(identity: u64, card: Option<&Card>) -> Option<u64> {
    card.map(|card| key((identity, &card.id)))
}

fn token(shape: &TaggedShape) -> Option<u64> {
    shape.tags.get("token").map(key)
}

impl Formers {
    pub fn new(cases: Vec<Former>) -> Self {
        let keys = cases.iter().enumerate().flat_map(|(index, case)| {
            let identity = identity(&case.name, &case.variant, &case.shape);
            let keys = [Some(identity), on_card(identity, case.device.as_deref()), token(&case.shape)];
            keys.into_iter().flatten().map(move |key| (key, index))
        });
        Self { by_key: keys.into_group_map(), cases }
    }

    /// The index of the case's equal, or else of one that differs only in its model. rocFFT's files know no bench or
    /// model, so there a transform's token is its identity.
    pub fn equal_of(&self, case: &Case, card: Option<&Card>) -> Option<usize> {
        let under = |key: Option<u64>| key.and_then(|key| self.by_key.get(&key)).into_iter().flatten().copied();
        let is_foreign = |index: &usize| case.model.is_none() || self.cases[*index].model.is_none();
        let is_alike = |index: &usize| self.cases[*index].model == case.model;
        let identity = identity(&case.name, &case.variant, &case.shape);
        match under(Some(identity)).filter(is_alike).at_most_one() {
            Ok(Some(only)) => Some(only),
            Ok(None) => under(Some(identity)).chain(under(token(&case.shape)).filter(is_foreign)).next(),
            // The baseline ran on each device, which is then part of the identity.
            Err(_) => under(on_card(identity, card)).find(is_alike),
        }
    }
}
