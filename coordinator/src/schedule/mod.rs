//! Decides which device runs what. Events go in and commands come out; there is no I/O and no clock.

mod contest;
#[cfg(test)]
mod tests;
mod yardstick;

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use hipsweep_kernels::outcome::CaseResult;
use hipsweep_kernels::settings::Mode;

use crate::record::Verdict;
use contest::{Contest, Work};

pub type CaseId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DeviceId(pub usize);

const MAX_HEATS_AN_ASSIGNMENT: usize = 16;

/// Heats are cut so that each device gets about this many more assignments, and so all end together.
const ASSIGNMENTS_A_DEVICE: usize = 4;

/// The cases of one group, shape and model.
pub struct Field {
    pub model: usize,
    pub singles: Range<CaseId>,
    pub pairs: Vec<Range<CaseId>>,
    pub yardstick: Option<CaseId>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Assigned {
    pub id: u64,
    pub attempt: u32,
    pub device: DeviceId,
    pub mode: Mode,
    pub cases: Vec<CaseId>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Recorded {
    pub case: CaseId,
    pub device: DeviceId,
    pub verdict: Verdict,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the results are late, repeated or unasked for")]
pub struct Unexpected;

#[derive(Default)]
struct Model {
    queue: VecDeque<Work>,
    queued_cases: usize,
}

impl Model {
    fn push_front(&mut self, work: Work) {
        self.queued_cases += work.cases.len();
        self.queue.push_front(work);
    }
}

struct Seat {
    model: usize,
    pulls: usize,
    cases_in_hand: usize,
}

pub struct Scheduler {
    models: Vec<Model>,
    contests: Vec<Contest>,
    undecided: usize,
    seats: BTreeMap<DeviceId, Seat>,
    out: BTreeMap<u64, (DeviceId, Work)>,
    next_id: u64,
}

impl Scheduler {
    pub fn new(fields: Vec<Field>, build_only: bool) -> Self {
        let mut models: Vec<Model> = Vec::new();
        let mut contests = Vec::new();
        for (index, field) in fields.into_iter().enumerate() {
            models.resize_with(models.len().max(field.model + 1), Model::default);
            let model = &mut models[field.model];
            let (contest, works) = Contest::open(index, field, build_only);
            model.queued_cases += works.iter().map(|work| work.cases.len()).sum::<usize>();
            model.queue.extend(works);
            contests.push(contest);
        }
        Self { models, undecided: contests.len(), contests, seats: BTreeMap::new(), out: BTreeMap::new(), next_id: 1 }
    }

    pub fn undecided_contests(&self) -> usize {
        self.undecided
    }

    /// The models that have work and no device to do it.
    pub fn starved_models(&self) -> impl Iterator<Item = usize> {
        let is_starved =
            |&model: &usize| self.models[model].queued_cases > 0 && self.seats.values().all(|seat| seat.model != model);
        (0..self.models.len()).filter(is_starved)
    }

    /// Whether all the work that is left waits for a device that is not there.
    pub fn is_stalled(&self) -> bool {
        self.out.is_empty()
            && self.starved_models().count() == self.models.iter().filter(|model| model.queued_cases > 0).count()
    }

    pub fn on_joined(&mut self, device: DeviceId, model: usize) {
        if model < self.models.len() {
            self.seats.insert(device, Seat { model, pulls: 0, cases_in_hand: 0 });
        }
    }

    pub fn on_pulled(&mut self, device: DeviceId) {
        self.seats.entry(device).and_modify(|seat| seat.pulls += 1);
    }

    /// What it has not reported goes back to the front of the queue. A race is reported whole, so it restarts whole.
    pub fn on_left(&mut self, device: DeviceId) {
        let Some(seat) = self.seats.remove(&device) else { return };
        let held: Vec<_> = self.out.extract_if(.., |_, (holder, _)| *holder == device).collect();
        for (_, (_, work)) in held.into_iter().rev() {
            self.models[seat.model].push_front(Work { attempt: work.attempt + 1, ..work });
        }
    }

    pub fn holder(&self, assignment: u64) -> Option<DeviceId> {
        self.out.get(&assignment).map(|(device, _)| *device)
    }

    /// Gives what is to be stored. Results that were not awaited change nothing.
    pub fn on_reported(
        &mut self,
        assignment: u64,
        attempt: u32,
        results: Vec<(CaseId, CaseResult)>,
    ) -> Result<Vec<Recorded>, Unexpected> {
        let (device, work) =
            self.out.get_mut(&assignment).filter(|(_, work)| work.attempt == attempt).ok_or(Unexpected)?;
        let (device, results) = (*device, work.tick_off(results).ok_or(Unexpected)?);
        self.seats.entry(device).and_modify(|seat| seat.cases_in_hand -= results.len());
        let contest = &mut self.contests[work.contest];
        let (records, next) = contest.on_results(work, device, results);
        if work.cases.is_empty() {
            self.out.remove(&assignment);
        }
        // Races go first: the shape's buffers may still be on the device, and its answer comes sooner.
        next.into_iter().rev().for_each(|work| self.models[contest.model].push_front(work));
        self.undecided -= usize::from(contest.is_decided());
        Ok(records)
    }

    /// Answers as many pulls as there is work for, always the least loaded device's first.
    pub fn assign(&mut self) -> Vec<Assigned> {
        let mut assigned = Vec::new();
        loop {
            let hungry =
                self.seats.iter().filter(|(_, seat)| seat.pulls > 0 && self.models[seat.model].queued_cases > 0);
            let Some((&device, seat)) = hungry.min_by_key(|(_, seat)| seat.cases_in_hand) else { return assigned };
            let peers = self.seats.values().filter(|peer| peer.model == seat.model).count();
            let model = &mut self.models[seat.model];
            let Some(mut work) = model.queue.pop_front() else { return assigned };
            let share = model.queued_cases.div_ceil(peers * ASSIGNMENTS_A_DEVICE).min(MAX_HEATS_AN_ASSIGNMENT);
            if work.is_divisible() && work.cases.len() > share {
                let part = Work { cases: work.cases.drain(..share).collect(), ..work };
                model.queue.push_front(std::mem::replace(&mut work, part));
            }
            model.queued_cases -= work.cases.len();
            self.contests[work.contest].bring_yardstick(&mut work, device);
            self.seats.entry(device).and_modify(|seat| {
                seat.pulls -= 1;
                seat.cases_in_hand += work.cases.len();
            });
            let (id, cases) = (self.next_id, work.cases.iter().copied().collect());
            self.next_id += 1;
            assigned.push(Assigned { id, attempt: work.attempt, device, mode: work.mode, cases });
            self.out.insert(id, (device, work));
        }
    }
}
