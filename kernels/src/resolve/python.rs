//! Jobs that a Python function runs. Its `inputs` take the place of `[prepare]`.

use super::{ResolvedCase, Result};
use crate::expr::Expr;
use crate::job::{
    Action, Buffer, Build, Candidate, Compiler, Job, PythonCall, PythonCase, PythonPart, Reference, SharedCode,
};
use crate::manifest::PythonBench;
use crate::model::device::Runtime;
use crate::model::value::Row;

impl ResolvedCase<'_> {
    pub(super) fn python(&self, bench: &PythonBench) -> Result<Job> {
        let case = PythonCase {
            file: bench.file.clone(),
            digest: bench.digest.clone(),
            bench: self.kernel().name.clone(),
            shape: self.shape.clone(),
            params: self.params.clone(),
            is_autotuned: bench.is_autotuned,
        };
        let amount = |expr: &Option<Expr>| expr.as_ref().map(|expr| self.amount(expr)).transpose();
        // On `cpu`, Triton's interpreter runs the kernels.
        let compiles = bench.uses_triton && self.device.is_some_and(|device| device.runtime != Runtime::Cpu);
        let own = PythonCall {
            part: PythonPart::Function,
            build: compiles.then(|| triton_build(&case)),
            tolerance: amount(&self.kernel().tolerance)?,
            scale: amount(&bench.scale)?,
            max_wrong: self.max_wrong(bench.max_wrong.as_ref())?,
            results: String::new(),
            case,
        };

        let shared = |part| {
            let case = PythonCase { params: Row::default(), ..own.case.clone() };
            shared_call(PythonCall { case, part, build: None, ..own.clone() }, Vec::new())
        };
        Ok(Job {
            reference: bench.has_reference.then(|| Reference::Kernel(shared(PythonPart::Reference))),
            prepare: Some(shared(PythonPart::Inputs)),
            ..self.job(Candidate { buffers: Vec::new(), action: Action::Python(Box::new(own.clone())) })?
        })
    }

    pub(super) fn python_reference(&self, names: [&String; 3], kernel: &Candidate) -> Reference {
        let ([file, digest, bench], shape) = (names.map(String::clone), self.shape.clone());
        let case = PythonCase { file, digest, bench, shape, params: Row::default(), is_autotuned: false };
        let (build, tolerance, scale, max_wrong, results) = Default::default();
        let call =
            PythonCall { case, part: PythonPart::ManifestReference, build, tolerance, scale, max_wrong, results };
        Reference::Kernel(shared_call(call, kernel.shared_buffers().cloned().collect()))
    }
}

fn shared_call(call: PythonCall, buffers: Vec<Buffer>) -> SharedCode {
    SharedCode { common: Some(Box::new(Candidate { buffers, action: Action::Python(Box::new(call)) })), own: None }
}

fn triton_build(case: &PythonCase) -> Build {
    let (include, defines, flags, entries) = Default::default();
    let (source, digest, python) = (case.file.clone(), case.digest.clone(), Some(Box::new(case.clone())));
    Build { compiler: Compiler::Triton, source, digest, include, defines, flags, entries, python }
}
