//! A sweep and its results, as they are stored and reported.

mod case;
mod change;
mod parts;
mod provenance;
mod report;
pub mod rows;
mod status;

use std::collections::BTreeMap;

use hipsweep_kernels::device::{Ceilings, Device};
use serde::{Deserialize, Serialize};

pub use case::{BenchName, Case, Progress, TaggedShape, Verdict};
pub use change::{Baseline, Basis, Change, Changes, Judgement};
pub use parts::split_into_parts;
pub use provenance::{BenchSources, Origin, Provenance};
pub use report::{ContestList, Contests, Report, Tally};
pub use status::{Round, State, Status, word};

/// As the JSON report has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sweep {
    /// Only a sweep that is stored has one.
    pub id: Option<String>,
    pub name: String,
    pub state: State,
    pub label: Option<String>,
    pub started: Option<jiff::Timestamp>,
    pub elapsed_seconds: Option<f64>,
}

impl Sweep {
    pub fn unstored(name: String) -> Self {
        Self { id: None, name, label: None, state: State::Queued, started: None, elapsed_seconds: None }
    }
}

/// How far a sweep has come. This is an entry of `list --format json`, so fields are only ever added.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    #[serde(flatten)]
    pub sweep: Sweep,
    pub counts: BTreeMap<Status, usize>,
    pub waits_for: Option<String>,
    pub user: Option<String>,
}

#[derive(Clone, Debug)]
pub struct JoinedDevice {
    /// `host/index`, and unique within a sweep.
    pub id: String,
    pub host: String,
    pub device: Device,
    pub ceilings: Ceilings,
    /// Why it is given no more work.
    pub set_aside: Option<String>,
}
