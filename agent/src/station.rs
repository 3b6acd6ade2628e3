//! One device at work: holds its assignments, asks for more, and runs them a step at a time, connected or not.

use std::cell::{Cell, RefCell};
use std::collections::{HashSet, VecDeque};
use std::ops::Range;
use std::time::{Duration, Instant};

use hipsweep_kernels::device::{Ceilings, Device};
use hipsweep_kernels::outcome::CaseResult;
use hipsweep_kernels::settings::{Mode, Settings};
use hipsweep_proto::messages::Assignment;
use hipsweep_proto::v1;
use hipsweep_proto::v1::agent_message::Message as Said;
use itertools::Itertools;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::outbox::Outbox;
use crate::step::{self, Preparing};
use crate::supervisor::Supervisor;
use crate::turns::{Account, Turns};

/// How often a device looks again when all that it holds is still compiling.
const COMPILE_POLL: Duration = Duration::from_millis(1);

struct Holding {
    /// With the cases that are not yet reported.
    held: v1::Held,
    account: Account,
    mode: Mode,
    settings: Settings,
    /// Those not yet started.
    cases: VecDeque<(u64, Preparing)>,
    /// The heats that follow it are measured against it.
    yardstick: Option<u64>,
    withdrawn: CancellationToken,
}

pub struct Station {
    pub device: Device,
    /// How many assignments it likes to hold, so that later ones compile while it runs the first.
    appetite: usize,
    holdings: RefCell<Vec<Holding>>,
    turns: RefCell<Turns>,
    /// On the current stream.
    unanswered_pulls: Cell<usize>,
    arrived: Notify,
    ceilings: Cell<Option<Ceilings>>,
    /// The assignment whose step it began last.
    running: Cell<Option<u64>>,
    lost: RefCell<Option<String>>,
}

impl Holding {
    /// Where its next step lies among its cases: any heat that is built, or else all of them once all are.
    fn ready(&self) -> Option<Range<usize>> {
        let mut are_built = self.cases.iter().map(|(_, preparing)| preparing.is_finished());
        if !matches!(self.mode, Mode::Heats | Mode::Build) {
            return are_built.all(|is_built| is_built).then_some(0..self.cases.len());
        }
        let waits_its_turn = self.cases.front().is_some_and(|(case, _)| Some(*case) == self.yardstick);
        are_built.take(if waits_its_turn { 1 } else { usize::MAX }).position(|is_built| is_built).map(|at| at..at + 1)
    }
}

impl Station {
    pub fn new(device: Device, appetite: usize) -> Self {
        let (holdings, turns, unanswered_pulls, arrived, ceilings, running, lost) = Default::default();
        Self { device, appetite, holdings, turns, unanswered_pulls, arrived, ceilings, running, lost }
    }

    pub fn is_idle(&self) -> bool {
        self.holdings.borrow().is_empty()
    }

    pub fn held(&self) -> Vec<v1::Held> {
        self.holdings.borrow().iter().map(|holding| holding.held.clone()).collect()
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

    pub fn accept(&self, assignment: Assignment, cases: VecDeque<(u64, Preparing)>) {
        self.unanswered_pulls.update(|count| count.saturating_sub(1));
        // A lost device takes no more, and the coordinator has been told.
        if self.lost.borrow().is_some() || cases.is_empty() {
            return;
        }
        let Assignment { id, attempt, device, mode, settings, sweep, owner, entrants } = assignment;
        let yardstick = entrants.iter().find(|entrant| entrant.variant.is_yardstick).map(|entrant| entrant.case);
        let (account, ids) = (Account { owner, sweep: sweep.clone() }, cases.iter().map(|(id, _)| *id).collect());
        let held = v1::Held { assignment: id, attempt, sweep, device, mode: v1::Mode::from(mode).into(), cases: ids };
        self.turns.borrow_mut().open(&account);
        self.holdings.borrow_mut().push(Holding {
            held,
            account,
            mode,
            settings,
            cases,
            yardstick,
            withdrawn: CancellationToken::new(),
        });
        self.arrived.notify_one();
    }

    /// Stops one that is running, too.
    pub fn withdraw(&self, outbox: &Outbox, is_unwanted: impl Fn(&v1::Held) -> bool) {
        let mut holdings = self.holdings.borrow_mut();
        holdings.extract_if(.., |holding| is_unwanted(&holding.held)).for_each(|holding| holding.withdrawn.cancel());
        self.turns.borrow_mut().keep_only(holdings.iter().map(|holding| &holding.account));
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
        while let Some(step) = draining.run_until_cancelled(self.next_step()).await {
            let Holding { held, account, mode, settings, cases, withdrawn, .. } = step;
            // Whatever made a reference fail may have been mended by the time of another sweep.
            if sweeps_seen.insert(held.sweep.clone()) {
                supervisor.forget_failures();
            }
            let started = Instant::now();
            self.running.set(Some(held.assignment));
            let ran = withdrawn.run_until_cancelled(step::run(supervisor, mode, settings, cases.into(), &notify)).await;
            self.turns.borrow_mut().charge(&account, started.elapsed());
            // The signal that began a drain may have reached a compiler or a program too.
            let has_failed =
                |results: &[(u64, CaseResult)]| results.iter().any(|(_, result)| result.measurement().is_none());
            if let Some(cases) = ran.transpose()?.filter(|results| !(draining.is_cancelled() && has_failed(results))) {
                self.tick_off(held.assignment, &cases);
                outbox.report(&held, cases);
                self.withdraw(outbox, |held| held.cases.is_empty());
            }
        }
        Ok(())
    }

    fn tick_off(&self, assignment: u64, results: &[(u64, CaseResult)]) {
        for holding in self.holdings.borrow_mut().iter_mut().filter(|holding| holding.held.assignment == assignment) {
            holding.held.cases.retain(|case| results.iter().all(|(reported, _)| reported != case));
        }
    }

    /// Each sweep's assignments run in the order they came, and no sweep waits for another's compiler.
    async fn next_step(&self) -> Holding {
        loop {
            if let Some(step) = self.take_step() {
                return step;
            }
            if self.is_idle() { self.arrived.notified().await } else { tokio::time::sleep(COMPILE_POLL).await }
        }
    }

    fn take_step(&self) -> Option<Holding> {
        let (mut holdings, turns) = (self.holdings.borrow_mut(), self.turns.borrow());
        let firsts = holdings
            .iter_mut()
            .filter(|holding| !holding.cases.is_empty())
            .unique_by(|holding| holding.account.clone());
        let ready = firsts.filter_map(|holding| Some((holding.ready()?, holding)));
        let (step, next) = ready.min_by_key(|(_, holding)| turns.rank(&holding.account))?;
        let cases = next.cases.drain(step).collect();
        let held = v1::Held { cases: Vec::new(), sweep: next.held.sweep.clone(), ..next.held };
        Some(Holding { held, cases, account: next.account.clone(), withdrawn: next.withdrawn.clone(), ..*next })
    }
}
