//! A search's plots: its best time against the budget spent, and which params matter.

use itertools::Itertools;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::canvas::{Area, Drawn, HEADING_HEIGHT, MARGIN, Spot, fitted, text_style};
use super::palette::{FAINT, OTHER_VARIANTS, SERIES, TEXT};
use super::scatter::{HEIGHT, Mark, PlotAxis, Point, Scatter, Series};
use crate::record::SearchBudget;
use crate::report::digest::Panel;
use crate::search::importance;

/// Fewer variants than this cannot tell the params apart.
const FEWEST_FOR_IMPORTANCE: usize = 8;
const MOST_BARS: usize = 14;

/// Plots the geometric mean of the shapes' best times so far. It begins once every shape that ends with a time has one.
pub fn progress(panel: &Panel, budget: SearchBudget) -> Option<Scatter> {
    let entries = panel
        .shapes
        .iter()
        .enumerate()
        .flat_map(|(shape, results)| results.entries.iter().map(move |entry| (shape, entry)));
    let in_order = entries
        .filter_map(|(shape, entry)| Some((entry.seconds_in?, shape, entry)))
        .sorted_by(|a, b| a.0.total_cmp(&b.0));
    let timed = panel.shapes.iter().filter(|results| results.is_timed()).count();
    let (mut bests, mut logarithms, mut known) = (vec![f64::INFINITY; panel.shapes.len()], 0.0, 0);
    let (mut tried, mut curve, mut others) = (std::collections::HashSet::new(), Vec::<Point>::new(), Vec::new());
    for (seconds, shape, entry) in in_order {
        tried.insert(entry.variant);
        let x = if matches!(budget, SearchBudget::Seconds(_)) { seconds } else { tried.len() as f64 };
        others.extend(entry.median.filter(|_| panel.shapes.len() == 1).map(|time| Point {
            x,
            y: time,
            case: Some(entry.index),
        }));
        let improved = entry.median.filter(|time| *time < bests[shape]);
        if let Some(time) = improved {
            let before = Some(std::mem::replace(&mut bests[shape], time)).filter(|before| before.is_finite());
            (logarithms, known) =
                (logarithms + time.ln() - before.map_or(0.0, f64::ln), known + usize::from(before.is_none()));
        }
        if known == timed && timed > 0 {
            // The last point is moved along until the best improves, so that the curve ends where the budget did.
            curve.pop_if(|last| last.case.is_none());
            curve.push(Point { x, y: (logarithms / timed as f64).exp(), case: improved.map(|_| entry.index) });
        }
    }

    let label = if timed > 1 { "geometric mean of the shapes' best so far" } else { "best so far" };
    let across = if matches!(budget, SearchBudget::Seconds(_)) { "Seconds spent" } else { "Variants tried" };
    (!curve.is_empty()).then(|| Scatter {
        x: PlotAxis { title: across, is_log: false, must_include: None },
        y: PlotAxis {
            title: if others.is_empty() { "Microseconds" } else { "Microseconds (log)" },
            is_log: !others.is_empty(),
            must_include: None,
        },
        series: vec![
            Series::new("each variant", OTHER_VARIANTS, Mark::Speck, others),
            Series::new(label, SERIES[0], Mark::Step, curve),
        ],
    })
}

/// Each param's share of the differences in time among the variants that passed.
pub struct ParamBars(Vec<(String, f64)>);

impl ParamBars {
    pub fn of(panel: &Panel) -> Option<Self> {
        let lags = panel.shapes.iter().flat_map(|results| {
            let timed = results.entries.iter().filter_map(|entry| Some((entry.variant, entry.median?)));
            let best = timed.clone().map(|(_, time)| time).fold(f64::INFINITY, f64::min);
            timed.map(move |(variant, time)| (variant, (time / best).ln()))
        });
        let by_variant = lags.into_group_map().into_iter().sorted_by_key(|(variant, _)| *variant);
        let variants = by_variant
            .map(|(variant, lags)| (&panel.params[variant].params, lags.iter().sum::<f64>() / lags.len() as f64));
        let shares =
            importance(&Some(variants.collect_vec()).filter(|variants| variants.len() >= FEWEST_FOR_IMPORTANCE)?);
        (!shares.is_empty()).then(|| Self(shares.into_iter().take(MOST_BARS).collect()))
    }

    pub fn draw<B: DrawingBackend>(&self, area: &Area<B>) -> Drawn<Vec<Spot>, B> {
        let (left, top) = (MARGIN + 340, HEADING_HEIGHT + 30);
        let (longest, step) =
            (area.dim_in_pixel().0.cast_signed() - left - 140, ((HEIGHT - top - MARGIN) / self.0.len() as i32).min(72));
        let most = self.0.first().map_or(1.0, |(_, share)| *share);
        for ((key, share), row) in self.0.iter().zip(0..) {
            let (y, end) = (top + step * row + step / 2, left + (f64::from(longest) * share / most) as i32 + 2);
            area.draw_text(&fitted(key, left - MARGIN), &text_style(TEXT, HPos::Right), (left - 16, y))?;
            area.draw(&Rectangle::new([(left, y - step / 3), (end, y + step / 3)], SERIES[0].rgb().filled()))?;
            area.draw_text(&format!("{:.0}%", 100.0 * share), &text_style(FAINT, HPos::Left), (end + 14, y))?;
        }
        Ok(Vec::new())
    }
}
