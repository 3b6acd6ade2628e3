//! Pools a suspect's reruns, and decides when it has had enough of them.

use hipsweep_kernels::model::samples::Samples;
use hipsweep_kernels::model::settings::Method;

use super::finding::interleaved;
use crate::record::{Rerun, Rules};
use crate::stats::Difference;

/// Three reruns are enough to outvote one that was disturbed.
const MAX_RERUNS: usize = 3;

/// A change must show in this many reruns, since a kernel's time varies from one load to the next.
const CONFIRMING_RERUNS: usize = 2;

/// What a case's reruns show together.
pub struct Pooled {
    pub difference: Difference,
    /// The equal's lowest time, since a disturbance only ever adds time.
    pub equal_us: f64,
    /// The equal's time and the case's, in the rerun that agrees best with the difference.
    pub typical_us: Option<[f64; 2]>,
    reruns: usize,
}

impl Pooled {
    /// Pools the ratios of all timed reruns, so that the interval widens if one rerun disagrees with the others.
    pub fn of(reruns: &[Rerun], method: Method) -> Option<Self> {
        let timed = reruns.iter().filter_map(|rerun| match rerun {
            Rerun::Timed { ratios, equal_us, own_us } => Some((ratios.values(), *equal_us, *own_us)),
            Rerun::Failed(_) | Rerun::Impossible(_) => None,
        });
        let ratios = Samples::keeping_usable(timed.clone().flat_map(|(ratios, ..)| ratios).copied())?;
        let equal_us = timed.clone().map(|(_, time, _)| time).fold(f64::INFINITY, f64::min);
        let difference = interleaved((&ratios).into(), method);
        let gap = |[equal, own]: &[f64; 2]| ((equal / own).ln() - difference.logarithm).abs();
        let typical_us =
            timed.filter_map(|(_, equal, own)| Some([equal, own?])).min_by(|a, b| gap(a).total_cmp(&gap(b)));
        Some(Self { difference, equal_us, typical_us, reruns: reruns.len() })
    }

    pub fn is_settled(&self, rules: Rules) -> bool {
        let estimate = self.difference.estimate();
        let (low, high, limit) = (estimate.low.ln(), estimate.high.ln(), rules.limit());
        let (is_within, is_beyond) = (-limit <= low && high <= limit, high < -limit || limit < low);
        is_within || (is_beyond && self.reruns >= CONFIRMING_RERUNS) || self.reruns >= MAX_RERUNS
    }
}
