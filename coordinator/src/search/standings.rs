//! Ranks the variants that were tried on each probe shape.

use fastrand::Rng;
use itertools::Itertools;

/// What one case showed. The variants are ordered with the best first.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Showing {
    /// The logarithm of the time.
    Checked(f32),
    Unchecked(f32),
    Failed,
}

/// Ranks stand in for times, so that one very slow variant does not outweigh the differences among the fast ones.
pub struct Standings {
    /// For each shape, the variants that passed there, the fastest first.
    passed: Vec<Vec<usize>>,
    /// For each variant and then each shape, the root of its rank as a share of that shape's results. The root sets
    /// the leaders further apart than the losers.
    scores: Vec<Option<f32>>,
}

impl Standings {
    /// `showings` has each variant's results on the shapes, one variant after another.
    pub fn new(showings: &[Option<Showing>], shapes: usize) -> Self {
        let mut scores = vec![None; showings.len()];
        let passed = (0..shapes).map(|shape| {
            let own = showings.iter().skip(shape).step_by(shapes).enumerate();
            let mut ranked = own.filter_map(|(visit, showing)| Some(((*showing)?, visit))).collect_vec();
            ranked.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
            let mut rank = 0;
            for equals in ranked.chunk_by(|a, b| a.0 == b.0) {
                rank += equals.len();
                let score = (rank as f32 / ranked.len() as f32).sqrt();
                equals.iter().for_each(|(_, visit)| scores[visit * shapes + shape] = Some(score));
            }
            ranked.into_iter().filter(|(showing, _)| *showing != Showing::Failed).map(|(_, visit)| visit).collect()
        });
        Self { passed: passed.collect(), scores }
    }

    pub fn shapes(&self) -> usize {
        self.passed.len()
    }

    pub fn leaders(&self, shape: usize) -> impl Iterator<Item = usize> {
        self.passed[shape].iter().copied()
    }

    fn known(&self, visit: usize) -> &[Option<f32>] {
        &self.scores[visit * self.shapes()..][..self.shapes()]
    }

    /// A variant's score on each shape. Where it has no result yet, its mean on the others stands in.
    pub fn scores(&self, visit: usize) -> impl Iterator<Item = f32> {
        let known = self.known(visit).iter().flatten();
        let mean = known.clone().sum::<f32>() / known.count() as f32;
        self.known(visit).iter().map(move |score| score.unwrap_or(mean))
    }

    /// Up to `count` variants with a result: half are the shapes' leaders, and the others are drawn at random.
    pub fn most_telling(&self, count: usize, random: &mut Rng) -> Vec<usize> {
        let all = (0..self.scores.len() / self.shapes()).filter(|&visit| self.known(visit).iter().any(Option::is_some));
        let by_rank =
            (0..count).flat_map(|rank| self.passed.iter().filter_map(move |passed| passed.get(rank).copied()));
        by_rank.unique().take(count / 2).chain(random.choose_multiple(all, count)).unique().take(count).collect()
    }
}
