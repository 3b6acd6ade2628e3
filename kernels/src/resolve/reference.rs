//! The reference that judges a case.

use itertools::Itertools;

use super::{ResolvedCase, Result, Unresolved};
use crate::job::{Candidate, Reference, ReferenceCommand, Role};
use crate::manifest::ReferenceSpec;
use crate::model::value::Row;

impl ResolvedCase<'_> {
    pub(super) fn reference(&self, spec: &ReferenceSpec, program: &Candidate) -> Result<Reference> {
        let (code, fixed_params, place) = match spec {
            ReferenceSpec::Kernel { code, params, place } => (code, params, place),
            ReferenceSpec::Command { words, files } => {
                let words = words.iter().map(|word| self.text(word)).try_collect()?;
                return Ok(Reference::Command(ReferenceCommand { words, files: files.clone() }));
            }
        };
        let built_on = |params: &Row| -> Result<Box<Candidate>> {
            let mut params = params.clone();
            fixed_params.iter().for_each(|(name, value)| params.set(name, value.clone()));
            let mut reference = self.with(params).candidate(code).map_err(|why| match why {
                Unresolved::Skipped(why) => Unresolved::Skipped(format!("the reference: {why}")),
                other => other,
            })?;
            // The variant's own tolerance and scale apply, and not the reference's.
            let shared = reference.buffers.iter_mut().filter(|buffer| buffer.role != Role::Scratch);
            for (theirs, ours) in shared.zip(program.shared_buffers()) {
                (theirs.tolerance, theirs.scale) = (ours.tolerance, ours.scale);
            }
            if reference.shared_buffers().ne(program.shared_buffers()) {
                return Err(place.error("the reference's `params` change the size or data of a buffer").into());
            }
            Ok(Box::new(reference))
        };
        let (first, own) = (&self.bench.reference_params, built_on(&self.params));
        if *first == self.params {
            return Ok(Reference::Kernel { common: Some(own?), own: None });
        }
        match built_on(first).ok() {
            Some(common) if own.as_ref().is_ok_and(|own| *own == common) => {
                Ok(Reference::Kernel { common: Some(common), own: None })
            }
            // Params that a rule forbids on this shape may well give a wrong answer on it.
            Some(common) if self.with(first.clone()).check_rules().is_ok() => {
                Ok(Reference::Kernel { common: Some(common), own: own.ok() })
            }
            _ => Ok(Reference::Kernel { common: None, own: Some(own?) }),
        }
    }

    fn with(&self, params: Row) -> Self {
        ResolvedCase::new(self.bench, params, self.shape, self.device)
    }
}
