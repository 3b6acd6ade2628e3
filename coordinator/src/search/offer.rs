//! Chooses the cases that a lane runs next.

use std::sync::Arc;

use hipsweep_kernels::model::value::Variant;

use super::Search;
use super::choice::Circumstances;
use super::lane::ChosenCase;
use super::pace::Demand;
use super::params::Coordinates;
use crate::plan::PlanEntry;
use crate::record::{CaseId, SearchBudget};
use hipsweep_kernels::space::MAX_CASES;

/// The most work for one offer, which takes some tens of milliseconds.
const EVALUATIONS_AN_OFFER: u64 = 30_000;

/// After this share of the time for heats, the shapes that are no probes begin to try the probes' leaders.
const LENDING_FROM: f64 = 0.4;

/// New cases for one lane. They must be stored before any is run, or a crash could give their numbers to others.
#[derive(Clone, Default)]
pub struct Offer {
    pub lane: usize,
    /// The variants that no lane had chosen before, each with its bench's index and its own.
    pub variants: Vec<(usize, usize, Arc<Variant>)>,
    pub cases: Vec<NewCase>,
    /// How many of a contest's heats make an assignment.
    pub heats_an_assignment: Option<usize>,
    /// The cases that every device is to run once, to show how fast it is.
    pub anchors: Vec<CaseId>,
}

#[derive(Clone, Copy)]
pub struct NewCase {
    pub case: CaseId,
    /// The contest's index within the lane.
    pub contest: usize,
    pub entry: PlanEntry,
    pub base: Option<CaseId>,
    /// Whether the case is a base or a yardstick, which runs only beside others.
    pub is_companion: bool,
}

impl Search {
    /// Chooses enough for every pull to be answered, as far as the pace and the budget allow.
    pub fn offer(&mut self, lane: usize, demand: Demand, elapsed_seconds: f64) -> Offer {
        let anchors = std::mem::take(&mut self.lanes[lane].new_anchors);
        let (mut offer, mut stock) = (Offer { lane, anchors, ..Offer::default() }, demand.fresh_cases);
        let (budget, benches) = (self.terms.budget, self.benches.len());
        let is_late =
            matches!(budget, SearchBudget::Seconds(_)) && elapsed_seconds >= LENDING_FROM * self.closing_seconds;
        let (mut evaluations_left, mut idle_turns) = (EVALUATIONS_AN_OFFER, 0);
        while idle_turns < benches && evaluations_left > 0 {
            let (own, first_case) = (&mut self.lanes[lane], lane * self.plan.entries.span());
            let (index, bench) = (own.turn, &self.benches[own.turn]);
            let has_room = (self.case_count + 32 * bench.shapes.len()) as u64 <= MAX_CASES || own.cases.is_empty();
            self.is_full |= !has_room;
            let mut picks = Vec::new();
            if let Some(search) = own.benches[index].as_mut().filter(|_| has_room)
                && let Some(pace) = search.pace(bench, budget, demand.devices)
            {
                if stock >= (demand.pulls * pace.wave).max(1) {
                    break;
                }
                let mut given =
                    Circumstances { bench, device: own.device.as_ref(), slowness: &own.slowness, evaluations_left };
                let has_case = |variant: &Coordinates, shape: usize| {
                    let number = bench.numbers.get(variant);
                    number
                        .is_some_and(|number| own.cases.contains_key(&(first_case + bench.first_cases[shape] + number)))
                };
                picks = search.borrowed_variants(is_late, &mut given, has_case);
                if picks.is_empty() {
                    picks = search.new_variants(pace.wave, budget, &mut given);
                }
                (evaluations_left, offer.heats_an_assignment) = (given.evaluations_left, Some(pace.wave));
            }
            own.turn = (index + 1) % benches;
            idle_turns = if picks.is_empty() { idle_turns + 1 } else { 0 };
            for (variant, shapes) in picks {
                stock += shapes.len();
                shapes.into_iter().for_each(|shape| self.add_case(index, &variant, shape, &mut offer));
            }
        }
        self.has_more_to_do |= evaluations_left == 0;
        offer
    }

    /// Adds a case, with its contest's yardstick and its equal in the base if those are new.
    fn add_case(&mut self, bench: usize, variant: &Coordinates, shape: usize, offer: &mut Offer) {
        let first_case = offer.lane * self.plan.entries.span();
        let Some(number) = self.number_of(bench, variant, offer) else { return };
        let case = first_case + self.benches[bench].first_cases[shape] + number;
        let contest = self.plan.contest_of(case);
        let first = self.plan.entries.of(self.plan.contests[contest].singles.start);
        let params = &self.plan.benches[bench].variants[number].params;
        let equal =
            self.plan.benches[first.bench].is_base.then(|| self.benches[first.bench].space.equal_of(params)).flatten();
        let base = equal.and_then(|equal| self.number_of(first.bench, &equal, offer));
        let base = base.map(|number| first_case + self.plan.contests[contest].singles.start + number);
        let yardstick = self.plan.contests[contest].yardstick.map(|yardstick| first_case + yardstick);
        let companions = base.into_iter().chain(yardstick).map(|companion| (companion, None));
        for (new, base) in companions.chain([(case, base)]) {
            if self.admit(new, base) {
                offer.cases.push(NewCase {
                    case: new,
                    contest,
                    entry: self.plan.entries.of(new),
                    base,
                    is_companion: new != case,
                });
            }
        }
    }

    /// Notes a case as pending, and returns whether it is new.
    pub(super) fn admit(&mut self, case: CaseId, base: Option<CaseId>) -> bool {
        let (lane, rival) = (case / self.plan.entries.span(), self.rival(case));
        let own = &mut self.lanes[lane];
        if own.cases.contains_key(&case) {
            return false;
        }
        own.cases.insert(case, ChosenCase { base, is_pending: true });
        self.case_count += 1;
        if let Some((entry, variant)) = rival
            && let Some(search) = &mut own.benches[entry.bench]
        {
            search.visit(&variant);
            search.pending_cases += 1;
        }
        true
    }

    fn number_of(&mut self, bench: usize, coordinates: &Coordinates, offer: &mut Offer) -> Option<usize> {
        let (searched, variants) = (&mut self.benches[bench], &mut self.plan.benches[bench].variants);
        if !searched.numbers.contains_key(coordinates) {
            let variant = Arc::new(searched.space.variant(coordinates)?);
            searched.numbers.insert(coordinates.clone(), variants.len());
            offer.variants.push((bench, variants.len(), variant.clone()));
            variants.push(variant);
        }
        searched.numbers.get(coordinates).copied()
    }
}
