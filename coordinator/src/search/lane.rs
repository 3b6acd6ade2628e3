//! What a search knows of one lane: its benches' searches, its cases, and its devices' speeds.

use std::collections::HashMap;

use hipsweep_kernels::model::device::Device;

use super::choice::BenchSearch;
use super::slowness::Slowness;
use super::standings::Showing;
use crate::record::CaseId;

/// When the lane's passes reach each of these counts, a leader becomes an anchor, which every device runs.
const ANCHORS_AT: [usize; 3] = [4, 32, 256];

#[derive(Clone, Copy)]
pub(super) struct ChosenCase {
    pub base: Option<CaseId>,
    pub is_pending: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Total {
    pub sum: f64,
    pub count: usize,
}

#[derive(Clone, Copy, Default)]
pub(super) struct ContestProgress {
    /// Whether a variant has a result here.
    pub is_reached: bool,
    best: Option<(f32, CaseId)>,
    /// The seconds that the passing heats took.
    spent: Total,
}

impl ContestProgress {
    pub fn heat_seconds(&self) -> Option<f64> {
        (self.spent.count > 0).then(|| self.spent.sum / self.spent.count as f64)
    }
}

pub(super) struct LaneSearch {
    pub model: String,
    pub device: Option<Device>,
    /// A base has no search of its own.
    pub benches: Vec<Option<BenchSearch>>,
    /// The bench whose turn it is to choose.
    pub turn: usize,
    pub cases: HashMap<CaseId, ChosenCase>,
    pub contests: Vec<ContestProgress>,
    pub slowness: Slowness,
    /// The anchors that have yet to be offered.
    pub new_anchors: Vec<CaseId>,
    passes: usize,
    /// The logarithms of the contests' best times.
    pub bests: Total,
}

impl LaneSearch {
    pub fn new(model: String, device: Option<Device>, benches: Vec<Option<BenchSearch>>, contests: usize) -> Self {
        let (turn, cases, slowness, new_anchors, passes, bests) = Default::default();
        let contests = vec![ContestProgress::default(); contests];
        Self { model, device, benches, turn, cases, contests, slowness, new_anchors, passes, bests }
    }

    pub fn note(&mut self, contest: usize, case: CaseId, showing: Showing, spent_seconds: Option<f64>) {
        let progress = &mut self.contests[contest];
        progress.is_reached = true;
        let (Showing::Checked(time) | Showing::Unchecked(time)) = showing else { return };
        if let Some(seconds) = spent_seconds {
            progress.spent.sum += seconds;
            progress.spent.count += 1;
        }
        if progress.best.is_none_or(|(best, _)| time < best) {
            let before = progress.best.replace((time, case)).map(|(best, _)| best);
            self.bests.sum += f64::from(time - before.unwrap_or(0.0));
            self.bests.count += usize::from(before.is_none());
        }
        self.passes += 1;
        self.new_anchors.extend(progress.best.filter(|_| ANCHORS_AT.contains(&self.passes)).map(|(_, case)| case));
    }
}
