//! One bench's search on one lane: which variants run next, and on which shapes.

use std::collections::HashMap;
use std::sync::Arc;

use hipsweep_kernels::model::device::Device;
use hipsweep_kernels::prune::{MOST_FRUITLESS_EVALUATIONS, PrunedSpace, WalkLimits};
use itertools::Itertools;

use super::bench::SearchedBench;
use super::explorer::Explorer;
use super::pace::Pace;
use super::params::Coordinates;
use super::probes;
use super::slowness::Slowness;
use super::standings::{Showing, Standings};
use super::turns::Turns;
use crate::plan::SearchTerms;
use crate::record::{DeviceId, SearchBudget};

/// Resolving a case costs about as much as this many evaluations of a rule.
const RESOLVE_EVALUATIONS: u64 = 100;

/// A shape that is no probe tries the leaders of this many probes, this many variants in all, and this many at a time.
const NEAR_PROBES: usize = 3;
const BORROWED_LEADERS: usize = 8;
const BORROWED_AT_ONCE: usize = 4;

/// What a choice may go by, and how much work it may still do before the coordinator must see to other things.
pub(super) struct Circumstances<'a> {
    pub bench: &'a SearchedBench,
    pub device: Option<&'a Device>,
    pub slowness: &'a Slowness,
    pub evaluations_left: u64,
}

impl Circumstances<'_> {
    fn allows(&mut self, coordinates: &[u32], shapes: impl IntoIterator<Item = usize>) -> bool {
        let Some(variant) = self.bench.space.variant(coordinates) else { return false };
        shapes.into_iter().any(|shape| {
            self.evaluations_left = self.evaluations_left.saturating_sub(RESOLVE_EVALUATIONS);
            self.bench.allows(&variant, shape, self.device)
        })
    }
}

/// A variant, with the shapes to run it on.
pub(super) type Pick = (Coordinates, Vec<usize>);

pub(super) struct SpaceSize {
    pub combinations: f64,
    pub allowed: f64,
    pub is_exact: bool,
}

pub(super) struct BenchSearch {
    pub explorer: Explorer,
    pub size: SpaceSize,
    /// Each tried variant's number in the explorer, and whether it has a result.
    visits: HashMap<Coordinates, (usize, bool)>,
    pub tried: usize,
    pub pending_cases: usize,
    is_exhausted: bool,
    /// The work that has been done since an allowed variant was last found.
    pub fruitless_evaluations: u64,
    /// The standings that the other shapes are borrowing from, and the next such shape.
    lending: Option<(Standings, usize)>,
    /// How many variants had a result when a round of lending last had nothing to lend.
    lent_at: usize,
    has_lent: bool,
}

impl BenchSearch {
    pub fn new(bench: &SearchedBench, first_walk: Arc<PrunedSpace>, terms: &SearchTerms) -> Self {
        let size = SpaceSize {
            combinations: bench.space.space.size(),
            allowed: first_walk.count().round(),
            is_exact: first_walk.is_whole(),
        };
        let mut explorer =
            Explorer::new(bench.space.clone(), first_walk, bench.probes.len(), terms.strategy, terms.seed);
        explorer.leads = bench.leads.keys().cloned().collect();
        explorer.turns = Turns::new(bench.probes.len(), bench.probe_weights.clone());
        let (visits, tried, pending_cases, is_exhausted, fruitless_evaluations, lending, lent_at, has_lent) =
            Default::default();
        Self {
            explorer,
            size,
            visits,
            tried,
            pending_cases,
            is_exhausted,
            fruitless_evaluations,
            lending,
            lent_at,
            has_lent,
        }
    }

    pub fn visit(&mut self, coordinates: &Coordinates) {
        if !self.visits.contains_key(coordinates) {
            self.visits.insert(coordinates.clone(), (self.explorer.visit(coordinates.clone()), false));
        }
    }

    pub fn on_result(&mut self, coordinates: &[u32], probe: Option<usize>, showing: Showing, device: DeviceId) {
        let Some((visit, has_result)) = self.visits.get_mut(coordinates) else { return };
        self.tried += usize::from(!std::mem::replace(has_result, true));
        self.pending_cases -= 1;
        probe.into_iter().for_each(|probe| self.explorer.on_result(*visit, probe, showing, device));
    }

    fn has_new_variants(&self, budget: SearchBudget) -> bool {
        !self.is_exhausted && !matches!(budget, SearchBudget::Variants(count) if self.visits.len() >= count)
    }

    fn may_lend(&self, bench: &SearchedBench) -> bool {
        let has_news = self.tried > self.lent_at + if self.is_exhausted { 0 } else { self.lent_at / 8 };
        bench.regular_shapes.len() < bench.shapes.len() && (self.lending.is_some() || has_news)
    }

    pub fn is_finished(&self, bench: &SearchedBench, budget: SearchBudget) -> bool {
        self.pending_cases == 0 && !self.has_new_variants(budget) && !self.may_lend(bench)
    }

    /// Returns the pace, unless another wave would put too much in flight.
    pub fn pace(&self, bench: &SearchedBench, budget: SearchBudget, devices: usize) -> Option<Pace> {
        // Counting cases keeps one that hangs from holding a whole variant's place.
        let (shapes, chosen) = (bench.regular_shapes.len(), self.visits.len());
        let in_flight = self.pending_cases.div_ceil(shapes);
        let pace = Pace::of(budget, chosen, chosen.saturating_sub(in_flight), shapes, devices);
        (in_flight + pace.wave <= pace.most_in_flight).then_some(pace)
    }

    pub fn new_variants(&mut self, count: usize, budget: SearchBudget, given: &mut Circumstances<'_>) -> Vec<Pick> {
        let (bench, mut picks) = (given.bench, Vec::new());
        while picks.len() < count && self.has_new_variants(budget) && given.evaluations_left > 0 {
            let before = given.evaluations_left;
            let proposed = self.explorer.propose(&|device| given.slowness.of(device));
            given.evaluations_left -= 1;
            match proposed {
                Some(variant) if given.allows(&variant, 0..bench.shapes.len()) => {
                    picks.push(self.pick(variant, bench));
                    self.fruitless_evaluations = 0;
                    continue;
                }
                Some(variant) => self.explorer.refuse(variant),
                None if self.explorer.is_space_listed() => self.is_exhausted = true,
                None => {
                    self.explorer.draw_from(|random| bench.walk(given.device, WalkLimits::GLANCE, random));
                    given.evaluations_left = 0;
                }
            }
            self.fruitless_evaluations += before - given.evaluations_left;
            self.is_exhausted |= self.fruitless_evaluations >= MOST_FRUITLESS_EVALUATIONS;
        }
        // Where the device allows no variant, one is run so that its rows give the reason.
        if self.is_exhausted && self.visits.is_empty() {
            picks.extend(bench.space.first().map(|variant| self.pick(variant, bench)));
        }
        picks
    }

    /// The first variant runs on every shape, so that each has a row and its cost is known.
    fn pick(&mut self, variant: Coordinates, bench: &SearchedBench) -> Pick {
        let everywhere = if self.visits.is_empty() { 0..bench.shapes.len() } else { 0..0 };
        let own = bench.leads.get(&variant).into_iter().flatten();
        let shapes = bench.regular_shapes.iter().chain(own).copied().chain(everywhere).unique().collect();
        self.visit(&variant);
        (variant, shapes)
    }

    /// Picks, for the next shape that lacks them, some leaders of the probes nearest to it.
    pub fn borrowed_variants(
        &mut self,
        is_late: bool,
        given: &mut Circumstances<'_>,
        has_case: impl Fn(&Coordinates, usize) -> bool,
    ) -> Vec<Pick> {
        let (bench, slowness) = (given.bench, given.slowness);
        while (is_late || self.is_exhausted) && self.may_lend(bench) && given.evaluations_left > 0 {
            let fresh = || (self.explorer.standings(&|device| slowness.of(device)), 0);
            let (standings, next) = self.lending.get_or_insert_with(fresh);
            let Some(&shape) = bench.by_load.get(std::mem::replace(next, *next + 1)) else {
                self.lent_at = if std::mem::take(&mut self.has_lent) { 0 } else { self.tried };
                self.lending = None;
                continue;
            };
            let near = probes::by_nearness(&bench.shapes, &bench.probes, shape).take(NEAR_PROBES).enumerate();
            // A further probe's leader ranks with a nearer one's runners-up.
            let ranked = near.map(|(nearness, probe)| {
                standings.leaders(probe).zip(1..).map(move |(visit, rank)| (rank << nearness, visit))
            });
            let leaders = ranked
                .kmerge()
                .map(|(_, visit): (usize, _)| &self.explorer.visited[visit])
                .unique()
                .take(4 * BORROWED_LEADERS);
            let usable = leaders
                .filter(|variant| has_case(variant, shape) || given.allows(variant, [shape]))
                .take(BORROWED_LEADERS);
            let untried = usable.filter(|variant| !has_case(variant, shape)).take(BORROWED_AT_ONCE);
            let picks = untried.map(|variant| (variant.clone(), vec![shape])).collect_vec();
            if !picks.is_empty() {
                self.has_lent = true;
                return picks;
            }
        }
        Vec::new()
    }
}
