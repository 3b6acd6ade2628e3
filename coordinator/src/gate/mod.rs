//! The regression gate: pairs a sweep's cases with a baseline's, and judges each. Only `files` does I/O.

pub mod files;
mod finding;
mod former;
mod judged;
mod pairing;
mod rerun;
mod scales;
#[cfg(test)]
mod simulation;

use std::collections::HashMap;
use std::io;

use serde::{Deserialize, Serialize};

pub use former::{Card, Former};
pub use pairing::Formers;
pub use rerun::Rerun;

use crate::record::{Basis, Case, Judgement, Report, State};
use finding::{Evidence, Finding};
use former::{Cards, has_run};

/// It is stored, so fields are only ever added.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rules {
    pub threshold_percent: f64,
    /// Whether different models, cache modes and timing methods are compared.
    pub allows_unlike: bool,
}

impl Default for Rules {
    fn default() -> Self {
        Self { threshold_percent: 5.0, allows_unlike: false }
    }
}

impl Rules {
    /// The logarithm of the largest ratio that is no change. The margin keeps rounding from deciding a case at it.
    fn limit(self) -> f64 {
        (self.threshold_percent / 100.0).ln_1p() + 1e-9
    }

    /// The same of the largest that calls for no second look.
    fn suspicion(self) -> f64 {
        Self { threshold_percent: self.threshold_percent / 2.0, ..self }.limit()
    }
}

/// How a sweep is to be gated.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Terms {
    pub rules: Rules,
    /// The id or label of a stored sweep, unless `from_file` is given.
    pub baseline: Option<String>,
    pub from_file: Option<Vec<Former>>,
    /// That file is of a sweep that was cut short.
    pub is_unfinished: bool,
}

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
    /// With its name.
    pub baseline: Option<(String, Formers)>,
    /// The baseline was cut short.
    pub is_unfinished: bool,
    pub has_bases: bool,
    /// By the case's number, and whether they were with the baseline or the base.
    pub reruns: HashMap<(usize, Basis), Vec<Rerun>>,
}

/// The `new` sweep, with each case's change from `base`, which goes by `name`.
pub fn compare(name: &str, base: &Report, new: Report, rules: Rules) -> io::Result<Report> {
    let formers = Former::all_of(base)?.into_iter().map(|former| Former { number: None, ..former });
    let is_unfinished = base.sweep.state != State::Done;
    Gate { rules, is_unfinished, baseline: Some((name.into(), Formers::new(formers.collect()))), ..Gate::default() }
        .judge(new)
}

impl Gate {
    fn formers(&self) -> &[Former] {
        self.baseline.as_ref().map_or(&[], |(_, formers)| &formers.cases)
    }

    fn with_reruns(&self, finding: Finding, case: &Case, former: Option<&Former>) -> Finding {
        let can_run = finding.unlike.is_none() && former.is_none_or(|former| former.number.is_some());
        let Some(number) = case.number.filter(|_| can_run) else { return finding };
        let reruns = self.reruns.get(&(number, if former.is_some() { Basis::Rerun } else { Basis::Base }));
        finding.with_reruns(case, reruns.map_or(&[], Vec::as_slice), former, self.rules)
    }

    /// With the index of the baseline's case that it accounts for.
    fn against_baseline(&self, case: &Case, cards: &Cards) -> Option<(Finding, Option<usize>)> {
        let ((_, formers), card) = (self.baseline.as_ref().filter(|_| has_run(case))?, cards.of(case));
        let Some(index) = formers.equal_of(case, card.as_deref()) else {
            let note = formers.knows(case).then(|| "the baseline ran it on each device, but not on this one".into());
            return Some((Finding { note, ..Finding::added() }, None));
        };
        let finding = Finding::against_former(case, card.as_deref(), &formers.cases[index], self.rules);
        let is_added = matches!(finding.evidence, Evidence::Plain(Judgement::Added));
        Some((self.with_reruns(finding, case, Some(&formers.cases[index])), Some(index).filter(|_| !is_added)))
    }

    fn against_base(&self, case: &Case) -> Option<Finding> {
        Some(self.with_reruns(Finding::against_base(case).filter(|_| self.has_bases)?, case, None))
    }

    /// Asked again after each round of reruns, until there are none.
    pub fn suspects(&self, report: &Report) -> io::Result<Vec<Suspect>> {
        let (cards, mut suspects) = (Cards::new(&report.devices), Vec::new());
        for case in report.cases() {
            let case = case?;
            let own = self.against_baseline(&case, &cards);
            let own = own.map(|(finding, index)| (finding, index.and_then(|index| self.formers()[index].number)));
            let findings = own.into_iter().chain(self.against_base(&case).map(|finding| (finding, None)));
            let wanted = findings.filter(|(finding, _)| finding.is_suspect);
            suspects.extend(wanted.filter_map(|(_, former)| Some(Suspect { case: case.number?, former })));
        }
        Ok(suspects)
    }
}
