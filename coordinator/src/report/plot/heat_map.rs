//! Variants by shapes, shaded by each case's own time.

use std::collections::HashMap;

use itertools::Itertools;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::Screen;
use super::canvas::{
    Area, CHAR_WIDTH, Drawn, FULL_WIDTH, HEADING_HEIGHT, MARGIN, NARROW_WIDTH, Spot, fitted, text_style,
};
use super::palette::{ABSENT, Colour, FAILED, FAINT, SHADES, TEXT};
use crate::record::word;
use crate::report::digest::{Panel, PanelEntry, ShapeResults};
use crate::report::short_names::ShortNames;
use crate::report::words::{legible, time, wrapped};

const ROW_HEIGHT: i32 = 46;
const MAX_ROWS: usize = 20;
const MAX_COLUMNS: usize = 64;
const MAX_COLUMNS_ON_A_PHONE: usize = 16;
const MAX_LABEL_HEIGHT: i32 = 540;
const LINE_HEIGHT: i32 = 36;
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
    /// The lines under the cells, which say what the labels leave out.
    notes: Vec<String>,
    /// On a phone each label stands above its row.
    screen: Screen,
}

/// Returns labels that fit `width`, and notes on what they leave out.
fn labelled(names: &[String], width: i32, what: &str) -> (Vec<String>, Vec<String>) {
    let short = ShortNames::of(names);
    let (labels, keys) = short.labels(names, (width / CHAR_WIDTH).unsigned_abs() as usize);
    let notes = [
        keys.map(|keys| format!("Each {what} gives {keys}")),
        short.shared().map(|shared| format!("Every {what} has {shared}")),
    ];
    (labels, notes.into_iter().flatten().collect())
}

fn width_of<'a>(labels: impl Iterator<Item = &'a String>, limit: i32) -> i32 {
    let longest = labels.map(|label| label.chars().count()).max().unwrap_or_default();
    i32::try_from(longest).map_or(limit, |longest| longest.saturating_mul(CHAR_WIDTH).min(limit))
}

impl<'a> HeatMap<'a> {
    /// Lays out a panel's heat map, or returns `None` if it has fewer than two variants.
    pub fn of(panel: &'a Panel, screen: Screen) -> Option<Self> {
        let (width, label_width, most_columns) = match screen {
            Screen::Monitor => (FULL_WIDTH, MAX_LABEL_WIDTH, MAX_COLUMNS),
            Screen::Phone => (NARROW_WIDTH, NARROW_WIDTH - 2 * MARGIN, MAX_COLUMNS_ON_A_PHONE),
        };
        let entered = panel.shapes.iter().flat_map(|results| &results.entries).map(|entry| entry.variant).counts();
        let ranked = panel.records().into_iter().filter(|record| entered.contains_key(&record.variant)).enumerate();
        // A shape's winner has a row even if it is poor overall.
        let kept = ranked.sorted_by_key(|(rank, record)| *rank > 0 && record.wins == 0).take(MAX_ROWS);
        let variants = kept.sorted_by_key(|(rank, _)| *rank).map(|(_, record)| record.variant).collect_vec();
        let shape_results = panel.shapes.iter().step_by(panel.shapes.len().div_ceil(most_columns).max(1)).collect_vec();

        let part = |shown: usize, all: usize, noun: &str| (shown < all).then(|| format!("{shown} of {all} {noun}"));
        let parts =
            [part(variants.len(), entered.len(), "variants"), part(shape_results.len(), panel.shapes.len(), "shapes")];
        let names = variants.iter().map(|&variant| panel.variants[variant].clone()).collect_vec();
        let shapes = shape_results.iter().map(|results| results.shape.shape.canonical().to_string()).collect_vec();
        let ((names, of_rows), (shapes, of_columns)) =
            (labelled(&names, label_width, "row"), labelled(&shapes, MAX_LABEL_HEIGHT, "column"));
        let line_chars = ((width - 2 * MARGIN) / CHAR_WIDTH).unsigned_abs() as usize;
        let notes = wrapped(&legible(&of_rows.iter().chain(&of_columns).join("\n")), line_chars, &[' ', ','], "");
        (variants.len() > 1).then(|| Self {
            notes: notes.lines().take(MAX_ROWS).map(String::from).collect(),
            screen,
            rows: variants.into_iter().zip(names).collect(),
            columns: shape_results.into_iter().zip(shapes).collect(),
            extent: parts.into_iter().flatten().join(", "),
        })
    }

    fn left(&self) -> i32 {
        match self.screen {
            Screen::Monitor => MARGIN + width_of(self.rows.iter().map(|(_, label)| label), MAX_LABEL_WIDTH) + 16,
            Screen::Phone => MARGIN,
        }
    }

    fn right(&self) -> i32 {
        -MARGIN + if self.screen == Screen::Monitor { FULL_WIDTH } else { NARROW_WIDTH }
    }

    /// The room above the cells and above each row, which on a phone holds the legend and the row's label.
    fn headroom(&self) -> i32 {
        if self.screen == Screen::Phone { LINE_HEIGHT + 8 } else { 0 }
    }

    fn bottom(&self) -> i32 {
        self.top() + self.rows.len() as i32 * (self.headroom() + ROW_HEIGHT) + 16
    }

    fn column_width(&self) -> i32 {
        (self.right() - self.left()) / self.columns.len().max(1) as i32
    }

    /// The height of the shapes' labels, if they are too wide for their columns and must be rotated.
    fn rotated_label_height(&self) -> Option<i32> {
        let width = |limit| width_of(self.columns.iter().map(|(_, label)| label), limit);
        (width(FULL_WIDTH) > self.column_width()).then(|| width(MAX_LABEL_HEIGHT))
    }

    fn top(&self) -> i32 {
        HEADING_HEIGHT + self.headroom() + self.rotated_label_height().unwrap_or(30) + 20
    }

    pub fn height(&self) -> i32 {
        self.bottom() + self.notes.len() as i32 * LINE_HEIGHT
    }

    pub fn draw<B: DrawingBackend>(&self, area: &Area<B>) -> Drawn<Vec<Spot>, B> {
        let (left, top, width) = (self.left(), self.top(), self.column_width());
        let middles = (1..).map(|row| top + row * (self.headroom() + ROW_HEIGHT) - ROW_HEIGHT / 2);
        legend(area, self.right(), if self.screen == Screen::Monitor { 46 } else { HEADING_HEIGHT + 16 })?;
        for ((_, label), y) in self.rows.iter().zip(middles.clone()) {
            let (across, at) = match self.screen {
                Screen::Monitor => (HPos::Right, (left - 16, y)),
                Screen::Phone => (HPos::Left, (left, y - self.headroom() + 4)),
            };
            area.draw_text(&legible(label), &text_style(TEXT, across), at)?;
        }
        for (note, line) in self.notes.iter().zip(0..) {
            area.draw_text(note, &text_style(FAINT, HPos::Left), (MARGIN, self.bottom() + line * LINE_HEIGHT + 12))?;
        }
        let mut spots = Vec::new();
        for ((results, label), x) in self.columns.iter().zip((0..).map(|column| left + column * width + width / 2)) {
            match self.rotated_label_height() {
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

fn legend<B: DrawingBackend>(area: &Area<B>, right: i32, y: i32) -> Drawn<(), B> {
    let start = right - 100 - 26 * SHADES.len() as i32;
    area.draw_text("★ winner · ? doubtful · slower", &text_style(FAINT, HPos::Right), (start - 12, y))?;
    for ((shade, _), x) in SHADES.iter().rev().zip((start..).step_by(26)) {
        area.draw(&Rectangle::new([(x, y - 11), (x + 24, y + 11)], shade.rgb().filled()))?;
    }
    area.draw_text("faster", &text_style(FAINT, HPos::Left), (right - 90, y))
}
