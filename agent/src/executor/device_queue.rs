//! One device's queue: it holds assignments, asks for more, and runs them a step at a time, connected or not.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hipsweep_kernels::model::device::{Ceilings, Device};
use hipsweep_proto::v1;
use hipsweep_proto::v1::agent_message::Message as AgentPayload;
use itertools::Itertools;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::assignment::{ActiveAssignment, AssignmentHeader};
use super::fair_share::FairShare;
use super::lookahead::Lookahead;
use super::node::NodeResources;
use super::outbox::Outbox;
use super::plausibility;
use super::step::{Step, WireResults};
use crate::sampling::incumbent::Incumbents;
use crate::supervisor::Supervisor;

/// How often a device polls while all of its cases are still compiling.
const COMPILE_POLL: Duration = Duration::from_millis(1);

/// How often a device that waits for compilers says so.
const COMPILE_NOTICE_INTERVAL: Duration = Duration::from_secs(15);

pub struct DeviceQueue {
    node: Arc<NodeResources>,
    pub device: Device,
    /// How many assignments the device aims to hold, so that later ones compile while it runs the first.
    queue_depth: usize,
    lookahead: Cell<Lookahead>,
    assignments: RefCell<Vec<ActiveAssignment>>,
    fair_share: RefCell<FairShare>,
    incumbents: RefCell<Incumbents>,
    /// The requests for work that were sent on the current stream and have not been answered.
    unanswered_pulls: Cell<usize>,
    arrived: Notify,
    ceilings: Cell<Option<Ceilings>>,
    /// The assignment whose step began last.
    running: Cell<Option<u64>>,
    lost: RefCell<Option<String>>,
    /// What the device waits for before its first case, which may be known before there is a stream to say it on.
    first_notice: RefCell<Option<String>>,
}

impl DeviceQueue {
    pub fn new(node: Arc<NodeResources>, device: Device, queue_depth: usize) -> Self {
        let (assignments, fair_share, incumbents, unanswered_pulls, arrived, ceilings, running, lost, first_notice) =
            Default::default();
        Self {
            node,
            lookahead: Cell::default(),
            device,
            queue_depth,
            assignments,
            fair_share,
            incumbents,
            unanswered_pulls,
            arrived,
            ceilings,
            running,
            lost,
            first_notice,
        }
    }

    pub fn is_idle(&self) -> bool {
        self.assignments.borrow().is_empty()
    }

    pub fn held(&self) -> Vec<v1::Held> {
        self.assignments.borrow().iter().map(ActiveAssignment::held).collect()
    }

    /// Sends the device's ceilings, and then either its loss or its requests for work, as a new stream needs.
    pub fn announce_state(&self, outbox: &Outbox) {
        let device = self.device.index;
        if let Some(ceilings) = self.ceilings.get() {
            outbox.send(AgentPayload::Measured(v1::Measured { device, ceilings: Some(ceilings.into()) }));
        } else if let Some(text) = self.first_notice.borrow().clone() {
            outbox.send(AgentPayload::Notice(v1::Notice { device, text }));
        }
        if let Some(reason) = self.lost.borrow().clone() {
            return outbox.send(AgentPayload::DeviceLost(v1::DeviceLost {
                device,
                reason,
                running: self.running.take(),
            }));
        }
        outbox.send(AgentPayload::Pull(v1::Pull { device }));
        self.unanswered_pulls.set(1);
        self.top_up(outbox);
    }

    fn top_up(&self, outbox: &Outbox) {
        while self.assignments.borrow().len() + self.unanswered_pulls.get()
            < self.queue_depth + self.lookahead.get().extra
        {
            outbox.send(AgentPayload::Pull(v1::Pull { device: self.device.index }));
            self.unanswered_pulls.update(|count| count + 1);
        }
    }

    pub fn accept(&self, assignment: ActiveAssignment) {
        self.unanswered_pulls.update(|count| count.saturating_sub(1));
        // A lost device takes no more, and the coordinator has been told.
        if self.lost.borrow().is_some() || assignment.cases.is_empty() {
            return;
        }
        // Other sweeps have their work queued already, and a device that held more of it would only finish last.
        if !assignment.header.is_search && !self.assignments.borrow().iter().any(|held| held.header.is_search) {
            self.lookahead.take();
        }
        self.fair_share.borrow_mut().open(&assignment.header.account);
        self.assignments.borrow_mut().push(assignment);
        self.arrived.notify_one();
    }

    /// Removes the unwanted assignments, and cancels any of them that is running.
    pub fn withdraw(&self, outbox: &Outbox, is_unwanted: impl Fn(&v1::Held) -> bool) {
        let mut assignments = self.assignments.borrow_mut();
        let unwanted = assignments.extract_if(.., |assignment| is_unwanted(&assignment.held()));
        unwanted.for_each(|assignment| assignment.header.withdrawn.cancel());
        self.fair_share.borrow_mut().keep_only(assignments.iter().map(|assignment| &assignment.header.account));
        drop(assignments);
        self.top_up(outbox);
    }

    /// Runs assignments until the agent drains or the device is lost. Returns the reason if it is lost.
    pub async fn work(
        &self,
        supervisor: &mut Supervisor,
        outbox: &Outbox,
        draining: &CancellationToken,
    ) -> Option<String> {
        let why = self.run(supervisor, outbox, draining).await.err().map(|why| format!("{why:#}"))?;
        tracing::warn!(device = self.device.index, "the device is lost: {why}");
        self.lost.replace(Some(why.clone()));
        self.assignments.take();
        self.announce_state(outbox);
        Some(format!("device {}: {why}", self.device.index))
    }

    async fn run(
        &self,
        supervisor: &mut Supervisor,
        outbox: &Outbox,
        draining: &CancellationToken,
    ) -> anyhow::Result<()> {
        let (device, last_notice) = (self.device.index, RefCell::new(String::new()));
        let notify = |text: String| {
            if last_notice.replace(text.clone()) != text {
                tracing::info!(device, "{text}");
                self.first_notice.replace(Some(text.clone()));
                outbox.send(AgentPayload::Notice(v1::Notice { device, text }));
            }
        };
        let Some(ceilings) = draining.run_until_cancelled(supervisor.ceilings(&notify)).await.transpose()? else {
            return Ok(());
        };
        self.ceilings.set(Some(ceilings));
        outbox.send(AgentPayload::Measured(v1::Measured { device, ceilings: Some(ceilings.into()) }));

        if self.node.expects_python {
            draining.run_until_cancelled(supervisor.start_python()).await.transpose()?;
        }
        let mut sweeps_seen = HashSet::new();
        while let Some(next) = draining.run_until_cancelled(self.next_step(supervisor, outbox, &notify)).await {
            let (header, step) = next?;
            // Whatever made a reference fail may have been mended by the time of another sweep.
            if sweeps_seen.insert(header.held.sweep.clone()) {
                supervisor.forget_failures();
            }
            let last_report = Cell::new(Instant::now());
            let report = |mut results: WireResults| {
                let spent = last_report.replace(Instant::now()).elapsed() / results.len().max(1) as u32;
                self.lookahead.update(|lookahead| lookahead.after_case(spent));
                for (_, result) in &mut results {
                    result.facts.spent_seconds = Some(spent.as_secs_f64());
                    result.facts.warnings.extend(plausibility::warning(result, &self.device, ceilings));
                }
                // The signal that began a drain may have reached a compiler or a program too.
                if !draining.is_cancelled() || results.iter().all(|(_, result)| result.measurement().is_some()) {
                    self.mark_done(&header, &results);
                    outbox.report(&header.held, results);
                }
            };
            let started = Instant::now();
            self.running.set(Some(header.held.assignment));
            let run = async {
                if header.held.triage() != v1::Triage::Unspecified {
                    supervisor.discard_worker().await?;
                }
                step.run(supervisor, &notify, &report).await
            };
            let ran = header.withdrawn.run_until_cancelled(run).await;
            self.fair_share.borrow_mut().charge(&header.account, started.elapsed());
            ran.transpose()?;
            self.withdraw(outbox, |held| held.cases.is_empty());
        }
        Ok(())
    }

    fn mark_done(&self, header: &AssignmentHeader, results: &WireResults) {
        let mut assignments = self.assignments.borrow_mut();
        for assignment in assignments.iter_mut().filter(|assignment| assignment.header.held == header.held) {
            assignment.cases.retain(|case| results.iter().all(|(reported, _)| *reported != case.id));
        }
        let rivals = results.iter().filter(|(case, _)| Some(*case) != header.yardstick);
        for (contest, heat) in rivals.filter_map(|(_, result)| header.contest.zip(result.measurement())) {
            self.incumbents.borrow_mut().note(&header.held.sweep, contest, heat.estimate());
        }
    }

    /// Waits for a step that can run. Each sweep's assignments run in order, and no sweep waits for another's builds.
    async fn next_step(
        &self,
        supervisor: &mut Supervisor,
        outbox: &Outbox,
        notify: &dyn Fn(String),
    ) -> anyhow::Result<(AssignmentHeader, Step)> {
        let (mut since, mut notices) = (Instant::now(), 1);
        loop {
            if let Some(step) = self.find_step() {
                return Ok(step);
            }
            if self.is_idle() {
                self.arrived.notified().await;
                (since, notices) = (Instant::now(), 1);
                continue;
            }
            if self.assignments.borrow().iter().any(ActiveAssignment::runs_python) {
                supervisor.start_python().await?;
            }
            let asleep = Instant::now();
            tokio::time::sleep(COMPILE_POLL).await;
            self.look_further_ahead(outbox, asleep.elapsed());
            if since.elapsed() >= COMPILE_NOTICE_INTERVAL * notices {
                let assignments = self.assignments.borrow();
                let built = assignments
                    .iter()
                    .flat_map(|assignment| &assignment.cases)
                    .map(|case| case.finished().is_some())
                    .collect_vec();
                let count = built.iter().filter(|is_built| **is_built).count();
                notify(format!(
                    "compiling for {} s; {count} of its {} cases are built",
                    since.elapsed().as_secs(),
                    built.len()
                ));
                notices += 1;
            }
        }
    }

    fn look_further_ahead(&self, outbox: &Outbox, waited: Duration) {
        let searched =
            self.assignments.borrow().iter().rfind(|held| held.header.is_search).map(|held| held.cases.len());
        if let Some(cases) = searched.filter(|_| self.unanswered_pulls.get() == 0 && self.node.has_idle_compiler()) {
            self.lookahead.update(|lookahead| lookahead.after_waiting(waited, cases));
            self.top_up(outbox);
        }
    }

    fn find_step(&self) -> Option<(AssignmentHeader, Step)> {
        let (assignments, fair_share) = (self.assignments.borrow(), self.fair_share.borrow());
        let firsts = assignments.iter().unique_by(|assignment| &assignment.header.account);
        let ready = firsts.filter_map(|assignment| Some((&assignment.header, assignment.ready()?)));
        let (header, cases) = ready.min_by_key(|(header, _)| fair_share.rank(&header.account))?;
        let incumbent = header.contest.map(|contest| self.incumbents.borrow().of(&header.held.sweep, contest));
        Some((header.clone(), Step { mode: header.mode, settings: header.settings, incumbent, cases }))
    }
}
