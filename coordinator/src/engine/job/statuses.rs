//! Each case's latest status, and how many cases have each.

use std::collections::{BTreeMap, HashMap};

use crate::record::{CaseId, Status};

/// Statuses are kept in pages, since a search's case numbers have wide gaps between them.
const PAGE: usize = 64;

pub struct CaseStatuses {
    pages: HashMap<usize, [Status; PAGE]>,
    counts: BTreeMap<Status, usize>,
}

impl CaseStatuses {
    pub fn pending(cases: usize) -> Self {
        Self { pages: HashMap::new(), counts: BTreeMap::from([(Status::Pending, cases)]) }
    }

    pub fn add_pending(&mut self, cases: usize) {
        *self.counts.entry(Status::Pending).or_default() += cases;
    }

    pub fn drop_pending(&mut self, cases: usize) {
        self.counts.entry(Status::Pending).and_modify(|count| *count -= cases);
    }

    pub fn set(&mut self, case: CaseId, status: Status) {
        let slot = &mut self.pages.entry(case / PAGE).or_insert([Status::Pending; PAGE])[case % PAGE];
        self.counts.entry(std::mem::replace(slot, status)).and_modify(|count| *count = count.saturating_sub(1));
        *self.counts.entry(status).or_default() += 1;
    }

    pub fn counts(&self) -> BTreeMap<Status, usize> {
        self.counts.iter().filter(|(_, count)| **count > 0).map(|(status, count)| (*status, *count)).collect()
    }
}
