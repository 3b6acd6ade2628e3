//! What a gated sweep needs while it runs: each case's baseline device, and the baseline's sources.

use std::sync::Arc;

use indexmap::IndexSet;

use crate::gate::{Gate, Suspect};
use crate::plan::{Lane, Plan};
use crate::record::{Case, CaseId, DeviceIdentity, JoinedDevice, Progress};
use crate::schedule::BaselineDevice;

pub struct GateRun {
    /// The baseline's plan. Its entries take the case ids that follow the sweep's own.
    pub baseline: Option<Plan>,
    pub affinity: Arc<[Option<BaselineDevice>]>,
    identities: IndexSet<Arc<DeviceIdentity>>,
    /// Whether the gate has found no more suspects. The sweep is not done until then.
    pub has_no_suspects: bool,
}

impl GateRun {
    pub fn new(plan: &Plan, lanes: &[Lane], gate: &Gate, baseline: Option<Plan>) -> Self {
        let mut identities = IndexSet::new();
        let cases = lanes.iter().flat_map(|lane| {
            let model = Arc::<str>::from(lane.model.as_str());
            plan.entries.iter().map(move |entry| {
                let (bench, shape, variant) = plan.parts(*entry);
                Case::new(0, bench.name.clone(), variant.clone(), shape.clone(), Some(model.clone()), Progress::Pending)
            })
        });
        let affinity = gate.baseline.as_ref().map(|baseline| {
            cases
                .map(|case| Some(BaselineDevice(identities.insert_full(baseline.device_of(&case)?).0 as u32)))
                .collect()
        });
        Self { baseline, affinity: affinity.unwrap_or_default(), identities, has_no_suspects: false }
    }

    pub fn recognise(&self, joined: &JoinedDevice) -> Option<BaselineDevice> {
        let identity = DeviceIdentity::of(joined);
        self.identities
            .get_index_of(&identity)
            .or_else(|| self.identities.iter().position(|baseline_case| baseline_case.is(&identity)))
            .map(|index| BaselineDevice(index as u32))
    }

    /// Returns the case ids of a rerun, as `[equal, suspect]`.
    pub fn pair(&self, Suspect { case, baseline_case }: Suspect, plan: &Plan, lanes: usize) -> Option<[CaseId; 2]> {
        let entry = case % plan.entries.len();
        let equal = match baseline_case {
            Some(baseline_case) => {
                lanes * plan.entries.len() + baseline_case.checked_rem(self.baseline.as_ref()?.entries.len())?
            }
            None => {
                let contest =
                    plan.contests.get(plan.contests.partition_point(|contest| contest.entries().end <= entry))?;
                case - entry + contest.pairs.get(contest.pairs.partition_point(|pair| pair.end <= entry))?.start
            }
        };
        Some([equal, case])
    }
}
