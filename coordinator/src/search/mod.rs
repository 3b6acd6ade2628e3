//! Chooses a sweep's cases as it runs, within a budget. There is no I/O and no clock.
//!
//! A search keeps nothing that its stored cases cannot give back, so it can be rebuilt after any crash.

mod bench;
#[cfg(test)]
mod benchmarks;
mod choice;
mod explorer;
mod forest;
mod guide;
mod importance;
mod lane;
mod neighbours;
mod offer;
mod pace;
mod params;
mod probes;
mod process;
mod slowness;
mod space;
mod standings;
mod turns;

use std::collections::HashMap;
use std::sync::Arc;

use hipsweep_kernels::model::device::Device;
use hipsweep_kernels::model::error::Result;
use hipsweep_kernels::model::outcome::CaseResult;
use hipsweep_kernels::prune::WalkLimits;
use itertools::Itertools;

pub use bench::has_a_lead;
pub use importance::importance;
pub use offer::{NewCase, Offer};
pub use pace::Demand;

use crate::plan::{Lane, Plan, PlanEntry, SearchTerms};
use crate::record::{
    CaseId, DeviceId, RecoveredCase, RecoveredResult, SearchBudget, SearchStage, SearchSummary, SpaceSummary,
};
use crate::stats::Heat;
use bench::SearchedBench;
use choice::BenchSearch;
use lane::LaneSearch;
use params::Coordinates;
use standings::Showing;

/// Progress mentions the search for an allowed variant once that has taken this many evaluations.
const SLOW_LOOK: u64 = 200_000;

pub struct Search {
    /// The sweep's plan, with the variants that have been chosen so far.
    pub plan: Plan,
    pub stage: SearchStage,
    /// Whether the last offers were cut short, so that more should be asked for at once.
    pub has_more_to_do: bool,
    /// Whether the sweep has as many cases as it may.
    pub is_full: bool,
    terms: SearchTerms,
    benches: Vec<SearchedBench>,
    lanes: Vec<LaneSearch>,
    case_count: usize,
    /// With a budget of time: when the heats must stop, and when that is next estimated.
    closing_seconds: f64,
    next_estimate_seconds: f64,
}

/// The end of a search's heats.
pub struct Closing {
    pub stage: SearchStage,
    /// The cases that were chosen, and will now not be run.
    pub dropped: Vec<CaseId>,
}

/// A lane's devices, and each of its contests with how many contenders it has now.
pub type Field = (usize, Vec<(usize, usize)>);

fn showing(heat: Option<Heat>) -> Showing {
    heat.map_or(Showing::Failed, |heat| {
        let time = heat.estimate.median.ln() as f32;
        if heat.is_checked { Showing::Checked(time) } else { Showing::Unchecked(time) }
    })
}

impl Search {
    /// Each lane comes with one of its devices, whose rules and limits then apply.
    pub fn new(plan: Plan, terms: SearchTerms, stage: SearchStage, lanes: &[(&Lane, Option<&Device>)]) -> Result<Self> {
        let benches = plan.benches.iter().map(|bench| SearchedBench::new(bench, terms.budget, &terms.leads));
        let mut benches: Vec<_> = benches.try_collect()?;
        for (numbers, entry) in plan.entries.reserved().iter().filter(|(numbers, _)| numbers.len() > 1) {
            benches[entry.bench].first_cases[entry.shape] = numbers.start;
        }
        let mut walks = HashMap::new();
        let lanes = lanes.iter().map(|&(lane, device)| {
            let searches = benches.iter().enumerate().map(|(index, bench)| {
                let walk =
                    || Arc::new(bench.walk(device, WalkLimits::SAMPLING, &mut fastrand::Rng::with_seed(terms.seed)));
                let is_searched = !plan.benches[index].is_base && !bench.shapes.is_empty();
                is_searched.then(|| {
                    BenchSearch::new(bench, walks.entry((&lane.model, index)).or_insert_with(walk).clone(), &terms)
                })
            });
            LaneSearch::new(lane.to_string(), device.cloned(), searches.collect(), plan.contests.len())
        });
        let (lanes, (has_more_to_do, is_full, case_count, next_estimate_seconds)) =
            (lanes.collect(), Default::default());
        Ok(Self {
            plan,
            stage,
            has_more_to_do,
            is_full,
            terms,
            benches,
            lanes,
            case_count,
            closing_seconds: f64::INFINITY,
            next_estimate_seconds,
        })
    }

    #[cfg(test)]
    pub fn set_budget(&mut self, budget: SearchBudget) {
        self.terms.budget = budget;
    }

    /// The case's entry and variant, unless it is a base or a yardstick.
    fn rival(&self, case: CaseId) -> Option<(PlanEntry, Coordinates)> {
        let entry = self.plan.entries.of(case);
        let (bench, _, variant) = self.plan.parts(entry);
        (!bench.is_base && !variant.is_yardstick)
            .then(|| (entry, self.benches[entry.bench].space.params.coordinates(&variant.params)))
    }

    /// Whether a stored case's number is one that this search could have given out.
    pub fn knows(&self, case: CaseId) -> bool {
        let entry = self.plan.entries.of(case);
        case / self.plan.entries.span() < self.lanes.len()
            && entry.variant < self.plan.benches[entry.bench].variants.len()
    }

    /// Takes back one contest's stored cases, and notes in their heats how slow their devices are. Returns whether the
    /// contest is to be run. The calibrations must come first.
    pub fn restore(&mut self, contest: &mut [RecoveredCase]) -> bool {
        let Some(first) = contest.first().map(|recovered| recovered.case) else { return false };
        let lane = first / self.plan.entries.span();
        for RecoveredCase { case, base, result, .. } in contest {
            self.admit(*case, *base);
            let Some((device, result)) = result else { continue };
            let heat = if let RecoveredResult::Passed { heat, .. } = result { Some(heat) } else { None };
            let heat = heat.map(|heat| {
                heat.device_slowness = f64::from(self.lanes[lane].slowness.of(*device)).exp();
                *heat
            });
            self.note(*case, *device, showing(heat), None);
        }
        self.stage != SearchStage::OutOfTime || self.lanes[lane].contests[self.plan.contest_of(first)].is_reached
    }

    pub fn on_result(&mut self, case: CaseId, device: DeviceId, result: &CaseResult) {
        // An older agent does not say how long a heat took, and its samples are then all that is known of that.
        let sampled = result
            .measurement()
            .map(|timed| timed.samples.values().iter().sum::<f64>() * f64::from(timed.launches_per_sample) / 1e6);
        self.note(case, device, showing(result.measurement().map(Heat::of)), result.facts.spent_seconds.or(sampled));
    }

    fn note(&mut self, case: CaseId, device: DeviceId, showing: Showing, spent_seconds: Option<f64>) {
        let (rival, lane) = (self.rival(case), &mut self.lanes[case / self.plan.entries.span()]);
        let was_pending = lane.cases.get_mut(&case).is_some_and(|chosen| std::mem::take(&mut chosen.is_pending));
        let Some((entry, variant)) = rival.filter(|_| was_pending) else { return };
        let probe = self.benches[entry.bench].probes.iter().position(|probe| *probe == entry.shape);
        lane.benches[entry.bench].iter_mut().for_each(|search| search.on_result(&variant, probe, showing, device));
        lane.note(self.plan.contest_of(case), case, showing, spent_seconds);
    }

    pub fn on_calibration(&mut self, anchor: CaseId, device: DeviceId, result: &CaseResult) {
        if let Some((lane, timed)) = self.lanes.get_mut(anchor / self.plan.entries.span()).zip(result.measurement()) {
            lane.slowness.note(anchor, device, timed.estimate().median);
        }
    }

    /// Whether every case has its result, and no more will be chosen.
    pub fn is_finished(&self) -> bool {
        let is_finished = |(search, bench): (&Option<BenchSearch>, _)| {
            search.as_ref().is_none_or(|search| {
                search.is_finished(bench, self.terms.budget) || (self.is_full && search.pending_cases == 0)
            })
        };
        self.lanes.iter().all(|lane| lane.benches.iter().zip(&self.benches).all(is_finished))
    }

    /// Closes the search if its budget or its spaces are used up. `field` describes a lane.
    pub fn close_if_due(&mut self, elapsed_seconds: f64, field: impl Fn(usize) -> Field) -> Option<Closing> {
        if self.is_finished() {
            self.stage = SearchStage::Closed;
            return Some(Closing { stage: self.stage, dropped: Vec::new() });
        }
        let SearchBudget::Seconds(budget) = self.terms.budget else { return None };
        if elapsed_seconds >= self.next_estimate_seconds.min(self.closing_seconds) {
            let finals = self.lanes.iter().enumerate().map(|(index, lane)| {
                // After a restart, few contests have been timed again.
                let known = lane.contests.iter().filter_map(lane::ContestProgress::heat_seconds).collect_vec();
                let (typical, (devices, contests)) =
                    (known.iter().sum::<f64>() / known.len().max(1) as f64, field(index));
                let each = contests
                    .into_iter()
                    .map(|(contest, racers)| (lane.contests[contest].heat_seconds().unwrap_or(typical), racers));
                pace::finals_seconds(each, devices)
            });
            self.closing_seconds = pace::closing_time(budget, finals.fold(0.0, f64::max));
            self.next_estimate_seconds = elapsed_seconds + budget / 100.0;
        }
        (elapsed_seconds >= self.closing_seconds).then(|| {
            self.stage = SearchStage::OutOfTime;
            Closing { stage: self.stage, dropped: self.lanes.iter().flat_map(|lane| self.unneeded(lane)).collect() }
        })
    }

    /// The pending cases but for yardsticks, and for one in each contest that has no result, so that no shape vanishes.
    fn unneeded(&self, lane: &LaneSearch) -> Vec<CaseId> {
        let pending = lane.cases.iter().filter(|(_, chosen)| chosen.is_pending).map(|(case, _)| *case).sorted();
        let by_contest = pending
            .filter(|case| !self.plan.parts(self.plan.entries.of(*case)).2.is_yardstick)
            .chunk_by(|case| self.plan.contest_of(*case));
        let dropped = by_contest.into_iter().flat_map(|(contest, cases)| {
            let mut cases = cases.collect_vec();
            let kept =
                cases.iter().copied().find(|case| !lane.contests[contest].is_reached && self.rival(*case).is_some());
            cases.retain(|case| kept.is_none_or(|kept| *case != kept && Some(*case) != lane.cases[&kept].base));
            cases
        });
        dropped.collect()
    }

    pub fn summary(&self) -> SearchSummary {
        let searches = self.lanes.iter().flat_map(|lane| {
            lane.benches.iter().enumerate().filter_map(move |(index, search)| Some((lane, index, search.as_ref()?)))
        });
        let spaces = searches.clone().map(|(lane, index, search)| SpaceSummary {
            bench: self.plan.benches[index].name.bench.clone(),
            model: Some(lane.model.clone()),

            combinations: search.size.combinations,
            allowed: search.size.allowed.max(search.tried as f64),
            exact: search.size.is_exact,
            tried: search.tried,
        });
        let (logarithms, contests) =
            self.lanes.iter().fold((0.0, 0), |(sum, count), lane| (sum + lane.bests.sum, count + lane.bests.count));
        let is_open = self.stage == SearchStage::Open;
        let looked = searches.map(|(.., search)| search.fruitless_evaluations).max();
        SearchSummary {
            spaces: spaces.collect(),
            best_so_far_us: (is_open && contests > 0).then(|| (logarithms / contests as f64).exp()),
            combinations_refused: looked.filter(|looked| is_open && *looked >= SLOW_LOOK),
            ..self.terms.summary()
        }
    }
}
