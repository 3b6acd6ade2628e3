//! Matches each of a sweep's cases with its equal in a baseline.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::io;
use std::sync::Arc;

use hipsweep_kernels::model::value::{Row, Variant, is_identifier};
use itertools::Itertools;

use crate::record::{BaselineCases, BenchName, Case, DeviceIdentity, TaggedShape, interned};

/// Finds cases in a baseline. It keeps about a hundred bytes of each, and leaves the rest where it is stored.
pub struct BaselineIndex {
    pub name: String,
    pub cases: Arc<dyn BaselineCases>,
    outlines: Vec<Outline>,
    /// Hashes of identities, sorted, each with the index of a case that has it.
    keys: Vec<(u64, usize)>,
}

/// What tells apart the cases that share a key.
struct Outline {
    model: Option<Arc<str>>,
    device: Option<Arc<DeviceIdentity>>,
    median: Option<f64>,
    is_best: bool,
}

fn key(parts: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(parts)
}

/// Hashes a bench's variant. A name made of params hashes the same in any order of them. A value may hold commas.
fn entrant(name: &BenchName, variant: &Variant) -> u64 {
    let pieces = variant.name.split(',').collect_vec();
    let begins_param = |piece: &str| piece.split_once('=').is_some_and(|(param, _)| is_identifier(param));
    key((&name.bench, pieces.chunk_by(|_, next| !begins_param(next)).sorted().collect_vec()))
}

/// Hashes a case's identity, except for its model.
fn identity(entrant: u64, shape: &Row) -> u64 {
    key((entrant, shape.identity()))
}

fn on_device(identity: u64, device_identity: Option<&DeviceIdentity>) -> impl Iterator<Item = u64> {
    let names = device_identity
        .into_iter()
        .flat_map(|device_identity| [&device_identity.id, &device_identity.uuid])
        .filter(|name| !name.is_empty());
    names.map(move |name| key((identity, name)))
}

fn winner(name: &BenchName, shape: &TaggedShape) -> u64 {
    key((&name.group, shape.shape.identity()))
}

fn token(shape: &TaggedShape) -> Option<u64> {
    shape.fft_token().map(key)
}

impl BaselineIndex {
    pub fn new(name: String, cases: Arc<dyn BaselineCases>) -> io::Result<Self> {
        let (mut outlines, mut keys, mut models, mut devices) =
            (Vec::new(), Vec::new(), HashSet::new(), HashSet::new());
        for index in 0..cases.count() {
            let case = cases.get(index)?;
            let entrant = entrant(&case.name, &case.variant);
            let identity = identity(entrant, &case.shape.shape);
            let won = case.is_best.then(|| winner(&case.name, &case.shape));
            let own = [Some(identity), case.timing.map(|_| entrant), token(&case.shape), won].into_iter().flatten();
            keys.extend(own.chain(on_device(identity, case.device.as_deref())).map(|key| (key, index)));
            outlines.push(Outline {
                is_best: case.is_best,
                model: case.model.map(|model| interned(&mut models, model)),
                device: case.device.map(|device| interned(&mut devices, device)),
                median: case.timing.map(|timing| timing.summary.estimate.median),
            });
        }
        keys.sort_unstable();
        Ok(Self { name, cases, outlines, keys })
    }

    fn under(&self, key: u64) -> impl Iterator<Item = usize> {
        let from_first = &self.keys[self.keys.partition_point(|(other, _)| *other < key)..];
        from_first.iter().take_while(move |(other, _)| *other == key).map(|(_, index)| *index)
    }

    /// The device on which the case's equal ran.
    pub fn device_of(&self, case: &Case) -> Option<Arc<DeviceIdentity>> {
        self.outlines[self.equal_of(case, None)?].device.clone()
    }

    /// Finds the index of the case's equal, or else of a case that differs only in its model.
    pub fn equal_of(&self, case: &Case, device_identity: Option<&DeviceIdentity>) -> Option<usize> {
        let is_alike = |index: &usize| self.outlines[*index].model == case.model;
        let entrant = entrant(&case.name, &case.variant);
        let identity = identity(entrant, &case.shape.shape);
        match self.under(identity).filter(is_alike).at_most_one() {
            Ok(Some(only)) => Some(only),
            Ok(None) => {
                let first = self.under(identity).next();
                let on_another_model = first.filter(|index| self.outlines[*index].model.is_some());
                on_another_model.or_else(|| self.by_token(case)).or(first).or_else(|| self.by_task(case, entrant))
            }
            // The baseline ran with `--each-device`. The partitions of one GPU can share its UUID.
            Err(_) => on_device(identity, device_identity).flat_map(|key| self.under(key)).filter(is_alike).min_by_key(
                |index| {
                    let device = self.outlines[*index].device.as_deref();
                    (
                        !device
                            .zip(device_identity)
                            .is_some_and(|(device, device_identity)| device.is(device_identity)),
                        device != device_identity,
                    )
                },
            ),
        }
    }

    /// Finds the winner of the case's group and shape, on its model and its device if the baseline has those.
    pub fn winner_beside(&self, case: &Case, device: Option<&DeviceIdentity>) -> Option<usize> {
        self.under(winner(&case.name, &case.shape)).min_by_key(|index| {
            let outline = &self.outlines[*index];
            (
                outline.model != case.model,
                !outline.device.as_deref().zip(device).is_some_and(|(theirs, own)| theirs.is(own)),
            )
        })
    }

    pub fn is_winner(&self, index: usize) -> bool {
        self.outlines[index].is_best
    }

    /// Whether the baseline has the case on any device.
    pub fn knows(&self, case: &Case) -> bool {
        self.under(identity(entrant(&case.name, &case.variant), &case.shape.shape)).next().is_some()
    }

    /// The cases that match a transform by its token, since rocFFT's files name no bench or model.
    pub fn with_token_of(&self, case: &Case) -> impl Iterator<Item = usize> {
        let alike = token(&case.shape).into_iter().flat_map(|token| self.under(token));
        alike.filter(|index| case.model.is_none() || self.outlines[*index].model.is_none())
    }

    /// Takes the fastest, since rocFFT's tables may have a transform once for each device.
    fn by_token(&self, case: &Case) -> Option<usize> {
        let time = |index: &usize| self.outlines[*index].median.unwrap_or(f64::INFINITY);
        self.with_token_of(case).min_by(|a, b| time(a).total_cmp(&time(b)))
    }

    /// Matches a task that failed on one side. A task reports its shapes as it runs, so a failed task has none, and
    /// matches every shape that it has when it passes.
    fn by_task(&self, case: &Case, entrant: u64) -> Option<usize> {
        let has_failed = case.status().is_failure();
        if has_failed != case.shape.shape.0.is_empty() {
            return None;
        }
        let mut others = self.under(if has_failed { entrant } else { identity(entrant, &Row::default()) });
        others.find(|index| {
            self.outlines[*index].model == case.model && self.outlines[*index].median.is_some() == has_failed
        })
    }
}
