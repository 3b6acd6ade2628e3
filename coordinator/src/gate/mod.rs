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
    pub equal: SuspectsEqual,
}

/// The number of a suspect's equal, in the baseline's sweep or in its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SuspectsEqual {
    InBaseline(usize),
    Base(usize),
}

/// What the gate needs to know of the sweep that it judges.
struct JudgedSweep {
    identities: DeviceIdentities,
    is_search: bool,
}

impl JudgedSweep {
    fn of(report: &Report) -> Self {
        Self { identities: DeviceIdentities::new(&report.devices), is_search: report.sweep.search.is_some() }
    }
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
    let baseline_cases: Vec<_> = BaselineCase::all_of(base)
        .map_ok(|baseline_case| BaselineCase { number: None, ..baseline_case })
        .try_collect()?;
    let baseline = Some(BaselineIndex::new(name.into(), Arc::new(baseline_cases))?);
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
    fn against_baseline(&self, case: &Case, sweep: &JudgedSweep) -> io::Result<Option<Pairing>> {
        let Some(baseline) = self.baseline.as_ref().filter(|_| has_run(case)) else { return Ok(None) };
        let identity = sweep.identities.of(case);
        // Two searches may try different variants, so a search's winner answers to the baseline's, whichever that was.
        let winner =
            (sweep.is_search && case.is_best()).then(|| baseline.winner_beside(case, identity.as_deref())).flatten();
        let Some(index) = winner.or_else(|| baseline.equal_of(case, identity.as_deref())) else {
            let note = baseline.knows(case).then(|| "the baseline ran it on each device, but not on this one".into());
            return Ok(Some(Pairing { finding: Finding { note, ..Finding::added() }, equal: None }));
        };
        let baseline_case = baseline.cases.get(index)?;
        let finding = Finding::against_baseline_case(case, identity.as_deref(), &baseline_case, self.rules);
        let is_added = matches!(finding.evidence, Evidence::Plain(Judgement::Added));
        let mut finding = self.with_reruns(finding, case, Some(&baseline_case));
        if winner.is_some() && baseline_case.variant.name != case.variant.name {
            let against = format!("against the baseline's winner, {}", baseline_case.variant.name);
            finding.note = Some([against].into_iter().chain(finding.note).join("; "));
        }
        Ok(Some(Pairing { finding, equal: (!is_added).then_some((index, baseline_case)) }))
    }

    fn against_base(&self, case: &Case) -> Option<Finding> {
        Some(self.with_reruns(Finding::against_base(case, self.rules).filter(|_| self.has_bases)?, case, None))
    }

    /// Lists the cases that need a rerun. It is called again after each round of reruns, until the list is empty.
    pub fn suspects(&self, report: &Report) -> io::Result<Vec<Suspect>> {
        let (sweep, mut suspects) = (JudgedSweep::of(report), Vec::new());
        for case in report.cases() {
            let case = case?;
            let own = self.against_baseline(&case, &sweep)?;
            let own =
                own.and_then(|Pairing { finding, equal }| Some((finding, SuspectsEqual::InBaseline(equal?.1.number?))));
            let base = self.against_base(&case).zip(case.base.as_ref().map(|base| SuspectsEqual::Base(base.number)));
            let wanted = own.into_iter().chain(base).filter(|(finding, _)| finding.is_suspect);
            suspects.extend(wanted.filter_map(|(_, equal)| Some(Suspect { case: case.number?, equal })));
        }
        Ok(suspects)
    }
}
