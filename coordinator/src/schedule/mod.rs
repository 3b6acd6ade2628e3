//! Decides which device runs what. Events go in and commands come out; there is no I/O and no clock.

use crate::plan::Dialect;

mod affinity;
mod contest;
mod lane;
mod scheduler;
mod sweep;

mod tiles;
mod triage;
mod work;
mod yardstick;

pub use affinity::BaselineDevice;
pub use scheduler::Scheduler;
pub use sweep::SweepQueue;
pub use triage::{BadDevice, Fault, TriageStep};
pub use work::{Assigned, Effect, Purpose, Recorded};

/// Identifies one connection of one agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AgentId(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SweepId(pub i64);

/// Where a sweep's cases come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Supply {
    /// Every number in the plan is a case.
    Listed,
    /// A search may offer more cases, so no race is held.
    Searching,
    Searched,
}

/// What an agent can do beyond what every release can.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Capabilities {
    /// Whether the agent imports Python files for clients.
    pub describes: bool,
    /// The agent can run a case in a fresh worker, and has a self-test.
    pub triage: bool,
    /// The newest kind of bench that the agent can open.
    pub dialect: Dialect,
}

/// How an agent or a device left, which decides whether the work that it held is blamed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Departure {
    Orderly,
    Sudden,
    /// Only the assignment with this id was running, so no other is blamed.
    During(u64),
}
