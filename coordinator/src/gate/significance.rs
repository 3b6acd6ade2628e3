//! Weighs each finding against the noise that the whole sweep shows, and the number of its cases.

use itertools::Itertools;

use super::finding::Evidence;
use crate::record::{Judgement, Rules};
use crate::stats::{Difference, discovery_cutoff, robust_deviation};

/// Each of two runs is taken to drift by at least 1%.
const LEAST_DRIFT: f64 = 0.01 * std::f64::consts::SQRT_2;

/// Fewer cases than this are too few to estimate the drift.
const FEWEST_FOR_DRIFT: usize = 10;

/// The false discovery rate for each kind of evidence and each direction, so that at most 5% of unchanged sweeps have a
/// case called slower.
const FALSE_DISCOVERIES: f64 = 0.025;

pub struct Significance {
    rules: Rules,
    drift: f64,
    /// The p-value cutoffs, indexed by whether the evidence is interleaved, and then by whether it says faster.
    cutoffs: [[Option<f64>; 2]; 2],
}

fn kind(evidence: &Evidence) -> usize {
    usize::from(matches!(evidence, Evidence::Interleaved(_)))
}

fn direction(difference: &Difference) -> usize {
    usize::from(difference.logarithm > 0.0)
}

impl Significance {
    pub fn new(all: &[Evidence], rules: Rules) -> Self {
        let on_one_device = all.iter().filter_map(|evidence| match evidence {
            Evidence::Stored { difference, apart: None, .. } => Some(difference.logarithm),
            _ => None,
        });
        let on_one_device = on_one_device.collect_vec();
        let drift = if on_one_device.len() < FEWEST_FOR_DRIFT { 0.0 } else { robust_deviation(on_one_device) };
        let significance = Self { rules, drift, cutoffs: Default::default() };

        let mut p_values: [[Vec<f64>; 2]; 2] = Default::default();
        for evidence in all {
            let Ok(difference) = significance.in_full(evidence) else { continue };
            let (family, way, p_value) = (&mut p_values[kind(evidence)], direction(&difference), difference.p_value());
            family[way].push(p_value);
            family[1 - way].push(p_value.max(1.0 - p_value));
        }
        let cutoffs = p_values.map(|family| family.map(|p_values| discovery_cutoff(p_values, FALSE_DISCOVERIES)));
        Self { cutoffs, ..significance }
    }

    /// Returns the difference with all its noise, or else the judgement of evidence that needs no statistics.
    pub fn in_full(&self, evidence: &Evidence) -> Result<Difference, Judgement> {
        match *evidence {
            Evidence::Plain(judgement) => Err(judgement),
            Evidence::Stored { difference, jitter, .. } => {
                Ok(difference.with_noise(self.drift.clamp(LEAST_DRIFT, jitter.most_drift)))
            }
            Evidence::Interleaved(difference) => Ok(difference),
        }
    }

    /// Returns the judgement, and the reason if it is `Unsure`.
    pub fn judge(&self, evidence: &Evidence) -> (Judgement, Option<String>) {
        let difference = match self.in_full(evidence) {
            Ok(difference) => difference,
            Err(judgement) => return (judgement, None),
        };
        let size = difference.logarithm.abs();
        let cutoff = self.cutoffs[kind(evidence)][direction(&difference)];
        if size > self.rules.limit() && cutoff.is_some_and(|cutoff| difference.p_value() <= cutoff) {
            return ([Judgement::Slower, Judgement::Faster][direction(&difference)], None);
        }
        match evidence {
            Evidence::Stored { apart: Some(why), .. } if size > self.rules.suspicion() => {
                (Judgement::Unsure, Some(format!("within the devices' spread: {why}")))
            }
            _ if size > self.rules.limit() => (Judgement::Unsure, Some("within the noise".into())),
            _ => (Judgement::Same, None),
        }
    }
}
