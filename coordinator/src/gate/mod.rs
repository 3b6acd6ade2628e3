//! The regression gate: pairs a sweep's cases with a baseline's, and judges each. Only `files` does I/O.

pub mod files;
mod finding;
mod judged;
mod pairing;
mod rerun;
mod significance;

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use itertools::Itertools;

pub use pairing::BaselineIndex;

use crate::record::baseline::{DeviceIdentities, has_run};
use crate::record::{BaselineCase, Basis, Case, Judgement, Report, Rerun, Rules, State, StoredGate};
use finding::{Evidence, Finding};

/// A case that is to be rerun, interleaved with its equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Suspect {
    pub case: usize,
    /// The equal's number in the baseline's sweep, or `None` if the equal is the case's base.
    pub baseline_case: Option<usize>,
}

#[derive(Default)]
pub struct Gate {
    pub rules: Rules,
    pub baseline: Option<BaselineIndex>,
    /// Whether the baseline was cut short.
    pub is_unfinished: bool,
    pub has_bases: bool,
    /// The reruns so far, by case number and by whether they were against the baseline or the base.
    pub reruns: HashMap<(usize, Basis), Vec<Rerun>>,
}

/// The result of comparing one case with the baseline.
struct Pairing {
    finding: Finding,
    /// The matching baseline case, with its index.
    equal: Option<(usize, BaselineCase)>,
}

/// Returns the `new` report with each case's change from `base`. `name` is what the report calls the baseline.
pub fn compare(name: &str, base: &Report, new: Report, rules: Rules) -> io::Result<Report> {
    let baseline_index: Vec<_> = BaselineCase::all_of(base)
        .map_ok(|baseline_case| BaselineCase { number: None, ..baseline_case })
        .try_collect()?;
    let baseline = Some(BaselineIndex::new(name.into(), Arc::new(baseline_index))?);
    Gate { rules, is_unfinished: base.sweep.state != State::Done, baseline, ..Gate::default() }.judge(new)
}

impl Gate {
    pub fn new(stored: StoredGate) -> io::Result<Self> {
        let StoredGate { rules, baseline_name, baseline_cases, is_unfinished, has_bases, reruns } = stored;
        let baseline = baseline_name.map(|name| BaselineIndex::new(name, baseline_cases)).transpose()?;
        Ok(Self { rules, baseline, is_unfinished, has_bases, reruns })
    }

    fn with_reruns(&self, finding: Finding, case: &Case, baseline_case: Option<&BaselineCase>) -> Finding {
        let can_run =
            finding.unlike.is_none() && baseline_case.is_none_or(|baseline_case| baseline_case.number.is_some());
        let Some(number) = case.number.filter(|_| can_run) else { return finding };
        let reruns = self.reruns.get(&(number, if baseline_case.is_some() { Basis::Rerun } else { Basis::Base }));
        finding.with_reruns(case, reruns.map_or(&[], Vec::as_slice), baseline_case, self.rules)
    }

    /// Returns `None` if there is no baseline, or the case has not run.
    fn against_baseline(&self, case: &Case, identities: &DeviceIdentities) -> io::Result<Option<Pairing>> {
        let Some(baseline) = self.baseline.as_ref().filter(|_| has_run(case)) else { return Ok(None) };
        let identity = identities.of(case);
        let Some(index) = baseline.equal_of(case, identity.as_deref()) else {
            let note = baseline.knows(case).then(|| "the baseline ran it on each device, but not on this one".into());
            return Ok(Some(Pairing { finding: Finding { note, ..Finding::added() }, equal: None }));
        };
        let baseline_case = baseline.cases.get(index)?;
        let finding = Finding::against_baseline_case(case, identity.as_deref(), &baseline_case, self.rules);
        let is_added = matches!(finding.evidence, Evidence::Plain(Judgement::Added));
        let finding = self.with_reruns(finding, case, Some(&baseline_case));
        Ok(Some(Pairing { finding, equal: (!is_added).then_some((index, baseline_case)) }))
    }

    fn against_base(&self, case: &Case) -> Option<Finding> {
        Some(self.with_reruns(Finding::against_base(case, self.rules).filter(|_| self.has_bases)?, case, None))
    }

    /// Lists the cases that need a rerun. It is called again after each round of reruns, until the list is empty.
    pub fn suspects(&self, report: &Report) -> io::Result<Vec<Suspect>> {
        let (identities, mut suspects) = (DeviceIdentities::new(&report.devices), Vec::new());
        for case in report.cases() {
            let case = case?;
            let own = self.against_baseline(&case, &identities)?;
            let own = own.map(|Pairing { finding, equal }| (finding, equal.and_then(|(_, equal)| equal.number)));
            let findings = own.into_iter().chain(self.against_base(&case).map(|finding| (finding, None)));
            let wanted = findings.filter(|(finding, _)| finding.is_suspect);
            suspects
                .extend(wanted.filter_map(|(_, baseline_case)| Some(Suspect { case: case.number?, baseline_case })));
        }
        Ok(suspects)
    }
}
