//! A baseline's cases, and how a sweep's cases find their equals among them.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::io;
use std::sync::Arc;

use hipsweep_kernels::outcome::Measurement;
use hipsweep_kernels::settings::{Cache, Method};
use hipsweep_kernels::value::{Row, Variant, is_identifier};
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
    pub only_on: Option<Arc<str>>,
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

    /// A container has a new host name each time, and a mask changes the index.
    pub fn is(&self, other: &Self) -> bool {
        if self.uuid.is_empty() || other.uuid.is_empty() { self.id == other.id } else { self.uuid == other.uuid }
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
            only_on: case.only_on,
        });
        formers.collect()
    }

    pub fn as_missing(&self) -> Case {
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

/// Of a bench's variant. One that is named after its params is the same in any order of them; a value may hold commas.
fn entrant(name: &BenchName, variant: &Variant) -> u64 {
    let pieces = variant.name.split(',').collect_vec();
    let begins_param = |piece: &str| piece.split_once('=').is_some_and(|(param, _)| is_identifier(param));
    key((&name.bench, pieces.chunk_by(|_, next| !begins_param(next)).sorted().collect_vec()))
}

/// But for the model.
fn identity(entrant: u64, shape: &Row) -> u64 {
    key((entrant, shape.identity()))
}

fn on_card(identity: u64, card: Option<&Card>) -> impl Iterator<Item = u64> {
    let names = card.into_iter().flat_map(|card| [&card.id, &card.uuid]).filter(|name| !name.is_empty());
    names.map(move |name| key((identity, name)))
}

fn token(shape: &TaggedShape) -> Option<u64> {
    shape.tags.get("token").map(key)
}

impl Formers {
    pub fn new(cases: Vec<Former>) -> Self {
        let keys = cases.iter().enumerate().flat_map(|(index, case)| {
            let entrant = entrant(&case.name, &case.variant);
            let identity = identity(entrant, &case.shape.shape);
            let keys = [Some(identity), case.timing.map(|_| entrant), token(&case.shape)].into_iter().flatten();
            keys.chain(on_card(identity, case.device.as_deref())).map(move |key| (key, index))
        });
        Self { by_key: keys.into_group_map(), cases }
    }

    fn under(&self, key: u64) -> impl Iterator<Item = usize> {
        self.by_key.get(&key).into_iter().flatten().copied()
    }

    /// The index of the case's equal, or else of one that differs only in its model.
    pub fn equal_of(&self, case: &Case, card: Option<&Card>) -> Option<usize> {
        let is_alike = |index: &usize| self.cases[*index].model == case.model;
        let entrant = entrant(&case.name, &case.variant);
        let identity = identity(entrant, &case.shape.shape);
        match self.under(identity).filter(is_alike).at_most_one() {
            Ok(Some(only)) => Some(only),
            Ok(None) => {
                self.under(identity).next().or_else(|| self.by_token(case)).or_else(|| self.by_task(case, entrant))
            }
            // The baseline ran on each device. The partitions of a card can share its UUID.
            Err(_) => on_card(identity, card).flat_map(|key| self.under(key)).filter(is_alike).min_by_key(|index| {
                let former = &self.cases[*index];
                (!former.ran_on(card), former.device.as_deref() != card)
            }),
        }
    }

    /// Whether the baseline has the case, on whichever device.
    pub fn knows(&self, case: &Case) -> bool {
        self.under(identity(entrant(&case.name, &case.variant), &case.shape.shape)).next().is_some()
    }

    /// rocFFT's files know no bench or model, so there a transform's token is its identity. Of several, the fastest.
    fn by_token(&self, case: &Case) -> Option<usize> {
        let time =
            |index: &usize| self.cases[*index].timing.map_or(f64::INFINITY, |timing| timing.summary.estimate.median);
        let foreign =
            self.under(token(&case.shape)?).filter(|index| case.model.is_none() || self.cases[*index].model.is_none());
        foreign.min_by(|a, b| time(a).total_cmp(&time(b)))
    }

    /// A task names its shapes as it runs, so one that fails has none, and stands for all that it has when it passes.
    fn by_task(&self, case: &Case, entrant: u64) -> Option<usize> {
        let has_failed = case.status().is_failure();
        if has_failed != case.shape.shape.0.is_empty() {
            return None;
        }
        let mut others = self.under(if has_failed { entrant } else { identity(entrant, &Row::default()) });
        others.find(|index| self.cases[*index].model == case.model && self.cases[*index].timing.is_some() == has_failed)
    }
}
