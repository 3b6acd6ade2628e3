//! One device at work: holds its assignments, asks for more, and runs them a step at a time, connected or not.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::time::{Duration, Instant};

use hipsweep_kernels::model::device::{Ceilings, Device};
use hipsweep_proto::v1;
use hipsweep_proto::v1::agent_message::Message as Said;
use itertools::Itertools;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::assignment::{Holding, Terms};
use super::fair_share::Turns;
use super::outbox::Outbox;
use super::step::{Results, Step};
use crate::sampling::incumbent::Paces;
use crate::supervisor::Supervisor;

/// How often a device looks again when all that it holds is still compiling.
const COMPILE_POLL: Duration = Duration::from_millis(1);

pub struct Station {
    pub device: Device,
    /// How many assignments it likes to hold, so that later ones compile while it runs the first.
    appetite: usize,
    holdings: RefCell<Vec<Holding>>,
    turns: RefCell<Turns>,
    paces: RefCell<Paces>,
    /// On the current stream.
    unanswered_pulls: Cell<usize>,
    arrived: Notify,
    ceilings: Cell<Option<Ceilings>>,
    /// The assignment whose step it began last.
    running: Cell<Option<u64>>,
    lost: RefCell<Option<String>>,
}

impl Station {
    pub fn new(device: Device, appetite: usize) -> Self {
        let (holdings, turns, paces, unanswered_pulls, arrived, ceilings, running, lost) = Default::default();
        Self { device, appetite, holdings, turns, paces, unanswered_pulls, arrived, ceilings, running, lost }
    }

    pub fn is_idle(&self) -> bool {
        self.holdings.borrow().is_empty()
    }

    pub fn held(&self) -> Vec<v1::Held> {
        self.holdings.borrow().iter().map(Holding::held).collect()
    }

    /// Tells a new stream where the device stands.
    pub fn introduce(&self, outbox: &Outbox) {
        let device = self.device.index;
        if let Some(ceilings) = self.ceilings.get() {
            outbox.say(Said::Measured(v1::Measured { device, ceilings: Some(ceilings.into()) }));
        }
        if let Some(reason) = self.lost.borrow().clone() {
            return outbox.say(Said::DeviceLost(v1::DeviceLost { device, reason, running: self.running.take() }));
        }
        outbox.say(Said::Pull(v1::Pull { device }));
        self.unanswered_pulls.set(1);
        self.top_up(outbox);
    }

    fn top_up(&self, outbox: &Outbox) {
        while self.holdings.borrow().len() + self.unanswered_pulls.get() < self.appetite {
            outbox.say(Said::Pull(v1::Pull { device: self.device.index }));
            self.unanswered_pulls.update(|count| count + 1);
        }
    }

    pub fn accept(&self, holding: Holding) {
        self.unanswered_pulls.update(|count| count.saturating_sub(1));
        // A lost device takes no more, and the coordinator has been told.
        if self.lost.borrow().is_some() || holding.cases.is_empty() {
            return;
        }
        self.turns.borrow_mut().open(&holding.terms.account);
        self.holdings.borrow_mut().push(holding);
        self.arrived.notify_one();
    }

    /// Stops one that is running, too.
    pub fn withdraw(&self, outbox: &Outbox, is_unwanted: impl Fn(&v1::Held) -> bool) {
        let mut holdings = self.holdings.borrow_mut();
        let unwanted = holdings.extract_if(.., |holding| is_unwanted(&holding.held()));
        unwanted.for_each(|holding| holding.terms.withdrawn.cancel());
        self.turns.borrow_mut().keep_only(holdings.iter().map(|holding| &holding.terms.account));
        drop(holdings);
        self.top_up(outbox);
    }

    /// Works until the agent drains, or else until the device is lost, and then gives the reason.
    pub async fn work(
        &self,
        supervisor: &mut Supervisor,
        outbox: &Outbox,
        draining: &CancellationToken,
    ) -> Option<String> {
        let why = self.run(supervisor, outbox, draining).await.err().map(|why| format!("{why:#}"))?;
        tracing::warn!(device = self.device.index, "the device is lost: {why}");
        self.lost.replace(Some(why.clone()));
        self.holdings.take();
        self.introduce(outbox);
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
                outbox.say(Said::Notice(v1::Notice { device, text }));
            }
        };
        let Some(ceilings) = draining.run_until_cancelled(supervisor.ceilings(&notify)).await.transpose()? else {
            return Ok(());
        };
        self.ceilings.set(Some(ceilings));
        outbox.say(Said::Measured(v1::Measured { device, ceilings: Some(ceilings.into()) }));

        let mut sweeps_seen = HashSet::new();
        while let Some((terms, step)) = draining.run_until_cancelled(self.next_step()).await {
            // Whatever made a reference fail may have been mended by the time of another sweep.
            if sweeps_seen.insert(terms.held.sweep.clone()) {
                supervisor.forget_failures();
            }
            let report = |results: Results| {
                // The signal that began a drain may have reached a compiler or a program too.
                if !draining.is_cancelled() || results.iter().all(|(_, result)| result.measurement().is_some()) {
                    self.tick_off(&terms, &results);
                    outbox.report(&terms.held, results);
                }
            };
            let started = Instant::now();
            self.running.set(Some(terms.held.assignment));
            let run = async {
                if terms.held.triage() != v1::Triage::Unspecified {
                    supervisor.discard_worker().await?;
                }
                step.run(supervisor, &notify, &report).await
            };
            let ran = terms.withdrawn.run_until_cancelled(run).await;
            self.turns.borrow_mut().charge(&terms.account, started.elapsed());
            ran.transpose()?;
            self.withdraw(outbox, |held| held.cases.is_empty());
        }
        Ok(())
    }

    fn tick_off(&self, terms: &Terms, results: &Results) {
        let mut holdings = self.holdings.borrow_mut();
        for holding in holdings.iter_mut().filter(|holding| holding.terms.held == terms.held) {
            holding.cases.retain(|case| results.iter().all(|(reported, _)| *reported != case.id));
        }
        let rivals = results.iter().filter(|(case, _)| Some(*case) != terms.yardstick);
        for (contest, heat) in rivals.filter_map(|(_, result)| terms.contest.zip(result.measurement())) {
            self.paces.borrow_mut().note(&terms.held.sweep, contest, heat.estimate());
        }
    }

    /// Each sweep's assignments run in the order they came, and no sweep waits for another's compiler.
    async fn next_step(&self) -> (Terms, Step) {
        loop {
            if let Some(step) = self.find_step() {
                return step;
            }
            if self.is_idle() { self.arrived.notified().await } else { tokio::time::sleep(COMPILE_POLL).await }
        }
    }

    fn find_step(&self) -> Option<(Terms, Step)> {
        let (holdings, turns) = (self.holdings.borrow(), self.turns.borrow());
        let firsts = holdings.iter().unique_by(|holding| &holding.terms.account);
        let ready = firsts.filter_map(|holding| Some((&holding.terms, holding.ready()?)));
        let (terms, cases) = ready.min_by_key(|(terms, _)| turns.rank(&terms.account))?;
        let pace = terms.contest.map(|contest| self.paces.borrow().of(&terms.held.sweep, contest));
        Some((terms.clone(), Step { mode: terms.mode, settings: terms.settings, pace, cases }))
    }
}
