//! Points and lines on two axes, under a legend.

use std::collections::HashSet;
use std::ops::Range;

use itertools::Itertools;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::canvas::{Area, Drawn, FAMILY, HEADING_HEIGHT, MARGIN, Spot, fitted, text_style};
use super::palette::{Colour, FAINT, RULE};

pub const HEIGHT: i32 = 860;

pub struct PlotAxis {
    pub title: &'static str,
    pub is_log: bool,
    /// A value that the axis must reach, even with no point there.
    pub must_include: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Speck,
    Dot,
    Ring,
    Triangle,
    /// Dots, each of whose values holds until the next.
    Step,
    /// A dashed line through the points, which do not widen the x axis.
    Limit,
}

#[derive(Clone, Copy)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    pub case: Option<usize>,
}

pub struct Series {
    /// Series with the same label share one entry in the legend.
    pub label: String,
    pub colour: Colour,
    pub mark: Mark,
    pub is_joined: bool,
    pub points: Vec<Point>,
}

impl Series {
    pub fn new(label: &str, colour: Colour, mark: Mark, points: Vec<Point>) -> Self {
        Self { label: label.into(), colour, mark, is_joined: false, points }
    }
}

pub struct Scatter {
    pub x: PlotAxis,
    pub y: PlotAxis,
    /// Later series are drawn over earlier ones.
    pub series: Vec<Series>,
}

impl PlotAxis {
    fn place(&self, value: f64) -> Option<f64> {
        // No real value lies outside this range, and the ticks of a wider one are not worth finding.
        (1e-30..1e30).contains(&value).then(|| if self.is_log { value.log10() } else { value })
    }

    /// The axis's range, in whole decades on a log axis and from zero otherwise, and the most ticks that suit it.
    fn span(&self, places: impl Iterator<Item = f64>) -> (Range<f64>, usize) {
        let places = places.chain(self.must_include.and_then(|value| self.place(value)));
        let (least, most) = places.minmax().into_option().unwrap_or((1.0, 1.0));
        if !self.is_log {
            return (0.0..most * 1.08, 7);
        }
        let (low, high) = ((least - 0.04).floor(), (most + 0.04).ceil());
        (low..high, ((high - low) as usize + 1).min(9))
    }

    /// A tick's label, such as `10k` on a log axis.
    fn tick(&self, place: f64) -> String {
        let trimmed = |value: f64| format!("{value:.6}").trim_end_matches('0').trim_end_matches('.').to_owned();
        let thousands = if self.is_log && !(-2.5..0.0).contains(&place) { (place.round() / 3.0).floor() } else { 0.0 };
        let value = if self.is_log { 10_f64.powf(place - 3.0 * thousands) } else { place };
        let prefixes = ["n", "µ", "m", "", "k", "M", "G", "T", "P", "E"];
        let prefix = usize::try_from(thousands as i64 + 3).ok().and_then(|index| prefixes.get(index));
        prefix.map_or_else(|| format!("1e{place:.0}"), |prefix| trimmed(value) + prefix)
    }
}

impl Series {
    fn mark<B: DrawingBackend>(&self, area: &Area<B>, (x, y): (i32, i32), is_crowded: bool) -> Drawn<(), B> {
        let (colour, size) = (self.colour.rgb(), if is_crowded { 5 } else { 8 });
        match self.mark {
            Mark::Speck => area.draw(&Circle::new((x, y), 4, colour.filled())),
            Mark::Dot | Mark::Step => area.draw(&Circle::new((x, y), size, colour.filled())),
            Mark::Ring => area.draw(&Circle::new((x, y), size + 5, colour.stroke_width(2))),
            Mark::Triangle => area.draw(&TriangleMarker::new((x, y), size + 3, colour.filled())),
            Mark::Limit => {
                area.draw(&DashedPathElement::new([(x - 14, y), (x + 14, y)], 11, 6, colour.stroke_width(3)))
            }
        }
    }
}

impl Scatter {
    fn placed<'a>(&'a self, series: &'a Series) -> impl Iterator<Item = ((f64, f64), Option<usize>)> + Clone {
        series.points.iter().filter_map(|point| Some(((self.x.place(point.x)?, self.y.place(point.y)?), point.case)))
    }

    /// The ends of the x axis, in its own units.
    pub fn reach(&self) -> [f64; 2] {
        let Range { start, end } = self.x_span().0;
        [start, end].map(|place| 10_f64.powf(place))
    }

    fn x_span(&self) -> (Range<f64>, usize) {
        let measured = self.series.iter().filter(|series| series.mark != Mark::Limit);
        self.x.span(measured.flat_map(|series| self.placed(series)).map(|((x, _), _)| x))
    }

    /// Draws the legend, and returns how far down it reaches.
    fn legend<B: DrawingBackend>(&self, area: &Area<B>) -> Drawn<i32, B> {
        let (style, (mut x, mut y)) = (text_style(FAINT, HPos::Left), (MARGIN, HEADING_HEIGHT + 20));
        let listed = self.series.iter().filter(|series| !series.points.is_empty()).unique_by(|series| &series.label);
        for series in listed.sorted_by_key(|series| series.mark != Mark::Dot).take(12) {
            let label = fitted(&series.label, (area.dim_in_pixel().0.cast_signed() - 3 * MARGIN).min(900));
            let width = area.estimate_text_size(&label, &style)?.0.cast_signed() + 62;
            if x > MARGIN && x + width > area.dim_in_pixel().0.cast_signed() {
                (x, y) = (MARGIN, y + 36);
            }
            series.mark(area, (x + 14, y), false)?;
            area.draw_text(&label, &style, (x + 36, y))?;
            x += width;
        }
        Ok(y + 48)
    }

    pub fn draw<B: DrawingBackend>(&self, area: &Area<B>) -> Drawn<Vec<Spot>, B> {
        let (across, x_ticks) = self.x_span();
        let (up, y_ticks) = self.y.span(self.series.iter().flat_map(|series| self.placed(series)).map(|((_, y), _)| y));
        let mut chart = ChartBuilder::on(area);
        chart.margin(20).margin_top(self.legend(area)?).margin_right(48).x_label_area_size(84).y_label_area_size(124);
        let mut chart = chart.build_cartesian_2d(across, up)?;
        (chart.configure_mesh().x_labels(x_ticks).y_labels(y_ticks).max_light_lines(0))
            .bold_line_style(RULE.rgb().stroke_width(2))
            .axis_style(RULE.rgb().stroke_width(2))
            .label_style((FAMILY, 29, &FAINT.rgb()))
            .x_label_formatter(&|place| self.x.tick(*place))
            .y_label_formatter(&|place| self.y.tick(*place))
            .x_desc(self.x.title)
            .y_desc(self.y.title)
            .draw()?;

        let mut spots = Vec::new();
        for series in &self.series {
            let pixels = self.placed(series).map(|(place, case)| (chart.backend_coord(&place), case));
            // Marks that would hide each other are drawn once, which bounds the size of the drawing.
            let (mut taken, grain) = (HashSet::new(), if series.mark == Mark::Speck { 7 } else { 4 });
            let pixels = pixels.filter(|((x, y), _)| taken.insert((x / grain, y / grain))).collect_vec();
            let (path, colour) = (pixels.iter().map(|(pixel, _)| *pixel).sorted().collect_vec(), series.colour.rgb());
            let is_one_curve = series.is_joined && path.iter().map(|(x, _)| x).all_unique();
            match series.mark {
                Mark::Limit => area.draw(&DashedPathElement::new(path, 14, 9, colour.stroke_width(3)))?,
                Mark::Step => {
                    let corners =
                        pixels.iter().tuple_windows().flat_map(|((from, _), (to, _))| [*from, (to.0, from.1), *to]);
                    area.draw(&PathElement::new(corners.collect_vec(), colour.stroke_width(3)))?
                }
                Mark::Ring if is_one_curve => area.draw(&DashedPathElement::new(path, 6, 8, colour.stroke_width(2)))?,
                _ if is_one_curve => area.draw(&PathElement::new(path, colour.stroke_width(3)))?,
                _ => {}
            }
            for &((x, y), case) in pixels.iter().filter(|_| series.mark != Mark::Limit) {
                series.mark(area, (x, y), pixels.len() > 40)?;
                spots.extend(case.map(|case| (x, y, 24, case)));
            }
        }
        Ok(spots)
    }
}
