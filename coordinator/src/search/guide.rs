//! Chooses the next variant by what a forest and a Gaussian process have learnt of those that were tried.

use std::collections::HashSet;

use fastrand::Rng;
use itertools::Itertools;

use super::forest::{Examples, Forest, Matrix};
use super::neighbours::{PARENTS, neighbours, single_steps};
use super::params::Coordinates;
use super::process::{GaussianProcess, mean_and_variance};
use super::space::SearchSpace;
use super::standings::Standings;

const TREES: usize = 40;

/// Each choice consults only this many of the trees, so that choices made before any new result still differ.
const TREES_A_CHOICE: usize = 8;

/// The process predicts better than the trees, whose part is mostly to say where they disagree.
const PROCESS_SHARE: f32 = 0.9;
const DISAGREEMENT_SHARE: f32 = 0.5;

/// The models learn from no more variants than this, which bounds the cost of a choice in a long search.
const MOST_EXAMPLES: usize = 256;

/// How many random variants a choice is made from.
pub const FAR_CANDIDATES: usize = 2048;

/// How far from a shape's leaders a choice may lie.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// One param of the best variant moves to its next value. The models are too coarse to find the last few steps.
    OneStep,
    NearLeaders,
    Anywhere,
}

struct Models {
    forest: Forest,
    process: GaussianProcess,
}

/// An untried variant, with the leaf that it reaches in each tree, and the process's bound for each shape.
struct Prospect {
    coordinates: Coordinates,
    leaves: Vec<u32>,
    bounds: Vec<f32>,
}

pub struct Guide {
    models: Models,
    far: Vec<Prospect>,
    /// For each probe shape, its leaders, and the prospects near them once they have been asked for.
    near: Vec<(Vec<Coordinates>, Option<Vec<Prospect>>)>,
}

impl Guide {
    /// `visited` has the coordinates of each variant that `standings` numbers.
    pub fn new(
        space: &SearchSpace,
        visited: &[Coordinates],
        standings: &Standings,
        far: Vec<Coordinates>,
        random: &mut Rng,
    ) -> Self {
        let (features, outputs) = (Matrix::new(space.params.sources().len()), Matrix::new(standings.shapes()));
        let mut examples = Examples { features, outputs };
        for visit in standings.most_telling(MOST_EXAMPLES, random) {
            examples.features.push(space.params.features(&visited[visit]));
            examples.outputs.push(standings.scores(visit));
        }
        let forest = Forest::grow(&examples, TREES, random);
        let models =
            Models { process: GaussianProcess::fit(examples, &forest.gains, space.params.variances()), forest };
        let leaders = |shape| standings.leaders(shape).take(PARENTS).map(|visit| visited[visit].clone()).collect();
        let near = (0..standings.shapes()).map(|shape| (leaders(shape), None)).collect();
        Self { far: models.assess(far, space), models, near }
    }

    /// Takes the most promising prospect for a shape. If none is left within `reach`, it looks further.
    pub fn choose(
        &mut self,
        space: &SearchSpace,
        shape: usize,
        reach: Reach,
        seen: &HashSet<Coordinates>,
        random: &mut Rng,
    ) -> Option<Coordinates> {
        let (shapes, (leaders, near)) = (self.near.len(), &mut self.near[shape]);
        let best = leaders.first().filter(|_| reach == Reach::OneStep);
        let mut steps = best.map(|best| self.models.assess(single_steps(space, best, seen), space));
        let around = || self.models.assess(neighbours(space, leaders, shapes, seen, random), space);
        let near = (reach != Reach::Anywhere).then(|| near.get_or_insert_with(around));
        let mut pools = steps.iter_mut().chain(near).chain([&mut self.far]);
        pools.find_map(|pool| {
            std::iter::from_fn(|| self.models.take_best(pool, shape, random)).find(|one| !seen.contains(one))
        })
    }
}

impl Models {
    fn assess(&self, variants: Vec<Coordinates>, space: &SearchSpace) -> Vec<Prospect> {
        let prospects = variants.into_iter().map(|coordinates| {
            let features = space.params.features(&coordinates).collect_vec();
            Prospect {
                leaves: self.forest.leaves_of(&features).collect(),
                bounds: self.process.lower_bounds(&features),
                coordinates,
            }
        });
        prospects.collect()
    }

    fn take_best(&self, pool: &mut Vec<Prospect>, shape: usize, random: &mut Rng) -> Option<Coordinates> {
        let trees = random.choose_multiple(0..TREES, TREES_A_CHOICE);
        let scores = pool.iter().map(|Prospect { leaves, bounds, .. }| {
            let (mean, variance) =
                mean_and_variance(trees.iter().map(|&tree| self.forest.prediction(leaves[tree], shape)));
            PROCESS_SHARE * bounds[shape] + (1.0 - PROCESS_SHARE) * mean - DISAGREEMENT_SHARE * variance.sqrt()
        });
        let best = scores.position_min_by(f32::total_cmp)?;
        Some(pool.swap_remove(best).coordinates)
    }
}
