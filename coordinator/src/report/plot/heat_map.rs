//! Variants by shapes, shaded by each case's own time.

use std::collections::HashMap;

use itertools::Itertools;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::canvas::{Area, CHAR_WIDTH, Drawn, FULL_WIDTH, HEADING_HEIGHT, MARGIN, Spot, fitted, text_style};
use super::palette::{ABSENT, Colour, FAILED, FAINT, SHADES, TEXT};
use crate::record::word;
use crate::report::digest::{Panel, PanelEntry, ShapeResults};
use crate::report::words::time;

const ROW_HEIGHT: i32 = 46;
const MAX_ROWS: usize = 20;
const MAX_COLUMNS: usize = 64;
const MAX_LABEL_WIDTH: i32 = 1100;

/// A cell narrower than this has no text.
const LETTERED_WIDTH: i32 = 170;

/// The least speed that gets each shade, as a fraction of the fastest in its column.
const SHADE_FLOORS: [f64; SHADES.len()] = [0.98, 0.94, 0.87, 0.77, 0.62, 0.4, 0.0];

pub struct HeatMap<'a> {
    /// Each variant's index and label.
    rows: Vec<(usize, String)>,
    columns: Vec<(&'a ShapeResults, String)>,
    /// Says how much of the panel is shown, such as `20 of 96 variants`. It is empty if all is shown.
    pub extent: String,
}

/// Shortens lists of `key=value` by dropping the items that all of them have.
fn shortened(names: Vec<String>) -> Vec<String> {
    let counts = names.iter().flat_map(|name| name.split(',').unique()).counts();
    let shorten = |name: &String| {
        let kept = name.split(',').filter(|item| counts[item] < names.len()).join(",");
        if kept.is_empty() { name.clone() } else { kept }
    };
    names.iter().map(shorten).collect()
}

fn width_of<'a>(labels: impl Iterator<Item = &'a String>, limit: i32) -> i32 {
    let longest = labels.map(|label| label.chars().count()).max().unwrap_or_default();
    i32::try_from(longest).map_or(limit, |longest| longest.saturating_mul(CHAR_WIDTH).min(limit))
}

impl<'a> HeatMap<'a> {
    /// Lays out a panel's heat map, or returns `None` if it has fewer than two variants.
    pub fn of(panel: &'a Panel) -> Option<Self> {
        let entered = panel.shapes.iter().flat_map(|results| &results.entries).map(|entry| entry.variant).counts();
        let ranked = panel.records().into_iter().filter(|record| entered.contains_key(&record.variant)).enumerate();
        // A shape's winner has a row even if it is poor overall.
        let kept = ranked.sorted_by_key(|(rank, record)| *rank > 0 && record.wins == 0).take(MAX_ROWS);
        let variants = kept.sorted_by_key(|(rank, _)| *rank).map(|(_, record)| record.variant).collect_vec();
        let shape_results = panel.shapes.iter().step_by(panel.shapes.len().div_ceil(MAX_COLUMNS).max(1)).collect_vec();

        let part = |shown: usize, all: usize, noun: &str| (shown < all).then(|| format!("{shown} of {all} {noun}"));
        let parts =
            [part(variants.len(), entered.len(), "variants"), part(shape_results.len(), panel.shapes.len(), "shapes")];
        let names = shortened(variants.iter().map(|&variant| panel.variants[variant].clone()).collect());
        let shapes =
            shortened(shape_results.iter().map(|results| results.shape.shape.canonical().to_string()).collect());
        (variants.len() > 1).then(|| Self {
            rows: variants.into_iter().zip(names).collect(),
            columns: shape_results.into_iter().zip(shapes).collect(),
            extent: parts.into_iter().flatten().join(", "),
        })
    }

    fn left(&self) -> i32 {
        MARGIN + width_of(self.rows.iter().map(|(_, label)| label), MAX_LABEL_WIDTH) + 16
    }

    fn column_width(&self) -> i32 {
        (FULL_WIDTH - MARGIN - self.left()) / self.columns.len().max(1) as i32
    }

    /// The height of the shapes' labels, if they are too wide for their columns and must be rotated.
    fn upright_labels(&self) -> Option<i32> {
        let width = |limit| width_of(self.columns.iter().map(|(_, label)| label), limit);
        (width(FULL_WIDTH) > self.column_width()).then(|| width(540))
    }

    fn top(&self) -> i32 {
        HEADING_HEIGHT + self.upright_labels().unwrap_or(30) + 20
    }

    pub fn height(&self) -> i32 {
        self.top() + self.rows.len() as i32 * ROW_HEIGHT + 16
    }

    pub fn draw<B: DrawingBackend>(&self, area: &Area<B>) -> Drawn<Vec<Spot>, B> {
        let (left, top, width) = (self.left(), self.top(), self.column_width());
        let middles = (0..).map(|row| top + row * ROW_HEIGHT + ROW_HEIGHT / 2);
        legend(area)?;
        for ((_, label), y) in self.rows.iter().zip(middles.clone()) {
            area.draw_text(&fitted(label, MAX_LABEL_WIDTH), &text_style(TEXT, HPos::Right), (left - 16, y))?;
        }
        let mut spots = Vec::new();
        for ((results, label), x) in self.columns.iter().zip((0..).map(|column| left + column * width + width / 2)) {
            match self.upright_labels() {
                Some(height) => {
                    let style = text_style(FAINT, HPos::Left).transform(FontTransform::Rotate270);
                    area.draw_text(&fitted(label, height), &style, (x, top - 12))?
                }
                None => area.draw_text(&fitted(label, width), &text_style(FAINT, HPos::Center), (x, top - 26))?,
            }
            let entries: HashMap<usize, &PanelEntry> =
                results.entries.iter().map(|entry| (entry.variant, entry)).collect();
            let fastest = results.entries.iter().filter_map(|entry| entry.median).fold(f64::INFINITY, f64::min);
            for ((variant, _), y) in self.rows.iter().zip(middles.clone()) {
                let Some(entry) = entries.get(variant) else { continue };
                let ((shade, ink), text) = cell(entry, fastest, width >= LETTERED_WIDTH);
                let corners =
                    [(x - width / 2 + 2, y - ROW_HEIGHT / 2 + 2), (x + width / 2 - 2, y + ROW_HEIGHT / 2 - 2)];
                area.draw(&Rectangle::new(corners, shade.rgb().filled()))?;
                if !text.is_empty() {
                    area.draw_text(&text, &text_style(ink, HPos::Center), (x, y))?;
                }
                spots.push((x, y, width / 2, entry.index));
            }
        }
        Ok(spots)
    }
}

fn cell(entry: &PanelEntry, fastest: f64, is_lettered: bool) -> ((Colour, Colour), String) {
    let step = |median: f64| SHADE_FLOORS.iter().position(|floor| median * floor <= fastest);
    let (colours, sign, text) = match entry.median.and_then(|median| Some((median, step(median)?))) {
        Some((median, step)) => {
            let doubt = if entry.marks.doubts().next().is_some() { " ?" } else { "" };
            let sign = if is_lettered { "" } else { doubt.trim() };
            (SHADES[step], if entry.is_best { "★" } else { sign }, time(median) + doubt)
        }
        None if entry.status.is_failure() => ((FAILED, TEXT), "×", word(entry.status).replace("_error", "")),
        None => ((ABSENT, FAINT), "", word(entry.status)),
    };
    (colours, if is_lettered { format!("{sign} {text}").trim().into() } else { sign.into() })
}

fn legend<B: DrawingBackend>(area: &Area<B>) -> Drawn<(), B> {
    let (start, y) = (FULL_WIDTH - MARGIN - 100 - 40 * SHADES.len() as i32, 46);
    area.draw_text("★ winner · ? doubtful · slower", &text_style(FAINT, HPos::Right), (start - 12, y))?;
    for ((shade, _), x) in SHADES.iter().rev().zip((start..).step_by(40)) {
        area.draw(&Rectangle::new([(x, y - 11), (x + 38, y + 11)], shade.rgb().filled()))?;
    }
    area.draw_text("faster", &text_style(FAINT, HPos::Left), (FULL_WIDTH - MARGIN - 90, y))
}
