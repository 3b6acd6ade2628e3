//! Feeds each search's lanes with new cases, and closes it when its budget is spent.

use itertools::Itertools;

use super::Engine;
use crate::record::{SearchStage, State};
use crate::schedule::SweepId;
use crate::store::StoreChange;

impl Engine {
    /// Whether a search would go on choosing at once, with no event to wait for.
    pub fn has_more_to_do(&self) -> bool {
        self.jobs.values().any(|job| job.search.as_ref().is_some_and(|search| search.has_more_to_do))
    }

    pub(super) fn advance_searches(&mut self) {
        for id in self.jobs.keys().copied().collect_vec() {
            self.advance_search(id);
        }
    }

    fn advance_search(&mut self, id: SweepId) -> Option<()> {
        let job = self.jobs.get_mut(&id)?;
        let (elapsed, search) = (job.elapsed_seconds()?, job.search.as_mut()?);
        search.has_more_to_do = false;
        let is_open = search.stage == SearchStage::Open && job.state == State::Running && job.offers.is_empty();
        let (demands, sweep) = (is_open.then(|| self.scheduler.demands(id))?, self.scheduler.sweep(id)?);
        if let Some(closing) = search.close_if_due(elapsed, |lane| sweep.field(lane)) {
            job.statuses.drop_pending(closing.dropped.len());
            job.record(StoreChange::SearchClosed(closing));
            // The finals are scheduled from the store, as after a restart.
            self.reschedule(id);
            return None;
        }
        let was_full = search.is_full;
        let offers = demands.into_iter().enumerate().map(|(lane, demand)| search.offer(lane, demand, elapsed));
        let offers = offers.filter(|offer| !offer.cases.is_empty() || !offer.anchors.is_empty()).collect_vec();
        // A search that has just found its space used up closes on the next step, which no event may bring.
        search.has_more_to_do |= search.is_finished();
        if search.is_full && !was_full {
            let note = "the search stops choosing, since a sweep's limit is 1,000,000 cases";
            job.note(note);
            self.notices.push(note.into());
        }
        for offer in offers {
            let (model, first_contest) =
                (job.lanes[offer.lane].model.clone(), offer.lane * job.submission.plan.contests.len());
            job.statuses.add_pending(offer.cases.len());
            job.record(StoreChange::Offer(Box::new(offer.clone()), model, first_contest));
            job.offers.push(offer);
        }
        None
    }

    /// Schedules the cases that have just been committed.
    pub(super) fn schedule_offers(&mut self) {
        for (id, job) in &mut self.jobs {
            for offer in job.offers.drain(..) {
                self.scheduler.sweep(*id).into_iter().for_each(|sweep| sweep.offer(&offer));
            }
        }
    }
}
