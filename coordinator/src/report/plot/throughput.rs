//! Throughput against size: of one panel with its baseline, and of one group on several devices.

use hipsweep_kernels::model::value::Value;
use hipsweep_kernels::workload::Workload;
use itertools::Itertools;

use super::palette::{Colour, FAINT, OTHER_VARIANTS, SERIES, TEXT};
use super::scatter::{Mark, PlotAxis, Point, Scatter, Series};
use crate::report::digest::{Panel, PanelEntry, ShapeResults};

/// Above this many operations a byte, a kernel is quoted by its arithmetic.
const COMPUTE_BOUND: f64 = 8.0;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Measure {
    Tflops,
    Gflops,
    Gbps,
    Seconds,
}

impl Measure {
    fn suiting(panels: &[&Panel]) -> Self {
        let winners = || panels.iter().flat_map(|panel| panel.winners());
        let is_arithmetic = |(results, entry): (&ShapeResults, &PanelEntry)| {
            results.shape.workload() == Workload::Fft
                || entry.tflops.map(|rate| rate * 1e3 / COMPUTE_BOUND) > entry.gbps
        };
        if winners().all(|(_, entry)| entry.tflops.is_some()) && winners().any(is_arithmetic) {
            let is_tera = winners().any(|(results, entry)| results.shape.workload().is_quoted_in_tflops(entry.tflops));
            return if is_tera { Self::Tflops } else { Self::Gflops };
        }
        if winners().all(|(_, entry)| entry.gbps.is_some()) { Self::Gbps } else { Self::Seconds }
    }

    fn of(self, entry: &PanelEntry) -> Option<f64> {
        match self {
            Self::Tflops => entry.tflops,
            Self::Gflops => entry.tflops.map(|tflops| tflops * 1e3),
            Self::Gbps => entry.gbps,
            Self::Seconds => entry.median.map(|median| median / 1e6),
        }
    }

    fn point(self, results: &ShapeResults, entry: &PanelEntry) -> Option<Point> {
        Some(Point { x: results.size, y: self.of(entry)?, case: Some(entry.index) })
    }

    /// The baseline's point on the plot: the winner's work, done in the baseline's time.
    fn baseline(self, results: &ShapeResults, winner: &PanelEntry) -> Option<Point> {
        let (now, before) = (self.point(results, winner)?, results.baseline_us?);
        let y = if self == Self::Seconds { before / 1e6 } else { now.y * winner.median? / before };
        Some(Point { y, case: None, ..now })
    }

    fn chart(self, panel: &Panel, series: Vec<Series>) -> Scatter {
        let title = match self {
            Self::Tflops => "TFLOP/s",
            Self::Gflops => "GFLOP/s",
            Self::Gbps => "GB/s",
            Self::Seconds => "Seconds (log)",
        };
        let is_length = panel.shapes.iter().all(|results| results.shape.workload() == Workload::Fft);
        let across = if is_length { "Points in one transform (log)" } else { "Product of the shape's sizes (log)" };
        let axis = |title, is_log| PlotAxis { title, is_log, must_include: None };
        Scatter { x: axis(across, true), y: axis(title, self == Self::Seconds), series }
    }
}

/// The keys with word values, such as `dtype`, that split the shapes into curves. There is at most one curve a colour.
fn sorting_keys(panel: &Panel) -> Vec<&str> {
    let words = panel.shapes.iter().flat_map(|results| results.shape.shape.iter());
    let mut keys = Vec::new();
    let mut kinds = 1;
    for key in words.filter(|(_, value)| matches!(value, Value::Word(_))).map(|(key, _)| key).unique() {
        keys.push(key);
        match panel.shapes.iter().map(|results| kind(results, &keys)).unique().count() {
            count if count > kinds && count <= SERIES.len() => kinds = count,
            _ => drop(keys.pop()),
        }
    }
    keys
}

fn kind(results: &ShapeResults, keys: &[&str]) -> String {
    keys.iter().filter_map(|key| results.shape.shape.get(key)).map(Value::canonical).join(", ")
}

fn series(label: &str, colour: Colour, mark: Mark, points: impl Iterator<Item = Point>) -> Series {
    Series {
        label: label.into(),
        colour,
        mark,
        is_joined: matches!(mark, Mark::Dot | Mark::Ring),
        points: points.collect(),
    }
}

pub fn of_panel(panel: &Panel, copy_gbps: Option<f64>) -> Scatter {
    let (measure, keys) = (Measure::suiting(&[panel]), sorting_keys(panel));
    let losers = panel.shapes.iter().flat_map(|results| {
        results.entries.iter().filter(|entry| !entry.is_best).filter_map(move |entry| measure.point(results, entry))
    });
    let vendor = panel.shapes.iter().filter_map(|results| measure.point(results, results.yardstick.as_ref()?));
    let mut all = vec![
        series("other variants", OTHER_VARIANTS, Mark::Speck, losers),
        series("vendor library", TEXT, Mark::Triangle, vendor),
    ];

    let kinds = panel.winners().into_group_map_by(|(results, _)| kind(results, &keys));
    for ((kind, winners), colour) in kinds.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)).zip(SERIES) {
        let before = winners.iter().filter_map(|(results, winner)| measure.baseline(results, winner));
        all.push(series("baseline's best", if keys.is_empty() { SERIES[1] } else { colour }, Mark::Ring, before));
        let now = winners.iter().filter_map(|(results, winner)| measure.point(results, winner));
        all.push(series(if kind.is_empty() { "winner" } else { &kind }, colour, Mark::Dot, now));
    }
    let mut chart = measure.chart(panel, all);
    if let Some(y) = copy_gbps.filter(|_| measure == Measure::Gbps) {
        let ends = chart.reach().map(|x| Point { x, y, case: None });
        chart.series.insert(0, series("measured copy", FAINT, Mark::Limit, ends.into_iter()));
    }
    chart
}

/// Plots each panel's winners as a curve, and computes no ratio between the panels.
pub fn of_devices(panels: &[&Panel]) -> Option<Scatter> {
    let measure = Measure::suiting(panels);
    let curves = panels.iter().zip(SERIES.iter().cycle()).map(|(panel, colour)| {
        let winners = panel.winners().filter_map(|(results, winner)| measure.point(results, winner));
        series(panel.target.as_deref().unwrap_or_default(), *colour, Mark::Dot, winners)
    });
    Some(measure.chart(panels.first()?, curves.collect()))
}
