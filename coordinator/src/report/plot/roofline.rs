//! A panel's cases under the ceilings that its devices measured.

use hipsweep_kernels::model::device::Ceilings;

use super::palette::{FAINT, OTHER_VARIANTS, SERIES, TEXT};
use super::scatter::{Mark, PlotAxis, Point, Scatter, Series};
use crate::report::digest::{Panel, PanelEntry};
use crate::report::words::figure;

fn point(entry: &PanelEntry) -> Option<Point> {
    let (flops, bytes) = (entry.tflops? * 1e12, entry.gbps? * 1e9);
    (flops > 0.0 && bytes > 0.0).then_some(Point { x: flops / bytes, y: flops, case: Some(entry.index) })
}

/// Draws the roofline. `None` unless the kernel states both its `flops` and its `bytes`, and both ceilings are known.
pub fn of(panel: &Panel, ceilings: Ceilings) -> Option<Scatter> {
    let (gbps, tflops) = ceilings.copy_gbps.zip(ceilings.fp32_tflops).filter(|(a, b)| *a > 0.0 && *b > 0.0)?;
    panel.winners().find_map(|(_, winner)| point(winner))?;

    let entries = || panel.shapes.iter().flat_map(|results| &results.entries);
    let vendor = panel.shapes.iter().filter_map(|results| point(results.yardstick.as_ref()?));
    let (bandwidth, peak) = (gbps * 1e9, tflops * 1e12);
    let ridge = peak / bandwidth;
    let mut chart = Scatter {
        x: PlotAxis { title: "FLOP a byte (log)", is_log: true, must_include: Some(ridge) },
        y: PlotAxis { title: "FLOP/s (log)", is_log: true, must_include: None },
        series: vec![
            Series::new(
                "other variants",
                OTHER_VARIANTS,
                Mark::Speck,
                entries().filter(|one| !one.is_best).filter_map(point).collect(),
            ),
            Series::new("vendor library", TEXT, Mark::Triangle, vendor.collect()),
            Series::new(
                "winner",
                SERIES[0],
                Mark::Dot,
                entries().filter(|one| one.is_best).filter_map(point).collect(),
            ),
        ],
    };
    let [left, right] = chart.reach();
    let roof = |ends: [f64; 2]| ends.map(|x| Point { x, y: peak.min(x * bandwidth), case: None }).into();
    let slope = Series::new(&format!("copy, {} GB/s", figure(gbps)), FAINT, Mark::Limit, roof([left, ridge]));
    let label = format!("fp32 without matrix units, {} TFLOP/s", figure(tflops));
    chart.series.splice(..0, [slope, Series::new(&label, SERIES[1], Mark::Limit, roof([ridge, right]))]);
    Some(chart)
}
