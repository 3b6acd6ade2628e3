//! One group on one model or device, with just enough of each case to rank and to plot it.

use std::collections::BTreeSet;
use std::sync::Arc;

use hipsweep_kernels::model::value::Variant;
use indexmap::IndexSet;
use itertools::Itertools;

use super::{Marks, variant_name};
use crate::record::{Case, Progress, Status, TaggedShape};
use crate::report::savings::Saving;

pub struct Panel {
    pub group: String,
    pub model: Option<Arc<str>>,
    pub target: Option<String>,
    /// The devices that gave a result.
    pub devices: BTreeSet<Arc<str>>,
    pub variants: IndexSet<String>,
    /// The variant that each of those names stands for.
    pub params: Vec<Arc<Variant>>,
    pub shapes: Vec<ShapeResults>,
    pub saving: Saving,
}

/// The cases of one shape.
pub struct ShapeResults {
    pub shape: Arc<TaggedShape>,
    /// Where plots put the shape along their axis of sizes.
    pub size: f64,
    /// The cases other than the yardstick, in order of rank.
    pub entries: Vec<PanelEntry>,
    pub yardstick: Option<PanelEntry>,
    /// The shortest time that any of the entries had in the baseline.
    pub baseline_us: Option<f64>,
}

#[derive(Clone, Copy)]
pub struct PanelEntry {
    /// The case's index among all the report's cases.
    pub index: usize,
    pub variant: usize,
    pub status: Status,
    pub median: Option<f64>,
    pub gbps: Option<f64>,
    pub tflops: Option<f64>,
    pub is_best: bool,
    pub is_finalist: bool,
    pub marks: Marks,
    pub seconds_in: Option<f64>,
}

impl Panel {
    pub(super) fn of(case: &Case, target: Option<String>) -> Self {
        let (group, model) = (case.name.group.clone(), case.model.clone());
        Self {
            group,
            model,
            target,
            devices: BTreeSet::new(),
            variants: IndexSet::new(),
            params: Vec::new(),
            shapes: Vec::new(),
            saving: Saving::default(),
        }
    }

    pub(super) fn add(&mut self, contest: &[Case], first_index: usize) {
        let Some(first) = contest.first() else { return };
        let size = first.shape.workload().size(&first.shape.shape);
        let mut results =
            ShapeResults { shape: first.shape.clone(), size, entries: Vec::new(), yardstick: None, baseline_us: None };
        for (case, index) in contest.iter().zip(first_index..) {
            if let Progress::Decided { device: Some(device), .. } = &case.progress {
                self.devices.insert(device.clone());
            }
            let entry = PanelEntry {
                index,
                variant: self.variants.insert_full(variant_name(case)).0,
                status: case.status(),
                median: case.median_us(),
                gbps: case.gbps(),
                tflops: case.tflops(),
                is_best: case.is_best(),
                is_finalist: case.is_finalist(),
                marks: Marks::of(case),
                seconds_in: case.seconds_in,
            };
            self.params.extend((entry.variant == self.params.len()).then(|| case.variant.clone()));
            if case.variant.is_yardstick {
                results.yardstick = Some(entry);
            } else {
                results.entries.push(entry);
                let before = case.change.as_ref().and_then(|change| change.baseline_us);
                results.baseline_us = before.into_iter().chain(results.baseline_us).min_by(f64::total_cmp);
            }
        }
        self.shapes.push(results);
        self.saving.add(contest);
    }

    /// Whether the shapes' times add up by their weights. Otherwise every shape counts alike, in a geometric mean.
    pub fn is_weighted(&self) -> bool {
        self.winners().any(|(results, _)| results.shape.weight() > Some(0.0))
    }

    pub fn winning_variants(&self) -> Vec<usize> {
        self.winners().map(|(_, winner)| winner.variant).unique().collect()
    }

    pub fn winners(&self) -> impl Iterator<Item = (&ShapeResults, &PanelEntry)> {
        self.shapes.iter().filter_map(|results| Some((results, results.winner()?)))
    }
}

impl ShapeResults {
    pub fn is_timed(&self) -> bool {
        self.entries.iter().any(|entry| entry.median.is_some())
    }

    pub fn winner(&self) -> Option<&PanelEntry> {
        self.entries.first().filter(|entry| entry.is_best && entry.median.is_some())
    }
}
