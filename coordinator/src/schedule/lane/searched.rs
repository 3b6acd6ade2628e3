//! A lane's part in a search: it takes cases as they are chosen, and has each device run the anchors.

use std::collections::{HashMap, HashSet};

use hipsweep_kernels::model::settings::Mode;

use super::LaneQueue;
use crate::record::{CaseId, DeviceId, RecoveredCase, Round};
use crate::schedule::contest::Contest;
use crate::schedule::work::Work;
use crate::schedule::{Purpose, Supply};
use crate::search::{Field, Offer};

/// The size of an assignment until the search has said otherwise, as after a restart.
const FIRST_HEATS_AN_ASSIGNMENT: usize = 4;

#[derive(Default)]
pub(super) struct SearchedLane {
    heats_an_assignment: Option<usize>,
    /// The contests are served in turn, from this one on.
    next_contest: usize,
    last_contests: HashMap<DeviceId, usize>,
    anchors: Vec<CaseId>,
    anchors_sent: HashMap<DeviceId, usize>,
}

/// Gives a search's contest its stored cases. Bases and yardsticks come with the others.
pub(super) fn offer_stored(contest: &mut Contest, recovered: &[RecoveredCase], yardstick: Option<CaseId>) {
    let stored: HashSet<CaseId> = recovered.iter().map(|one| one.case).collect();
    let companions: HashSet<CaseId> = recovered.iter().filter_map(|one| one.base).chain(yardstick).collect();
    for one in recovered.iter().filter(|one| !companions.contains(&one.case)) {
        contest.offer(one.case, one.base.filter(|base| stored.contains(base)));
    }
}

impl LaneQueue {
    pub fn offer(&mut self, offer: &Offer) {
        for new in offer.cases.iter().filter(|new| !new.is_companion) {
            self.with_contest(new.contest, |contest| contest.offer(new.case, new.base));
        }
        self.searched.heats_an_assignment = offer.heats_an_assignment.or(self.searched.heats_an_assignment);
        self.searched.anchors.extend(&offer.anchors);
    }

    pub fn fresh_cases(&self) -> usize {
        self.fresh_cases
    }

    pub fn devices(&self) -> impl Iterator<Item = DeviceId> {
        self.devices.keys().copied()
    }

    pub fn field(&self) -> Field {
        (self.devices.len(), self.open.iter().map(|(index, contest)| (*index, contest.contenders().len())).collect())
    }

    /// Whether the lane has run all that its search has offered.
    pub fn is_waiting_for_offers(&self) -> bool {
        self.supply == Supply::Searching && self.open.values().all(Contest::is_waiting_for_offers)
    }

    pub(super) fn take_calibration(&mut self, device: DeviceId) -> Option<Work> {
        let sent = self.searched.anchors_sent.entry(device).or_default();
        let anchor = *self.searched.anchors.get(*sent).filter(|_| self.devices.len() > 1)?;
        *sent += 1;
        let work = Work::new(self.index, usize::MAX, Round::Heat, Mode::Heats, [anchor].into());
        Some(Work { purpose: Purpose::Calibration, ..work })
    }

    /// A device keeps to its shape while that has cases, since it then makes no new inputs.
    pub(super) fn take_offered(&mut self, device: DeviceId) -> Option<Work> {
        let SearchedLane { heats_an_assignment, next_contest, last_contests, .. } = &mut self.searched;
        let index = match last_contests.get(&device).filter(|last| self.fresh.contains(last)) {
            Some(last) => *last,
            None => *self
                .fresh
                .range(*next_contest..)
                .next()
                .or(self.fresh.first())
                .inspect(|next| *next_contest = *next + 1)?,
        };
        last_contests.insert(device, index);
        let count = heats_an_assignment.unwrap_or(FIRST_HEATS_AN_ASSIGNMENT).min(self.tiles.most_at_once(index));
        self.with_contest(index, |contest| contest.take_fresh(&mut (0..CaseId::MAX), count))
    }
}
