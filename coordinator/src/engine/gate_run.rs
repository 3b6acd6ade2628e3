//! What a gated sweep needs while it runs: each case's baseline device, and the baseline's sources.

use std::sync::Arc;

use indexmap::IndexSet;

use crate::gate::{Gate, Suspect, SuspectsEqual};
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
            plan.entries.listed().iter().map(move |entry| {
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
            .or_else(|| self.identities.iter().position(|known_device| known_device.is(&identity)))
            .map(|index| BaselineDevice(index as u32))
    }

    /// Returns the case ids of a rerun, as `[equal, suspect]`. The sweep's own cases take the first `numbers`.
    pub fn pair(&self, Suspect { case, equal }: Suspect, numbers: usize) -> Option<[CaseId; 2]> {
        let equal = match equal {
            SuspectsEqual::InBaseline(number) => {
                numbers + number.checked_rem(self.baseline.as_ref()?.entries.span())?
            }
            SuspectsEqual::Base(number) => number,
        };
        Some([equal, case])
    }
}
