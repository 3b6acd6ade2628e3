//! A sweep and its results, as they are stored and reported.

mod case;
mod change;
mod parts;
mod provenance;
mod report;
mod status;

use hipsweep_kernels::device::{Ceilings, Device};

pub use case::{BenchName, Case, Progress, TaggedShape, Verdict};
pub use change::{Baseline, Change};
pub use parts::split_into_parts;
pub use provenance::{BenchSources, Provenance};
pub use report::{ContestList, Contests, Report, Tally};
pub use status::{Round, State, Status, word};

#[derive(Clone, Debug)]
pub struct Sweep {
    /// Only a sweep that is stored has one.
    pub id: Option<String>,
    pub name: String,
    pub label: Option<String>,
    pub state: State,
    pub started: Option<jiff::Timestamp>,
    pub elapsed_seconds: Option<f64>,
}

impl Sweep {
    pub fn unstored(name: String) -> Self {
        Self { id: None, name, label: None, state: State::Queued, started: None, elapsed_seconds: None }
    }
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
