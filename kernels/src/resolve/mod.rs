//! Turns a kernel, a variant, a shape and a device into a job, or into the reason for skipping it.

mod args;
mod code;
mod external;
mod launch;
mod library;
mod python;
mod reference;

use std::sync::Arc;

use crate::expr::{Expr, LetError, Scope, Template};
use crate::job::{Candidate, Job};
use crate::manifest::{Body, Kernel};
use crate::model::device::Device;
use crate::model::dtype::Number;
use crate::model::error::InputError;
use crate::model::value::{Row, Shape, UNSUPPORTED, Variant};
use crate::workload::Workload;

/// Why a case has no job.
#[derive(Debug)]
pub enum Unresolved {
    /// A rule or a limit forbids the case.
    Skipped(String),
    /// The manifest makes no sense for the case.
    Invalid(InputError),
    /// No device was given, and the answer depends on one.
    NeedsDevice,
}

impl From<InputError> for Unresolved {
    fn from(error: InputError) -> Self {
        Self::Invalid(error)
    }
}

type Result<T> = std::result::Result<T, Unresolved>;

/// A kernel as one sweep runs it.
pub struct Bench {
    pub kernel: Arc<Kernel>,
    /// The first variant's params. Every case builds its reference with them, so that one answer judges all variants,
    /// on any device and in any order.
    pub reference_params: Row,
    /// The vendor's library to use, as a path on the node.
    pub library: Option<String>,
}

pub fn resolve(bench: &Bench, variant: &Variant, shape: &Shape, device: Option<&Device>) -> Result<Job> {
    if let Some(asked) = shape.get(UNSUPPORTED) {
        let (kernel, cure) = (&bench.kernel.name, "--set overrides a column");
        return Err(Unresolved::Skipped(format!(
            "in its row of the shape list {asked}, which {kernel} cannot run; {cure}"
        )));
    }
    if variant.is_yardstick {
        return ResolvedCase::new(bench, bench.reference_params.clone(), shape, device).yardstick().map_err(|why| {
            match why {
                // If the manifest is at fault, the first variant reports the error, so the yardstick is only skipped.
                Unresolved::Invalid(error) => Unresolved::Skipped(error.message),
                other => other,
            }
        });
    }
    let case = ResolvedCase::new(bench, variant.params.clone(), shape, device);
    let all_rules_applied = case.check_rules()?;
    // A `let` that is past a limit is refused even if nothing reads it.
    let over_limit = case.broken_let.as_ref().filter(|broken| broken.is_over_limit);
    let job = match (over_limit, &bench.kernel.body) {
        (Some(broken), _) => Err(broken.error.clone().into()),
        (None, Body::Code(code)) if bench.kernel.workload == Workload::Fft => case.fft(code),
        (None, Body::Code(code)) => case.candidate(code).and_then(|own| case.job(own)),
        (None, Body::External(external)) => case.external(external),
        (None, Body::Python(python)) => case.python(python),
    };
    match job {
        // A rule that needs a device was not applied, and may be there to prevent this very error.
        Err(Unresolved::Invalid(_)) if !all_rules_applied => Err(Unresolved::NeedsDevice),
        job => job,
    }
}

struct ResolvedCase<'a> {
    bench: &'a Bench,
    params: Row,
    shape: &'a Shape,
    device: Option<&'a Device>,
    scope: Scope,
    /// The first `let` that has no value. It is an error only if no rule skips the case.
    broken_let: Option<LetError>,
}

impl<'a> ResolvedCase<'a> {
    fn new(bench: &'a Bench, params: Row, shape: &'a Shape, device: Option<&'a Device>) -> Self {
        let mut scope = Scope::new(&[shape, &params], device);
        let mut broken_let = None;
        for (name, expr) in &bench.kernel.lets {
            if scope.covers(expr) {
                broken_let = broken_let.or(scope.define(name, expr).err());
            }
        }
        Self { bench, params, shape, device, scope, broken_let }
    }

    fn kernel(&self) -> &'a Kernel {
        &self.bench.kernel
    }

    fn scope_for(&self, expr: &Expr) -> Result<&Scope> {
        match &self.broken_let {
            _ if self.scope.covers(expr) => Ok(&self.scope),
            Some(broken) => Err(broken.error.clone().into()),
            None if self.device.is_none() => Err(Unresolved::NeedsDevice),
            None => Err(expr.fault(&self.scope, "reads a name that this case does not have").into()),
        }
    }

    fn truth(&self, expr: &Expr) -> Result<bool> {
        Ok(expr.truth(self.scope_for(expr)?)?)
    }

    fn number(&self, expr: &Expr) -> Result<Number> {
        Ok(expr.number(self.scope_for(expr)?)?)
    }

    fn count(&self, expr: &Expr) -> Result<u128> {
        Ok(expr.count(self.scope_for(expr)?)?)
    }

    fn amount(&self, expr: &Expr) -> Result<f64> {
        Ok(expr.amount(self.scope_for(expr)?)?)
    }

    fn text(&self, template: &Template) -> Result<String> {
        template.exprs().try_for_each(|expr| self.scope_for(expr).map(drop))?;
        Ok(template.render(&self.scope)?)
    }

    fn job(&self, candidate: Candidate) -> Result<Job> {
        let Kernel { reference, prepare, finish, flops, bytes, .. } = self.kernel();
        let reference = reference.as_ref().map(|spec| self.reference(spec, &candidate)).transpose()?;
        let amount = |expr: &Option<Expr>| expr.as_ref().map(|expr| self.amount(expr)).transpose();
        let [prepare, finish] =
            [prepare, finish].map(|spec| spec.as_ref().map(|spec| self.shared_code(spec, &candidate)).transpose());
        Ok(Job {
            candidate,
            reference,
            prepare: prepare?,
            finish: finish?,
            flops: amount(flops)?,
            bytes: amount(bytes)?,
        })
    }

    /// Skips the case if it breaks a rule. Otherwise returns whether every rule could be applied.
    fn check_rules(&self) -> Result<bool> {
        let mut undecided = false;
        for rule in &self.kernel().rules {
            match self.truth(&rule.test) {
                Ok(true) => {}
                Err(Unresolved::NeedsDevice) => undecided = true,
                // An earlier rule may exist to keep this one from being evaluated.
                Err(Unresolved::Invalid(_)) if undecided => {}
                Err(other) => return Err(other),
                Ok(false) => {
                    let needs = format!("requires {}{}", rule.test.source, rule.test.values_read(&self.scope));
                    return Err(Unresolved::Skipped(match &rule.reason {
                        Some(reason) => format!("{}: {needs}", self.text(reason)?),
                        None => needs,
                    }));
                }
            }
        }
        Ok(!undecided)
    }
}
