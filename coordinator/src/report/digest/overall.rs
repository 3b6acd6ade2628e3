//! The one variant to ship, if only one may be: the shortest geometric mean of times over the shapes, or the shortest
//! weighted sum if they have weights.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use itertools::Itertools;

use super::Panel;
use crate::record::counted;
use crate::report::words::time;

/// How a variant did on the shapes that have a winner.
#[derive(Clone, Default)]
pub struct VariantRecord {
    pub variant: usize,
    pub wins: usize,
    passes: usize,
    finals: usize,
    log_time: f64,
    /// The sum of the winners' log times, over the shapes that this variant passed.
    winners_log_time: f64,
    /// The weighted sums of the variant's times and of the winners', which are zero if the shapes have no weights.
    weighted_us: f64,
    winners_weighted_us: f64,
    doubts: BTreeSet<&'static str>,
}

pub struct Overall<'a> {
    pub variant: &'a str,
    pub summary: String,
    pub marks: BTreeSet<&'static str>,
}

impl VariantRecord {
    /// The mean log ratio of this variant's times to the winners'. It orders variants that passed the same shapes as
    /// their geometric means would, and gives no credit for easier shapes.
    fn lag(&self) -> f64 {
        if self.winners_weighted_us > 0.0 {
            return (self.weighted_us / self.winners_weighted_us).ln();
        }
        (self.log_time - self.winners_log_time) / self.passes.max(1) as f64
    }
}

impl Panel {
    /// Each variant's record, the best first. Being checked and passing more shapes outrank any speed.
    pub fn records(&self) -> Vec<VariantRecord> {
        let mut records =
            (0..self.variants.len()).map(|variant| VariantRecord { variant, ..VariantRecord::default() }).collect_vec();
        let is_weighted = self.is_weighted();
        for (results, best) in self.winners().filter_map(|(results, winner)| Some((results, winner.median?))) {
            for (entry, median) in results.entries.iter().filter_map(|entry| Some((entry, entry.median?))) {
                let record = &mut records[entry.variant];
                record.passes += 1;
                record.wins += usize::from(entry.is_best);
                record.finals += usize::from(entry.is_finalist);
                // A heat on a faster device can beat the winner's final time, but a loser gets no credit for that.
                record.log_time += median.max(best).ln();
                record.winners_log_time += best.ln();
                let weight = if is_weighted { results.shape.weight().unwrap_or(1.0) } else { 0.0 };
                record.weighted_us += weight * median.max(best);
                record.winners_weighted_us += weight * best;
                record.doubts.extend(entry.marks.doubts());
            }
        }
        records.sort_by(|a, b| {
            let order = |record: &VariantRecord| {
                (
                    record.doubts.contains("not checked") && record.wins == 0,
                    Reverse(record.passes),
                    record.lag(),
                    Reverse(record.wins),
                )
            };
            order(a).partial_cmp(&order(b)).unwrap_or(std::cmp::Ordering::Equal)
        });
        records
    }

    pub fn overall(&self) -> Option<Overall<'_>> {
        let best = self.records().into_iter().next().filter(|record| record.passes > 0)?;
        let shapes = self.winners().count();
        let mut summary = format!("Wins {} of {}", best.wins, counted(shapes, "shape"));
        if best.passes < shapes {
            summary += &format!(" and passes {}; no variant passes them all", best.passes);
        } else if self.is_weighted() && best.wins < shapes {
            let heats = if best.finals < shapes { ", which counts heats too" } else { "" };
            summary += &format!("; {:.1}% behind the winners by weight{heats}", 100.0 * best.lag().exp_m1());
        } else if best.finals < shapes {
            let mean = time((best.log_time / shapes as f64).exp());
            summary += &format!("; has the shortest geometric mean, about {mean}, which counts heats too");
        } else if best.wins < shapes {
            summary += &format!("; {:.1}% behind the winners on average, in their finals", 100.0 * best.lag().exp_m1());
        }
        let summary = [Some(summary + "."), self.saving.sentence()].into_iter().flatten().join(" ");
        Some(Overall { variant: self.variants.get_index(best.variant)?, summary, marks: best.doubts })
    }
}
