//! Shares a search's guided choices among its probe shapes.

use itertools::Itertools;

/// This share of the choices is dealt evenly, so that a light shape still gets a fair winner.
const EVEN_SHARE: f64 = 0.2;

pub struct Turns {
    weights: Option<Vec<f64>>,
    best_us: Vec<Option<f64>>,
    taken: Vec<usize>,
}

impl Turns {
    pub fn new(shapes: usize, weights: Option<Vec<f64>>) -> Self {
        Self { weights, best_us: vec![None; shapes], taken: vec![0; shapes] }
    }

    pub fn note_time(&mut self, shape: usize, microseconds: f64) {
        self.best_us[shape] = Some(self.best_us[shape].map_or(microseconds, |best| best.min(microseconds)));
    }

    /// Returns the next shape, and how many turns it has had. With weights, a shape's turns follow its share of the
    /// application's time.
    pub fn take(&mut self) -> (usize, usize) {
        let times = self
            .weights
            .iter()
            .flatten()
            .zip(&self.best_us)
            .map(|(weight, best)| weight * best.unwrap_or(0.0))
            .collect_vec();
        let total = Some(times.iter().sum::<f64>()).filter(|total| total.is_normal());
        let even = EVEN_SHARE / self.taken.len() as f64;
        let share = |shape: usize| even + total.map_or(0.0, |total| (1.0 - EVEN_SHARE) * times[shape] / total);
        let waits = self.taken.iter().enumerate().map(|(shape, taken)| (*taken as f64 + 0.5) / share(shape));
        let shape = waits.position_min_by(f64::total_cmp).unwrap_or(0);
        self.taken[shape] += 1;
        (shape, self.taken[shape] - 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn turns_go_round_without_weights_and_follow_the_time_spent_with_them() {
        let mut even = Turns::new(3, None);
        assert_eq!([(); 4].map(|()| even.take()), [(0, 0), (1, 0), (2, 0), (0, 1)]);
        let mut weighted = Turns::new(4, Some(vec![100.0, 1.0, 0.0, 1.0]));
        [(0, 3.0), (1, 500.0), (1, 100.0), (2, 9.0)]
            .into_iter()
            .for_each(|(shape, time)| weighted.note_time(shape, time));
        (0..100).for_each(|_| _ = weighted.take());
        assert_eq!(weighted.taken, [65, 25, 5, 5]);
    }
}
