//! Picks the few variants that together serve all shapes best.

use itertools::Itertools;

use crate::record::counted;
use crate::report::digest::{Panel, PanelEntry, ShapeResults};

/// Every set is tried if that takes no more steps than this. It bounds the swaps that improve a greedy set too.
const MOST_STEPS: f64 = 5e7;

/// What each variant costs on the shapes that it can serve.
struct Costs {
    by_variant: Vec<Vec<(usize, f64)>>,
    shapes: usize,
    /// The cost of a shape that no variant serves, which is above all other costs together.
    unserved: f64,
}

/// The entries that may stand in for the winner, with their times over its. A heat on a faster device gets no credit.
fn stand_ins<'a>(results: &'a ShapeResults, winner: &'a PanelEntry) -> impl Iterator<Item = (&'a PanelEntry, f64)> {
    let eligible = results.entries.iter().filter(|entry| entry.marks.is_checked() || !winner.marks.is_checked());
    eligible.filter_map(|entry| Some((entry, (entry.median? / winner.median?).max(1.0))))
}

/// Each shape's share of the winners' weighted time, or `None` if the shapes have no weights.
fn time_shares(panel: &Panel) -> Option<Vec<f64>> {
    let times =
        panel.winners().map(|(results, winner)| results.shape.weight().unwrap_or(1.0) * winner.median.unwrap_or(0.0));
    let times = times.collect_vec();
    let total: f64 = times.iter().sum();
    panel.is_weighted().then(|| times.iter().map(|time| time / total).collect())
}

impl Costs {
    fn new(by_variant: Vec<Vec<(usize, f64)>>, shapes: usize) -> Self {
        let mut worst = vec![0.0; shapes];
        by_variant.iter().flatten().for_each(|&(shape, cost)| worst[shape] = cost.max(worst[shape]));
        Self { by_variant, shapes, unserved: 1.0 + worst.iter().sum::<f64>() }
    }

    fn served_by(&self, variants: &[usize]) -> Vec<f64> {
        let mut least = vec![self.unserved; self.shapes];
        variants
            .iter()
            .flat_map(|variant| &self.by_variant[*variant])
            .for_each(|&(shape, cost)| least[shape] = cost.min(least[shape]));
        least
    }

    fn total(&self, variants: &[usize]) -> f64 {
        self.served_by(variants).iter().sum()
    }

    fn best_addition(&self, variants: &[usize]) -> Option<usize> {
        let least = self.served_by(variants);
        let changes = self
            .by_variant
            .iter()
            .map(|costs| costs.iter().map(|&(shape, cost)| (cost - least[shape]).min(0.0)).sum::<f64>());
        changes
            .enumerate()
            .min_by(|a, b| a.1.total_cmp(&b.1))
            .filter(|(_, change)| *change < 0.0)
            .map(|(variant, _)| variant)
    }

    /// Adds the most useful variant until there are enough, and then swaps one at a time while that helps.
    fn greedy(&self, most: usize) -> Vec<usize> {
        let mut kept = Vec::new();
        while let Some(next) = self.best_addition(&kept).filter(|_| kept.len() < most) {
            kept.push(next);
        }
        let entries = self.by_variant.iter().map(Vec::len).sum::<usize>() + self.shapes;
        let mut fruitless = 0;
        for _ in 0..MOST_STEPS as usize / entries {
            if fruitless >= kept.len() {
                break;
            }
            kept.rotate_left(1);
            let swapped = kept[1..].iter().copied().chain(self.best_addition(&kept[1..])).collect_vec();
            fruitless += 1;
            if swapped.len() == kept.len() && self.total(&swapped) < self.total(&kept) {
                (kept, fruitless) = (swapped, 0);
                kept.rotate_right(1);
            }
        }
        kept
    }

    fn best(&self, most: usize) -> Option<Vec<usize>> {
        let usable = (0..self.by_variant.len()).filter(|variant| !self.by_variant[*variant].is_empty()).collect_vec();
        let size = most.min(usable.len());
        let sets: f64 = (0..size).map(|taken| (usable.len() - taken) as f64 / (taken + 1) as f64).product();
        let kept = if sets * ((size + 1) * (self.shapes + 16)) as f64 <= MOST_STEPS {
            let totals = usable.into_iter().combinations(size).map(|set| (self.total(&set), set));
            totals.min_by(|a, b| a.0.total_cmp(&b.0))?.1
        } else {
            self.greedy(most)
        };
        self.served_by(&kept).iter().all(|cost| *cost < self.unserved).then_some(kept)
    }
}

/// Returns `None` if no set of that size was found to pass on every shape that has a winner.
pub fn best_variants(panel: &Panel, most: usize) -> Option<Vec<usize>> {
    let winners = panel.winning_variants();
    if winners.len() <= most {
        return Some(winners);
    }
    let (shares, mut by_variant) = (time_shares(panel), vec![Vec::new(); panel.variants.len()]);
    for (shape, (results, winner)) in panel.winners().enumerate() {
        for (entry, ratio) in stand_ins(results, winner) {
            by_variant[entry.variant]
                .push((shape, shares.as_ref().map_or(ratio.ln(), |shares| shares[shape] * (ratio - 1.0))));
        }
    }
    Costs::new(by_variant, panel.winners().count()).best(most)
}

/// Says what keeping only these variants loses against the winners.
pub fn summary(panel: &Panel, kept: &[usize]) -> String {
    let mut is_kept = vec![false; panel.variants.len()];
    kept.iter().for_each(|variant| is_kept[*variant] = true);
    let served = panel.winners().filter_map(|(results, winner)| {
        let among = stand_ins(results, winner).filter(|(entry, _)| is_kept[entry.variant]);
        among.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(entry, ratio)| (results, entry, ratio))
    });
    let served = served.collect_vec();
    let (variants, shapes) = (counted(kept.len(), "variant"), counted(served.len(), "shape"));
    let worst = served.iter().filter(|(_, entry, _)| !entry.is_best).max_by(|a, b| a.2.total_cmp(&b.2));
    let Some((worst, _, worst_ratio)) = worst else { return format!("kept {variants}, with every winner of {shapes}") };
    let ratios = served.iter().map(|(.., ratio)| *ratio);
    let (loss, how) = match time_shares(panel) {
        Some(shares) => (ratios.zip(shares).map(|(ratio, share)| share * (ratio - 1.0)).sum(), "by weight"),
        None => ((ratios.map(f64::ln).sum::<f64>() / served.len() as f64).exp_m1(), "in the geometric mean"),
    };
    let heats = served.iter().filter(|(_, entry, _)| !entry.is_finalist).count();
    let heats = (heats > 0).then(|| format!("; choices that rest on heats, and not on a final: {heats}"));
    format!(
        "kept {variants} for {shapes}, {:.1}% behind the winners {how}, and {:.1}% at worst, on {}{}",
        100.0 * loss,
        100.0 * (worst_ratio - 1.0),
        worst.shape.shape.canonical(),
        heats.unwrap_or_default()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_costs(random: &mut fastrand::Rng, variants: usize, shapes: usize) -> Costs {
        let mut own = || (0..shapes).map(|shape| (shape, random.f64())).filter(|(_, cost)| *cost < 0.8).collect();
        Costs::new((0..variants).map(|_| own()).collect(), shapes)
    }

    #[test]
    fn two_specialists_beat_the_all_rounder_that_a_greedy_choice_starts_with() {
        let costs = Costs::new(vec![vec![(0, 0.3), (1, 0.3)], vec![(0, 0.0), (1, 0.9)], vec![(0, 0.9), (1, 0.0)]], 2);
        assert_eq!((costs.best(1), costs.best(2)), (Some(vec![0]), Some(vec![1, 2])));
        assert_eq!(costs.greedy(2).into_iter().sorted().collect_vec(), [1, 2]);
    }

    #[test]
    fn every_shape_is_served_before_any_is_served_quickly() {
        let costs = Costs::new(vec![vec![(0, 0.0)], vec![(1, 0.0)], vec![(0, 50.0), (1, 50.0)]], 2);
        assert_eq!(costs.best(1), Some(vec![2]));
        assert_eq!(Costs::new(costs.by_variant[..2].to_vec(), 2).best(1), None);
    }

    #[test]
    fn no_single_swap_improves_a_greedy_set_and_none_beats_the_exact_one() {
        let mut random = fastrand::Rng::with_seed(19);
        for _ in 0..100 {
            let costs = random_costs(&mut random, 12, 9);
            let kept = costs.greedy(3);
            for (place, other) in (0..kept.len()).cartesian_product(0..12) {
                let mut swapped = kept.clone();
                swapped[place] = other;
                assert!(costs.total(&swapped) >= costs.total(&kept) - 1e-9);
            }
            assert!(costs.best(3).is_none_or(|best| costs.total(&best) <= costs.total(&kept)));
        }
    }
}
