//! A sweep's cases, read a contest at a time so that a million of them need not fit in memory.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::io;

use hipsweep_kernels::model::value::Shape;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Baseline, Case, Changes, JoinedDevice, Provenance, Status, Sweep, TieRule};

pub type Contests<'a> = Box<dyn Iterator<Item = io::Result<Vec<Case>>> + 'a>;

/// A source of contests, which must yield the same ones each time that it is read.
pub trait ContestList: Send {
    fn read(&self) -> Contests<'_>;

    /// Calls `visit` with each shape and its group, perhaps more than once. A list that can does so without reading its cases.
    fn visit_shapes(&self, visit: &mut dyn FnMut(&str, &Shape)) -> io::Result<()> {
        self.read().try_for_each(|contest| {
            contest.map(|cases| cases.iter().take(1).for_each(|case| visit(&case.name.group, &case.shape.shape)))
        })
    }
}

impl ContestList for Vec<Case> {
    fn read(&self) -> Contests<'_> {
        Box::new(self.chunk_by(|a, b| a.contest == b.contest).map(|contest| Ok(contest.to_vec())))
    }
}

pub struct Report {
    pub sweep: Sweep,
    pub provenance: Option<Provenance>,
    pub devices: Vec<JoinedDevice>,
    /// Whether each device ran every case, which makes the device part of a case's identity.
    pub is_each_device: bool,
    pub baseline: Option<Baseline>,
    pub tie_rule: TieRule,
    list: Box<dyn ContestList>,
    /// Cached by the first complete read, so that the exit status needs no second one.
    tally: OnceCell<Tally>,
}

impl Report {
    pub fn new(sweep: Sweep, list: impl ContestList + 'static) -> Self {
        Self {
            sweep,
            provenance: None,
            devices: Vec::new(),
            is_each_device: false,
            baseline: None,
            tie_rule: TieRule::default(),
            list: Box::new(list),
            tally: OnceCell::new(),
        }
    }

    /// Attaches a baseline. `judge` wraps the report's cases in a list that gives each its change from the baseline.
    pub fn against<L: ContestList + 'static>(
        self,
        baseline: Baseline,
        judge: impl FnOnce(Box<dyn ContestList>) -> L,
    ) -> Self {
        Self { baseline: Some(baseline), list: Box::new(judge(self.list)), tally: OnceCell::new(), ..self }
    }

    /// Reads the cases one contest at a time. A contest holds the cases of one group, shape and model.
    pub fn contests(&self) -> Contests<'_> {
        let mut contests = self.list.read().map_ok(|contest| self.tie_rule.mark(contest));
        let mut tally = Some(Tally { is_gated: self.baseline.is_some(), ..Tally::default() });
        Box::new(std::iter::from_fn(move || {
            let next = contests.next();
            match &next {
                Some(Ok(contest)) => tally.iter_mut().for_each(|tally| tally.add(contest)),
                Some(Err(_)) => tally = None,
                None => drop(tally.take().map(|tally| self.tally.set(tally))),
            }
            next
        }))
    }

    pub fn visit_shapes(&self, visit: &mut dyn FnMut(&str, &Shape)) -> io::Result<()> {
        self.list.visit_shapes(visit)
    }

    pub fn cases(&self) -> impl Iterator<Item = io::Result<Case>> {
        self.contests().flatten_ok()
    }

    pub fn device_of(&self, case: &Case) -> Option<&JoinedDevice> {
        self.devices.iter().find(|joined| Some(&*joined.id) == case.device())
    }

    /// The baseline's cases that the sweep lacks.
    pub fn missing(&self) -> impl Iterator<Item = io::Result<Case>> {
        self.baseline.iter().flat_map(|baseline| baseline.missing.read())
    }

    pub fn tally(&self) -> io::Result<Tally> {
        if self.tally.get().is_none() {
            self.contests().try_for_each(|contest| contest.map(drop))?;
        }
        Ok(self.tally.get().cloned().unwrap_or_default())
    }
}

/// The counts from which a summary line and an exit status are made.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Tally {
    pub counts: BTreeMap<Status, usize>,
    pub unchecked: usize,
    /// How many contests have no winner.
    pub winnerless: usize,
    /// Whether the sweep has a baseline or a base.
    pub is_gated: bool,
    pub changes: Changes,
}

impl Tally {
    fn add(&mut self, contest: &[Case]) {
        for case in contest {
            *self.counts.entry(case.status()).or_default() += 1;
            self.changes.add(case);
            self.unchecked += usize::from(case.unchecked_reason().is_some());
        }
        self.winnerless += usize::from(!contest.iter().any(Case::is_best));
    }

    /// Whether no case failed, and at least one got as far as `goal`.
    pub fn is_clean(&self, goal: Status) -> bool {
        self.counts.contains_key(&goal) && !self.counts.keys().any(|status| status.is_failure())
    }
}
