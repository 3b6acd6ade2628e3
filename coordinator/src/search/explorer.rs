//! The search of one bench's space on one model: which variant to try next.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use fastrand::Rng;
use hipsweep_kernels::prune::PrunedSpace;

use super::guide::{FAR_CANDIDATES, Guide, Reach};
use super::params::Coordinates;
use super::space::{Draws, SearchSpace};
use super::standings::{Showing, Standings};
use super::turns::Turns;
use crate::record::{DeviceId, Strategy};

/// Until this many variants have a result, a model would know too little, and choices are random.
const FEWEST_TO_LEARN_FROM: usize = 8;

/// The model is grown again when the results have grown by this share, so its cost falls as a search goes on.
const NEWS_WORTH_A_MODEL: usize = 16;

/// A model that has made this many choices has used up its best candidates.
const CHOICES_A_MODEL: usize = 256;

const REACHES: [Reach; 4] = [Reach::NearLeaders, Reach::OneStep, Reach::NearLeaders, Reach::Anywhere];

pub struct Explorer {
    pub space: Arc<SearchSpace>,
    strategy: Strategy,
    random: Rng,
    draws: Draws,
    /// The variants that were tried, in order, and those together with the ones that were refused.
    pub visited: Vec<Coordinates>,
    seen: HashSet<Coordinates>,
    /// For each visited variant and then each probe shape, the result and its device.
    results: Vec<Option<(Showing, DeviceId)>>,
    shapes: usize,
    result_count: usize,
    guide: Option<GuideInUse>,
    pub turns: Turns,
    /// The variants to try before any other.
    pub leads: VecDeque<Coordinates>,
}

struct GuideInUse {
    guide: Guide,
    known_results: usize,
    choices_made: usize,
}

impl Explorer {
    pub fn new(
        space: Arc<SearchSpace>,
        pruned: Arc<PrunedSpace>,
        shapes: usize,
        strategy: Strategy,
        seed: u64,
    ) -> Self {
        let (mut random, (visited, seen, results, result_count)) = (Rng::with_seed(seed), Default::default());
        let (draws, leads) = (Draws::new(pruned, &mut random), VecDeque::new());
        Self {
            space,
            strategy,
            random,
            draws,
            visited,
            seen,
            results,
            shapes,
            result_count,
            guide: None,
            turns: Turns::new(shapes, None),
            leads,
        }
    }

    /// Notes that a variant is tried, and returns its number.
    pub fn visit(&mut self, coordinates: Coordinates) -> usize {
        self.seen.insert(coordinates.clone());
        self.visited.push(coordinates);
        self.results.resize(self.visited.len() * self.shapes, None);
        self.visited.len() - 1
    }

    pub fn refuse(&mut self, coordinates: Coordinates) {
        self.seen.insert(coordinates);
    }

    pub fn on_result(&mut self, visit: usize, shape: usize, showing: Showing, device: DeviceId) {
        self.results[visit * self.shapes + shape] = Some((showing, device));
        self.result_count += 1;
        if let Showing::Checked(time) | Showing::Unchecked(time) = showing {
            self.turns.note_time(shape, f64::from(time).exp());
        }
    }

    /// `slowness` gives the logarithm of how much longer a device takes than its model's others.
    pub fn standings(&self, slowness: &dyn Fn(DeviceId) -> f32) -> Standings {
        let corrected = self.results.iter().map(|result| {
            result.map(|(showing, device)| match showing {
                Showing::Checked(time) => Showing::Checked(time - slowness(device)),
                Showing::Unchecked(time) => Showing::Unchecked(time - slowness(device)),
                Showing::Failed => Showing::Failed,
            })
        });
        Standings::new(&corrected.collect::<Vec<_>>(), self.shapes)
    }

    /// Proposes an untried variant, or `None` once all that the last walk found have been seen. The caller must visit
    /// or refuse it.
    pub fn propose(&mut self, slowness: &dyn Fn(DeviceId) -> f32) -> Option<Coordinates> {
        if let Some(lead) = std::iter::from_fn(|| self.leads.pop_front()).find(|lead| !self.seen.contains(lead)) {
            return Some(lead);
        }
        let can_learn = self.strategy == Strategy::Guided && self.result_count >= FEWEST_TO_LEARN_FROM * self.shapes;
        if can_learn { self.guided(slowness) } else { None }.or_else(|| self.untried(1).pop())
    }

    fn guided(&mut self, slowness: &dyn Fn(DeviceId) -> f32) -> Option<Coordinates> {
        let is_stale = |used: &mut GuideInUse| {
            let news = self.result_count - used.known_results;
            news > self.result_count / NEWS_WORTH_A_MODEL || used.choices_made >= CHOICES_A_MODEL
        };
        self.guide.take_if(is_stale);
        if self.guide.is_none() {
            let (standings, far) = (self.standings(slowness), self.untried(FAR_CANDIDATES));
            let guide = Guide::new(&self.space, &self.visited, &standings, far, &mut self.random);
            self.guide = Some(GuideInUse { guide, known_results: self.result_count, choices_made: 0 });
        }
        // The shapes take turns, and each goes through the reaches in order.
        let (shape, round) = self.turns.take();
        let reach = REACHES[(round + shape) % REACHES.len()];
        let used = self.guide.as_mut()?;
        used.choices_made += 1;
        used.guide.choose(&self.space, shape, reach, &self.seen, &mut self.random)
    }

    /// Draws up to `count` untried variants. It gives none only after a whole pass has had none.
    fn untried(&mut self, count: usize) -> Vec<Coordinates> {
        let mut found = Vec::new();
        for _ in 0..2 {
            let pass = std::iter::from_fn(|| self.draws.next(&self.space));
            found.extend(pass.filter(|one| !self.seen.contains(one)).take(count - found.len()));
            if found.len() == count {
                break;
            }
            self.draws.start_over();
        }
        found
    }

    pub fn is_space_listed(&self) -> bool {
        self.draws.pruned.is_whole()
    }

    /// Goes on with another sample of the space.
    pub fn draw_from(&mut self, walk: impl FnOnce(&mut Rng) -> PrunedSpace) {
        self.draws = Draws::new(Arc::new(walk(&mut self.random)), &mut self.random);
    }
}
