//! The time that the winners save an application, by its shapes' weights, against the yardstick or the base.

use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Value as Json, json};

use super::words::{time, yardstick_name};
use crate::record::{Case, counted};

/// The weighted sums of one group on one model.
#[derive(Default)]
pub struct Saving {
    /// What the winners are compared with. It is never a user's text.
    rival: &'static str,
    shapes: usize,
    weight: f64,
    compared_shapes: usize,
    compared_weight: f64,
    winners_us: f64,
    rival_us: f64,
    /// The sum with the faster of the two on each shape.
    faster_us: f64,
}

const BASE: &str = "the base";

/// The winner's time, and the rival's from the round in which the two met.
fn times(contest: &[Case]) -> Option<(f64, &'static str, f64)> {
    let winner = contest.iter().find(|case| case.is_best())?;
    let own = winner.median_us()?;
    let Some(base) = contest.iter().find_map(|case| case.base.as_ref()) else {
        let library = contest.iter().find_map(|case| case.measurement()?.library);
        return Some((own, yardstick_name(library), own * winner.share()?));
    };
    // The base would be shipped with its own best variant, which need not be the winner's equal.
    let bases = contest.iter().filter(|case| case.name == base.name && case.device() == winner.device());
    let paired = winner.pairing().map(|(_, speedup)| own * speedup.median);
    let best = bases.filter_map(Case::median_us).chain(paired).min_by(f64::total_cmp)?;
    Some((own, BASE, best))
}

impl Saving {
    pub fn add(&mut self, contest: &[Case]) {
        let weight = contest.first().and_then(|case| case.shape.weight());
        let Some(weight) = weight else { return };
        (self.shapes, self.weight) = (self.shapes + 1, self.weight + weight);
        let Some((own, rival, theirs)) = times(contest) else { return };
        self.rival = if self.rival.is_empty() || self.rival == rival { rival } else { "the yardsticks" };
        (self.compared_shapes, self.compared_weight) = (self.compared_shapes + 1, self.compared_weight + weight);
        self.winners_us += weight * own;
        self.rival_us += weight * theirs;
        self.faster_us += weight * own.min(theirs);
    }

    pub fn sentence(&self) -> Option<String> {
        let Self { rival, winners_us, rival_us, faster_us, .. } = *Some(self).filter(|sums| sums.rival_us > 0.0)?;
        let change =
            |own: f64| format!("{} ({:.1}%)", time((rival_us - own).abs()), 100.0 * (1.0 - own / rival_us).abs());
        let verb = if winners_us <= rival_us { "save" } else { "lose" };
        let mut text = format!(
            "By weight, the winners take {} and {rival} {}, so they {verb} {}.",
            time(winners_us),
            time(rival_us),
            change(winners_us)
        );
        if faster_us < winners_us.min(rival_us) {
            text += &format!(" The faster of the two on each shape would save {}.", change(faster_us));
        }
        if self.compared_shapes < self.shapes {
            let share = 100.0 * self.compared_weight / self.weight;
            text += &format!(
                " That is on {} of {}, with {share:.1}% of the weight.",
                self.compared_shapes,
                counted(self.shapes, "shape")
            );
        }
        Some(text)
    }
}

/// The savings by group and target.
#[derive(Default)]
pub struct Savings(IndexMap<(String, Option<Arc<str>>), Saving>);

impl Savings {
    pub fn add(&mut self, contest: &[Case]) {
        if let Some(first) = contest.first().filter(|case| case.shape.weight().is_some()) {
            self.0.entry((first.name.group.clone(), first.target())).or_default().add(contest);
        }
    }

    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.0.iter().filter_map(|((group, target), saving)| {
            let name = target
                .as_ref()
                .filter(|_| self.0.len() > 1)
                .map(|target| format!("{group} on {target}: ").replace('\n', " "));
            Some(name.unwrap_or_default() + &saving.sentence()?)
        })
    }

    pub fn json(&self) -> Vec<Json> {
        let compared = self.0.iter().filter(|(_, saving)| saving.compared_shapes > 0);
        let entries = compared.map(|((group, target), saving)| {
            json!({
                "group": group, "model": target, "against": if saving.rival == BASE { "base" } else { "yardstick" },
                "shapes": saving.compared_shapes, "weight": saving.compared_weight, "winners_us": saving.winners_us,
                "against_us": saving.rival_us, "saved_us": saving.rival_us - saving.winners_us,
            })
        });
        entries.collect()
    }
}
