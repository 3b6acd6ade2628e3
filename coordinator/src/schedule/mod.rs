//! Decides which device runs what. Events go in and commands come out; there is no I/O and no clock.

mod contest;
mod favourites;
mod inquiry;
mod lane;
mod past;
mod scheduler;
mod sweep;
#[cfg(test)]
mod tests;
mod tiles;
mod work;
mod yardstick;

pub use favourites::FormerDevice;
pub use inquiry::{Finding, Opinion};
pub use past::{Past, PastResult, Stage};
pub use scheduler::Scheduler;
pub use sweep::Sweep;
pub use work::{Assigned, Effect, Recorded};

/// An entry's index in the plan, counting on through the lanes.
pub type CaseId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DeviceId(pub usize);

/// One connection of one agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AgentId(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SweepId(pub i64);

/// Whether the work that an agent held may be why it went.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Parting {
    Orderly,
    Sudden,
    /// Only this assignment was running.
    During(u64),
}
