//! How a sweep's cases find their equals among a baseline's.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use hipsweep_kernels::value::{Row, Variant, is_identifier};
use itertools::Itertools;

use super::{Card, Former};
use crate::record::{BenchName, Case, TaggedShape};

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
    shape.token().map(key)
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
