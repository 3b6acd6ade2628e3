//! What it takes to run a gated sweep: its cases' former devices, and its baseline's sources.

use std::sync::Arc;

use indexmap::IndexSet;

use crate::gate::{Gate, Suspect};
use crate::plan::{Lane, Plan};
use crate::record::{Card, Case, CaseId, JoinedDevice, Progress};
use crate::schedule::FormerDevice;

pub struct Referee {
    /// Its entries have the case ids that follow the sweep's own.
    pub baseline: Option<Plan>,
    pub favourites: Arc<[Option<FormerDevice>]>,
    cards: IndexSet<Arc<Card>>,
    /// Until then the sweep is not done.
    pub has_no_suspects: bool,
}

impl Referee {
    pub fn new(plan: &Plan, lanes: &[Lane], gate: &Gate, baseline: Option<Plan>) -> Self {
        let mut cards = IndexSet::new();
        let cases = lanes.iter().flat_map(|lane| {
            let model = Arc::<str>::from(lane.model.as_str());
            plan.entries.iter().map(move |entry| {
                let (bench, shape, variant) = plan.parts(*entry);
                Case::new(0, bench.name.clone(), variant.clone(), shape.clone(), Some(model.clone()), Progress::Pending)
            })
        });
        let favourites = gate.baseline.as_ref().map(|baseline| {
            cases.map(|case| Some(FormerDevice(cards.insert_full(baseline.device_of(&case)?).0 as u32))).collect()
        });
        Self { baseline, favourites: favourites.unwrap_or_default(), cards, has_no_suspects: false }
    }

    pub fn recognise(&self, joined: &JoinedDevice) -> Option<FormerDevice> {
        let card = Card::of(joined);
        self.cards
            .get_index_of(&card)
            .or_else(|| self.cards.iter().position(|former| former.is(&card)))
            .map(|index| FormerDevice(index as u32))
    }

    /// The suspect's equal, and then the suspect.
    pub fn pair(&self, Suspect { case, former }: Suspect, plan: &Plan, lanes: usize) -> Option<[CaseId; 2]> {
        let entry = case % plan.entries.len();
        let equal = match former {
            Some(former) => lanes * plan.entries.len() + former.checked_rem(self.baseline.as_ref()?.entries.len())?,
            None => {
                let contest =
                    plan.contests.get(plan.contests.partition_point(|contest| contest.entries().end <= entry))?;
                case - entry + contest.pairs.get(contest.pairs.partition_point(|pair| pair.end <= entry))?.start
            }
        };
        Some([equal, case])
    }
}
