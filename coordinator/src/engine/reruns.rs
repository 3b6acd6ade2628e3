//! Holds a gated sweep open until its suspects have been rerun.

use anyhow::Result;
use itertools::Itertools;

use super::Desk;
use crate::record::counted;

impl Desk {
    /// Reads the results from the store, so all must be committed. Says whether any sweep has moved on.
    pub(super) fn rerun_suspects(&mut self) -> Result<bool> {
        let mut has_moved = false;
        for (id, job) in self.jobs.iter_mut().filter(|(_, job)| !job.state.has_ended()) {
            let Some(referee) = job.referee.as_mut().filter(|referee| !referee.has_no_suspects) else { continue };
            let Some(sweep) = self.scheduler.sweep(*id).filter(|sweep| sweep.is_done()) else { continue };
            let suspects = super::reports::suspects(&self.store, &job.key)?.into_iter();
            let pairs =
                suspects.filter_map(|suspect| referee.pair(suspect, &job.order.plan, job.lanes.len())).collect_vec();
            (referee.has_no_suspects, has_moved) = (pairs.is_empty(), true);
            if !pairs.is_empty() {
                let note = format!("rerunning {} beside the old version", counted(pairs.len(), "suspect"));
                job.note(&note);
                self.news.push(note);
            }
            pairs.into_iter().for_each(|pair| sweep.rerun(pair));
        }
        Ok(has_moved)
    }
}
