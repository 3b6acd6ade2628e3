//! The cases that a device runs in one go: some heats, a group of pairs, or a race.

use std::sync::{Arc, OnceLock};

use anyhow::Result;
use hipsweep_kernels::model::device::Device;
use hipsweep_kernels::model::outcome::{CaseResult, Facts, Failure, FailureKind, Measurement, Outcome};
use hipsweep_kernels::model::settings::{Mode, Settings};
use hipsweep_proto::messages::Entrant;
use itertools::Itertools;
use tokio_util::task::AbortOnDropHandle;

use super::bench::{self, ReadyCase};
use super::node::NodeResources;
use crate::program;
use crate::sampling::incumbent::Incumbent;
use crate::supervisor::Supervisor;
use crate::worker::protocol::TimingTask;

pub struct Prepared {
    id: u64,
    facts: Facts,
    case: Result<ReadyCase, Failure>,
}

/// A case that is being resolved and compiled in the background.
pub struct Preparing {
    pub id: u64,
    pub is_python: bool,
    prepared: Arc<OnceLock<Arc<Prepared>>>,
    task: AbortOnDropHandle<()>,
}

impl Preparing {
    pub fn start(node: &Arc<NodeResources>, bench: &bench::BenchOrFailure, device: &Device, entrant: &Entrant) -> Self {
        let (id, prepared) = (entrant.case, Arc::new(OnceLock::new()));
        let is_python = (**bench).as_ref().is_ok_and(bench::OpenBench::is_python);
        let (node, bench, device, entrant, slot) =
            (node.clone(), bench.clone(), device.clone(), entrant.clone(), prepared.clone());
        let task = tokio::spawn(async move {
            let mut facts = Facts::default();
            let case = match &*bench {
                Ok(bench) => bench.prepare(&node, &device, &entrant, &mut facts).await,
                Err(failure) => Err(failure.clone()),
            };
            slot.get_or_init(|| Arc::new(Prepared { id, facts, case }));
        });
        Self { id, is_python, prepared, task: AbortOnDropHandle::new(task) }
    }

    pub fn finished(&self) -> Option<Arc<Prepared>> {
        let lost = || {
            let case = Err(FailureKind::Failed.because("the agent failed while it prepared the case"));
            Arc::new(Prepared { id: self.id, facts: Facts::default(), case })
        };
        self.task.is_finished().then(|| self.prepared.get_or_init(lost).clone())
    }
}

pub type WireResults = Vec<(u64, CaseResult)>;

pub struct Step {
    pub mode: Mode,
    pub settings: Settings,
    /// `None` if no heat may stop early.
    pub incumbent: Option<Incumbent>,
    pub cases: Vec<Arc<Prepared>>,
}

fn result(id: u64, mut facts: Facts, mut outcome: Result<Measurement, Failure>) -> (u64, CaseResult) {
    if let Ok(timed) = &mut outcome {
        facts.resources = timed.launched.take().map_or(facts.resources, |launched| *launched);
        facts.warnings.append(&mut timed.warnings);
    }
    (id, CaseResult { outcome: outcome.map_or_else(Outcome::Failed, Outcome::Pass), facts })
}

impl Step {
    /// Runs one or more of the heats and reports each as it ends. In other modes, it reports all the cases at once. An
    /// error means that the device is lost. Dropping the future stops whatever it has started.
    pub async fn run(
        mut self,
        supervisor: &mut Supervisor,
        notify: &dyn Fn(String),
        report: &dyn Fn(WireResults),
    ) -> Result<()> {
        let Self { mode, settings, incumbent, .. } = self;
        if mode == Mode::Heats {
            let kernels = self.cases.iter().map_while(|prepared| match &prepared.case {
                Ok(ReadyCase::Kernel(case)) => Some(case.clone()),
                _ => None,
            });
            let task = TimingTask::new(mode, settings, incumbent, kernels.collect());
            // An audit goes on after the timing, so its heats cannot follow one another.
            if !task.cases.is_empty() && !task.audits() {
                let on_heat = |index: usize, outcome| {
                    let Prepared { id, facts, .. } = &*self.cases[index];
                    report(vec![result(*id, facts.clone(), outcome)]);
                };
                return supervisor.run_heats(task, notify, &on_heat).await;
            }
            self.cases.truncate(1);
        }
        self.run_together(supervisor, notify).await.map(report)
    }

    async fn run_together(&self, supervisor: &mut Supervisor, notify: &dyn Fn(String)) -> Result<WireResults> {
        let (mut results, mut kernels, mut programs) = (Vec::new(), Vec::new(), Vec::new());
        for prepared in &self.cases {
            let (id, facts) = (prepared.id, prepared.facts.clone());
            match &prepared.case {
                Err(failure) => results.push(result(id, facts, Err(failure.clone()))),
                Ok(_) if self.mode == Mode::Build => results.push((id, CaseResult { outcome: Outcome::Built, facts })),
                Ok(ReadyCase::Kernel(case)) => kernels.push((id, case, facts)),
                Ok(ReadyCase::Program(case)) => programs.push((id, case, facts)),
            }
        }
        let ready = kernels.iter().map(|(_, case, _)| Arc::clone(case)).collect();
        let mut outcomes = supervisor.run(self.mode, self.settings, ready, notify).await?;
        let ready = programs.iter_mut().map(|(_, case, facts)| (&***case, facts)).collect_vec();
        let incumbent = self.incumbent.unwrap_or_default();
        outcomes.extend(program::run(supervisor, self.mode, self.settings, incumbent, ready, notify).await?);
        let kernels = kernels.into_iter().map(|(id, _, facts)| (id, facts));
        let timed = kernels.chain(programs.into_iter().map(|(id, _, facts)| (id, facts)));
        results.extend(timed.zip(outcomes).map(|((id, facts), outcome)| result(id, facts, outcome)));
        Ok(results)
    }
}
