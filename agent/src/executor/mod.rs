//! Runs assignments: each device's queue, the preparation of cases, and the results that await acknowledgement.

pub mod assignment;
pub mod bench;
pub mod device_queue;
pub mod fair_share;
pub mod import;
mod lookahead;
pub mod node;
pub mod outbox;
mod plausibility;
pub mod self_test;
pub mod step;
