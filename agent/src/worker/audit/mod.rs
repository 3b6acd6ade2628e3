//! The deeper checks of a winner and those tied with it: that its time is of real work, and that it is always right.

mod hazards;
mod repetition;

use std::rc::Rc;

use hipsweep_kernels::model::outcome::{Failure, Measurement, PassedAudit};
use hipsweep_kernels::model::settings::{Audit, Mode};
use itertools::Itertools;

pub use hazards::Hazards;

use super::launch::launcher::Launcher;
use super::protocol::{TimingTask, WorkerCase, WorkerEvent, WorkerReference};
use super::timing::timer::Timer;
use super::tools::Tools;
use super::verify::problem::{InputDraw, Problem};
use crate::runtime::Result;
use repetition::Effort;

const REMEMBERS: &str = "it is quicker on data that it has seen, so each launch was timed on new data";

/// Tells the supervisor which step comes next, for the timer with this index.
type Announce<'a> = &'a dyn Fn(fn(usize) -> WorkerEvent, usize);

#[derive(Clone, Default)]
struct AuditFindings {
    audit: Option<PassedAudit>,
    warnings: Vec<String>,
}

pub struct Auditor<'a> {
    tools: &'a Tools,
    task: &'a TimingTask,
    cases: &'a [&'a WorkerCase],
    announce: Announce<'a>,
    seed: u32,
    /// The problems with other inputs, which the cases of one shape share.
    reseeded: Vec<Rc<Problem>>,
    findings: Vec<Option<AuditFindings>>,
}

fn on_other_inputs(failure: Failure, seed: u32) -> Failure {
    Failure { audit_seed: Some(seed), ..failure.within(&format!("on other inputs, with --audit-seed {seed}")) }
}

fn reseeded(tools: &Tools, case: &WorkerCase, problem: &Problem, seed: u32) -> Result<Problem> {
    let solved = |seed| {
        let mut other = problem.with_inputs(tools, case, InputDraw { seed, scale: 1.0 })?;
        other.solve(tools, case).map(|()| other)
    };
    let other = solved(u64::from(seed) + 1)?;
    // A command may hand back a stored answer, which holds only for the shape's own inputs.
    if matches!(case.reference, Some(WorkerReference::Command(_))) && other.has_the_answers_of(tools, problem)? {
        return solved(0);
    }
    Ok(other)
}

/// Repeats an audit's launches on other inputs, and returns how many were checked.
pub fn repeat(tools: &Tools, case: &WorkerCase, problem: &Problem, launcher: &Launcher, seed: u32) -> Result<u32> {
    let other = reseeded(tools, case, problem, seed)?;
    repetition::check(tools, &other, launcher, Effort::Replay).map_err(|failure| on_other_inputs(failure, seed))
}

impl<'a> Auditor<'a> {
    pub fn new(tools: &'a Tools, task: &'a TimingTask, cases: &'a [&'a WorkerCase], announce: Announce<'a>) -> Self {
        let seed = task.settings.audit_seed.unwrap_or_else(|| fastrand::u32(..));
        Self { tools, task, cases, announce, seed, reseeded: Vec::new(), findings: vec![None; cases.len()] }
    }

    /// Examines the cases that these times would name, and adds what it finds to their measurements. Returns false if
    /// a case must be timed another way, and all of them again.
    pub fn confirms(&mut self, timers: &mut [Timer<'_>], measurements: &mut [Measurement]) -> Result<bool> {
        let mut are_times_real = true;
        for (rank, index) in self.named_by(measurements).into_iter().enumerate() {
            if self.findings[index].is_none() {
                let mut findings = self.examine(index, &timers[index], rank)?;
                if timers[index].is_quicker_on_seen_data()? {
                    timers[index].time_on_new_data();
                    findings.warnings.push(REMEMBERS.into());
                    are_times_real = false;
                }
                self.findings[index] = Some(findings);
            }
        }
        for (timed, findings) in measurements.iter_mut().zip(self.findings.clone()) {
            AuditFindings { audit: timed.audit, warnings: timed.warnings } = findings.unwrap_or_default();
        }
        Ok(are_times_real)
    }

    /// The winner and those that the coordinator will call tied with it, the fastest first.
    fn named_by(&self, measurements: &[Measurement]) -> Vec<usize> {
        let TimingTask { settings, mode, .. } = self.task;
        let estimate = |index: usize| measurements[index].estimate();
        let code = |index: usize| self.cases[index].kernel.code().map(|(_, artifact)| &artifact.fingerprint);
        let rivals = (0..measurements.len()).filter(|&index| !self.cases[index].is_yardstick);
        let mut ranked = rivals.sorted_by(|&a, &b| estimate(a).median.total_cmp(&estimate(b).median)).collect_vec();
        match ranked.first().copied() {
            _ if settings.audit == Audit::All => {}
            Some(best) if settings.is_decisive => ranked.retain(|&index| {
                *mode == Mode::Pairs
                    || estimate(index).low <= estimate(best).high
                    || (code(best).is_some() && code(index) == code(best))
            }),
            _ => ranked.clear(),
        }
        ranked
    }

    fn examine(&mut self, index: usize, timer: &Timer<'_>, rank: usize) -> Result<AuditFindings> {
        let case = self.cases[index];
        let effort = match self.task.audits() {
            _ if case.reference.is_none() => None,
            true => Some(if rank == 0 { Effort::Winner } else { Effort::Tied }),
            false => timer.launcher().may_keep_answers().then_some(Effort::StaleAnswers),
        };
        let Some(effort) = effort else {
            (self.announce)(WorkerEvent::Running, index);
            return Ok(AuditFindings::default());
        };
        let problem = self.with_other_inputs(index, timer.problem())?;
        (self.announce)(WorkerEvent::Running, index);
        let launches = repetition::check(self.tools, &problem, timer.launcher(), effort);
        let launches = launches.and_then(|launches| timer.check_graph_on(&problem).map(|()| launches));
        let launches = launches.map_err(|failure| on_other_inputs(failure, self.seed))?;
        timer.launcher().fill_variables(&timer.problem().buffers)?;
        let audit = self.task.audits().then_some(PassedAudit { seed: self.seed, launches });
        Ok(AuditFindings { audit, warnings: audit.and_then(|_| timer.launcher().misalignment()).into_iter().collect() })
    }

    fn with_other_inputs(&mut self, index: usize, problem: &Problem) -> Result<Rc<Problem>> {
        if let Some(known) = self.reseeded.iter().find(|known| known.key == problem.key) {
            return Ok(known.clone());
        }
        (self.announce)(WorkerEvent::Preparing, index);
        let other = Rc::new(reseeded(self.tools, self.cases[index], problem, self.seed)?);
        self.reseeded.push(other.clone());
        Ok(other)
    }
}
