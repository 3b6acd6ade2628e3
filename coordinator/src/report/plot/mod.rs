//! The plots. Each is drawn by one piece of code, whether for the HTML report, an SVG file or a PNG file.

mod canvas;
pub mod files;
mod heat_map;
pub mod palette;
mod roofline;
mod scatter;
mod search;
mod throughput;

use std::io;
use std::sync::Once;

use hipsweep_kernels::model::device::Ceilings;
use indexmap::IndexMap;
use itertools::Itertools;
use plotters::prelude::*;

pub use canvas::Spot;

use super::digest::{Digest, Panel, unfinished};
use crate::record::{Report, word};
use canvas::{Area, FAMILY, FULL_WIDTH, HALF_WIDTH, Heading, NARROW_WIDTH};
use heat_map::HeatMap;
use scatter::Scatter;
use search::ParamBars;

#[derive(Clone, Copy, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum PlotKind {
    Throughput,
    Roofline,
    HeatMap,
    Devices,
    SearchProgress,
    ParamImportance,
}

/// What a plot is laid out for. Files are laid out as for a monitor.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Screen {
    Monitor,
    Phone,
}

enum Chart<'a> {
    Scatter(Scatter),
    HeatMap(HeatMap<'a>),
    Bars(ParamBars),
}

pub struct Plot<'a> {
    pub kind: PlotKind,
    /// The panel's index, or `None` for a plot of several panels.
    pub panel: Option<usize>,
    pub is_wide: bool,
    screen: Screen,
    /// The group, and the model where there are several.
    subject: String,
    heading: Heading,
    chart: Chart<'a>,
}

/// The highest ceilings that any of the panel's devices measured.
fn ceilings(report: &Report, panel: &Panel) -> Ceilings {
    let measured = report.devices.iter().filter(|joined| panel.devices.contains(&*joined.id));
    let most = |ceiling: fn(Ceilings) -> Option<f64>| {
        measured.clone().filter_map(|joined| ceiling(joined.ceilings)).max_by(f64::total_cmp)
    };
    Ceilings {
        copy_gbps: most(|device| device.copy_gbps),
        fp32_tflops: most(|device| device.fp32_tflops),
        ..Ceilings::default()
    }
}

/// Builds a plot's heading. It names the model, which shows if that is a CPU, and any doubts about the winners' times.
fn heading(report: &Report, title: &str, panels: &[&Panel], extent: &str) -> Heading {
    let model = panels.iter().exactly_one().ok().and_then(|panel| panel.target.as_deref());
    let doubts = panels.iter().flat_map(|panel| panel.winners()).flat_map(|(_, winner)| winner.marks.doubts());
    let doubts = Some(doubts.unique().join(", ")).filter(|doubts| !doubts.is_empty());
    let doubts = doubts.map(|doubts| format!("some {doubts}"));
    let state = unfinished(report).map(|state| format!("the sweep {state}"));
    let notes =
        [state.as_deref(), report.sweep.search.as_ref().map(|_| "a search"), model, Some(extent), doubts.as_deref()]
            .into_iter()
            .flatten();
    let group = panels.first().map_or("", |panel| &panel.group);
    Heading { title: format!("{group}: {title}"), subtitle: notes.filter(|note| !note.is_empty()).join(" · ") }
}

/// All the plots of the panels that have a time to show.
pub fn all<'a>(report: &'a Report, digest: &'a Digest, screen: Screen) -> impl Iterator<Item = Plot<'a>> {
    let is_timed =
        |panel: &Panel| panel.shapes.iter().flat_map(|results| &results.entries).any(|one| one.median.is_some());
    let panels = digest.panels.values().enumerate().filter(move |(_, panel)| is_timed(panel));
    let mut groups: IndexMap<&str, Vec<&Panel>> = IndexMap::new();
    panels.clone().for_each(|(_, panel)| groups.entry(&panel.group).or_default().push(panel));
    let has_rivals = groups.values().any(|rivals| rivals.len() > 1);

    let compared = groups.into_iter().filter(|(_, rivals)| rivals.len() > 1).filter_map(move |(group, rivals)| {
        let heading = heading(report, "device against device", &rivals, "each one's winners");
        let chart = Chart::Scatter(throughput::of_devices(&rivals)?);
        Some(Plot {
            kind: PlotKind::Devices,
            panel: None,
            is_wide: true,
            screen,
            subject: group.into(),
            heading,
            chart,
        })
    });
    compared.chain(panels.flat_map(move |(index, panel)| {
        let model = panel.target.as_deref().filter(|_| has_rivals).unwrap_or_default();
        let ceilings = ceilings(report, panel);
        let roofline = roofline::of(panel, ceilings);
        let budget = report.sweep.search.as_ref().map(|search| search.budget);
        let (progress, bars) =
            (budget.and_then(|budget| search::progress(panel, budget)), budget.and_then(|_| ParamBars::of(panel)));
        let (has_roofline, has_both_of_a_search) = (roofline.is_some(), progress.is_some() && bars.is_some());
        let plot = |kind, title: &str, extent: &str, chart| {
            let (subject, heading) = (format!("{} {model}", panel.group), heading(report, title, &[panel], extent));
            let is_wide = match kind {
                PlotKind::Throughput | PlotKind::Roofline => !has_roofline,
                PlotKind::SearchProgress | PlotKind::ParamImportance => !has_both_of_a_search,
                PlotKind::HeatMap | PlotKind::Devices => true,
            };
            Plot { kind, is_wide, screen, panel: Some(index), subject, heading, chart }
        };
        let curves = throughput::of_panel(panel, ceilings.copy_gbps);
        let title = if curves.y.is_log { "time against size" } else { "throughput against size" };
        let plots = [
            progress.map(|chart| {
                plot(PlotKind::SearchProgress, "best time against the budget spent", "", Chart::Scatter(chart))
            }),
            bars.map(|bars| plot(PlotKind::ParamImportance, "which params matter", "", Chart::Bars(bars))),
            Some(plot(PlotKind::Throughput, title, "", Chart::Scatter(curves))),
            roofline.map(|chart| plot(PlotKind::Roofline, "roofline", "", Chart::Scatter(chart))),
            HeatMap::of(panel, screen)
                .map(|map| plot(PlotKind::HeatMap, "variant by shape", &map.extent.clone(), Chart::HeatMap(map))),
        ];
        plots.into_iter().flatten()
    }))
}

impl Plot<'_> {
    pub fn caption(&self) -> &'static str {
        match self.kind {
            PlotKind::Throughput => "Each case at the time of its last round. A point opens its case.",
            PlotKind::Roofline => "The roof is what the device measured. Matrix units and warm caches can pass it.",
            PlotKind::HeatMap => {
                "The best overall is on top, and each column has its own scale. Only a final names a winner: the other \
                 times may be from other rounds and devices. A doubtful one is not checked, noisy, throttled or shared."
            }
            PlotKind::SearchProgress => {
                "Each case is at the time of its last round. A curve that still falls at its end could use more budget."
            }
            PlotKind::ParamImportance => {
                "Each param's share of the differences in time, among the variants that were tried and passed."
            }
            PlotKind::Devices => "Each curve has its own winners, which may be different variants.",
        }
    }

    /// A file name for the plot, without an extension, that is safe on any file system.
    pub fn file_stem(&self) -> String {
        let words =
            self.subject.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty());
        let subject: String = words.flat_map(|word| word.chars().chain(['-'])).take(80).collect();
        subject.to_lowercase() + &word(self.kind)
    }

    fn size(&self) -> (u32, u32) {
        let height = match &self.chart {
            Chart::Scatter(_) | Chart::Bars(_) => scatter::HEIGHT,
            Chart::HeatMap(map) => map.height(),
        };
        let width = match self.screen {
            Screen::Phone => NARROW_WIDTH,
            Screen::Monitor if self.is_wide => FULL_WIDTH,
            Screen::Monitor => HALF_WIDTH,
        };
        (width.unsigned_abs(), height.unsigned_abs())
    }

    fn draw<B: DrawingBackend>(&self, area: &Area<B>) -> io::Result<Vec<Spot>> {
        // The font is embedded, since a server may have none. If registering it fails, drawing text fails below.
        static FONTS: Once = Once::new();
        FONTS.call_once(|| drop(plotters::style::register_font(FAMILY, FontStyle::Normal, dejavu::sans::regular())));
        let spots = self.heading.draw(area).and_then(|()| match &self.chart {
            Chart::Scatter(scatter) => scatter.draw(area),
            Chart::HeatMap(map) => map.draw(area),
            Chart::Bars(bars) => bars.draw(area),
        });
        let finished = spots.and_then(|spots| area.present().map(|()| spots));
        finished.map_err(|why| io::Error::other(format!("cannot draw {}: {why}", self.file_stem())))
    }

    pub fn svg(&self) -> io::Result<(String, Vec<Spot>)> {
        let mut text = String::new();
        let spots = self.draw(&SVGBackend::with_string(&mut text, self.size()).into_drawing_area())?;
        Ok((text, spots))
    }
}
