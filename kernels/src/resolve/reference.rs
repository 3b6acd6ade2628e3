//! The reference that judges a case, and the other code that a shape's variants share.

use itertools::Itertools;

use super::{ResolvedCase, Result, Unresolved};
use crate::job::{Candidate, Reference, ReferenceCommand, Role, SharedCode};
use crate::manifest::{ReferenceSpec, SharedCodeSpec};
use crate::model::value::Row;

impl ResolvedCase<'_> {
    pub(super) fn reference(&self, spec: &ReferenceSpec, variant: &Candidate) -> Result<Reference> {
        Ok(match spec {
            ReferenceSpec::Kernel(spec) => Reference::Kernel(self.shared_code(spec, variant)?),
            ReferenceSpec::Function { file, name, digest } => self.python_reference([file, digest, name], variant),
            ReferenceSpec::Command { words, files } => {
                let words = words.iter().map(|word| self.text(word)).try_collect()?;
                Reference::Command(ReferenceCommand { words, files: files.clone() })
            }
        })
    }

    pub(super) fn shared_code(&self, spec: &SharedCodeSpec, variant: &Candidate) -> Result<SharedCode> {
        let SharedCodeSpec { code, params: fixed_params, place, title } = spec;
        let built_on = |params: &Row| -> Result<Box<Candidate>> {
            let mut params = params.clone();
            fixed_params.iter().for_each(|(name, value)| params.set(name, value.clone()));
            let mut reference = self.with(params).candidate(code).map_err(|why| match why {
                Unresolved::Skipped(why) => Unresolved::Skipped(format!("{title}: {why}")),
                other => other,
            })?;
            // The variant's own tolerance and scale apply, and not the reference's.
            let shared = reference.buffers.iter_mut().filter(|buffer| buffer.role != Role::Scratch);
            for (theirs, ours) in shared.zip(variant.shared_buffers()) {
                (theirs.tolerance, theirs.scale, theirs.max_wrong) = (ours.tolerance, ours.scale, ours.max_wrong);
            }
            if reference.shared_buffers().ne(variant.shared_buffers()) {
                return Err(place.error(format!("{title}'s `params` change the size or data of a buffer")).into());
            }
            Ok(Box::new(reference))
        };
        let (first, own) = (&self.bench.reference_params, built_on(&self.params));
        if *first == self.params {
            return Ok(SharedCode { common: Some(own?), own: None });
        }
        match built_on(first).ok() {
            Some(common) if own.as_ref().is_ok_and(|own| *own == common) => {
                Ok(SharedCode { common: Some(common), own: None })
            }
            // Params that a rule forbids on this shape may well give a wrong answer on it.
            Some(common) if self.with(first.clone()).check_rules().is_ok() => {
                Ok(SharedCode { common: Some(common), own: own.ok() })
            }
            _ => Ok(SharedCode { common: None, own: Some(own?) }),
        }
    }

    fn with(&self, params: Row) -> Self {
        ResolvedCase::new(self.bench, params, self.shape, self.device)
    }
}
