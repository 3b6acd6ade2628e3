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

pub use pairing::Formers;

use crate::record::baseline::{Cards, has_run};
use crate::record::{Basis, Case, Former, Judgement, Report, Rerun, Rules, State, StoredGate};
use finding::{Evidence, Finding};

/// A case that is to take turns with its equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Suspect {
    pub case: usize,
    /// The equal's number in the baseline's sweep. Nothing if it is the case's base.
    pub former: Option<usize>,
}

#[derive(Default)]
pub struct Gate {
    pub rules: Rules,
    pub baseline: Option<Formers>,
    /// The baseline was cut short.
    pub is_unfinished: bool,
    pub has_bases: bool,
    /// By the case's number, and whether they were with the baseline or the base.
    pub reruns: HashMap<(usize, Basis), Vec<Rerun>>,
}

/// One case against the baseline.
struct Pairing {
    finding: Finding,
    /// The baseline's case that it accounts for, and that case's index.
    equal: Option<(usize, Former)>,
}

/// The `new` sweep, with each case's change from `base`, which goes by `name`.
pub fn compare(name: &str, base: &Report, new: Report, rules: Rules) -> io::Result<Report> {
    let formers: Vec<_> = Former::all_of(base).map_ok(|former| Former { number: None, ..former }).try_collect()?;
    let baseline = Some(Formers::new(name.into(), Arc::new(formers))?);
    Gate { rules, is_unfinished: base.sweep.state != State::Done, baseline, ..Gate::default() }.judge(new)
}

impl Gate {
    pub fn new(stored: StoredGate) -> io::Result<Self> {
        let StoredGate { rules, baseline_name, baseline_cases, is_unfinished, has_bases, reruns } = stored;
        let baseline = baseline_name.map(|name| Formers::new(name, baseline_cases)).transpose()?;
        Ok(Self { rules, baseline, is_unfinished, has_bases, reruns })
    }

    fn with_reruns(&self, finding: Finding, case: &Case, former: Option<&Former>) -> Finding {
        let can_run = finding.unlike.is_none() && former.is_none_or(|former| former.number.is_some());
        let Some(number) = case.number.filter(|_| can_run) else { return finding };
        let reruns = self.reruns.get(&(number, if former.is_some() { Basis::Rerun } else { Basis::Base }));
        finding.with_reruns(case, reruns.map_or(&[], Vec::as_slice), former, self.rules)
    }

    /// Gives `None` if there is no baseline, or the case has not run.
    fn against_baseline(&self, case: &Case, cards: &Cards) -> io::Result<Option<Pairing>> {
        let Some(baseline) = self.baseline.as_ref().filter(|_| has_run(case)) else { return Ok(None) };
        let card = cards.of(case);
        let Some(index) = baseline.equal_of(case, card.as_deref()) else {
            let note = baseline.knows(case).then(|| "the baseline ran it on each device, but not on this one".into());
            return Ok(Some(Pairing { finding: Finding { note, ..Finding::added() }, equal: None }));
        };
        let former = baseline.cases.get(index)?;
        let finding = Finding::against_former(case, card.as_deref(), &former, self.rules);
        let is_added = matches!(finding.evidence, Evidence::Plain(Judgement::Added));
        let finding = self.with_reruns(finding, case, Some(&former));
        Ok(Some(Pairing { finding, equal: (!is_added).then_some((index, former)) }))
    }

    fn against_base(&self, case: &Case) -> Option<Finding> {
        Some(self.with_reruns(Finding::against_base(case, self.rules).filter(|_| self.has_bases)?, case, None))
    }

    /// Asked again after each round of reruns, until there are none.
    pub fn suspects(&self, report: &Report) -> io::Result<Vec<Suspect>> {
        let (cards, mut suspects) = (Cards::new(&report.devices), Vec::new());
        for case in report.cases() {
            let case = case?;
            let own = self.against_baseline(&case, &cards)?;
            let own = own.map(|Pairing { finding, equal }| (finding, equal.and_then(|(_, equal)| equal.number)));
            let findings = own.into_iter().chain(self.against_base(&case).map(|finding| (finding, None)));
            let wanted = findings.filter(|(finding, _)| finding.is_suspect);
            suspects.extend(wanted.filter_map(|(_, former)| Some(Suspect { case: case.number?, former })));
        }
        Ok(suspects)
    }
}
