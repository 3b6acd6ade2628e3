//! Wraps a report so that each case comes with its change from the baseline.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;

use hipsweep_kernels::model::value::Shape;
use itertools::Itertools;

use super::finding::Finding;
use super::significance::Significance;
use super::{Gate, JudgedSweep};

use crate::record::{
    Baseline, Basis, Case, Change, ContestList, Contests, Judgement, MissingCases, Progress, Report, counted,
};

/// The facts from which the notes on a whole comparison are written.
#[derive(Default)]
struct Remarks {
    unlike: BTreeMap<String, usize>,
    moved: usize,
    has_foreign: bool,
    is_unfinished: bool,
}

impl Remarks {
    fn into_notes(self, allows_unlike: bool) -> Vec<String> {
        let unlike = self.unlike.into_iter().map(|(how, count)| match allows_unlike {
            true => format!("{} compared though unlike: {how}", counted(count, "case")),
            false => format!("{} not compared: {how}; --allow-unlike compares them", counted(count, "case")),
        });
        let foreign = "one side is from rocFFT's tools, whose files name no model, cache mode or timing method";
        let moved = (self.moved > 0).then(|| {
            format!(
                "in {}, the baseline's own source no longer takes the time that it did; if the driver, compiler or \
                 machine has changed, `coordinator compare` shows by how much",
                counted(self.moved, "case")
            )
        });
        let unfinished =
            self.is_unfinished.then(|| "the baseline was not finished, so what it never reached is not gated".into());
        unlike.chain(unfinished).chain(self.has_foreign.then(|| foreign.into())).chain(moved).collect()
    }
}

impl Gate {
    /// Reads the report once, for the statistics that depend on all its cases. Each case is then judged as it is read.
    pub fn judge(self, report: Report) -> io::Result<Report> {
        let sweep = JudgedSweep::of(&report);
        let baseline_cases =
            self.baseline.as_ref().map_or_else(|| Arc::new(Vec::new()) as _, |baseline| baseline.cases.clone());
        let (mut is_found, mut evidence, mut logarithms) =
            (vec![false; baseline_cases.count()], Vec::new(), Vec::new());
        let (mut remarks, mut bases) =
            (Remarks { is_unfinished: self.is_unfinished, ..Remarks::default() }, BTreeSet::new());
        for case in report.cases() {
            let case = case?;
            let (own, equal) =
                self.against_baseline(&case, &sweep)?.map(|paired| (paired.finding, paired.equal)).unzip();
            if let Some((index, equal)) = equal.flatten() {
                is_found[index] = true;
                let repeats = self
                    .baseline
                    .iter()
                    .filter(|_| equal.model.is_none())
                    .flat_map(|baseline| baseline.with_token_of(&case));
                repeats.for_each(|index| is_found[index] = true);
                remarks.has_foreign |= equal.model.is_none() != case.model.is_none();
            }
            bases.extend(case.base.as_ref().map(|base| base.name.bench.clone()));
            let findings = [own, self.against_base(&case)].into_iter().flatten().collect_vec();
            logarithms.extend(findings.first().and_then(Finding::difference).map(|difference| difference.logarithm));
            for finding in findings {
                finding.unlike.into_iter().for_each(|how| *remarks.unlike.entry(how).or_default() += 1);
                remarks.moved += usize::from(finding.has_moved);
                evidence.push(finding.evidence);
            }
        }
        let mean = logarithms.iter().sum::<f64>() / logarithms.len() as f64;
        // A search need not visit every variant, so it lacks only the winners that nothing of its own answers to.
        let is_owed = |index: &usize| {
            !sweep.is_search || self.baseline.as_ref().is_some_and(|baseline| baseline.is_winner(*index))
        };
        let missing = MissingCases {
            among: baseline_cases,
            indices: is_found.into_iter().positions(|found| !found).filter(is_owed).collect(),
        };
        let baseline = Baseline {
            name: match &self.baseline {
                Some(baseline) => baseline.name.clone(),
                None if bases.is_empty() => "the base".into(),
                None => bases.iter().join(", "),
            },
            threshold_percent: self.rules.threshold_percent,
            geometric_mean: Some(mean.exp()).filter(|mean| mean.is_normal()),
            missing,
            notes: remarks.into_notes(self.rules.allows_unlike),
        };
        let significance = Significance::new(&evidence, self.rules);
        Ok(report.against(baseline, |list| Judged { gate: self, sweep, significance, list }))
    }
}

struct Judged {
    gate: Gate,
    sweep: JudgedSweep,
    significance: Significance,
    list: Box<dyn ContestList>,
}

impl Judged {
    fn change(&self, finding: Finding) -> Change {
        let Finding { evidence, basis, baseline_us, rerun_us, note, unlike, is_suspect, is_brief, .. } = finding;
        let (judgement, reason) = match is_suspect && basis == Basis::Stored {
            true => (Judgement::Unsure, Some("not rerun yet".into())),
            false => self.significance.judge(&evidence),
        };
        let label = if self.gate.rules.allows_unlike { "unlike" } else { "not compared" };
        let remedy = (is_brief && (judgement, basis) == (Judgement::Unsure, Basis::Stored))
            .then(|| "it stopped early, which --no-early-stop prevents".into());
        let notes =
            [reason, remedy, note, unlike.map(|how| format!("{label}: {how}"))].into_iter().flatten().join("; ");
        let speedup = self.significance.in_full(&evidence).ok().map(|difference| difference.estimate());
        Change { judgement, basis, baseline_us, rerun_us, speedup, note: Some(notes).filter(|notes| !notes.is_empty()) }
    }

    /// Sets the case's change. A case with both a baseline and a base is judged against the baseline, unless only the
    /// base shows a regression.
    fn fill_in(&self, case: &mut Case) -> io::Result<()> {
        let own = self.gate.against_baseline(case, &self.sweep)?.map(|paired| self.change(paired.finding));
        let over_base = self.gate.against_base(case).map(|finding| self.change(finding));
        if let (Some(change), Progress::Decided { latest, .. }) = (&over_base, &mut case.progress) {
            latest.speedup = change.speedup;
        }
        let rank = |change: &Change| (!change.judgement.is_regression(), change.basis == Basis::Base);
        case.change = [own, over_base].into_iter().flatten().min_by_key(rank).map(Box::new);
        Ok(())
    }
}

impl ContestList for Judged {
    fn read(&self) -> Contests<'_> {
        Box::new(self.list.read().map(|contest| {
            let mut contest = contest?;
            contest.iter_mut().try_for_each(|case| self.fill_in(case))?;
            Ok(contest)
        }))
    }

    fn visit_shapes(&self, visit: &mut dyn FnMut(&str, &Shape)) -> io::Result<()> {
        self.list.visit_shapes(visit)
    }
}
