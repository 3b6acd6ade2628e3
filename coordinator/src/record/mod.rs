//! A sweep and its results, as they are stored and reported.

mod age;
pub mod baseline;
mod case;
mod change;
mod gate_terms;
pub mod json;
mod parts;
mod provenance;
mod recovery;
mod report;
mod rerun;
pub mod rows;
mod search;
mod status;
mod ties;
mod trial;

use std::collections::{BTreeMap, HashSet};
use std::hash::Hash;
use std::sync::Arc;

use hipsweep_kernels::model::device::{Ceilings, Device};
use serde::{Deserialize, Serialize};

pub use age::Age;
pub use baseline::{BaselineCase, BaselineCases, DeviceIdentity, MissingCases};
pub use case::{Base, BenchName, Case, Progress, StoredResult, TaggedShape};
pub use change::{Baseline, Basis, Change, Changes, Judgement};
pub use gate_terms::{GateTerms, Rules, StoredGate};
pub use parts::split_into_parts;
pub use provenance::{BenchSources, Origin, Provenance};
pub use recovery::{RacerState, RecoveredCase, RecoveredResult};
pub use report::{ContestList, Contests, Report, Tally};
pub use rerun::Rerun;
pub use search::{SearchBudget, SearchStage, SearchSummary, SpaceSummary, Strategy};
pub use status::{Round, State, Status, counted, large_count, word};
pub use ties::TieRule;
pub use trial::{Opinion, Trial, TrialPurpose};

/// A sweep's own details, in the form that the JSON report uses.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sweep {
    /// Only a stored sweep has an id.
    pub id: Option<String>,
    pub name: String,
    pub state: State,
    pub label: Option<String>,
    pub started: Option<jiff::Timestamp>,
    pub elapsed_seconds: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub search: Option<SearchSummary>,
}

impl Sweep {
    pub fn unstored(name: String) -> Self {
        Self { id: None, name, label: None, state: State::Queued, started: None, elapsed_seconds: None, search: None }
    }
}

/// How far a sweep has come. This is an entry of `list --format json`, so fields are only ever added.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SweepSummary {
    #[serde(flatten)]
    pub sweep: Sweep,
    pub counts: BTreeMap<Status, usize>,
    pub waits_for: Option<String>,
    pub user: Option<String>,
}

#[derive(Clone, Debug)]
pub struct JoinedDevice {
    /// The id has the form `host/index`, and is unique within a sweep.
    pub id: String,
    pub host: String,
    pub device: Device,
    pub ceilings: Ceilings,
    /// Why the device is given no more work.
    pub quarantine: Option<String>,
}

/// Identifies a case within a sweep: its entry's index in the plan, plus the entries of all earlier lanes.
pub type CaseId = usize;

/// Identifies a device for as long as one coordinator runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DeviceId(pub usize);

/// Lets one copy of a name or a shape serve all the cases that have it.
pub fn interned<T: Hash + Eq + ?Sized>(known: &mut HashSet<Arc<T>>, value: impl Into<Arc<T>>) -> Arc<T> {
    let value = value.into();
    known.get(&value).cloned().unwrap_or_else(|| {
        known.insert(value.clone());
        value
    })
}
